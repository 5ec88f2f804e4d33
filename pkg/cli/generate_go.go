package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/generate/gotypes"
)

func generateGoCommand() *cobra.Command {
	var (
		in      inputFlags
		out     folderFlags
		options gotypes.Options
	)
	cmd := &cobra.Command{
		Use:   "go PATH... --out DIR",
		Short: "Write Go types for definitions or CRDs",
		Long: `Write Go types, with DeepCopy and AddToScheme, for the ResourceGraphDefinitions
in PATH or, if it has none, for its CRDs. They need only apimachinery.

Kinds of one group and version make one package in DIR. Otherwise each group
and version gets its own, in DIR/GROUP/VERSION.`,
		Example: "  weft generate go webapp.yaml --out api/v1alpha1\n  kubectl get crd clusters.postgresql.cnpg.io -o yaml | weft generate go - --out cnpg",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.require(); err != nil {
				return err
			}
			if options.Package != "" && !gotypes.ValidPackage(options.Package) {
				return usagef("--package %q cannot name a Go package; give an identifier such as webapp", options.Package)
			}
			kinds, err := in.loadKinds(cmd, args)
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(out.dir)
			if err != nil {
				return err
			}
			options.Folder = filepath.Base(dir)
			files, err := gotypes.Generate(kinds, options)
			if err != nil {
				return err
			}
			return out.write(cmd, files)
		},
	}
	in.bind(cmd)
	out.bind(cmd)
	cmd.Flags().StringVar(&options.Package, "package", "", "the package's `name` (default: its folder's)")
	cmd.Flags().StringVar(&options.Version, "api-version", "", "the `version` to write types for (default: each kind's storage version)")
	return cmd
}
