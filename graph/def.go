package graph

import (
	"reflect"
	"slices"

	"example.com/weft/cel"
)

// compileDef compiles a def after those that it reads, and declares its type.
// In a cycle, which order reports, the type of one of them stays unknown.
func (c *compiler) compileDef(d *draft) {
	if d.Role != RoleDef || d.started {
		return
	}
	d.started = true
	c.compileDefsReadBy(d, d.mapping)
	for _, text := range d.source.IncludeWhen {
		c.compileDefsReadBy(d, text)
	}

	for _, entry := range d.source.ForEach {
		for _, name := range sortedKeys(entry) {
			c.compileDefsReadBy(d, entry[name])
		}
	}

	c.compileResource(d)
	if d.mapping == nil {
		return
	}
	s := c.compileForEach(d, inDef)
	c.noteRegion(d.bodyAt, s.scope, nil)
	d.body = c.tree(d.mapping, nil, s, d.bodyAt)
	d.live, d.sensitive = d.body.origin&fromCluster != 0, d.body.origin&fromSecret != 0
	schema := defSchema(d.body)
	if c.countFields(schema) > maxDefFields {
		d.bodyAt.AsKey().Errorf(CodeLimit, "its type has more than the limit of %d fields; keep parts of other values, and not the whole", maxDefFields)
	} else if d.level.names.nodes[d.source.ID] == d.node {
		d.level.declare(d.source.ID, d.valueSchema(schema))
	}
	if c.source.DefsRepeat {
		c.compileReadiness(d, schema)
	}
}

// maxDefFields stops defs that each hold the one before twice from growing beyond any memory.
const maxDefFields = 100_000

// countFields measures a schema as if no part of it were shared.
func (c *compiler) countFields(s *cel.Schema) int {
	if s == nil || c.fieldCounts[s] > 0 {
		return c.fieldCounts[s]
	}
	// A schema may contain itself.
	c.fieldCounts[s] = 1
	count := 1 + c.countFields(s.Items) + c.countFields(s.Values)
	for _, name := range sortedKeys(s.Properties) {
		count += c.countFields(s.Properties[name])
	}
	c.fieldCounts[s] = min(count, maxDefFields+1)
	return c.fieldCounts[s]
}

func (c *compiler) compileDefsReadBy(d *draft, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range sortedKeys(value) {
			c.compileDefsReadBy(d, key)
			c.compileDefsReadBy(d, value[key])
		}
	case []any:
		for _, item := range value {
			c.compileDefsReadBy(d, item)
		}
	case string:
		// Mistakes are reported when the text is compiled again, with all types known.
		if e, _ := d.level.scope.Compile(value); e != nil {
			for _, read := range e.Reads() {
				nodes, _ := d.level.names.resolve(read.Variable, read.Path)
				for _, n := range nodes {
					c.compileDef(c.draftOf[n])
				}
			}
		}
	}
}

// defSchema types the values of a def.
func defSchema(t *tree) *cel.Schema {
	var values []*cel.Schema
	switch t.form {
	case formExpression:
		return t.expression.Type().Schema
	case formList:
		for _, item := range t.items {
			values = append(values, defSchema(item))
		}
		return &cel.Schema{Type: "array", Items: commonSchema(values)}
	case formMapping:
		fields := map[string]*cel.Schema{}
		for _, f := range t.fields {
			fields[f.name] = defSchema(f.value)
			values = append(values, fields[f.name])
		}
		if t.hasComputedKeys() || len(fields) == 0 {
			return &cel.Schema{Type: "object", Values: commonSchema(values)}
		}
		return &cel.Schema{Type: "object", Properties: fields}
	}
	return scalarSchema(t.constant)
}

// commonSchema allows any value unless all the schemas are the same.
func commonSchema(schemas []*cel.Schema) *cel.Schema {
	if len(schemas) == 0 || slices.ContainsFunc(schemas, func(s *cel.Schema) bool { return s == nil || !reflect.DeepEqual(s, schemas[0]) }) {
		return &cel.Schema{}
	}
	return schemas[0]
}
