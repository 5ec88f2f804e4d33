package sample

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
)

func specFor(t *testing.T, fields string, rules ...string) (any, []diagnostic.Diagnostic) {
	t.Helper()
	documents, _ := source.Parse("rgd", []byte(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: a}
spec:
  schema:
    apiVersion: v1
    kind: A
    types: {Port: {name: string | required=true}}
    validations: [`+strings.Join(rules, ", ")+`]
    spec: {`+fields+`}`))
	p := project.FromDocuments(documents, project.Options{})
	require.NoError(t, diagnostic.Err(p.Problems))
	object, _, refusals := Instance(p, p.Definitions[0])
	return object["spec"], refusals
}

func TestValuesMeetTheirConstraints(t *testing.T) {
	for declaration, want := range map[string]any{
		`string | default=given`:                                 "given",
		`string | enum="b,a"`:                                    "b",
		`string | minLength=9`:                                   "examplexx",
		`string | pattern="^[0-9]+(Mi|Gi)$"`:                     "1Mi",
		`string | pattern="^arn:\d+$" minLength=7`:               "arn:111",
		`integer | minimum=2`:                                    int64(2),
		`integer | maximum=-3`:                                   int64(-3),
		`float | minimum=0.1 maximum=0.5`:                        0.5,
		`integer | validation="self % 4 == 0"`:                   int64(4),
		`[]integer | minItems=2 uniqueItems=true`:                []any{int64(1), int64(2)},
		`[]Port | minItems=2 listType=map listMapKey=name`:       []any{map[string]any{"name": "example"}, map[string]any{"name": "1example"}},
		`map[string]boolean | validation="self.all(k, self[k])"`: map[string]any{"key": true},
	} {
		spec, refusals := specFor(t, "f: '"+declaration+"'")
		assert.Empty(t, refusals, declaration)
		assert.Equal(t, map[string]any{"f": want}, spec, declaration)
	}
}

func TestAValueThatCannotBeGuessed(t *testing.T) {
	const rule = `integer | validation="self == 4711"`
	spec, refusals := specFor(t, `kept: boolean, optional: '`+rule+`', outer: {inner: '`+rule+` required=true'}`)
	assert.Empty(t, refusals)
	assert.Equal(t, map[string]any{"kept": false}, spec)

	_, refusals = specFor(t, `needed: '`+rule+` required=true'`)
	require.Len(t, refusals, 1)
	assert.Equal(t, "spec.needed", refusals[0].Path.String())
}

func TestARuleOnTheSpecLeavesTheDefaults(t *testing.T) {
	spec, refusals := specFor(t, `image: string | default=nginx, min: integer | default=5, max: integer`, `{rule: self.min <= self.max}`)
	assert.Empty(t, refusals)
	assert.Equal(t, map[string]any{"image": "nginx", "min": int64(5), "max": int64(5)}, spec)
}
