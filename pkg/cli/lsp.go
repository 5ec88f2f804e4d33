package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/lsp"
)

func lspCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor with diagnostics, completion, hover and rename",
		Long: `Speak the Language Server Protocol on standard input and output. An editor starts
this command. It needs no cluster: the kinds of Kubernetes are built in, and the
others come from the CRDs and definitions in the editor's folders, or from --crds.`,
		Example: "  weft lsp\n  weft lsp --crds ../crds",
		Args:    cobra.NoArgs,
	}
	crds := cmd.Flags().StringArray("crds", nil, "a `PATH` with CRDs or definitions that supply other kinds; repeatable")
	cmd.Flags().Bool("stdio", true, "has no effect; some editors pass it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := lsp.Options{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Log: cmd.ErrOrStderr()}
		for _, path := range *crds {
			absolute, err := filepath.Abs(path)
			if err == nil {
				_, err = os.Stat(absolute)
			}
			if err != nil {
				return usagef("--crds: %v", err)
			}
			options.CRDs = append(options.CRDs, absolute)
		}
		return lsp.Serve(cmd.Context(), options)
	}
	return cmd
}
