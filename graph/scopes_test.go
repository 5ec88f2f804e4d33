package graph_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

func graphObject(t *testing.T, spec string) *api.Graph {
	g := &api.Graph{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &g.Spec))
	return g
}

// walkGraph compiles the spec of a Graph in the namespace home, and walks it once.
func walkGraph(t *testing.T, cluster *memory, spec string) *graph.Outcome {
	t.Helper()
	kinds := catalog(t)
	program, diagnostics := frontend.CompileGraph(graphObject(t, spec), kinds, graph.Limits{})
	require.NotNil(t, program, "%v", diagnostics)
	owner := instance(t, `{}`)
	owner.Kinds = func(_ context.Context, _ graph.ClusterRef, gvk schema.GroupVersionKind) (graph.Kind, error) {
		return kinds.Kind(gvk)
	}
	return cluster.walk(&frontend.Definition{Program: program}, owner)
}

func TestNestedGraphsCaptureAndShadow(t *testing.T) {
	cluster := newMemory()
	out := walkGraph(t, cluster, `
nodes:
- {id: plaque, `+note("plaque", `above: "${attic.lamp.data.floor}", here: "${floor.title}", deep: "${Copy.n}", all: "${size(attic)}"`)+`}
- {id: Copy, def: {"n": "${attic.box.schema.count + 1}"}}
- {id: site, def: {town: ely}}
- {id: floor, def: {title: ground}}
- id: attic
  graph:
    nodes:
    - {id: floor, def: {title: top}}
    - {id: lamp, `+note("lamp", `town: "${site.town}", floor: "${floor.title}"`)+`}
    - {id: mark, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: mark}, data: {a: b}}}
    - {id: box, graph: {nodes: [{id: schema, def: {count: 1}}]}}`)
	assert.Empty(t, out.Message)
	assert.Equal(t, object(t, `{town: ely, floor: top}`), cluster.live["lamp"]["data"])
	assert.Equal(t, object(t, `{above: top, here: ground, deep: "2", all: "3"}`), cluster.live["plaque"]["data"])
	assert.Equal(t, "attic/lamp", cluster.children["lamp"].ID)
	assert.Equal(t, map[string]string{"attic/lamp": "Ready prune", "attic/mark": "Ready prune", "plaque": "Ready prune"}, states(out))
}

func TestAWholeGroupDependsOnWhatAnyMemberReads(t *testing.T) {
	const group = `
- {id: group, graph: {nodes: [{id: a, `
	nodes := group + note("a", `x: "${outer.metadata.name}"`) + `}, {id: b, ` + note("b", "") + `}]}}
- {id: reader, ` + note("reader", `x: "${group.b.metadata.name}"`) + `}`
	cluster := newMemory()
	out := walkGraph(t, cluster, "nodes:\n- {id: outer, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: outer}}}"+nodes)
	assert.Equal(t, []string{"DataPending", "outer: waiting for ConfigMap outer to exist"}, []string{out.Reason, out.Message})
	assert.Empty(t, cluster.names())

	out = walkGraph(t, cluster, "nodes:\n- {id: outer, includeWhen: ['${false}'], "+note("outer", "")+"}"+nodes)
	assert.Equal(t, map[string]string{"outer": "Excluded prune", "group/a": "Excluded prune", "group/b": "Excluded prune", "reader": "Excluded prune"}, states(out))
}

func TestReadyWhenHoldsBackAGraphsReadersOnlyOnRequest(t *testing.T) {
	nodes := `
nodes:
- {id: oven, readyWhen: ["${oven.data.heat == 'on'}"], ` + note("oven", "fuel: wood") + `}
- {id: menu, ` + note("menu", `by: "${oven.metadata.name}"`) + `}
- {id: bread, dependsOn: [oven], ` + note("bread", "") + `}`
	cluster := newMemory()
	out := walkGraph(t, cluster, "readyGates: true"+nodes)
	assert.Equal(t, []string{"oven"}, cluster.names())
	assert.Equal(t, []string{"WaitingForReadiness", "WaitingForReadiness"}, []string{out.Reason, result(t, out, "menu").Reason})
	walkGraph(t, cluster, nodes)
	assert.Equal(t, []string{"menu", "oven"}, cluster.names())
}

func TestMissingDataIsAWaitInAGraph(t *testing.T) {
	for source, want := range map[string]string{
		"${d.list[3]}":               "out: waiting for data: d.list[3] is not set",
		"${{'a': 'b'}['c']}":         "out: waiting for data",
		"${group.inner.data.absent}": "group/inner: waiting for ConfigMap inner to have data.absent",
		"${found[0].metadata.name}":  "found: waiting for at least 1 of kind ConfigMap, and has 0",
	} {
		out := walkGraph(t, newMemory(), `
nodes:
- {id: d, def: {list: [a]}}
- {id: found, ref: {apiVersion: v1, kind: ConfigMap, metadata: {selector: {}}}}
- {id: group, graph: {nodes: [{id: inner, `+note("inner", "a: b")+`}]}}
- {id: out, `+note("out", `a: "`+source+`"`)+`}`)
		assert.Equal(t, []any{api.InstanceInProgress, "DataPending"}, []any{out.State, out.Reason}, source)
		assert.Contains(t, out.Message, want)
	}
}

