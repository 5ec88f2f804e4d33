package graph

import (
	"maps"
	"slices"
	"strings"

	"example.com/weft/cel"
)

// The API server drops many empty and zero values from what it is sent, and a reader would wait for
// them for ever. Readers always get a child's empty maps and lists back. They get false, 0 and "" back
// only in place of a wait, so that has() and orValue() go on taking those for unset.

// mayLackAZero reports whether what an expression misses could be a value that was dropped from a child.
func (e *expression) mayLackAZero(missing *cel.MissingError) bool {
	return !strings.Contains(missing.Path, "status") && slices.ContainsFunc(e.needs, func(n need) bool { return n.node.Role == RoleTemplate })
}

// withZeroValues returns the value of a template with all that was dropped from its objects.
func (w *walk) withZeroValues(n *node) any {
	s := w.state(n)
	if s.withZeroes == nil {
		objects := make([]map[string]any, len(s.subjects))
		for i, o := range s.subjects {
			if objects[i] = o.object; o.current {
				objects[i] = withDroppedFields(o.object, o.item.child, isZero)
			}
		}
		s.withZeroes = valueOf(n, objects)
	}
	return s.withZeroes
}

// withDroppedFields gives a live child back the fields that it was rendered with, and whose values may have been dropped.
func withDroppedFields(live map[string]any, child *Child, droppable func(any) bool) map[string]any {
	if child == nil {
		return live
	}
	rendered := child.Object
	if isSecret(child.Kind) && rendered["data"] == nil && len(child.Passwords) == 0 {
		rendered = map[string]any{"metadata": rendered["metadata"], "data": map[string]any{}}
	}
	restored, _ := restore(live, rendered, droppable)
	return restored.(map[string]any)
}

// restore copies only what it changes, and reports whether it changed anything.
func restore(live, rendered any, droppable func(any) bool) (any, bool) {
	if live == nil {
		if droppable(rendered) {
			return rendered, true
		}
		return nil, false
	}
	changed := false
	switch rendered := rendered.(type) {
	case map[string]any:
		fields, ok := live.(map[string]any)
		if !ok {
			break
		}
		for name, field := range rendered {
			if value, restored := restore(fields[name], field, droppable); restored {
				if !changed {
					fields, changed = maps.Clone(fields), true
				}
				fields[name] = value
			}
		}
		return fields, changed
	case []any:
		items, ok := live.([]any)
		if !ok {
			break
		}
		for i := range min(len(items), len(rendered)) {
			// Somebody may have put an item in front, as with a sidecar.
			if nameOf(items[i]) != nameOf(rendered[i]) {
				continue
			}
			if value, restored := restore(items[i], rendered[i], droppable); restored {
				if !changed {
					items, changed = slices.Clone(items), true
				}
				items[i] = value
			}
		}
		return items, changed
	}
	return live, false
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// isEmpty reports whether a value is an empty list, or a map of nothing but empty values.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		for _, field := range value {
			if !isEmpty(field) {
				return false
			}
		}
		return true
	}
	return false
}

func isZero(value any) bool {
	return isEmpty(value) || value == false || value == "" || value == int64(0)
}
