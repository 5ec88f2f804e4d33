package simpleschema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func fromYAML(t *testing.T, text string) (out map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &out))
	return out
}

func assertSchema(t *testing.T, want string, got any) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.Equal(t, fromYAML(t, want), fromYAML(t, string(text)))
}

func TestDeclarations(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"float is number", "float | default=1.5 minimum=-1", `{type: number, default: 1.5, minimum: -1}`},
		{"aliases", "map[string][]int", `{type: object, additionalProperties: {type: array, items: {type: integer}}}`},
		{"object keeps all", "object", `{type: object, x-kubernetes-preserve-unknown-fields: true}`},
		{"a string default is read as JSON", `string | default="a\nb"`, `{type: string, default: "a\nb"}`},
		{"a quote in a default", `string | default="say \"hi\""`, `{type: string, default: 'say "hi"'}`},
		{"other backslashes stay", `string | pattern="^\d+\\.$"`, `{type: string, pattern: '^\d+\.$'}`},
		{"only the first bar splits", `string | pattern=a|b`, `{type: string, pattern: a|b}`},
		{"JSON may hold spaces", `map[string]string | default={"a": "} \"b"}`, `{type: object, additionalProperties: {type: string}, default: {a: '} "b'}}`},
		{"several words", "string | default=role for the app maxLength=40", `{type: string, default: role for the app, maxLength: 40}`},
		{"spaces around = and at the end", "bool | default = True description= on ", `{type: boolean, default: true, description: "on"}`},
		{"an empty value before a marker", "string | default= maxLength=3", `{type: string, default: "", maxLength: 3}`},
		{"an equals sign in a value", "string | default=a=b", `{type: string, default: a=b}`},
		{"the last wins", "integer | default=1 default=2", `{type: integer, default: 2}`},
		{"enum keeps order", `integer | enum="3, 1"`, `{type: integer, enum: [3, 1]}`},
		{"unquoted enum", `string | enum=b, a`, `{type: string, enum: [b, a]}`},
		{"uniqueItems is a set", "[]string | uniqueItems=true minItems=1", `{type: array, items: {type: string}, minItems: 1, x-kubernetes-list-type: set}`},
		{"rules keep order", `integer | validation=self == 1 || self > 5 immutable=true`, `{type: integer, x-kubernetes-validations: [
			{rule: self == 1 || self > 5, message: "validation failed: self == 1 || self > 5"}, {rule: self == oldSelf, message: field is immutable}]}`},
		{"a message belongs to the rule before it", `integer | validation="self > 0" message="must be positive" immutable=true message=is fixed`,
			`{type: integer, x-kubernetes-validations: [{rule: self > 0, message: must be positive}, {rule: self == oldSelf, message: is fixed}]}`},
		{"a message may come first", `integer | message=odd validation="self % 2 == 1"`, `{type: integer, x-kubernetes-validations: [{rule: self % 2 == 1, message: odd}]}`},
		{"notes join the description", `string | sensitive=true deprecated="use scale" description=Old`,
			`{type: string, description: "Old\n\nDeprecated: use scale\n\nSensitive: Weft masks this value."}`},
		{"timestamp", "timestamp", `{type: string, format: date-time}`},
		{"a number as an int-or-string", "intOrString | default=80", `{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], default: 80}`},
		{"a text as an int-or-string", "intOrString | default=http", `{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], default: http}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			schema, errs := Parse(map[string]any{"f": tc.text}, nil, 0)
			require.Empty(t, errs)
			assertSchema(t, tc.want, schema.Properties["f"])
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, tc := range []struct {
		node any
		want string
	}{
		{"strng | minLength=1", `did you mean "string"?`},
		{"array", `"[]string"`},
		{"string required=true", "put | between"},
		{"map[integer]string", "keys of a map"},
		{"string |", "nothing follows"},
		{"string | default=a | required=true", "only one |"},
		{"string | required", "required=true"},
		{"string | default=a required", "required=true"},
		{"string | default=a requird=true", `did you mean "required"?`},
		{`string | default="a" b`, `"b" is not a marker`},
		{`string | default="a`, "not closed"},
		{"integer | default=1 2", `"2" is not a marker`},
		{"integer | default=1.5", "must be an integer"},
		{"float | default=NaN", "must be a number"},
		{"[]string | default=[a]", "must be JSON"},
		{"[]string | pattern=a", "is for string fields"},
		{"string | pattern=(", "RE2"},
		{`string | enum="a,,b"`, "list of strings"},
		{"[]string | uniqueItems=true listType=atomic", "contradicts"},
		{"[]object | listMapKey=a", "add listType=map"},
		{"[]object | listType=map listMapKey=a listMapKey=a", "not yet a key"},
		{strings.Repeat("[]", 17) + "string", "more than 16"},
		{"string | message=wrong", "belongs to no rule"},
		{"quantity | minimum=1", "write a rule"},
		{"quantity | pattern=Gi$", "not for quantity"},
		{"string | sensitive", "sensitive=true"},
		{3.0, "integer | default=3"},
		{nil, "no type"},
		{map[string]any{"type": "array", "minItems": 1.0, "items": map[string]any{"type": "string"}}, `write f: "[]string"`},
	} {
		t.Run(fmt.Sprint(tc.node), func(t *testing.T) {
			_, errs := Parse(map[string]any{"f": tc.node}, nil, 0)
			require.Len(t, errs, 1)
			assert.Equal(t, "spec.f", errs[0].Path.String())
			assert.Contains(t, errs[0].Message+"; "+errs[0].Hint, tc.want)
		})
	}
}

