// Package frontendtest compiles definitions for tests that have no cluster.
package frontendtest

import (
	_ "embed"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

//go:embed database-crd.yaml
var databaseCRD []byte

// Catalog has the built-in kinds and Database.
func Catalog(t testing.TB) *kinds.Set {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.UnmarshalStrict(databaseCRD, crd))
	set := &kinds.Set{}
	set.Add(crd)
	return set
}

// Definition reads the spec of a definition. Its kind is App unless it says otherwise.
func Definition(t testing.TB, spec string) *api.ResourceGraphDefinition {
	t.Helper()
	rgd := &api.ResourceGraphDefinition{Spec: api.DefinitionSpec{Schema: api.Schema{Kind: "App", APIVersion: "v1"}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &rgd.Spec))
	return rgd
}

// Compile compiles a spec that must have no errors.
func Compile(t testing.TB, spec string) *frontend.Definition {
	t.Helper()
	return CompileWithin(t, spec, graph.Limits{})
}

// CompileWithin is Compile with other limits than the defaults.
func CompileWithin(t testing.TB, spec string, limits graph.Limits) *frontend.Definition {
	t.Helper()
	g, diagnostics := frontend.CompileDefinition(Definition(t, spec), Catalog(t), limits)
	require.NotNil(t, g, "%v", diagnostics)
	return g
}

// Object reads YAML with whole numbers as int64, as clients of Kubernetes do.
func Object(t testing.TB, text string) map[string]any {
	t.Helper()
	out := map[string]any{}
	require.NoError(t, utilyaml.Unmarshal([]byte(text), &out))
	return out
}
