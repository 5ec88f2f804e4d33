package expr

import (
	"fmt"
	"strings"

	"example.com/weft/cel"
)

// LineWidth is the length beyond which an expression is spread over lines.
const LineWidth = 100

var (
	emptyMap  = Code(&cel.Schema{Type: "object", Open: true}, "{}")
	emptyList = Code(&cel.Schema{Type: "array"}, "[]")
)

// OrEmpty returns an object, or an empty one where it is missing.
func (v *Value) OrEmpty() *Value { return v.Or(emptyMap) }

// Value returns the whole tree as one value, or nil if it is absent.
func (t *Tree) Value() *Value {
	var steps []Step
	var values []*Value
	for _, e := range t.Entries {
		if v := e.Value(); v != nil && !e.inherited {
			steps, values = append(steps, e.Step), append(values, v)
		}
	}
	switch {
	case t.Shape == Leaf || len(values) == 0 && (t.value != nil || !t.given):
		return t.value
	case t.value != nil && t.Shape == List:
		return overList(t.value, steps, values)
	case t.value != nil:
		return overMap(t.value, steps, values)
	case t.given:
		return literal(t.Shape, steps, values, nil)
	}
	return literal(t.Shape, steps, values, anyOf(values...))
}

// Object returns a mapping as a value that exists even if none of its entries does.
func (t *Tree) Object() *Value {
	given := *t
	given.given = true
	return given.Value()
}

// literal returns a CEL map or list that exists under the guards.
func literal(shape Shape, steps []Step, values []*Value, guards []guard) *Value {
	var element *cel.Schema
	entries := make([]string, len(values))
	for i, v := range values {
		if i == 0 && IsScalar(v.Type) {
			element = v.Type
		} else if v.Kind() != kind(element) {
			element = nil
		}
		var key string
		if shape == Mapping {
			key = Quote(steps[i].Name) + ": "
		}
		if v.Sure() || v.Exists() == allOf(guards) {
			entries[i] = key + v.cel
		} else {
			entries[i] = "?" + key + operand(v.asOptional())
		}
	}
	v := &Value{cel: "[" + commas(entries) + "]", Type: &cel.Schema{Type: "array", Items: element}, guards: guards}
	if shape == Mapping {
		v.cel, v.Type = "{"+commas(entries)+"}", &cel.Schema{Type: "object", Values: element, Open: element == nil}
	}
	return v.from(values...)
}

// commas joins the entries of a literal, each on a line of its own if they are long.
func commas(entries []string) string {
	line := strings.Join(entries, ", ")
	// Indenting would change a string of several lines.
	if len(line) <= LineWidth || strings.Contains(line, "'''") {
		return line
	}
	return strings.ReplaceAll("\n"+strings.Join(entries, ",\n"), "\n", "\n  ") + "\n"
}

func overMap(under *Value, steps []Step, values []*Value) *Value {
	base, fields := under.OrEmpty(), literal(Mapping, steps, values, nil)
	code := base.Operand() + ".deepMerge(" + fields.cel + ")"
	for _, v := range values {
		if v.Kind() == "object" {
			// An object that is written replaces the one that was there.
			code = "dyn(dyn(" + base.cel + ").merge(" + fields.cel + "))"
		}
	}
	return (&Value{cel: code, Type: emptyMap.Type, guards: anyOf(append(values, under)...)}).from(under, fields)
}

func overList(under *Value, steps []Step, values []*Value) *Value {
	code := "dyn(" + under.Or(emptyList).cel + ")"
	for i, v := range values {
		set := fmt.Sprintf("size(l) > %[1]d ? lists.setAtIndex(l, %[1]d, dyn(%[2]s)) : l + [dyn(%[2]s)]", steps[i].Index, v.cel)
		if !v.Sure() {
			set = "!" + operand(v.Exists()) + " ? l : " + set
		}
		code = "cel.bind(l, " + code + ", " + set + ")"
	}
	return (&Value{cel: code, Type: emptyList.Type, guards: anyOf(append(values, under)...)}).from(append(values, under)...)
}
