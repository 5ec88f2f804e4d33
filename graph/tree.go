package graph

import (
	"fmt"
	"math"
	"strconv"

	"example.com/weft/cel"
)

// tree is a YAML value whose strings may hold expressions.
type tree struct {
	form form
	// fixed says that no expression is in it, and then constant is its value.
	// All renderings share that value.
	fixed    bool
	constant any
	origin   origin

	expression *expression
	// target is the schema of the field that the expression fills.
	target *cel.Schema
	fields []treeField
	items  []*tree
}

type form uint8

const (
	formScalar form = iota
	formExpression
	formMapping
	formList
)

type treeField struct {
	name string
	// key is set if the name holds an expression.
	key   *expression
	value *tree
}

var textSchema = &cel.Schema{Type: "string"}

func constantTree(value any) *tree { return &tree{fixed: true, constant: value} }

// tree compiles a value for a field that has the schema target.
func (c *compiler) tree(value any, target *cel.Schema, s site, at Place) *tree {
	// Callers rely on the form of a root, which lies at most this deep.
	const deepestRoot = 4
	if limit := c.graph.limits.Depth; len(at.relative()) > max(limit, deepestRoot) {
		at.Errorf(CodeLimit, "nested deeper than the limit of %d (%s)", limit, flagDepth)
		return constantTree(nil)
	}
	// kro checks nothing in a field that keeps unknown fields.
	at.overlooked = at.overlooked || target != nil && target.Open && s.owner != nil && target != s.owner.Kind.Schema
	switch value := value.(type) {
	case map[string]any:
		return c.mapping(value, expect(target, "object", at), s, at)
	case []any:
		return c.list(value, expect(target, "array", at), s, at)
	case string:
		if e := c.expression(value, s, at); e != nil {
			checkFit(e, target, at)
			return &tree{form: formExpression, expression: e, target: target, origin: e.origin}
		}
	}
	return constantTree(scalar(value, target, at))
}

func checkFit(e *expression, target *cel.Schema, at Place) {
	if e.broken {
		return
	}
	if err := e.Fits(target); err != nil {
		at.overlooked = at.overlooked || e.FitsLoosely(target)
		at.mismatchf(CodeType, "%v", err)
	}
}

// expect checks that a field takes a type. It returns nil for one that takes
// any or another, so that nothing below is checked against it.
func expect(target *cel.Schema, given string, at Place) *cel.Schema {
	if isUntyped(target) {
		return nil
	}
	if target.Type != given {
		at.mismatchf(CodeType, "must be %s, but is %s", typeWords[target.Type], typeWords[given])
		return nil
	}
	return target
}

// TypeWords words an OpenAPI type for a message.
func TypeWords(openAPIType string) string { return typeWords[openAPIType] }

var typeWords = map[string]string{
	"object": "a mapping", "array": "a list", "string": "a string",
	"integer": "an integer", "number": "a number", "boolean": "true or false",
}

func scalar(value any, target *cel.Schema, at Place) any {
	if value == nil || isUntyped(target) {
		return value
	}
	given := scalarSchema(value).Type
	number, isFloat := value.(float64)
	switch {
	case target.Type == "string" && given != "string":
		text := fmt.Sprint(value)
		if isFloat {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		if target.Format != "int-or-string" && target.Format != "quantity" {
			at.Refusef(CodeNotText, "the field takes text, but YAML has read this as the value %s; put it in quotes to keep it as written", text)
		}
		return text
	case target.Type == "number" && given == "integer":
	case target.Type == "integer" && isFloat && number == math.Trunc(number):
	default:
		expect(target, given, at)
	}
	return value
}

func scalarSchema(value any) *cel.Schema {
	switch value.(type) {
	case string:
		return textSchema
	case int64:
		return &cel.Schema{Type: "integer"}
	case float64:
		return &cel.Schema{Type: "number"}
	case bool:
		return &cel.Schema{Type: "boolean"}
	}
	return nil
}

func (c *compiler) list(values []any, target *cel.Schema, s site, at Place) *tree {
	if target != nil {
		target = target.Items
	}
	t := &tree{form: formList, fixed: true}
	constant := make([]any, len(values))
	for i, value := range values {
		item := c.tree(value, target, s, at.Item(i))
		t.items, constant[i] = append(t.items, item), item.constant
		t.fixed, t.origin = t.fixed && item.fixed, t.origin|item.origin
	}
	if t.fixed {
		t.constant = constant
	}
	return t
}

func (c *compiler) mapping(values map[string]any, target *cel.Schema, s site, at Place) *tree {
	t := &tree{form: formMapping, fixed: true}
	var meant []string
	for _, name := range sortedKeys(values) {
		at := at.Field(name)
		f := treeField{name: name, key: c.key(name, target, s, at.AsKey())}
		schema, known := fieldSchema(target, name)
		if !known && f.key == nil {
			meant = append(meant, reportUnknownField(name, target, at.AsKey()))
		}
		f.value = c.tree(values[name], schema, s, at)
		t.fields = append(t.fields, f)
		t.fixed, t.origin = t.fixed && f.value.fixed && f.key == nil, t.origin|f.value.origin
		if f.key != nil {
			t.origin |= f.key.origin
		}
	}
	if target != nil && !t.hasComputedKeys() && s.use != inPatch {
		warnOfMissingFields(values, target, meant, at)
	}
	if t.fixed {
		constant := make(map[string]any, len(t.fields))
		for _, f := range t.fields {
			constant[f.name] = f.value.constant
		}
		t.constant = constant
	}
	return t
}

// key compiles the name of a field. It gives nil for plain text.
func (c *compiler) key(name string, target *cel.Schema, s site, at Place) *expression {
	e := c.expression(name, s, at)
	switch {
	case e == nil || e.broken:
	case isClosed(target) || s.use == inStatus || s.use == inConditions:
		at.Errorf(CodeMisplaced, "only the key of a map can hold an expression, and this is the name of a field")
	default:
		if err := e.Fits(textSchema); err != nil {
			at.Errorf(CodeType, "%v", err)
		}
	}
	return e
}

// isClosed reports whether an object has a fixed set of fields. One that lists
// none says too little to refuse any.
func isClosed(s *cel.Schema) bool {
	return s != nil && s.Values == nil && !s.Open && len(s.Properties) > 0
}

func fieldSchema(object *cel.Schema, name string) (schema *cel.Schema, known bool) {
	if object == nil {
		return nil, true
	}
	if schema, ok := object.Properties[name]; ok {
		return schema, true
	}
	return object.Values, !isClosed(object)
}

// reportUnknownField returns the field that was probably meant.
func reportUnknownField(name string, object *cel.Schema, at Place) string {
	fields := sortedKeys(object.Properties)
	meant := at.closest(name, fields)
	if meant != "" {
		at.Suggesting(meant).mismatchf(CodeUnknownField, "there is no field %q here", name)
	} else {
		at.mismatchf(CodeUnknownField, "there is no field %q here; the fields are %s", name, Listed(fields))
	}
	return meant
}
