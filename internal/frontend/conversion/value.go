package conversion

import (
	"maps"
	"slices"

	"example.com/weft/internal/source/fieldpath"
)

// path leads to a field below spec. The step every enters all items of a list or values of a map.
type path []string

const every = "*"

// String spells the path as an author does.
func (p path) String() string {
	steps := fieldpath.Names(p)
	for i, name := range p {
		if name == every {
			steps[i] = fieldpath.Step{Every: true}
		}
	}
	return steps.String()
}

func (p path) with(step string) path { return append(slices.Clip(p), step) }

// within reports whether p is outer, or a field inside it.
func (p path) within(outer path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

func (p path) withinAny(outers []path) bool { return slices.ContainsFunc(outers, p.within) }

// holdsAny reports whether one of the paths is p, or a field inside it.
func (p path) holdsAny(inners []path) bool {
	return slices.ContainsFunc(inners, func(inner path) bool { return inner.within(p) })
}

// get returns the value at a path without every. Here and below, nil means unset.
func get(value any, p path) any {
	for _, name := range p {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	return value
}

// put returns root with a value set or unset. It copies the objects on the way, which may be shared.
func put(root any, p path, value any) any {
	if len(p) == 0 {
		return value
	}
	object, _ := root.(map[string]any)
	if value == nil && get(object, p) == nil {
		return root
	}
	changed := make(map[string]any, len(object)+1)
	maps.Copy(changed, object)
	if changed[p[0]] = put(object[p[0]], p[1:], value); changed[p[0]] == nil {
		delete(changed, p[0])
	}
	return changed
}

// equal compares JSON values, for which 2 and 2.0 are the same.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case int64:
		if b, ok := b.(float64); ok {
			return float64(a) == b
		}
	case float64:
		if b, ok := b.(int64); ok {
			return a == float64(b)
		}
	}
	return a == b
}

// keysOf returns the keys that any of the objects has, in order.
func keysOf(objects ...map[string]any) []string {
	var keys []string
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
