package diff

import (
	"regexp"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
)

// A walk keeps only the text of a failure. This file alone reads the controller's
// words, and test/live provokes each text that it looks for.

// addressedToUser corrects a pass that speaks as the controller, but has run with the user's rights.
func addressedToUser(message string) string {
	return strings.Replace(message, "the controller cannot list", "you cannot list", 1)
}

// deniedByRBAC matches the API server's refusal of the user, or of the impersonation of an account.
var deniedByRBAC = regexp.MustCompile(`is forbidden: User "[^"]*" cannot `)

// lacksRights reports whether a pass was stopped by the rights of the user who runs it.
func lacksRights(p *preview) bool {
	return deniedByRBAC.MatchString(p.verdict.Message) ||
		p.Outcome != nil && slices.ContainsFunc(p.Outcome.Resources, func(r graph.Result) bool { return deniedByRBAC.MatchString(r.Message) })
}

// missingFor names what a refused dry run needed, if the same apply would have made it by then.
func (d *differ) missingFor(s *subject, result graph.Result) string {
	if len(result.Wanted) == 0 {
		return ""
	}
	// The graph has compiled, so a kind that is not served comes from the inputs.
	if strings.Contains(result.Message, "the cluster no longer serves kind") {
		return "kind"
	}
	if kind := d.kinds[result.Wanted[0].GroupKind]; kind != nil && kind.newSchema && strings.Contains(result.Message, "the API server refused") {
		return "schema"
	}
	if slices.ContainsFunc(s.preview.Changes, func(change engine.Change) bool {
		return change.Action == engine.Create && change.Kind.Kind == "Namespace" && strings.Contains(result.Message, "namespace "+change.After.Name+" does not exist")
	}) {
		return "Namespace"
	}
	return ""
}
