package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/generate/backstage"
	"example.com/weft/internal/tool/generate/outdir"
)

func generateBackstageCommand() *cobra.Command {
	var (
		in      inputFlags
		out     folderFlags
		options backstage.Options
	)
	cmd := &cobra.Command{
		Use:   "backstage PATH... --out DIR",
		Short: "Write a Backstage template that asks for an instance through Git",
		Long: `Write a Backstage software template, its skeleton and a catalog API entity.
The template's form has the fields of the definition's schema. Its steps open a
pull request that adds one instance to a GitOps repository.

Register DIR/catalog-info.yaml in Backstage. If PATH defines several kinds, each
gets a folder of its own in DIR.`,
		Example: "  weft generate backstage webapp.yaml --out templates/webapp --repo github.com/acme/gitops --owner platform",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := out.require(); err != nil {
				return err
			}
			if err := options.Validate(); err != nil {
				return usagef("%w", err)
			}
			kinds, err := in.loadKinds(cmd, args)
			if err != nil {
				return err
			}
			all := outdir.Files{}
			for _, crd := range kinds {
				files, warnings, err := backstage.Generate(crd, options)
				if err != nil {
					return err
				}
				for _, warning := range warnings {
					fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s: %s\n", crd.Spec.Names.Kind, warning)
				}
				if len(kinds) == 1 {
					return out.write(cmd, files)
				}
				all.Add(crd.Spec.Names.Plural+"."+crd.Spec.Group, files)
			}
			return out.write(cmd, all)
		},
	}
	in.bind(cmd)
	out.bind(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.Repository, "repo", "github.com", "the GitOps `repository`, as HOST/OWNER/NAME; given a host alone, the form asks for the rest")
	flags.StringVar(&options.Provider, "provider", "", "github or gitlab (default: told from the host's name)")
	flags.StringVar(&options.Branch, "branch", "", "the branch to merge into (default: the repository's own)")
	flags.StringVar(&options.Folder, "folder", "", "the folder of the repository that takes the manifests (default: its top)")
	flags.StringVar(&options.Owner, "owner", "platform", "the catalog's group or user that owns the template and the API")
	flags.StringVar(&options.Version, "api-version", "", "the `version` that the form writes (default: the storage version)")
	return cmd
}
