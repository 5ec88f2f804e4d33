package fieldpath

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseReadsWhatStringWrites(t *testing.T) {
	for text, want := range map[string]Path{
		`spec.ports[1].name`:           Of("spec", "ports", 1, "name"),
		`metadata.labels["a.b/c"]`:     Of("metadata", "labels", "a.b/c"),
		`containers[name=app].image`:   {{Name: "containers"}, {Key: "name", Value: "app"}, {Name: "image"}},
		`spec.containers[*].resources`: {{Name: "spec"}, {Name: "containers"}, {Every: true}, {Name: "resources"}},
	} {
		path, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, path)
		assert.Equal(t, text, path.String())
	}
	for _, text := range []string{"", "a..b", "a[", `a[""]`, "a[**]"} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}

func TestIn(t *testing.T) {
	object := map[string]any{"ports": []any{map[string]any{"port": int64(80)}, map[string]any{"port": int64(443), "name": "tls"}}}
	for text, want := range map[string]any{
		"ports[0].port": int64(80), "ports[port=443].name": "tls", "ports[2]": nil, "ports.name": nil, "ports[*]": nil, "ports[port=1]": nil,
	} {
		path, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, path.In(object), text)
	}
}

func TestResolve(t *testing.T) {
	object := map[string]any{"spec": map[string]any{"tags": map[string]any{"a.b/c": []any{"x"}}}}
	assert.Equal(t, Of("spec", "tags", "a.b/c", 0), Resolve(object, "spec.tags.a.b/c[0]"))
	assert.Equal(t, Of("spec", "tags", "a.b/c"), Resolve(object, "spec.tags[a.b/c]"))
	assert.Equal(t, Of("spec", "absent", "deeper"), Resolve(object, "spec.absent.deeper"))
}
