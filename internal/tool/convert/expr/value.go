// Package expr turns patches into CEL. A patch whose source is missing is
// skipped, so each Value knows the conditions under which it exists, and a Tree
// is an object to which such values have been written.
package expr

import (
	"slices"
	"strings"

	"example.com/weft/cel"
)

// The scalar types. A nil type is unknown.
var (
	String = &cel.Schema{Type: "string"}
	Int    = &cel.Schema{Type: "integer"}
	Double = &cel.Schema{Type: "number"}
	Bool   = &cel.Schema{Type: "boolean"}
)

// Value is an expression that may lack a result. A nil *Value never has one.
type Value struct {
	// Type is nil when it is unknown.
	Type *cel.Schema

	// cel gives the result, provided that all guards hold.
	cel    string
	guards []guard
	// optional is a chain such as a.?b.c that makes the last guard needless.
	optional string
	// parts spell a string as text with expressions in it.
	parts []Part
	// live is set when the value comes from a resource, and not just from the instance.
	live bool
	// strict is set when the value fails for want of a field that had to be there.
	strict bool
	// secret is set when the value is made from a Secret's data.
	secret bool
	// nullIf is a condition under which the value does not exist, and yet removes the one that it is written over.
	nullIf string
}

type guard struct {
	cel string
	// waits says that without this guard Weft would wait for the value, and not fail.
	waits bool
}

// Part is a piece of a string: Text, or else the expression CEL.
type Part struct{ Text, CEL string }

// Instance returns the variable that holds the instance.
func Instance(typ *cel.Schema) *Value { return &Value{cel: "schema", Type: typ} }

// Resource returns the variable of a resource id.
func Resource(id string, typ *cel.Schema) *Value { return &Value{cel: id, Type: typ, live: true} }

// Code returns a value that always exists.
func Code(typ *cel.Schema, code string) *Value { return &Value{cel: code, Type: typ} }

// CEL returns the expression, which is valid where the value exists.
func (v *Value) CEL() string { return v.cel }

// Operand returns CEL in a form that an operator or a selector can follow.
func (v *Value) Operand() string { return operand(v.cel) }

// Kind returns the OpenAPI type, or "" if it is unknown.
func (v *Value) Kind() string { return kind(v.Type) }

func kind(typ *cel.Schema) string {
	if typ == nil {
		return ""
	}
	return typ.Type
}

// Sure says whether the value always exists.
func (v *Value) Sure() bool { return v != nil && len(v.guards) == 0 }

// Shareable says whether the value can move to a def without holding back that def's other readers.
func (v *Value) Shareable() bool { return !v.live && !v.strict }

// Then returns a value that is computed from v, and exists when v does.
func (v *Value) Then(typ *cel.Schema, code string) *Value { return derive(typ, code, v) }

// Bind is Then for code that reads the value more than once, as the variable v.
func (v *Value) Bind(typ *cel.Schema, code string) *Value {
	value := v.cel
	if v.Kind() == "" {
		// The kind's schema may arrive later, and the code is written for any type.
		value = "dyn(" + value + ")"
	}
	return v.Then(typ, "cel.bind(v, "+value+", "+code+")")
}

func derive(typ *cel.Schema, code string, inputs ...*Value) *Value {
	v := &Value{cel: code, Type: typ}
	for _, in := range inputs {
		for _, g := range in.guards {
			if !slices.Contains(v.guards, g) {
				v.guards = append(v.guards, g)
			}
		}
	}
	return v.from(inputs...)
}

// from records what v is computed from.
func (v *Value) from(inputs ...*Value) *Value {
	for _, in := range inputs {
		v.live = v.live || in.live
		v.strict = v.strict || in.strict
		v.secret = v.secret || in.secret
	}
	return v
}

// If returns v where the condition holds too.
func (v *Value) If(condition string) *Value {
	next := *v
	next.guards, next.optional = append(slices.Clip(v.guards), guard{cel: condition}), ""
	return &next
}

// Required returns v without its guards. Its reader then waits, or fails with the field's name.
func (v *Value) Required() *Value {
	next := *v
	next.guards, next.optional, next.strict = nil, "", v.strict || !v.Sure()
	return &next
}

// Awaited is like Required, but its reader also waits for a field of the instance.
func (v *Value) Awaited() *Value {
	if v.Sure() || v.live {
		return v.Required()
	}
	return v.Then(v.Type, "await("+v.cel+")").Required()
}

// OrNull is like If, but where only the condition fails, the value removes what it is written over.
func (v *Value) OrNull(condition string) *Value {
	next := v.If(condition)
	next.nullIf = allOf(append(slices.Clip(v.guards), guard{cel: "!(" + condition + ")"}))
	return next
}

// Secret returns v marked as a Secret's data.
func (v *Value) Secret() *Value {
	next := *v
	next.secret = true
	return &next
}

// Get returns a field or an item, or nil if the type rules it out.
func (v *Value) Get(path ...Step) *Value {
	for _, step := range path {
		if v == nil {
			return nil
		}
		v = v.get(step)
	}
	return v
}

// Field returns the value below these keys, or nil if the type rules it out.
func (v *Value) Field(keys ...string) *Value { return v.Get(Keys(keys...)...) }

