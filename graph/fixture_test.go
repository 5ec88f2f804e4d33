package graph_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/frontendtest"
)

var (
	catalog       = frontendtest.Catalog
	definition    = frontendtest.Definition
	compile       = frontendtest.Compile
	compileWithin = frontendtest.CompileWithin
	object        = frontendtest.Object
)

func asYAML(t *testing.T, value any) string {
	data, err := yaml.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// instance gives the App named one in the namespace home.
func instance(t testing.TB, spec string) graph.Instance {
	t.Helper()
	return graph.Instance{Now: noon, Object: object(t, `{apiVersion: kro.run/v1, kind: App, metadata: {name: one, namespace: home, uid: u1, creationTimestamp: "2030-01-01T11:00:00Z"}, spec: `+spec+`}`)}
}

func get(object map[string]any, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, strings.Split(path, ".")...)
	return value
}

// memory is a Cluster whose children are known by their names alone.
type memory struct {
	mu sync.Mutex
	// live has each child as it was last written, and status what others report for it.
	live, status map[string]map[string]any
	external     []map[string]any
	// refuse has the error for each name that cannot be applied or read.
	refuse map[string]string

	// children and reads have the calls of the last walk.
	children map[string]graph.Child
	reads    []graph.Reference
}

func newMemory() *memory {
	return &memory{live: map[string]map[string]any{}, status: map[string]map[string]any{}, refuse: map[string]string{}}
}

func (m *memory) walk(g *frontend.Definition, instance graph.Instance) *graph.Outcome {
	m.children, m.reads = map[string]graph.Child{}, nil
	return g.Walk(context.Background(), instance, m)
}

func (m *memory) names() []string { return slices.Sorted(maps.Keys(m.live)) }

func (m *memory) Apply(_ context.Context, child graph.Child) (graph.Observed, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.children[child.Name] = child
	if reason := m.refuse[child.Name]; reason != "" {
		return graph.Observed{Object: m.observe(child.Name)}, errors.New(reason)
	}
	wanted := runtime.DeepCopyJSON(child.Object)
	for key, length := range child.Passwords {
		if err := unstructured.SetNestedField(wanted, base64.StdEncoding.EncodeToString([]byte(strings.Repeat("p", length))), "data", key); err != nil {
			return graph.Observed{}, err
		}
	}
	if !child.Hold {
		m.live[child.Name] = wanted
	}
	same := m.live[child.Name] != nil && reflect.DeepEqual(m.live[child.Name], wanted)
	return graph.Observed{Object: m.observe(child.Name), Behind: !same, Rendering: fmt.Sprint(wanted), Since: noon}, nil
}

func (m *memory) observe(name string) map[string]any {
	live := maps.Clone(m.live[name])
	if live != nil && m.status[name] != nil {
		live["status"] = m.status[name]
	}
	return live
}

func (m *memory) Read(_ context.Context, ref graph.Reference) ([]map[string]any, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reads = append(m.reads, ref)
	if reason := m.refuse[ref.Name]; reason != "" {
		return nil, errors.New(reason)
	}
	var found []map[string]any
	for _, candidate := range m.external {
		u := unstructured.Unstructured{Object: candidate}
		if ref.Namespace != "" && ref.Namespace != u.GetNamespace() {
			continue
		}
		if ref.Name == u.GetName() || ref.Selector != nil && ref.Selector.Matches(labels.Set(u.GetLabels())) {
			found = append(found, candidate)
		}
	}
	return found, nil
}

// states gives the state of each id, followed by " prune" where that is allowed.
func states(out *graph.Outcome) map[string]string {
	all := map[string]string{}
	for _, r := range out.Resources {
		all[r.ID] = string(r.State)
		if r.Prune {
			all[r.ID] += " prune"
		}
	}
	return all
}

func result(t testing.TB, out *graph.Outcome, id string) graph.Result {
	t.Helper()
	i := slices.IndexFunc(out.Resources, func(r graph.Result) bool { return r.ID == id })
	require.GreaterOrEqual(t, i, 0, "no result for %s", id)
	return out.Resources[i]
}

func wantedNames(r graph.Result) []string {
	var names []string
	for _, id := range r.Wanted {
		names = append(names, id.Name)
	}
	return names
}
