// Package openapi turns the OpenAPI schema of an XRD into SimpleSchema, and
// into the types that expressions then see.
package openapi

import (
	"maps"
	"slices"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/source"
)

// form is how a schema is declared in SimpleSchema.
type form int

const (
	scalarForm form = iota
	listForm
	mapForm
	fieldsForm
	openForm
)

func formOf(schema source.Node) form {
	switch kind := schema.Get("type").Text(); {
	case kind == "array":
		return listForm
	case kind != "object" && kind != "", schema.Get("x-kubernetes-int-or-string").True():
		return scalarForm
	case schema.Get("additionalProperties").IsMapping():
		return mapForm
	case schema.Get("x-kubernetes-preserve-unknown-fields").True(), schema.Get("additionalProperties").True():
		return openForm
	}
	return fieldsForm
}

// Type returns the type of a schema's values, as Weft knows it after the conversion.
func Type(schema source.Node) *cel.Schema {
	t := &cel.Schema{Type: "object", Defaulted: schema.Get("default").Exists()}
	switch formOf(schema) {
	case scalarForm:
		t.Type = schema.Get("type").Text()
	case listForm:
		t.Type, t.Items = "array", Type(schema.Get("items"))
	case mapForm:
		t.Values = Type(schema.Get("additionalProperties"))
	case openForm:
		t.Open = true
	case fieldsForm:
		t.Properties = map[string]*cel.Schema{}
		for _, f := range schema.Get("properties").Fields() {
			t.Properties[f.Key] = Type(f.Node)
		}
		t.Required = schema.Get("required").Texts()
	}
	return t
}

// HasFields says whether a schema is an object that declares its fields.
func HasFields(schema source.Node) bool { return formOf(schema) == fieldsForm }

// Fits says whether two schemas have the same type and the same fields, whatever their checks.
func Fits(a, b source.Node) bool { return sameType(Type(a), Type(b)) }

func sameType(a, b *cel.Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Type == b.Type && a.Open == b.Open && sameType(a.Items, b.Items) && sameType(a.Values, b.Values) &&
		maps.EqualFunc(a.Properties, b.Properties, sameType)
}

// getsEmptyDefault says whether SimpleSchema gives an object the default {} unasked.
func getsEmptyDefault(schema source.Node) bool {
	if formOf(schema) != fieldsForm {
		return false
	}
	required, defaulted := schema.Get("required").Texts(), false
	for _, f := range schema.Get("properties").Fields() {
		if slices.Contains(required, f.Key) {
			return false
		}
		defaulted = defaulted || f.Get("default").Exists() || getsEmptyDefault(f.Node)
	}
	return defaulted
}
