package cli

import (
	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/crds"
	"example.com/weft/internal/tool/generate/jsonschema"
)

func generateJSONSchemaCommand() *cobra.Command {
	var (
		in          inputFlags
		out         folderFlags
		rgd, graphs bool
	)
	cmd := &cobra.Command{
		Use:   "jsonschema [PATH...] [--rgd] [--out DIR]",
		Short: "Write JSON Schemas for editors and kubeconform",
		Long: `Write a JSON Schema for the instances of the ResourceGraphDefinitions in PATH
or, if it has none, of its CRDs. --rgd adds ResourceGraphDefinitions themselves.

Without --out, one schema for all of them goes to standard output. With it, each
kind and version gets its own, in DIR/GROUP/KIND_VERSION.json.`,
		Example: "  weft generate jsonschema webapp.yaml > webapp.schema.json\n  weft generate jsonschema --rgd > rgd.schema.json\n  weft generate jsonschema platform --rgd --out schemas",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var kinds []*apiextensionsv1.CustomResourceDefinition
			if !rgd && !graphs || len(args) > 0 || len(in.files) > 0 {
				if kinds, err = in.loadKinds(cmd, args); err != nil {
					return err
				}
			}
			if rgd {
				kinds = append(kinds, crds.Definition())
			}
			if graphs {
				kinds = append(kinds, crds.Graph())
			}
			if out.dir != "" {
				files, err := jsonschema.Files(kinds)
				if err != nil {
					return err
				}
				return out.write(cmd, files)
			}
			schema, err := jsonschema.Combined(kinds)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
	in.bind(cmd)
	out.bind(cmd)
	cmd.Flags().BoolVar(&graphs, "graph", false, "include the schema of Graphs")
	cmd.Flags().BoolVar(&rgd, "rgd", false, "include the schema of ResourceGraphDefinitions")
	return cmd
}
