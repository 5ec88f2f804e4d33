package convert_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/tool/convert"
	"example.com/weft/internal/tool/project"
	"example.com/weft/pkg/api"
)

// The converted template must equal what running the patches on values gives.
func TestPatchesOnExpressionsEqualPatchesOnValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]string{`{}`, `{m: {a: base}}`, `{m: {a: "", b: 0}}`, `{m: {}, o: {m: {b: base}, a: base}}`}).Draw(t, "base")
		spec := "{" + strings.Join(rapid.SliceOfDistinct(rapid.SampledFrom([]string{
			`text: one`, `count: 0`, `tags: {a: tag, b: "", c: tag}`, `backup: {days: 3}`,
		}), rapid.ID).Draw(t, "spec"), ", ") + "}"

		want, values := object(t, base), object(t, spec)
		var patches []string
		for range rapid.IntRange(1, 5).Draw(t, "patches") {
			source := rapid.SampledFrom([]string{"text", "count", "tags.a", "backup.days", "tags", "backup"}).Draw(t, "source")
			target, merge := rapid.SampledFrom([]string{"m", "o.m"}).Draw(t, "target"), "Replace"
			if source == "tags" || source == "backup" {
				merge = rapid.SampledFrom([]string{"Replace", "MergeObjects", "ForceMergeObjects"}).Draw(t, "policy")
			} else {
				target += rapid.SampledFrom([]string{".a", ".b"}).Draw(t, "key")
			}
			patches = append(patches, from(source, target, policy(merge)))
			patchValue(t, values, want, strings.Split(source, "."), strings.Split(target, "."), merge)
		}

		var w world
		outcome := w.walk(t, pipeline(t, `resources: [`+widget("a", base, fmt.Sprintf("patches: [%s]", strings.Join(patches, ", ")))+`]`), thing(spec))
		require.Equal(t, api.InstanceActive, outcome.State, outcome.Message)
		require.Equal(t, want, w.children["a"]["spec"].(map[string]any)["forProvider"])
	})
}

func patchValue(t *rapid.T, from, to map[string]any, source, target []string, merge string) {
	value, found, err := unstructured.NestedFieldCopy(from, source...)
	require.NoError(t, err)
	if !found {
		return
	}
	if old, _, _ := unstructured.NestedMap(to, target...); merge != "Replace" {
		merged := value.(map[string]any)
		for key, kept := range old {
			if _, clash := merged[key]; !clash || merge == "MergeObjects" && kept != "" && kept != int64(0) {
				merged[key] = runtime.DeepCopyJSONValue(kept)
			}
		}
	}
	require.NoError(t, unstructured.SetNestedField(to, value, target...))
}

// Whatever is damaged, the converter either says what is left or gives definitions that are accepted.
func TestDamagedInputIsReportedOrConverted(t *testing.T) {
	inputs := []string{file(t, "database.in.yaml"), file(t, "namespaced.in.yaml")}
	junk := []any{nil, "", "a.b[0]", "${x}", "Ｘé", "metadata", "spec", "status", "metadata.name[*]", "status[0]", int64(-1), true, []any{nil}, map[string]any{}, map[string]any{"": "x"}}
	rapid.Check(t, func(t *rapid.T) {
		documents := parse(t, rapid.SampledFrom(inputs).Draw(t, "input"))
		var places []func(any)
		for _, d := range documents {
			places = append(places, setters(d.Object)...)
		}
		for range rapid.IntRange(1, 3).Draw(t, "damages") {
			places[rapid.IntRange(0, len(places)-1).Draw(t, "place")](runtime.DeepCopyJSONValue(rapid.SampledFrom(junk).Draw(t, "junk")))
		}
		result, err := convert.Crossplane(documents, &kinds.Set{})
		if err != nil {
			require.ErrorIs(t, err, convert.ErrNothingToConvert)
		} else if result.Whole() {
			p := project.FromDocuments(parse(t, string(result.YAML)), project.Options{})
			require.False(t, p.Failed(), "%v", p.Problems)
		}
	})
}

// setters returns a function for each value below this one, which replaces that value.
func setters(value any) []func(any) {
	var all []func(any)
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			all = append(append(all, func(x any) { v[key] = x }), setters(v[key])...)
		}
	case []any:
		for i := range v {
			all = append(append(all, func(x any) { v[i] = x }), setters(v[i])...)
		}
	}
	return all
}
