package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"example.com/weft/internal/source/diagnostic"
)

const widgets = `
spec:
  scope: Cluster
  versions:
  - name: v1
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, default: 2, minimum: 1}
              cpu: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: field is immutable}]}
`

func admit(t *testing.T, object, old string) (map[string]any, []diagnostic.Diagnostic) {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	var next, before map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(widgets), &crd))
	require.NoError(t, yaml.Unmarshal([]byte(object), &next))
	require.NoError(t, yaml.Unmarshal([]byte(old), &before))
	v, err := New(&crd, "v1")
	require.NoError(t, err)
	return v.Admit(next, before)
}

func TestDefaultsAndDropsStatus(t *testing.T) {
	out, refusals := admit(t, "{metadata: {name: a}, spec: {zone: null}, status: {any: 1}}", "null")
	assert.Empty(t, refusals)
	assert.Equal(t, map[string]any{"metadata": map[string]any{"name": "a"}, "spec": map[string]any{"size": int64(2)}}, out)
}

func TestRefusals(t *testing.T) {
	for object, want := range map[string]string{
		"{metadata: {name: a}, spec: {szie: 1}}":      `unknown field "spec.szie"; did you mean "size"?`,
		"{metadata: {name: a, lables: {}}}":           `unknown field "metadata.lables"; did you mean "labels"?`,
		"{metadata: {name: a, labels: {v: 1}}}":       "metadata.labels.v must be a string",
		"{metadata: {name: A}}":                       "metadata.name: a lowercase RFC 1123 subdomain",
		"{metadata: {name: a}, spec: {size: 0}}":      "spec.size should be greater than or equal to 1",
		"{metadata: {name: a}, spec: {zone: 1}}":      "spec.zone must be of type string, not integer; put it in quotes",
		"{metadata: {name: a}, spec: {cpu: 0.5}}":     "spec.cpu must be an integer or a string, not number; put it in quotes",
		"{metadata: {name: a}, spec: {tags: [x, x]}}": `spec.tags[1]: Duplicate value: "x"`,
		"{metadata: {name: a}, spec: {zone: b}}":      "spec.zone: field is immutable",
	} {
		_, refusals := admit(t, object, "{spec: {size: 2, zone: a}}")
		require.Len(t, refusals, 1, object)
		assert.ErrorContains(t, refusals[0], want)
	}
}
