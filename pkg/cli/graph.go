package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/diagram"
)

func graphCommand() *cobra.Command {
	var in inputFlags
	cmd := &cobra.Command{
		Use:     "graph PATH",
		Short:   "Draw what depends on what, and through which fields",
		Example: "  weft graph examples/webapp\n  weft graph examples/webapp -o svg > webapp.svg",
	}
	in.bind(cmd)
	output := outputFlag(cmd, "text", "mermaid", "dot", "svg")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := in.load(cmd, args, true)
		if err != nil {
			return err
		}
		var diagrams []*diagram.Diagram
		for _, def := range p.Definitions {
			diagrams = append(diagrams, diagram.New(def.Kind.Kind, def.Graph.Resources()))
		}
		for _, g := range p.Graphs {
			diagrams = append(diagrams, diagram.New(g.Document.Name(), g.Program.Resources()))
		}
		if len(diagrams) == 0 {
			return in.lack("ResourceGraphDefinition and no Graph", args)
		}
		format := output.String()
		if len(diagrams) > 1 && (format == "svg" || format == "mermaid") {
			return usagef("-o %s draws one definition, but there are %d; name one file, and give the others with --crds", format, len(diagrams))
		}
		draw := map[string]func(*diagram.Diagram, io.Writer){
			"text": (*diagram.Diagram).Text, "mermaid": (*diagram.Diagram).Mermaid, "dot": (*diagram.Diagram).DOT, "svg": (*diagram.Diagram).SVG,
		}[format]
		for i, each := range diagrams {
			if i > 0 {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			draw(each, cmd.OutOrStdout())
		}
		return nil
	}
	return cmd
}
