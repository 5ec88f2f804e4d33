package cel

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestType(t *testing.T) {
	for source, want := range map[string]Type{
		`schema.spec.?tls`:                       {Name: "optional(bool)", Schema: scalar("boolean"), Optional: true},
		`schema.spec.tls ? "a" : null`:           {Name: "string", Schema: scalar("string"), Optional: true},
		`schema.spec.tls ? "a" : omit()`:         {Name: "dyn"},
		`schema.spec.ports.map(p, p.port)`:       {Name: "list(int)", Schema: listOf(scalar("integer"))},
		`schema.spec.tls ? [] : ["a"]`:           {Name: "list(string)", Schema: listOf(scalar("string"))},
		`schema.spec.?adminPorts.orValue([])`:    {Name: "list(object)", Schema: listOf(port())},
		`[1, "a"]`:                               {Name: "list(dyn)", Schema: listOf(nil)},
		`[]`:                                     {Name: "list(dyn)", Schema: listOf(nil)},
		`{"a": 1u}`:                              {Name: "map(string, uint)", Schema: &Schema{Type: "object", Values: scalar("integer")}},
		`schema.spec.target + 1`:                 {Name: "int", Schema: scalar("integer")},
		`schema.spec.?target[?"a"].orValue("b")`: {Name: "string", Schema: scalar("string")},
		`schema.spec.target[?"a"]`:               {Name: "dyn"},
		`dyn(1) + dyn(1)`:                        {Name: "dyn"},
		`schema.spec.values.anything`:            {Name: "dyn"},
		`[runtime.condition(schema, "A")]`:       {Name: "list(Condition)", Schema: listOf(conditionType), Condition: true},
	} {
		assert.Equal(t, want, expr(t, source).Type(), source)
	}
}

func TestStatusSchema(t *testing.T) {
	stringMap := &Schema{Type: "object", Values: scalar("string")}
	for source, want := range map[string]*Schema{
		`1u`:                                scalar("integer"),
		`schema.spec.ratio`:                 scalar("number"),
		`schema.spec.ports`:                 listOf(port()),
		`schema.spec.flags`:                 stringMap,
		`{"a": 1, "b": "c"}`:                {Type: "object", Values: &Schema{}},
		`schema.spec.target`:                nil,
		`schema.spec.?name`:                 nil,
		`schema.spec.timeout`:               nil,
		`login.data.user`:                   {Type: "string", Format: "byte"},
		`schema.metadata.creationTimestamp`: {Type: "string", Format: "date-time"},
		`schema.spec.values`:                {Type: "object", Open: true},
		`schema.metadata`: object(fields{
			"name": scalar("string"), "namespace": scalar("string"), "uid": scalar("string"), "labels": stringMap, "creationTimestamp": nil,
		}),
	} {
		assert.Equal(t, want, expr(t, source).StatusSchema(), source)
	}
}

func TestFits(t *testing.T) {
	stringMap := &Schema{Type: "object", Values: scalar("string")}
	for _, c := range []struct {
		source string
		target *Schema
		want   string
	}{
		{`schema.spec.replicas`, scalar("string"), ""},
		{`schema.spec.replicas`, scalar("number"), ""},
		{`schema.spec.?tls`, scalar("boolean"), ""},
		{`schema.spec.target`, listOf(port()), ""},
		{`login.data.user`, bytesType, ""},
		{`base64.encode(b"a")`, bytesType, ""},
		{`schema.spec.ports`, listOf(port()), ""},
		{`schema.spec.main`, stringMap, ""},
		{`schema.spec.values`, port(), ""},
		{`{"name": "a"}`, port(), ""},
		{`[]`, listOf(port()), ""},
		{`schema.spec.ports`, port(), "is list(object), but the field takes object"},
		{`["a"]`, port(), "is list(string), but the field takes object"},
		{`schema.spec.name`, scalar("integer"), "the expression is string, but the field takes int; convert it with int()"},
		{`schema.spec.ratio`, scalar("integer"), "is double, but the field takes int"},
		{`login.data.user`, scalar("string"), "convert it with string() or base64.encode()"},
		{`schema.spec.day`, scalar("string"), "is timestamp, but the field takes string"},
		{`schema.spec.main`, listOf(port()), "is object, but the field takes list(object)"},
		{`schema.spec.ports`, listOf(object(fields{"name": nil, "ports": nil})), "with [].port, which the field does not have (did you mean ports?)"},
		{`schema.spec.main`, object(fields{"name": scalar("boolean"), "port": nil}), "the expression's name is string, but the field takes bool"},
		{`schema.metadata`, stringMap, "creationTimestamp is timestamp"},
		{`{"a": [1]}`, port(), "no field is list(int)"},
		{`{1: "a"}`, stringMap, "keys of type int"},
		{`ip("::1")`, nil, "cannot be written"},
	} {
		err := expr(t, c.source).Fits(c.target)
		if c.want == "" {
			assert.NoError(t, err, c.source)
		} else {
			assert.ErrorContains(t, err, c.want, c.source)
		}
	}
}

func TestFitsLoosely(t *testing.T) {
	for _, c := range []struct {
		source string
		target *Schema
		want   bool
	}{
		{`schema.spec.ports`, port(), true},
		{`schema.spec.name`, port(), true},
		{`schema.spec.flags`, listOf(port()), true},
		{`schema.spec.name`, listOf(port()), false},
		{`schema.spec.name`, scalar("integer"), false},
	} {
		e := expr(t, c.source)
		require.Error(t, e.Fits(c.target), c.source)
		assert.Equal(t, c.want, e.FitsLoosely(c.target), c.source)
	}
}

func TestSchemasThatContainThemselves(t *testing.T) {
	tree := func() *Schema {
		s, nested := object(fields{"name": scalar("string")}), listOf(nil)
		nested.Items = nested
		s.Properties["left"], s.Properties["all"], s.Properties["nested"] = s, listOf(s), nested
		return s
	}
	s := NewScope(Both, Limits{})
	s.Declare("a", tree())
	s.Declare("b", tree())
	e := compile(t, s, `${(a == b ? a : b).left.all[0]}`)
	require.NoError(t, e.Fits(tree()))
	require.NoError(t, compile(t, s, `${{"left": a}}`).Fits(tree()))
	assert.Equal(t, object(fields{"name": scalar("string"), "left": nil, "all": listOf(nil), "nested": listOf(nil)}), e.StatusSchema())
	wide := object(fields{})
	wide.Properties["x"], wide.Properties["y"] = wide, wide
	require.Error(t, compile(t, s, "${"+strings.Repeat(`{"x": `, 60)+"1"+strings.Repeat("}", 61)).Fits(wide))
	assert.Equal(t, "array", compile(t, s, `${a.nested + b.nested}`).Type().Schema.Type)
}
