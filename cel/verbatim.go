package cel

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"example.com/weft/cel/internal/library"
)

// verbatim is a quantity, a duration or a timestamp together with the JSON that
// it was read from, so that 90m is written as 90m and not as 1h30m0s. Functions
// know only CEL's own values, so a call takes the wrapper off its arguments.
type verbatim struct {
	ref.Val
	data any
}

func (v verbatim) JSON() any { return v.data }

func withoutText(v ref.Val) ref.Val {
	if wrapped, ok := v.(verbatim); ok {
		return wrapped.Val
	}
	return v
}

// unwrapping says how much of its arguments a function needs as CEL's own values.
type unwrapping int

const (
	unwrapArguments unwrapping = iota
	// unwrapNothing is for functions that only pass a value on or write it.
	unwrapNothing
	// unwrapItems is for functions that compare or compute with the items of a list or a map.
	unwrapItems
)

func unwrappingOf(function string) unwrapping {
	switch function {
	case "dyn", "optional.of", mapInsert, "lists.setAtIndex", "lists.insertAtIndex", "json.marshal", "yaml.marshal":
		return unwrapNothing
	case operators.Equals, operators.NotEquals, operators.In, "sort", sortBy, "isSorted", "min", "max", "sum",
		"indexOf", "lastIndexOf", "sets.contains", "sets.equivalent", "sets.intersects", "format", "json.encode":
		return unwrapItems
	}
	return unwrapArguments
}

// unwrap prepares an argument for a function.
func (ev *evaluation) unwrap(v ref.Val, how unwrapping, depth int) ref.Val {
	switch {
	case how == unwrapNothing:
		return v
	case how == unwrapArguments:
		return withoutText(v)
	case depth > ev.limits.Depth:
		panic(&LimitError{Limit: "depth", Max: int64(ev.limits.Depth)})
	}
	switch v := v.(type) {
	case *storedList:
		return newStoredList(v.data, v.itemType, v.at.withoutText())
	case *storedMap:
		return &storedMap{data: v.data, schema: v.schema, at: v.at.withoutText()}
	case *types.Optional:
		if v.HasValue() {
			return types.OptionalOf(ev.unwrap(v.GetValue(), how, depth+1))
		}
	case traits.Lister:
		ev.charge(shallowCost(v))
		items := make([]ref.Val, library.Size(v))
		for i := range items {
			items[i] = ev.unwrap(v.Get(types.Int(i)), how, depth+1)
		}
		return library.NewList(items)
	case traits.Mapper:
		ev.charge(shallowCost(v))
		entries := library.Entries(v)
		for key, value := range entries {
			entries[key] = ev.unwrap(value, how, depth+1)
		}
		return library.NewMap(entries)
	}
	return withoutText(v)
}

// holdsVerbatim reports whether a value of a type may have a verbatim in it.
func holdsVerbatim(s *Schema, seen map[*Schema]bool) bool {
	if s == nil || s.Verbatim || seen[s] {
		return s != nil && s.Verbatim
	}
	if s.Items == nil && s.Values == nil && len(s.Properties) == 0 {
		return false
	}
	seen[s] = true
	for _, property := range s.Properties {
		if holdsVerbatim(property, seen) {
			return true
		}
	}
	return holdsVerbatim(s.Items, seen) || holdsVerbatim(s.Values, seen)
}

// readsVerbatim reports whether any of the reads may yield a verbatim. Most
// expressions have none, and their calls are spared the search for one.
func (s *Scope) readsVerbatim(reads []Read) bool {
	for _, r := range reads {
		schema, _ := s.lookup(r.Variable)
		for _, name := range r.Path {
			_, schema, _ = schema.field(name)
		}
		known, ok := s.verbatim.Load(schema)
		if !ok {
			known = holdsVerbatim(schema, map[*Schema]bool{})
			s.verbatim.Store(schema, known)
		}
		if holds, _ := known.(bool); holds {
			return true
		}
	}
	return false
}
