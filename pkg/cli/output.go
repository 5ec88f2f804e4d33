package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/term"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
)

// checkedWriter remembers the first write that failed. A command whose output is cut short, as by a full disk, must not report success.
type checkedWriter struct {
	io.Writer
	err atomic.Pointer[error]
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		w.err.CompareAndSwap(nil, &err)
	}
	return n, err
}

func printProblems(w io.Writer, problems []diagnostic.Diagnostic) {
	findings.Text(w, problems, paletteFor(w))
}

func paletteFor(w io.Writer) findings.Palette {
	if checked, ok := w.(*checkedWriter); ok {
		w = checked.Writer
	}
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
