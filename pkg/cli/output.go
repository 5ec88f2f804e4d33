package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
)

func printProblems(w io.Writer, problems []diagnostic.Diagnostic) {
	findings.Text(w, problems, paletteFor(w))
}

func paletteFor(w io.Writer) findings.Palette {
	file, ok := w.(*os.File)
	return findings.Palette(ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// printLines keeps text from the cluster from steering the terminal.
func printLines(w io.Writer, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(w, source.Printable(line))
	}
}

// printed is an object with the comments that it gets in YAML.
type printed struct {
	object   map[string]any
	comments source.Comments
}

// printObjects writes what kubectl accepts: YAML documents, or in JSON one object or a List.
func printObjects(w io.Writer, format string, objects []printed) error {
	if format == "json" {
		items := make([]any, len(objects))
		for i, each := range objects {
			items[i] = each.object
		}
		if len(items) == 1 {
			return source.WriteJSON(w, items[0])
		}
		return source.WriteJSON(w, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	for i, each := range objects {
		if i > 0 {
			fmt.Fprintln(w, "---")
		}
		if err := source.WriteYAML(w, each.object, each.comments); err != nil {
			return err
		}
	}
	return nil
}
