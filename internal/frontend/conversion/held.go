package conversion

import (
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// HeldField is the field of a previous version's status that has the values of the
// current version's immutable fields. No rule can guard what rides in annotations,
// which kubectl replace drops and anybody can write. But the API server gives each
// update the status of the stored object, so the values come back with it. It is never stored.
const HeldField = "immutableFields"

// heldField is a current field that no write through a previous version may change.
type heldField struct {
	field path
	// anchor is the innermost part of the path that the previous version has. Removing that
	// removes the field, which Kubernetes allows in the current version too.
	anchor path
}

// Holds reports whether a version has HeldField.
func (c *Converter) Holds(version string) bool {
	return c.previous[version] != nil && len(c.previous[version].held) > 0
}

// hold returns the text of HeldField for an object of the current version. It is empty if there is nothing to hold.
func (l *link) hold(object map[string]any) string {
	if len(l.held) == 0 {
		return ""
	}
	var values any
	spec := l.toCurrent.target.defaulted(object["spec"])
	for _, h := range l.held {
		if value := get(spec, h.field); value != nil {
			values = put(values, h.field, value)
		}
	}
	if values == nil {
		return ""
	}
	return encode(values)
}

// putBack returns a current spec with the values that hold gave.
func (l *link) putBack(spec any, held string) any {
	var values any
	if held == "" || utiljson.Unmarshal([]byte(held), &values) != nil {
		return spec
	}
	current := l.toCurrent.target
	defaulted := current.defaulted(spec)
	for _, h := range l.held {
		value := current.shape.at(h.field).fit(get(values, h.field))
		if value != nil && get(defaulted, h.anchor) != nil && !equal(value, get(defaulted, h.field)) {
			spec = put(spec, h.field, value)
		}
	}
	return spec
}
