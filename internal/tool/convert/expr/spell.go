package expr

import "slices"

// InTemplate returns the value as a field of a template, which is left out when the value is missing.
func (v *Value) InTemplate() []Part {
	switch {
	case v.Sure() && v.parts != nil:
		return v.parts
	case v.Sure():
		return []Part{{CEL: v.cel}}
	case v.optional != "":
		return []Part{{CEL: v.asOptional()}}
	}
	return []Part{{CEL: v.Exists() + " ? " + branch(v.cel) + " : omit()"}}
}

// InStatus returns the value as a status field. Such a field is left out while
// it waits for a resource, so it needs no guard for that.
func (v *Value) InStatus() []Part {
	if v.secret {
		// The patch says as much as reveal does: that this is meant to be shown.
		return []Part{{CEL: "reveal(" + v.asOptional() + ")"}}
	}
	if slices.ContainsFunc(v.guards, func(g guard) bool { return !g.waits }) {
		return []Part{{CEL: v.asOptional()}}
	}
	return v.Required().InTemplate()
}
