package convert_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/convert"
	"example.com/weft/internal/tool/project"
)

// openCRD returns the CRD of a kind that takes any fields.
func openCRD(group, version, kind string) string {
	plural := strings.ToLower(kind) + "s"
	return `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ` + plural + "." + group + `},
 spec: {group: ` + group + `, scope: Cluster, names: {kind: ` + kind + `, plural: ` + plural + `},
  versions: [{name: ` + version + `, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`
}

func parse(t require.TestingT, text string) []*source.Document {
	documents, problems := source.Parse("in.yaml", []byte(text))
	require.NoError(t, diagnostic.Err(problems), text)
	return documents
}

func object(t require.TestingT, text string) map[string]any {
	return parse(t, "value: "+text)[0].Object["value"].(map[string]any)
}

func file(t require.TestingT, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func run(t require.TestingT, input string) convert.Result {
	result, err := convert.Crossplane(parse(t, input), &kinds.Set{})
	require.NoError(t, err)
	return result
}

// native returns a Composition in Resources mode with these fields in its spec, and the XRD of testdata/thing.yaml.
func native(t require.TestingT, spec string) string {
	return `apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: main}
spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: XThing}, ` + spec + "}\n---\n" + file(t, "thing.yaml")
}

// pipeline is native for a Composition whose function takes these fields, after any earlier steps.
func pipeline(t require.TestingT, input string, steps ...string) string {
	steps = append(steps, `{step: pt, functionRef: {name: pt}, input: {apiVersion: pt.fn.crossplane.io/v1beta1, kind: Resources, `+input+`}}`)
	return native(t, `mode: Pipeline, pipeline: [`+strings.Join(steps, ", ")+`]`)
}

// widget returns a resource whose base has this forProvider, and these further fields.
func widget(name, forProvider, more string) string {
	return `{name: ` + name + `, base: {apiVersion: cloud.example.org/v1, kind: Widget, spec: {forProvider: ` + forProvider + `}}, ` + more + `}`
}

// world is a cluster in memory, in which each child is ready unless status says otherwise.
type world struct {
	// status is YAML by resource id, and existing is YAML of the objects that references find.
	status   map[string]string
	existing string

	t        require.TestingT
	mu       sync.Mutex
	children map[string]map[string]any
}

// walk converts the input, which must convert whole, and settles one instance.
func (w *world) walk(t require.TestingT, input, instance string) *graph.Outcome {
	result := run(t, input)
	require.True(t, result.Whole(), "%v\n%s", result.Findings, result.YAML)
	version := "v1beta1"
	if strings.Contains(string(result.YAML), "crossplane.io/v1alpha1") {
		version = "v1alpha1"
	}
	crds := openCRD("cloud.example.org", "v1", "Widget") + openCRD("apiextensions.crossplane.io", version, "EnvironmentConfig")
	p := project.FromDocuments(parse(t, string(result.YAML)+crds+"---\n"+instance), project.Options{})
	require.False(t, p.Failed(), "%v\n%s", p.Problems, result.YAML)
	require.Len(t, p.Instances, 1)
	require.NoError(t, unstructured.SetNestedField(p.Instances[0].Object, "uid-1", "metadata", "uid"))

	w.t, w.children = t, map[string]map[string]any{}
	var outcome *graph.Outcome
	for range 3 {
		outcome = p.Instances[0].Definition.Graph.Walk(context.Background(), graph.Instance{Object: p.Instances[0].Object}, w)
	}
	return outcome
}

func thing(spec string) string {
	return `{apiVersion: example.org/v1, kind: XThing, metadata: {name: demo}, spec: ` + spec + `}`
}

func (w *world) Apply(_ context.Context, child graph.Child) (graph.Observed, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if child.Hold {
		return graph.Observed{Behind: true}, nil
	}
	status := map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": "True"}}}
	if text, ok := w.status[child.ID]; ok {
		maps.Copy(status, object(w.t, text))
	}
	live := maps.Clone(child.Object)
	live["status"] = status
	w.children[child.ID] = live
	return graph.Observed{Object: live}, nil
}

func (w *world) Read(_ context.Context, ref graph.Reference) ([]map[string]any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ref.Steered {
		return nil, fmt.Errorf("%s may not read in the namespace %s", ref.ID, ref.Namespace)
	}
	var all, found []map[string]any
	for _, d := range parse(w.t, w.existing) {
		all = append(all, d.Object)
	}
	for _, child := range w.children {
		all = append(all, child)
	}
	for _, o := range all {
		u := unstructured.Unstructured{Object: o}
		picked := u.GetName() == ref.Name || ref.Selector != nil && ref.Selector.Matches(labels.Set(u.GetLabels()))
		if picked && u.GetKind() == ref.Kind.Kind && u.GetNamespace() == ref.Namespace {
			found = append(found, o)
		}
	}
	return found, nil
}

// has checks that the field of a child is exactly this YAML.
func (w *world) has(t require.TestingT, id, field, want string) {
	require.Contains(t, w.children, id)
	got, _, err := unstructured.NestedFieldNoCopy(w.children[id], strings.Split(field, ".")...)
	require.NoError(t, err)
	same(t, want, got)
}

func same(t require.TestingT, want string, got any) {
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	require.YAMLEq(t, want, string(text))
}

func each[C any](t *testing.T, cases map[string]C, check func(*testing.T, C)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, c)
		})
	}
}
