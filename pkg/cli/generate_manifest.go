package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/generate/sample"
	"example.com/weft/internal/tool/project"
)

func generateManifestCommands() []*cobra.Command {
	return []*cobra.Command{
		manifestCommand(generateCRD, &cobra.Command{
			Use:     "crd PATH",
			Short:   "Print the CRD that the controller would install",
			Example: "  weft generate crd examples/webapp",
		}),
		manifestCommand(generateInstance, &cobra.Command{
			Use:     "instance PATH",
			Short:   "Print an instance with a default or an example for each field",
			Example: "  weft generate instance examples/webapp",
		}),
		generateRBACCommand(),
	}
}

// graphGenerator is a generator for a Graph.
type graphGenerator func(g *project.Graph, stderr io.Writer) ([]printed, error)

// generator makes objects from one definition. It may write warnings to stderr.
type generator func(p *project.Project, def *project.Definition, stderr io.Writer) ([]printed, error)

func manifestCommand(generate generator, cmd *cobra.Command, forGraphs ...graphGenerator) *cobra.Command {
	var in inputFlags
	in.bind(cmd)
	output := outputFlag(cmd, "yaml", "json")
	cmd.Flags().Var(output, "format", "kro's spelling of --output")
	cmd.Flags().Lookup("format").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := in.load(cmd, args, true)
		if err != nil {
			return err
		}
		if len(p.Definitions)+len(forGraphs)*len(p.Graphs) == 0 {
			return in.lack("ResourceGraphDefinition", args)
		}
		var all []printed
		for _, generate := range forGraphs {
			for _, g := range p.Graphs {
				objects, err := generate(g, cmd.ErrOrStderr())
				if err != nil {
					return err
				}
				all = append(all, objects...)
			}
		}
		for _, def := range p.Definitions {
			objects, err := generate(p, def, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			all = append(all, objects...)
		}
		return printObjects(cmd.OutOrStdout(), output.String(), all)
	}
	return cmd
}

func generateCRD(_ *project.Project, def *project.Definition, _ io.Writer) ([]printed, error) {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(def.Graph.CRD())
	delete(object, "status")
	return []printed{{object: object}}, err
}

func generateInstance(p *project.Project, def *project.Definition, stderr io.Writer) ([]printed, error) {
	object, comments, refusals := sample.Instance(p, def)
	for _, refusal := range refusals {
		fmt.Fprintln(stderr, "warning: choose this value yourself:", source.Printable(refusal.Message))
	}
	return []printed{{object: object, comments: comments}}, nil
}
