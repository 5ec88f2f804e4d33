package graph

import (
	"maps"
	"slices"
)

// local is the current value of an iterator, or of each.
type local struct {
	name  string
	value any
	// each is set for each, whose object may have to be masked.
	each subject
}

func (w *walk) variable(name string) (any, bool) {
	if w.graph.isOwner(name) {
		if w.masking && !w.reveals(nil) {
			return w.maskedOwner(), true
		}
		return w.instance, true
	}
	for _, l := range w.locals {
		switch {
		case l.name != name:
		case w.masking && l.each.item != nil && !w.reveals(l.each.item.node):
			return w.maskObject(l.each), true
		default:
			return l.value, true
		}
	}
	value := w.valueIn(w.current.names.holder(name), name)
	return value, value != nil
}

// valueIn gives the value of one id of a level, or nil. A group has those of its
// nodes that the current expression needs, so it does not matter which others are done.
func (w *walk) valueIn(level *names, id string) any {
	if level == nil {
		return nil
	}
	if group := level.groups[id]; group != nil {
		values := map[string]any{}
		for _, inner := range slices.Concat(slices.Collect(maps.Keys(group.nodes)), slices.Collect(maps.Keys(group.groups))) {
			n := group.nodes[inner]
			if n != nil && !slices.ContainsFunc(w.current.needs, func(need need) bool { return need.node == n }) {
				continue
			}
			if value := w.valueIn(group, inner); value != nil {
				values[inner] = value
			}
		}
		return values
	}
	n := level.nodes[id]
	value := w.state(n).value
	if value != nil && w.masking && !w.reveals(n) {
		return w.maskedValue(n)
	}
	if value != nil && w.zeroes && n.Role == RoleTemplate {
		return w.withZeroValues(n)
	}
	return value
}
