package expr

import (
	"errors"
	"slices"

	"example.com/weft/cel"
)

// Merge says how a value meets what is already there. The zero Merge replaces it.
type Merge struct {
	// Objects merges objects key by key.
	Objects bool
	// Keep lets what is there win a conflict, unless it is empty: to Crossplane,
	// false, 0, "", [] and {} are as good as unset.
	Keep bool
	// Append adds a list's items to those that are there.
	Append bool

	// nested is set below the field that the patch names. Only that field's own list is spared duplicates.
	nested bool
}

var emptyValues = []string{"false", "0", `""`, "[]", "{}"}

// unknownDepth is how many levels are searched for empty values where no schema tells how many there are.
const unknownDepth = 3

func (t *Tree) assign(w Write) error {
	old, next := t.Value(), w.Value
	if old != nil && next.nullIf != "" {
		if t.inherited {
			w.Origin.Unconverted("where no pattern matches, Crossplane removes what an earlier patch wrote here, but now it stays; give the match a fallback")
		}
		old = old.If("!(" + next.nullIf + ")")
	}
	switch {
	case w.Merge.Objects && old != nil && old.cel == next.cel:
		return nil
	case !w.Merge.Objects || old == nil || slices.Contains(emptyValues, old.cel):
		if !t.inherited {
			next = next.Or(old)
		}
	case t.mergesByField(w):
		return t.mergeFields(w)
	case w.Merge.Keep && !w.Merge.Append && old.Sure() && (t.Literal != nil || t.Shape == List && t.given):
		return nil
	default:
		var err error
		if next, err = merge(old, next, w); err != nil {
			return err
		}
	}
	*t = Tree{Origin: w.Origin, value: next}
	return nil
}

// mergesByField says whether t is a mapping whose fields are all known, and need to be looked at one by one.
func (t *Tree) mergesByField(w Write) bool {
	if t.Shape != Mapping || t.value != nil || w.Value.nullIf != "" || w.Value.Kind() != "object" && w.Value.Kind() != "" {
		return false
	}
	return w.Merge.Append && t.holdsList() || w.Merge.Keep && t.isTyped()
}

func (t *Tree) holdsList() bool {
	return t.Shape == List || t.value != nil && t.value.Kind() == "array" ||
		slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.holdsList() })
}

func (t *Tree) isTyped() bool {
	return (t.value == nil || t.value.Kind() != "") && !slices.ContainsFunc(t.Entries, func(e Entry) bool { return !e.isTyped() })
}

func (t *Tree) mergeFields(w Write) error {
	below := w
	below.Merge.nested = true
	for _, e := range t.Entries {
		if below.Value = w.Value.Get(e.Step); below.Value != nil {
			if err := e.assign(below); err != nil {
				return err
			}
		}
	}
	t.value = w.Value
	if t.given {
		t.value = w.Value.OrEmpty()
	}
	return nil
}

func merge(old, next *Value, w Write) (*Value, error) {
	how, shape := w.Merge, old.Kind()
	if shape == "" {
		shape = next.Kind()
	}
	switch {
	case shape == "":
		return nil, errors.New("it merges two values of unknown type; give their CRDs with --crds")
	case shape == "array" && how.Append:
		a, b := "dyn("+old.Or(emptyList).cel+")", "dyn("+next.Or(emptyList).cel+")"
		code := "cel.bind(l, " + a + ", l + " + b + ".filter(e, !(e in l)))"
		if how.nested {
			code = "dyn(" + a + " + " + b + ")"
		}
		return (&Value{cel: code, Type: Loose(emptyList.Type), guards: anyOf(old, next)}).from(old, next), nil
	case shape != "object" && how.Keep:
		return old.If(old.isNotEmpty()).Or(next.Or(old)), nil
	case shape != "object":
		return next.Or(old), nil
	case how.Append && !isFlat(old) && !isFlat(next):
		return nil, errors.New("it appends to lists inside an object that an earlier patch wrote whole; patch those lists one by one")
	}
	merged := (&Value{Type: Loose(emptyMap.Type), guards: anyOf(old, next)}).from(old, next)
	if isFlat(old) && isFlat(next) && kind(old.Type.Values) == kind(next.Type.Values) {
		merged.Type = old.Type
	}
	merged.cel = old.OrEmpty().Operand() + ".deepMerge(" + next.OrEmpty().cel + ")"
	if how.Keep {
		levels := min(depth(old.Type, 0), depth(next.Type, 0))
		if levels > maxDepth {
			levels = unknownDepth
			w.Origin.Unconverted("neither side of the merge has a schema, so an empty value gives way to the patch only %d levels deep; "+
				"declare the fields of one side", levels)
		}
		merged.cel = "cel.bind(d, dyn(" + old.OrEmpty().cel + "), d.deepMerge(" + next.OrEmpty().cel + ").deepMerge(" + withoutEmpty("d", levels) + "))"
	}
	return merged, nil
}

// isNotEmpty returns the condition under which a merge keeps v.
func (v *Value) isNotEmpty() string {
	switch v.Kind() {
	case "boolean":
		return v.Operand()
	case "string":
		return v.Operand() + ` != ""`
	case "array":
		return "size(" + v.cel + ") > 0"
	}
	return "!(dyn(" + v.cel + ") in [" + commas(emptyValues) + "])"
}

// withoutEmpty returns an object without the empty values in so many of its levels.
func withoutEmpty(object string, levels int) string {
	value := "v"
	if levels > 1 {
		value = "type(v) == map ? dyn(" + withoutEmpty("v", levels-1) + ") : v"
	}
	return object + ".transformMap(k, v, !(v in [" + commas(emptyValues) + "]), " + value + ")"
}

// maxDepth ends the walk of a schema that contains itself.
const maxDepth = 8

// depth counts the levels of objects in a type. It is over maxDepth where that is not known.
func depth(typ *cel.Schema, above int) int {
	switch {
	case kind(typ) == "" || typ.Open || above > maxDepth:
		return maxDepth + 1
	case typ.Type != "object":
		return 0
	}
	below := 0
	if typ.Values != nil {
		below = depth(typ.Values, above+1)
	}
	for _, field := range typ.Properties {
		below = max(below, depth(field, above+1))
	}
	return 1 + below
}

// isFlat says whether v is known to be a map of scalars.
func isFlat(v *Value) bool { return v.Type != nil && IsScalar(v.Type.Values) }