func TestAGraphsDefsRepeatAndItsSelectorsLookEverywhere(t *testing.T) {
	cluster := newMemory()
	cluster.external = append(cluster.external, configMap(t, "a", `{}`), object(t, `{metadata: {name: b, namespace: other}}`))
	out := walkGraph(t, cluster, `
nodes:
- {id: out, forEach: [{p: "${plans}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${p.name}", namespace: "${p.where}"}}}
- {id: plans, forEach: [{c: "${found}"}], readyWhen: ["${each.where == 'home'}"], def: {name: "of-${c.metadata.name}", where: "${c.metadata.namespace}"}}
- {id: found, ref: {apiVersion: v1, kind: ConfigMap, metadata: {selector: {}}}}`)
	assert.Equal(t, []string{"of-a", "of-b"}, cluster.names())
	assert.False(t, cluster.children["of-b"].Steered)
	assert.Equal(t, []string{"WaitingForReadiness", "plans: waiting for its value to satisfy each.where == 'home'"}, []string{out.Reason, out.Message})
}

func TestAComputedKindIsLookedUp(t *testing.T) {
	walk := func(cluster *memory, kind string) *graph.Outcome {
		return walkGraph(t, cluster, `
nodes:
- {id: wanted, def: {kind: "`+kind+`"}}
- {id: made, template: {apiVersion: v1, kind: "${wanted.kind}", metadata: {name: a}, stringData: {a: b}}}
- {id: read, ref: {apiVersion: v1, kind: "${wanted.kind}", metadata: {selector: {}}}}`)
	}
	cluster := newMemory()
	out := walk(cluster, "Secret")
	assert.Empty(t, out.Message)
	assert.Equal(t, object(t, `{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: home}, data: {a: Yg==}}`), cluster.live["a"])
	assert.Equal(t, []any{true, "secrets", "Secret", false}, []any{cluster.children["a"].Sensitive, cluster.reads[0].Kind.Plural, result(t, out, "made").Kind, out.AllUndecided})

	out = walk(newMemory(), "Unicorn")
	assert.Contains(t, out.Message, "made: waiting for the kind Unicorn of v1 to be installed")
	assert.True(t, out.AllUndecided)
	assert.Equal(t, api.InstanceError, walk(newMemory(), "").State)
}

func TestEveryMistakeInAGraphIsReported(t *testing.T) {
	program, diagnostics := frontend.CompileGraph(graphObject(t, `
serviceAccountName: other/a
nodes:
- {id: self, def: {a: "${schema.metadata.name}"}}
- {id: outer, ref: {apiVersion: v1, kind: Unicorn, metadata: {name: a}}}
- {id: empty, graph: {nodes: []}, includeWhen: ["${true}"]}
- {id: back, def: {a: "${group.first.a}"}}
- id: group
  graph:
    nodes:
    - {id: first, def: {a: 1}}
    - {id: first, def: {a: "${back.a}"}}
    - {id: a-b, tempate: {}}
    - {id: mixed, def: {a: "${first.a + size(outer)}"}}
    - {id: listed, readyWhen: oops}`), catalog(t), graph.Limits{})
	assert.Nil(t, program)
	var got []string
	for _, d := range diagnostics {
		got = append(got, d.Code+" "+d.Path.String())
	}
	assert.ElementsMatch(t, []string{
		"invalid-value spec.serviceAccountName",
		"reserved spec.nodes[0].id",
		"unknown-name spec.nodes[0].def.a",
		"unknown-kind spec.nodes[1].ref.kind",
		"missing-field spec.nodes[2].graph.nodes",
		"misplaced spec.nodes[2].includeWhen",
		"cycle spec.nodes[3]",
		"duplicate spec.nodes[4].graph.nodes[1].id",
		"unknown-field spec.nodes[4].graph.nodes[2]",
		"invalid-value spec.nodes[4].graph.nodes[2]",
		"invalid-value spec.nodes[4].graph.nodes[2].id",
		"misplaced spec.nodes[4].graph.nodes[3].def.a",
		"type-mismatch spec.nodes[4].graph.nodes[4]",
	}, got)
}

func FuzzCompileAndWalkAGraph(f *testing.F) {
	f.Add(`nodes:
- {id: a, forEach: [{i: "${[1, 2]}"}], readyWhen: ["${each.v > 1}"], def: {v: "${i}", kind: Secret}}
- {id: g, dependsOn: [a], graph: {nodes: [{id: r, ref: {apiVersion: v1, kind: "${a[0].kind}", metadata: {selector: {}}}}, {id: h, graph: {nodes: [{id: a, def: {b: "${r}"}}]}}]}}
- {id: p, cluster: {kubeconfigSecret: {name: c}}, patch: {apiVersion: x/v1, kind: X, metadata: {name: p}, status: {a: "${g.h}"}}}
- {id: t, runOn: Delete, readyTimeout: 1s, failedWhen: [{condition: "${true}", message: "${t}"}], template: {apiVersion: v1, kind: "${a[1].kind}", metadata: {name: t}, data: "${g.h.a}"}}`)
	kinds := catalog(f)
	f.Fuzz(func(t *testing.T, spec string) {
		g := &api.Graph{}
		if yaml.Unmarshal([]byte(spec), &g.Spec) != nil {
			return
		}
		program, diagnostics := frontend.CompileGraph(g, kinds, graph.Limits{Cost: 10_000})
		require.Equal(t, program == nil, slices.ContainsFunc(diagnostics, func(d graph.Diagnostic) bool { return !d.Warning }))
		if program == nil {
			return
		}
		owner, cluster := instance(t, `{}`), newMemory()
		owner.Kinds = func(_ context.Context, _ graph.ClusterRef, gvk schema.GroupVersionKind) (graph.Kind, error) {
			return graph.Kind{GroupVersionKind: gvk, Namespaced: true}, nil
		}
		for _, owner.Deleting = range []bool{false, true} {
			out := cluster.walk(&frontend.Definition{Program: program}, owner)
			require.Equal(t, out.State == api.InstanceActive, out.Message == "")
		}
	})
}
