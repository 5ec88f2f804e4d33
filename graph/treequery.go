package graph

import "slices"

// child returns the value of a mapping's field, or nil. Its receiver may be nil.
func (t *tree) child(name string) *tree {
	if t == nil {
		return nil
	}
	for _, f := range t.fields {
		if f.name == name {
			return f.value
		}
	}
	return nil
}

func (t *tree) hasComputedKeys() bool {
	return slices.ContainsFunc(t.fields, func(f treeField) bool { return f.key != nil })
}

// originAt is the origin of the smallest part that holds a path.
func (t *tree) originAt(path []string) origin {
	if t == nil {
		return 0
	}
	if len(path) > 0 && t.child(path[0]) != nil {
		return t.child(path[0]).originAt(path[1:])
	}
	return t.origin
}

// at returns the smallest part that holds a path. It is nil if the tree has no such field.
func (t *tree) at(path []string) *tree {
	for ; t != nil && len(path) > 0 && t.form == formMapping && !t.hasComputedKeys() && path[0] != anyStep; path = path[1:] {
		t = t.child(path[0])
	}
	return t
}

// has reports whether a path leads to a part of the tree, and not into a value that is computed.
func (t *tree) has(path []string) bool {
	for _, name := range path {
		t = t.child(name)
	}
	return t != nil
}

// anyExpression reports whether f holds for some expression, those in keys included. Its receiver may be nil.
func (t *tree) anyExpression(f func(*expression) bool) bool {
	if t == nil || t.fixed {
		return false
	}
	return t.expression != nil && f(t.expression) ||
		slices.ContainsFunc(t.fields, func(field treeField) bool { return field.key != nil && f(field.key) || field.value.anyExpression(f) }) ||
		slices.ContainsFunc(t.items, func(item *tree) bool { return item.anyExpression(f) })
}

// visit calls f for each expression among the values, with its place.
func (t *tree) visit(at Place, f func(*expression, Place)) {
	if t == nil || t.fixed {
		return
	}
	if t.expression != nil {
		f(t.expression, at)
	}
	for _, field := range t.fields {
		field.value.visit(at.Field(field.name), f)
	}
	for i, item := range t.items {
		item.visit(at.Item(i), f)
	}
}
