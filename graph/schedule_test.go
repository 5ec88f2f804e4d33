package graph_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

// note writes a ConfigMap template whose data is given.
func note(name, data string) string {
	return `template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "` + name + `"}, data: {` + data + `}}`
}

func TestASlowCallDelaysOnlyItsDependents(t *testing.T) {
	g := compile(t, `
resources:
- {id: slow, `+note("slow", "")+`}
- {id: late, `+note("${slow.metadata.name}-late", "")+`}
- {id: a, `+note("a", "")+`}
- {id: b, dependsOn: [a], `+note("${schema.metadata.name}-b", "")+`}
- {id: c, dependsOn: [b], `+note("c", "")+`}
variants: [{name: only, resources: [{id: d, dependsOn: [c], `+note("d", "")+`}]}]`)
	synctest.Test(t, func(t *testing.T) {
		start, waited := time.Now(), make(chan string, 6)
		out := g.Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
			if time.Since(start) > 0 {
				waited <- child.ID
			}
			if child.ID == "slow" {
				time.Sleep(time.Minute)
			}
			return graph.Observed{Object: child.Object}
		}))
		assert.Equal(t, api.InstanceActive, out.State)
		require.Len(t, waited, 1)
		assert.Equal(t, "late", <-waited)
	})
}

func TestTheOutcomeDoesNotDependOnTheOrderOfAnswers(t *testing.T) {
	kinds := catalog(t)
	rapid.Check(t, func(rt *rapid.T) {
		// Few names, so that resources often want the same object.
		count, spec := rapid.IntRange(2, 8).Draw(rt, "count"), "resources:\n"
		for i := range count {
			name, extra := rapid.SampledFrom([]string{"x", "y", "z", "${schema.metadata.name}", "one", fmt.Sprint("r", i)}).Draw(rt, "name"), ""
			if i > 0 {
				other := fmt.Sprint("r", rapid.IntRange(0, i-1).Draw(rt, "other"))
				switch rapid.IntRange(0, 3).Draw(rt, "edge") {
				case 0:
					extra = "dependsOn: [" + other + "], "
				case 1:
					name = "${size(" + other + ") > 0 ? 'x' : 'y'}"
				case 2:
					name, extra = "${ns}", "forEach: [{ns: \"${size("+other+") > 0 ? ['y', 'z'] : []}\"}], "
				}
			}
			spec += fmt.Sprintf("- {id: r%d, %s%s}\n", i, extra, note(name, ""))
		}
		g, diagnostics := frontend.CompileDefinition(definition(t, spec), kinds, graph.Limits{})
		require.NotNil(rt, g, "%v", diagnostics)

		var outcomes []*graph.Outcome
		for range 2 {
			delays := rapid.SliceOfN(rapid.IntRange(0, 20), count, count).Draw(rt, "delays")
			synctest.Test(t, func(t *testing.T) {
				outcomes = append(outcomes, g.Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
					time.Sleep(time.Duration(delays[child.ID[1]-'0']) * time.Second)
					return graph.Observed{Object: child.Object}
				})))
			})
		}
		require.Equal(rt, outcomes[0], outcomes[1])
	})
}

const costly = `size: "${size(lists.range(40000).map(i, i + 1))}"`

func TestNoSlotIsHeldWhileTheWalkWaitsForACall(t *testing.T) {
	g := compile(t, `
schema: {status: {`+costly+`}}
resources:
- {id: a, `+note("a", costly)+`}
- {id: cheap, dependsOn: [a], `+note("${schema.metadata.name}", "")+`}
- {id: b, dependsOn: [cheap], `+note("b", costly)+`}
- {id: c, dependsOn: [cheap], `+note("c", costly)+`}`)
	var held, admissions atomic.Int32
	owner := instance(t, `{}`)
	owner.Admit = func() bool { admissions.Add(1); return held.Add(1) == 1 }
	owner.Leave = func() { held.Add(-1) }
	out := g.Walk(t.Context(), owner, clusterFunc(func(child graph.Child) graph.Observed {
		assert.Zero(t, held.Load(), child.ID)
		return graph.Observed{Object: child.Object}
	}))
	assert.Empty(t, out.Message)
	assert.Zero(t, held.Load())
	assert.EqualValues(t, 3, admissions.Load(), "for a, for b with c, and for status")

	admissions.Store(0)
	owner.Admit = func() bool { return admissions.Add(1) < 0 }
	assert.Contains(t, newMemory().walk(g, owner).Message, "shared cost")
	assert.Equal(t, []int32{1, 0}, []int32{admissions.Load(), held.Load()})
}

// failing is a Cluster that answers every call with one error.
type failing struct{ error }

func (f failing) Apply(context.Context, graph.Child) (graph.Observed, error) {
	return graph.Observed{}, f.error
}

func (f failing) Read(context.Context, graph.Reference) ([]map[string]any, error) {
	return nil, f.error
}

func TestReasonsReachTheOutcome(t *testing.T) {
	g := compile(t, `
resources:
- {id: a, `+note("a", "")+`}
- {id: ref, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: ref}}}
- {id: b, includeWhen: ["${present(ref)}"], `+note("b", "")+`}`)
	out := g.Walk(t.Context(), instance(t, `{}`), failing{fmt.Errorf("far: %w", &graph.Wait{Reason: "Away", Message: "no answer"})})
	assert.Equal(t, []any{api.InstanceInProgress, "Away", "a: far: no answer"}, []any{out.State, out.Reason, out.Message})
	assert.Equal(t, map[string]string{"a": "Waiting", "ref": "Waiting", "b": "Waiting"}, states(out), "what cannot be read is not absent")

	out = g.Walk(t.Context(), instance(t, `{}`), failing{&graph.Failure{Reason: "Lost", Message: "gone"}})
	assert.Equal(t, []any{api.InstanceError, "Lost", "Lost"}, []any{out.State, out.Reason, result(t, out, "ref").Reason})

	out = compile(t, hundred).Walk(t.Context(), instance(t, `{}`), clusterFunc(func(child graph.Child) graph.Observed {
		assert.Len(t, child.Siblings, 100)
		if child.Index == 7 {
			return graph.Observed{Object: child.Object, Behind: true, Why: "it is going", Reason: api.ReasonResourceDeleting}
		}
		return graph.Observed{}
	}))
	assert.Equal(t, []string{"ResourceDeleting", "many: it is going"}, []string{out.Reason, out.Message}, "a reason goes before an ordinary wait")
}
