package openapi

import (
	"slices"
	"strings"

	"example.com/weft/internal/tool/convert/names"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// Types converts schemas to SimpleSchema, and collects the named types that they need.
type Types struct {
	// Named is the types of a definition's schema, which all of its versions share.
	Named *output.Node
	names names.Set
}

// NewTypes returns an empty collection.
func NewTypes() *Types { return &Types{Named: output.Map()} }

// Declare converts the schema of an XRD's spec.
func (d *Types) Declare(spec source.Node) *output.Node {
	if formOf(spec) != fieldsForm {
		spec.Unconverted("spec keeps fields that it does not declare, which a definition's spec cannot; declare them, or move them into a field of type object")
	}
	reportLosses(spec)
	return d.fields(spec)
}

// Extend adds fields to a spec, each on one line, below a comment. It leaves out those that are declared already.
func (d *Types) Extend(spec *output.Node, fields []source.Field, comment string) {
	for _, f := range fields {
		if spec.Child(f.Key, 0) != nil {
			continue
		}
		field := d.field(f, false).Flow().From(source.Node{})
		if comment != "" {
			field.Comment(comment)
			comment = ""
		}
		spec.Set(f.Key, field)
	}
}

func (d *Types) fields(object source.Node) *output.Node {
	required := object.Get("required").Texts()
	mapping := output.Map()
	for _, f := range object.Get("properties").Fields() {
		mapping.Set(f.Key, d.field(f, slices.Contains(required, f.Key)))
	}
	return mapping
}

func (d *Types) field(f source.Field, required bool) *output.Node {
	marks := markers(f.Node)
	if getsEmptyDefault(f.Node) && !f.Get("default").Exists() {
		// In an XRD, the defaults inside an object apply only when the object is given.
		marks = slices.Insert(marks, 0, "default=null")
	}
	if required {
		marks = slices.Insert(marks, 0, "required=true")
	}
	if len(marks) == 0 && formOf(f.Node) == fieldsForm {
		return d.fields(f.Node).From(f.Node)
	}
	return declaration(d.typeName(f), marks).From(f.Node)
}

func declaration(typeName string, marks []string) *output.Node {
	if len(marks) > 0 {
		typeName += " | " + strings.Join(marks, " ")
	}
	return output.Scalar(typeName)
}

// typeName returns the type of a field, without the field's own markers.
func (d *Types) typeName(f source.Field) string {
	switch formOf(f.Node) {
	case listForm:
		return "[]" + d.element(f.Key+"-item", f.Get("items"))
	case mapForm:
		return "map[string]" + d.element(f.Key+"-value", f.Get("additionalProperties"))
	case openForm:
		reportOpen(f.Node)
		return "object"
	case fieldsForm:
		return d.define(f.Key, d.fields(f.Node))
	}
	if f.Get("x-kubernetes-int-or-string").True() {
		return "intOrString"
	}
	switch kind := f.Get("type").Text(); kind {
	case "number":
		return "float"
	case "string", "integer", "boolean":
		return kind
	}
	f.Unconverted("the type of %s is unknown, so it takes only strings", f.Key)
	return "string"
}

// element returns the type of a list's items or a map's values. Only a named type can give them markers.
func (d *Types) element(name string, schema source.Node) string {
	marks := markers(schema)
	if len(marks) == 0 {
		return d.typeName(source.Field{Key: name, Node: schema})
	}
	return d.define(name, declaration(d.typeName(source.Field{Key: name + "-fields", Node: schema}), marks))
}

func (d *Types) define(key string, node *output.Node) string {
	name := d.names.Take(names.Pascal(key))
	d.Named.Set(name, node)
	return name
}

// reportOpen reports what is lost when an object that keeps unknown fields is declared as object.
func reportOpen(schema source.Node) {
	switch {
	case !schema.Get("type").Exists():
		schema.Unconverted("SimpleSchema has no field of any type, so this one takes only objects")
	case schema.Get("properties").Exists():
		schema.Get("properties").Unconverted("an object that keeps unknown fields cannot declare any, so these lose their checks and defaults")
	}
}
