package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
)

// A finding is a Diagnostic about something that the output lacks, or does
// differently. It is a Warning, and is called a note, if it needs no action.

// Describe returns a finding as file:line: verdict: message.
func Describe(finding diagnostic.Diagnostic) string {
	verdict := "not converted"
	if finding.Warning {
		verdict = "note"
	}
	return fmt.Sprintf("%s:%d: %s: %s", finding.File, finding.Line, verdict, finding.Message)
}

// Marks are the findings about one part of the input, to be shown where that
// part stands in the output.
type Marks []diagnostic.Diagnostic

// Report collects the findings of a conversion. Its zero value is ready to use.
type Report struct {
	byDescription map[string]diagnostic.Diagnostic
}

// Document returns the root of a document, whose findings go to the report.
func (r *Report) Document(d *source.Document) Node {
	return Node{value: d.Object, document: d, report: r}.Part()
}

// Findings returns each finding once, by file and line.
func (r *Report) Findings() []diagnostic.Diagnostic {
	return slices.SortedFunc(maps.Values(r.byDescription), byPlace)
}

func byPlace(a, b diagnostic.Diagnostic) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
}

// Part returns the node with Marks of its own, which gather the findings at and below it.
func (n Node) Part() Node {
	n.marks = &Marks{}
	return n
}

// Within returns the node with the Marks of another.
func (n Node) Within(part Node) Node {
	n.marks = part.marks
	return n
}

// Marks returns the findings so far about the part that the node is in.
func (n Node) Marks() Marks {
	return slices.SortedFunc(slices.Values(*n.marks), byPlace)
}

// Placed says whether the node comes from a document. The zero Node does not.
func (n Node) Placed() bool { return n.report != nil }

// Unconverted reports that the output lacks what the node asks for.
func (n Node) Unconverted(format string, args ...any) {
	n.add(diagnostic.Diagnostic{Code: "not-converted", Message: fmt.Sprintf(format, args...)})
}

// Note reports something worth knowing that leaves nothing to do.
func (n Node) Note(format string, args ...any) {
	n.add(diagnostic.Diagnostic{Code: "conversion-note", Message: fmt.Sprintf(format, args...), Warning: true})
}

func (n Node) add(finding diagnostic.Diagnostic) {
	finding.Path, finding.Position = n.path, n.document.Position(n.path)
	description := Describe(finding)
	if _, known := n.report.byDescription[description]; known {
		return
	}
	if n.report.byDescription == nil {
		n.report.byDescription = map[string]diagnostic.Diagnostic{}
	}
	n.report.byDescription[description] = finding
	*n.marks = append(*n.marks, finding)
}
