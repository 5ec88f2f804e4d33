package graph

import (
	"slices"

	"example.com/weft/cel"
)

// warnOfMissingFields passes over the fields in meant, which are there but misspelt.
func warnOfMissingFields(values map[string]any, object *cel.Schema, meant []string, at Place) {
	top := len(at.path) == at.base+1 && at.path[at.base].Name == "template"
	for _, name := range object.Required {
		_, given := values[name]
		field := object.Properties[name]
		if given || field != nil && field.Defaulted || slices.Contains(meant, name) || top && (name == "metadata" || name == "status") {
			continue
		}
		at.AsKey().Warnf(CodeRequired, "%s is required, so the API server will probably refuse this object", at.Field(name).relative())
	}
}

// warnOfUnguardedAlternatives finds present(a) ? a.x : b.x, whose resource is
// excluded with b: for an either/or, just when a is there.
func (c *compiler) warnOfUnguardedAlternatives() {
	// The nodes are in order, so each comes after those that it reads.
	excludable := map[*node]bool{}
	for _, n := range c.graph.nodes {
		excludable[n] = len(n.includeWhen) > 0 ||
			slices.ContainsFunc(n.edges, func(e *edge) bool { return e.reads && !e.guarded && excludable[e.to] })
	}
	for _, d := range c.drafts {
		if d.Role == RoleReference || len(d.includeWhen) > 0 {
			continue
		}
		d.body.visit(d.bodyAt, func(e *expression, at Place) {
			for _, need := range e.needs {
				if other := need.node; excludable[other] && !d.guards(other) && e.probes() {
					at.Warnf(CodeUnguarded, "%s is excluded whenever %s is, even if this does not come to read it; call present(%[2]s) too", d.ID, other.ID)
				}
			}
		})
	}
}