func TestNamedTypesAndDefaults(t *testing.T) {
	schema, errs := Parse(fromYAML(t, `
outer: {inner: {size: integer | default=1}}
blocked: {id: ID | required=false description=own, size: integer | default=1 required=true}
ports: "[]Port"
ids: "[]ID"
absent: Port | default=null
volume: {type: string}
`), fromYAML(t, `{ID: string | required=true description=shared, Port: {number: integer | default=80}}`), 0)
	require.Empty(t, errs)
	assertSchema(t, `
type: object
default: {}
properties:
  outer: {type: object, default: {}, properties: {inner: {type: object, default: {}, properties: {size: {type: integer, default: 1}}}}}
  blocked: {type: object, required: [id, size], properties: {id: {type: string, description: own}, size: {type: integer, default: 1}}}
  ports: {type: array, items: {type: object, default: {}, properties: {number: {type: integer, default: 80}}}}
  absent: {type: object, properties: {number: {type: integer, default: 80}}}
  ids: {type: array, items: {type: string, description: shared}}
  volume: {type: object, properties: {type: {type: string}}}
`, schema)
}

func TestAllMistakesAreReportedOnce(t *testing.T) {
	_, errs := Parse(fromYAML(t, `{a: A, b: A, c: {d: nope}}`), fromYAML(t, `{A: {b: B}, B: {a: "[]A"}, Unused: nope}`), 0)
	require.Len(t, errs, 3)
	assert.Equal(t, "spec.c.d", errs[0].Path.String())
	assert.Equal(t, "type A contains itself: A -> B -> A", errs[1].Message)
	assert.Equal(t, "types.Unused", errs[2].Path.String())
}

func TestExpansionIsBounded(t *testing.T) {
	types := map[string]any{"T100": "string"}
	for i := range 100 {
		next := fmt.Sprint("T", i+1)
		types[fmt.Sprint("T", i)] = map[string]any{"a": next, "b": next}
	}
	_, errs := Parse(map[string]any{"f": "T0"}, types, 0)
	require.Len(t, errs, 1)
	assert.Contains(t, errs[0].Message, "larger than 3 MiB")
}

func FuzzParse(f *testing.F) {
	f.Add(`[]T | default=[{"a": 1}] listType=map listMapKey=a`, `string | enum="a, b" default = a b`)
	f.Add(`map[string]T | description="\"x" required=true`, `float | minimum=1e3 default=.5`)
	f.Fuzz(func(t *testing.T, declaration, named string) {
		schema, errs := Parse(map[string]any{"f": declaration}, map[string]any{"T": named}, 0)
		_, err := json.Marshal(schema)
		require.NoError(t, err)
		if len(errs) == 0 {
			assert.NotEqual(t, "any", TypeName(new(schema.Properties["f"])))
		}
	})
}

func TestSensitiveAndDeprecatedFollowNamedTypes(t *testing.T) {
	schema, errs := Parse(fromYAML(t, `
token: Token | description=mine deprecated="use users"
public: Token | sensitive=false
users: "[]User"
`), fromYAML(t, `{Token: string | sensitive=true, User: {name: string, keys: "map[string]Token"}}`), 0)
	require.Empty(t, errs)
	assert.Equal(t, [][]string{{"token"}, {"users", "*", "keys", "*"}}, SensitivePaths(&schema))
	assert.Equal(t, "use users", Deprecation(new(schema.Properties["token"])))
	assert.Empty(t, Deprecation(new(schema.Properties["public"])))
}

func TestKubernetesTypesTakeOnlyTheirValues(t *testing.T) {
	for name, values := range map[string]struct{ good, bad []string }{
		"quantity": {[]string{"1", "0.5", "500m", "1Gi", "1e3"}, []string{"", "a lot", "1GB", "1gi", "1e99999999"}},
		"duration": {[]string{"0", "1h30m", "1.5h", "-5m", "7d", "1w2d"}, []string{"", "5", "about 1h", "1.5d", "-1d"}},
	} {
		schema, errs := Parse(map[string]any{"f": name}, nil, 0)
		require.Empty(t, errs)
		field := schema.Properties["f"]
		assert.Equal(t, name, TypeName(&field))
		for _, good := range values.good {
			assert.Regexp(t, field.Pattern, good)
		}
		for _, bad := range values.bad {
			assert.NotRegexp(t, field.Pattern, bad)
		}
	}
}

func TestAMisspeltWordIsPointedAt(t *testing.T) {
	for text, mended := range map[string]string{
		"map[string][]strng | required=true": "map[string][]string | required=true",
		"string | default=a requird=true":    "string | default=a required=true",
	} {
		_, errs := Parse(map[string]any{"f": text}, nil, 0)
		require.Len(t, errs, 1)
		assert.Equal(t, mended, text[:errs[0].Offset]+errs[0].Suggestion+text[errs[0].End:])
	}
}
