package kinds

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
)

func withWidget() *Set {
	set := &Set{}
	set.Add(&apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: "a.io", Scope: apiextensionsv1.ClusterScoped,
		Names:    apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true}, {Name: "v2"}},
	}})
	return set
}

func TestAddedKind(t *testing.T) {
	kind, err := withWidget().Kind(schema.FromAPIVersionAndKind("a.io/v1", "Widget"))
	require.NoError(t, err)
	assert.Equal(t, "widgets", kind.Plural)
	assert.False(t, kind.Namespaced)
	assert.Contains(t, kind.Schema.Properties, "metadata")
}

func TestUnknownKindSuggests(t *testing.T) {
	for _, tc := range []struct{ name, apiVersion, kind, want string }{
		{"group left out", "v1", "Deployment", "did you mean apiVersion apps/v1?"},
		{"removed version", "autoscaling/v2beta2", "HorizontalPodAutoscaler", "did you mean apiVersion autoscaling/v2?"},
		{"version not served", "a.io/v2", "Widget", "did you mean apiVersion a.io/v1?"},
		{"misspelt", "apps/v1", "Deploymnet", "did you mean kind Deployment?"},
		{"case and group", "v1", "widget", "did you mean kind Widget of a.io/v1?"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := withWidget().Kind(schema.FromAPIVersionAndKind(tc.apiVersion, tc.kind))
			require.ErrorIs(t, err, graph.ErrUnknownKind)
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestLazyCRDIsLoadedOnceAndOnlyWhenNeeded(t *testing.T) {
	set, loads, broken := withWidget(), 0, errors.New("broken")
	set.AddLazy(schema.GroupKind{Group: "a.io", Kind: "Lazy"}, func() (*apiextensionsv1.CustomResourceDefinition, error) {
		loads++
		return nil, broken
	})
	_, err := set.Kind(schema.FromAPIVersionAndKind("a.io/v1", "Other"))
	require.ErrorIs(t, err, graph.ErrUnknownKind)
	assert.Zero(t, loads)
	for range 2 {
		_, err = set.Kind(schema.FromAPIVersionAndKind("a.io/v1", "Lazy"))
		require.ErrorIs(t, err, broken)
	}
	assert.Equal(t, 1, loads)
}
