package jsonschema

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const kinds = `
- spec:
    group: a.test
    names: {kind: BigBox}
    versions:
      - {name: v0, served: false}
      - {name: v1, served: true}
      - name: v2
        served: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              metadata: {type: object, properties: {name: {type: string, maxLength: 5}}}
              spec:
                type: object
                required: [size, mode]
                oneOf: [{required: [size]}, {required: [never]}]
                properties:
                  size: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 9}
                  mode: {type: string, enum: [fast, slow], default: fast}
                  port: {x-kubernetes-int-or-string: true, nullable: true, anyOf: [{type: integer}, {type: string}]}
                  wait: {type: string, format: duration}
                  tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                  counts: {type: object, additionalProperties: {type: integer}}
                  open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: string}}}
                  inner: {type: object, x-kubernetes-embedded-resource: true}
- spec:
    group: b.test
    names: {kind: Tin}
    versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}]
`

func crds(t *testing.T) (all []*apiextensionsv1.CustomResourceDefinition) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(kinds), &all))
	return all
}

// validate returns what a validator of JSON Schema says of a YAML document.
func validate(t *testing.T, schema []byte, document string) error {
	parse := func(data []byte) any {
		value, err := validator.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		return value
	}
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", parse(schema)))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	return compiled.Validate(parse(data))
}

func assertVerdict(t *testing.T, want string, err error, name string) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err, name)
	} else {
		assert.ErrorContains(t, err, want, name)
	}
}

func TestSpecIsJudgedAsTheAPIServerWould(t *testing.T) {
	files, err := Files(crds(t))
	require.NoError(t, err)
	require.Equal(t, []string{"a.test/bigbox_v1.json", "a.test/bigbox_v2.json", "b.test/tin_v1.json"}, slices.Sorted(maps.Keys(files)))

	for name, c := range map[string]struct{ spec, want string }{
		"a required field with a default may be absent": {"size: 1", ""},
		"one without may not":                           {"mode: slow", "missing property 'size'"},
		"a misspelt field":                              {"size: 1, mood: fast", "'mood' not allowed"},
		"an exclusive bound":                            {"size: 0", "exclusiveMinimum"},
		"an inclusive one":                              {"size: 9", ""},
		"an enum":                                       {"size: 1, mode: medium", "/spec/mode"},
		"int-or-string takes a string":                  {"size: 1, port: http", ""},
		"but not a boolean":                             {"size: 1, port: true", "/spec/port"},
		"nullable outweighs anyOf":                      {"size: 1, port: null", ""},
		"a duration is Go's, not ISO's":                 {"size: 1, wait: 5m", ""},
		"a set has no repeats":                          {"size: 1, tags: [a, a]", "/spec/tags"},
		"a map's values are typed":                      {"size: 1, counts: {a: b}", "/spec/counts/a"},
		"an open object takes anything":                 {"size: 1, open: {other: [1]}", ""},
		"but its named fields are typed":                {"size: 1, open: {known: 1}", "/spec/open/known"},
		"an embedded object has its own head":           {"size: 1, inner: {apiVersion: v1, kind: Pod, metadata: {name: a}}", ""},
	} {
		document := "{apiVersion: a.test/v2, kind: BigBox, metadata: {name: a}, spec: {" + c.spec + "}}"
		assertVerdict(t, c.want, validate(t, files["a.test/bigbox_v2.json"], document), name)
	}
}

func TestCombinedChoosesByKindAndVersion(t *testing.T) {
	schema, err := Combined(crds(t))
	require.NoError(t, err)
	for name, c := range map[string]struct{ document, want string }{
		"a version without a schema":       {"apiVersion: a.test/v1, kind: BigBox, metadata: {}, spec: {any: 1}", ""},
		"the same in a version with one":   {"apiVersion: a.test/v2, kind: BigBox, metadata: {}, spec: {any: 1}", "'any' not allowed"},
		"a name that the CRD narrows":      {"apiVersion: a.test/v2, kind: BigBox, metadata: {name: toolong}", "/metadata/name"},
		"metadata as kubectl get saves it": {"apiVersion: b.test/v1, kind: Tin, metadata: {name: a, uid: b, creationTimestamp: null}", ""},
		"misspelt metadata":                {"apiVersion: b.test/v1, kind: Tin, metadata: {label: {}}", "'label' not allowed"},
		"another kind's apiVersion":        {"apiVersion: a.test/v1, kind: Tin, metadata: {}", "must be 'b.test/v1'"},
		"a version that is not served":     {"apiVersion: a.test/v0, kind: BigBox, metadata: {}", "/apiVersion"},
		"an unknown kind":                  {"apiVersion: b.test/v1, kind: Can, metadata: {}", "/kind"},
	} {
		assertVerdict(t, c.want, validate(t, schema, "{"+c.document+"}"), name)
	}
}
