package graph

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/cel"
)

// compileStatus returns the schema of the author's status fields in all variants.
func (c *compiler) compileStatus() *cel.Schema {
	common := c.sections[0]
	c.compileStatusOf(common, common.source.Status, common.source.StatusAt)
	status := statusSchema(common.status)

	for _, s := range c.sections[1:] {
		at := s.source.StatusAt
		at.variant = s.name
		c.compileStatusOf(s, s.source.Status, at)
		if refuseOverlap(common.status, s.status, at) {
			continue
		}
		status = unify(status, statusSchema(s.status), nil, func(path []string, earlier, later *cel.Schema) {
			at.Field(path...).Errorf(CodeType, "this is %s, but %s in an earlier variant; a status field has one type",
				typeWords[later.Type], typeWords[earlier.Type])
		})
	}
	c.graph.statusFields = sortedKeys(status.Properties)
	return status
}

func (c *compiler) compileStatusOf(s *section, raw runtime.RawExtension, at Place) {
	fields := DecodeMapping(raw, at)
	c.noteRegion(at, s.level.scope, nil)
	if conditions := fields["conditions"]; conditions != nil {
		c.compileConditions(s, conditions, at.Field("conditions"))
	}
	if state, ok := fields["state"]; ok {
		c.tree(state, nil, newSite(s, inStatus), at.Field("state"))
		at.Field("state").AsKey().Warnf(CodeIgnoredState, "Weft writes status.state itself, so this value is never shown; give the field another name")
	}
	delete(fields, "conditions")
	delete(fields, "state")
	s.status = c.tree(fields, nil, newSite(s, inStatus), at)
	s.status.visit(at, refuseSecretData)
	s.status.visit(at, func(e *expression, _ Place) { c.statusFields += c.countFields(e.Type().Schema) })
	if c.statusFields > maxStatusFields {
		at.AsKey().Errorf(CodeLimit, "its type has more than the limit of %d fields; show parts of objects, and not the whole", maxStatusFields)
		s.status = &tree{form: formMapping, fixed: true}
	}
}

// maxStatusFields bounds the time to check a CRD. A larger one would be near the size that an API server refuses.
const maxStatusFields = 30_000

// compileConditions accepts a list of entries, or one entry. Each gives a condition or a list of them.
func (c *compiler) compileConditions(s *section, value any, at Place) {
	entries, isList := value.([]any)
	if !isList {
		entries = []any{value}
	}
	built := map[string]bool{}
	for i, entry := range entries {
		at := at
		if isList {
			at = at.Item(i)
		}
		t := c.conditionEntry(entry, newSite(s, inConditions), at)
		if t == nil {
			continue
		}
		s.conditions = append(s.conditions, t)
		t.visit(at, refuseSecretData)
		if t.expression != nil {
			s.ownConditions = noteBuiltConditions(t.expression, built, at) || s.ownConditions
		}
	}
}

func (c *compiler) conditionEntry(entry any, s site, at Place) *tree {
	switch entry := entry.(type) {
	case map[string]any:
		return c.tree(entry, ConditionSchema(), s, at)
	case string:
		e := c.standalone(entry, s, at)
		if e == nil {
			return nil
		}
		given := e.Type().Schema
		if given != nil && given.Type == "array" {
			given = given.Items
		}
		if e.Type().Condition || isUntyped(given) || given.Type == "object" {
			return &tree{form: formExpression, expression: e}
		}
	}
	at.Errorf(CodeType, "must be a condition or a list of conditions: build one with runtime.newCondition, or forward a resource's status.conditions")
	return nil
}

// noteBuiltConditions reports whether an entry builds conditions, and does not just forward them.
func noteBuiltConditions(e *expression, built map[string]bool, at Place) bool {
	own, here := e.Type().Condition, map[string]bool{}
	for _, call := range e.Calls() {
		if call.Function != cel.FuncNewCondition {
			continue
		}
		own = true
		if built[call.ConditionType] {
			at.from(e.String(), call.Offset).Errorf(CodeDuplicate, "an earlier entry builds the condition %s", call.ConditionType)
		}
		// One entry may build a type twice, in the two arms of a conditional.
		if call.ConditionType != "" {
			here[call.ConditionType] = true
		}
	}
	maps.Copy(built, here)
	return own
}

// refuseOverlap reports whether a variant sets a field that the schema's status sets.
func refuseOverlap(common, variant *tree, at Place) bool {
	if common.form != formMapping || variant.form != formMapping {
		at.AsKey().Errorf(CodeDuplicate, "schema.status sets this field for all variants; remove it here or there")
		return true
	}
	overlap := false
	for _, f := range variant.fields {
		if other := common.child(f.name); other != nil && refuseOverlap(other, f.value, at.Field(f.name)) {
			overlap = true
		}
	}
	return overlap
}

// statusSchema types a status field. Nil allows any value.
func statusSchema(t *tree) *cel.Schema {
	switch t.form {
	case formExpression:
		return t.expression.StatusSchema()
	case formMapping:
		object := &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{}}
		for _, f := range t.fields {
			object.Properties[f.name] = statusSchema(f.value)
		}
		return object
	case formList:
		var items *cel.Schema
		mixed := false
		for _, item := range t.items {
			items = unify(items, statusSchema(item), nil, func([]string, *cel.Schema, *cel.Schema) { mixed = true })
		}
		if mixed {
			items = mixedSchema
		}
		return &cel.Schema{Type: "array", Items: items}
	}
	return scalarSchema(t.constant)
}

// mixedSchema is for values that are known to be of several types.
var mixedSchema = &cel.Schema{}

// unify returns a schema for values of both a and b. Where only one has a type,
// that type stands: a field then keeps it when a missing kind is installed, and
// the walk checks each value against it.
func unify(a, b *cel.Schema, path []string, clash func(path []string, a, b *cel.Schema)) *cel.Schema {
	switch {
	case a == mixedSchema || b == mixedSchema:
		return mixedSchema
	case isUntyped(a) && b != nil:
		return b
	case isUntyped(b):
		return a
	case a.Type != b.Type:
		clash(path, a, b)
		return a
	}
	out := &cel.Schema{Type: a.Type, Open: a.Open || b.Open}
	if a.Format == b.Format {
		out.Format = a.Format
	}
	out.Items, out.Values = unify(a.Items, b.Items, path, clash), unify(a.Values, b.Values, path, clash)
	if out.Values != nil && len(a.Properties)+len(b.Properties) > 0 {
		// A CRD cannot say that a value is both a map and an object with fields.
		return &cel.Schema{Type: "object", Open: true}
	}
	if a.Properties != nil || b.Properties != nil {
		out.Properties = map[string]*cel.Schema{}
		maps.Copy(out.Properties, a.Properties)
	}
	for name, field := range b.Properties {
		out.Properties[name] = unify(a.Properties[name], field, append(path[:len(path):len(path)], name), clash)
	}
	return out
}

// ConditionSchema describes api.Condition.
func ConditionSchema() *cel.Schema {
	return &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{
		"type": textSchema, "status": textSchema, "reason": textSchema, "message": textSchema,
		"lastTransitionTime": textSchema, "observedGeneration": {Type: "integer"},
	}}
}
