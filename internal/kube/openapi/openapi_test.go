package openapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/weft/cel"
)

func builtin(t *testing.T, apiVersion, kind string) BuiltinKind {
	t.Helper()
	out, ok := Builtin(schema.FromAPIVersionAndKind(apiVersion, kind))
	require.True(t, ok, kind)
	return out
}

func at(s *cel.Schema, path ...string) *cel.Schema {
	for _, name := range path {
		if s.Items != nil {
			s = s.Items
		}
		s = s.Properties[name]
	}
	return s
}

func TestEveryBuiltinKindResolves(t *testing.T) {
	require.Greater(t, len(BuiltinKinds()), 70)
	for _, gvk := range BuiltinKinds() {
		kind, _ := Builtin(gvk)
		assert.Equal(t, "string", at(kind.Schema, "metadata", "name").Type, gvk)
	}
	assert.NoError(t, builtins().resolver.err)
}

func TestBuiltinKinds(t *testing.T) {
	deployment := builtin(t, "apps/v1", "Deployment")
	assert.Equal(t, "deployments", deployment.Plural)
	assert.True(t, deployment.Namespaced)
	assert.False(t, builtin(t, "v1", "Namespace").Namespaced)
	assert.Equal(t, "apiservices", builtin(t, "apiregistration.k8s.io/v1", "APIService").Plural)

	container := at(deployment.Schema, "spec", "template", "spec", "containers")
	assert.False(t, at(container, "name").Defaulted, "Go's zero value is no default")
	assert.True(t, at(container, "ports", "protocol").Defaulted)
	assert.Empty(t, at(container, "resources", "limits").Values.Type, "Quantity")
	assert.Empty(t, at(container, "livenessProbe", "httpGet", "port").Type, "int-or-string")
	assert.Empty(t, at(builtin(t, "apps/v1", "ControllerRevision").Schema, "data").Type, "RawExtension")
	assert.Equal(t, "byte", at(builtin(t, "v1", "Secret").Schema, "data").Values.Format)

	props := at(builtin(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition").Schema, "spec", "versions", "schema", "openAPIV3Schema")
	assert.Same(t, props, at(props, "properties").Values)
}

const widget = `{"type": "object", "x-kubernetes-group-version-kind": [{"group": "a.io", "version": "v1", "kind": "Widget"}],
  "properties": {"spec": {"type": "object", "required": ["size"], "properties": {
    "size": {"type": "integer", "default": 0},
    "port": {"x-kubernetes-int-or-string": true},
    "tags": {"type": "object", "additionalProperties": {"type": "string"}},
    "free": {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}}}}`

func TestCRDAndDocumentAgree(t *testing.T) {
	want := &cel.Schema{Type: "object", Required: []string{"size"}, Properties: map[string]*cel.Schema{
		"size": {Type: "integer", Defaulted: true},
		"port": {},
		"tags": {Type: "object", Values: &cel.Schema{Type: "string"}},
		"free": {Type: "array", Items: &cel.Schema{Type: "object", Open: true}},
	}}
	var props apiextensionsv1.JSONSchemaProps
	require.NoError(t, yaml.Unmarshal([]byte(widget), &props))
	assert.Equal(t, want, at(Object(&props), "spec"))
	assert.Equal(t, "date-time", at(Object(&props), "metadata", "creationTimestamp").Format)

	document := []byte(`{"components": {"schemas": {"io.a.v1.Widget": ` + widget + `}}}`)
	served, err := FromDocument(document, schema.FromAPIVersionAndKind("a.io/v1", "Widget"))
	require.NoError(t, err)
	assert.Equal(t, want, at(served, "spec"))
	_, err = FromDocument(document, schema.FromAPIVersionAndKind("a.io/v1", "Gadget"))
	assert.ErrorContains(t, err, "no schema for Gadget")
}

func TestEmbeddedResourceHasMetadata(t *testing.T) {
	embedded := FromProps(&apiextensionsv1.JSONSchemaProps{Type: "object", XEmbeddedResource: true})
	assert.Equal(t, "string", at(embedded, "metadata", "labels").Values.Type)
}
