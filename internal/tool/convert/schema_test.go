package convert_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/project"
)

// withField returns the project of a converted XRD whose spec has one more field, named x.
func withField(t *testing.T, schema string) *project.Project {
	result := run(t, strings.Replace(native(t, resources()), "text: {type: string}", "x: "+schema, 1))
	require.True(t, result.Whole(), "%v", result.Findings)
	p := project.FromDocuments(parse(t, string(result.YAML)), project.Options{})
	require.False(t, p.Failed(), "%v\n%s", p.Problems, result.YAML)
	return p
}

func TestASchemaSurvivesTheRoundTrip(t *testing.T) {
	each(t, map[string]string{
		"awkward text":      `{type: string, default: "a \"b\" \\ | c\n", description: 'say "x" | y \ z', pattern: '^\d+ "|[a-z\\]', minLength: 1}`,
		"an empty default":  `{type: string, default: ""}`,
		"numbers":           `{type: number, default: 0.5, minimum: -1.5, maximum: 1000000000}`,
		"an enum":           `{type: integer, enum: [1, 2]}`,
		"constrained items": `{type: array, minItems: 1, default: [a b], items: {type: string, enum: [a b, c]}}`,
		"a keyed list": `{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], ` +
			`items: {type: object, description: One., required: [k], properties: {k: {type: string}}}}`,
		"a map of lists":      `{type: object, additionalProperties: {type: array, items: {type: boolean}}}`,
		"a defaulted object":  `{type: object, default: {a: "b c"}, properties: {a: {type: string, default: z}}}`,
		"an int or a string":  `{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}`,
		"a rule's message":    `{type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: 'cannot "change"'}]}`,
		"an object of no use": `{type: object}`,
	}, func(t *testing.T, schema string) {
		crd := withField(t, schema).Definitions[0].Graph.CRD()
		same(t, schema, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["x"])
	})
}

func TestChecksWithoutAMarkerBecomeRules(t *testing.T) {
	type ruleCase struct{ schema, good, bad string }
	each(t, map[string]ruleCase{
		"an enum with commas": {`{type: string, enum: ["a,b", ""]}`, `"a,b"`, `a`},
		"an enum of floats":   {`{type: number, enum: [1, 1.5]}`, `1`, `2`},
		"an exclusive bound":  {`{type: integer, minimum: 0, exclusiveMinimum: true}`, `1`, `0`},
		"a multiple":          {`{type: integer, multipleOf: 8}`, `16`, `12`},
		"the size of a map":   {`{type: object, maxProperties: 1, additionalProperties: {type: string}}`, `{a: b}`, `{a: b, c: d}`},
		"the XRD's own rule":  {`{type: string, x-kubernetes-validations: [{rule: 'self.startsWith("a")'}]}`, `ab`, `ba`},
	}, func(t *testing.T, c ruleCase) {
		p := withField(t, c.schema)
		_, refusals := p.Admit(p.Definitions[0], object(t, thing(`{x: `+c.good+`}`)), nil)
		require.Empty(t, refusals)
		_, refusals = p.Admit(p.Definitions[0], object(t, thing(`{x: `+c.bad+`}`)), nil)
		require.NotEmpty(t, refusals)
	})
}