func (v *Value) get(step Step) *Value {
	typ, sure, possible := Enter(v.Type, step)
	if !possible {
		return nil
	}
	next := v.Then(typ, v.Operand()+selector(step, ""))
	chain := v.optional
	if sure {
		if chain != "" {
			next.optional = chain + selector(step, "")
		}
		return next
	}
	if chain == "" {
		chain = v.Operand()
	} else {
		next.guards = next.guards[:len(next.guards)-1]
	}
	next.optional = chain + selector(step, "?")
	exists := next.optional + ".hasValue()"
	if isField(step) {
		exists = "has(" + chain + selector(step, "") + ")"
	}
	next.guards = append(next.guards, guard{cel: exists, waits: v.live})
	return next
}

// Enter returns the type one step below typ, whether that step is always there, and whether it can be.
func Enter(typ *cel.Schema, step Step) (below *cel.Schema, sure, possible bool) {
	switch {
	case kind(typ) == "":
		return nil, false, true
	case isIndex(step):
		return typ.Items, false, typ.Type == "array"
	}
	if field, ok := typ.Properties[step.Name]; ok {
		return field, slices.Contains(typ.Required, step.Name) || field != nil && field.Defaulted, true
	}
	return typ.Values, false, typ.Values != nil || typ.Open
}

// Exists returns the CEL condition under which the value exists.
func (v *Value) Exists() string {
	if v.Sure() {
		return "true"
	}
	return allOf(v.guards)
}

func allOf(guards []guard) string {
	terms := make([]string, len(guards))
	for i, g := range guards {
		terms[i] = g.cel
		if len(guards) > 1 && strings.Contains(outermost(g.cel), "||") {
			terms[i] = "(" + g.cel + ")"
		}
	}
	return strings.Join(terms, " && ")
}

// anyOf returns the guards of something that exists when one of the values does.
func anyOf(values ...*Value) []guard {
	var terms []string
	for _, v := range values {
		if v.Sure() {
			return nil
		}
		if !slices.Contains(terms, v.Exists()) {
			terms = append(terms, v.Exists())
		}
	}
	if len(terms) == 1 {
		return values[0].guards
	}
	return []guard{{cel: strings.Join(terms, " || ")}}
}

// isChain says whether the optional chain alone tells if the value exists.
func (v *Value) isChain() bool { return v.optional != "" && len(v.guards) == 1 }

// asOptional returns the value as a CEL optional.
func (v *Value) asOptional() string {
	switch {
	case v.Sure():
		return "optional.of(" + v.cel + ")"
	case v.isChain():
		return v.optional
	case v.optional != "":
		return allOf(v.guards[:len(v.guards)-1]) + " ? " + v.optional + " : optional.none()"
	}
	return v.Exists() + " ? optional.of(" + v.cel + ") : optional.none()"
}

// Or returns v where it exists, and otherwise the fallback.
func (v *Value) Or(fallback *Value) *Value {
	switch {
	case v == nil:
		return fallback
	case v.Sure() || fallback == nil || v.cel == fallback.cel && !fallback.Sure():
		return v
	}
	if v.Kind() == "number" && fallback.Kind() == "integer" {
		fallback = fallback.ToDouble()
	}
	either := (&Value{Type: v.Type, guards: anyOf(v, fallback)}).from(v, fallback)
	switch {
	case !alike(v, fallback):
		either.Type = Loose(v.Type)
		either.cel = v.Exists() + " ? dyn(" + v.cel + ") : " + fallback.cel
	case v.isChain():
		either.cel = v.optional + ".orValue(" + fallback.cel + ")"
		if fallback.isChain() {
			either.optional = v.optional + ".or(" + fallback.optional + ")"
		}
	default:
		either.cel = v.Exists() + " ? " + branch(v.cel) + " : " + fallback.cel
	}
	return either
}

// Loose returns a type that promises nothing about an object's fields.
func Loose(typ *cel.Schema) *cel.Schema {
	switch kind(typ) {
	case "object":
		return &cel.Schema{Type: "object", Open: true}
	case "array":
		return &cel.Schema{Type: "array"}
	}
	return nil
}

// alike says whether CEL accepts the two values as alternatives.
func alike(a, b *Value) bool {
	switch {
	case b.cel == "[]":
		return true
	case b.cel == "{}":
		return a.Type == nil || a.Type.Values != nil
	case a.Kind() == "":
		// A kind's schema may arrive later, and a string is the one safe guess.
		return b.Kind() == "string"
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == "array":
		return IsScalar(a.Type.Items) && kind(a.Type.Items) == kind(b.Type.Items)
	case a.Kind() == "object":
		return IsScalar(a.Type.Values) && kind(a.Type.Values) == kind(b.Type.Values)
	}
	return true
}

// IsScalar says whether the type is known to be a string, a number or a boolean.
func IsScalar(typ *cel.Schema) bool {
	return kind(typ) != "" && typ.Type != "object" && typ.Type != "array"
}

// Needing returns v where the other values exist too.
func (v *Value) Needing(others ...*Value) *Value {
	next := derive(v.Type, v.cel, append([]*Value{v}, others...)...)
	next.parts = v.parts
	return next
}
