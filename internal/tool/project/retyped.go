package project

import (
	"fmt"
	"slices"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

const (
	// CodeRetyped is the code of a value that YAML turns into something else.
	CodeRetyped = "retyped-value"
	// codeNotText is the compiler's warning about a number or a boolean in a string field.
	codeNotText = "not-text"
)

// explainRetyped tells of the values that YAML turns into something else. The
// compiler and the API server see only the result, so their words cannot say what was written.
func explainRetyped(d *source.Document, problems []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	caused := map[[2]int]int{}
	for i, problem := range problems {
		if !problem.Warning || problem.Code == codeNotText {
			caused[[2]int{problem.Line, problem.Column}] = i
		}
	}
	for _, r := range d.Retyped() {
		explained := diagnostic.Diagnostic{
			Position: d.PositionIn(r.Path, r.Key, 0, 0), Warning: true, Code: CodeRetyped,
			Message: fmt.Sprintf("YAML reads the unquoted %s as %s", r.Written, r.Sent), Hint: fmt.Sprintf("write %q", r.Written),
		}
		switch i, found := caused[[2]int{explained.Line, explained.Column}]; {
		case found && problems[i].Warning:
			problems[i] = explained
		case found:
			problems[i].Hint = explained.Message + "; " + explained.Hint
		// A def takes any type, so nothing else would notice.
		case r.Key || (isDefinition(d) || d.Kind() == api.GraphKind) && slices.Contains(r.Path, fieldpath.Step{Name: "def"}):
			problems = append(problems, explained)
		}
	}
	return problems
}
