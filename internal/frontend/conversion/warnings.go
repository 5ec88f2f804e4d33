package conversion

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/graph"
)

// warnOfGaps reports the fields that the current version requires, and a previous one cannot give.
// props is the current schema at field.
func (l *link) warnOfGaps(props *apiextensionsv1.JSONSchemaProps, field path, at graph.Place) {
	m := l.toCurrent
	if slices.ContainsFunc(m.computed, func(c computed) bool { return slices.Equal(c.to, field) }) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(props.Properties)) {
		property, inner := props.Properties[name], field.with(name)
		filled := m.origin(inner) != nil || slices.ContainsFunc(m.computed, func(c computed) bool { return c.to.within(inner) }) ||
			slices.ContainsFunc(m.moves, func(move move) bool { return move.to.within(inner) })
		switch {
		case !filled && property.Default == nil && slices.Contains(props.Required, name):
			at.Warnf(CodeConversion, "%s requires %s, which nothing in %s gives, so its instances would not be served; give the field a default, or compute it in toCurrent",
				m.target.name, inner, m.source.name)
		case filled:
			l.warnOfGaps(&property, inner, at)
		}
	}
}
