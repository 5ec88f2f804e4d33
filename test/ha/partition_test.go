package ha

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/test/internal/harness"
)

// divided is a shard whose instances are in three namespaces, one for each of three partitions.
type divided struct {
	*harness.Env
	t          *testing.T
	namespaces []string
}

func newDivided(t *testing.T) *divided {
	t.Parallel()
	d := &divided{Env: cluster.Test(t), t: t}
	for n := 0; len(d.namespaces) < 3; n++ {
		if name := fmt.Sprint(d.Namespace, "-", n); (dynamiccontroller.Partition{Index: len(d.namespaces), Count: 3}).Has(name, "") {
			d.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
			d.namespaces = append(d.namespaces, name)
		}
	}
	return d
}

func (d *divided) launch(count int, flags ...string) *harness.Controller {
	return elect(d.Env, d.Namespace, slices.Concat(endlessLease, flags, []string{fmt.Sprint("--shard-count=", count)}))
}

func (d *divided) logs(c *harness.Controller, text string) {
	d.t.Helper()
	d.Until("the log to say "+text, func() error {
		if !strings.Contains(c.Log(), text) {
			return errors.New("it does not")
		}
		return nil
	})
}

// replicas starts one process for each partition, and returns them in its order.
func (d *divided) replicas(flags ...string) (replicas []*harness.Controller) {
	replicas = make([]*harness.Controller, 3)
	for range replicas {
		c := d.launch(3, flags...)
		d.logs(c, "took a partition")
		for index := range replicas {
			if strings.Contains(c.Log(), fmt.Sprintf("partition=%d-of-3", index)) {
				replicas[index] = c
			}
		}
	}
	require.NotContains(d.t, replicas, (*harness.Controller)(nil))
	return replicas
}

// define gives each instance a ConfigMap, which is not ready while it is gated on its release.
func (d *divided) define(release, rollout string) harness.Ref {
	rgd := d.Apply(fmt.Sprintf(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}, labels: {weft.kro.run/shard: {{ns}}}}
spec:
  rollout: {%s}
  schema: {apiVersion: v1, group: {{ns}}.test, kind: Part, spec: {value: string}}
  resources:
    - id: out
      readyWhen: ['${out.data.?gate.orValue("") != out.data.release}']
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}"}, data: {release: %s, value: "${schema.spec.value}"}}
`, rollout, release))
	d.Active(rgd)
	return rgd
}

// put applies an instance of a name in each namespace, and waits for them.
func (d *divided) put(name, value string) (parts []harness.Ref) {
	for _, namespace := range d.namespaces {
		parts = append(parts, d.Apply(fmt.Sprintf(`{apiVersion: {{ns}}.test/v1, kind: Part, metadata: {name: %s, namespace: %s}, spec: {value: %s}}`, name, namespace, value)))
	}
	for _, part := range parts {
		d.Ready(part)
	}
	return parts
}

func (d *divided) child(part harness.Ref) harness.Ref {
	child := d.ConfigMap(part.Name)
	child.Namespace = part.Namespace
	return child
}

func (d *divided) on(release string, parts []harness.Ref) []harness.Ref {
	return slices.DeleteFunc(slices.Clone(parts), func(part harness.Ref) bool {
		return d.Contains(d.child(part), `data: {release: `+release+`}`) != nil
	})
}

// writesIn returns a process's writes of instances and children.
func (d *divided) writesIn(c *harness.Controller, namespaces ...string) []harness.Request {
	return c.Proxy.Requests(harness.Writes, func(r harness.Request) bool {
		return slices.Contains(namespaces, r.Namespace) && r.Resource != "events"
	})
}

func (d *divided) quiet(replicas []*harness.Controller) {
	for _, c := range replicas {
		d.Must(c.Proxy.WaitQuiet(context.Background(), harness.Calm))
	}
}

func TestReplicasDivideTheInstances(t *testing.T) {
	d := newDivided(t)
	replicas := d.replicas()
	standby := d.launch(3)
	rgd := d.define("one", "")
	parts := d.put("a", "first")
	d.Eventually(rgd, `status: {rollout: {state: Complete, total: 3, ready: 3}}`)
	for index, c := range replicas {
		assert.NotEmpty(t, d.writesIn(c, d.namespaces[index]))
		assert.Equal(t, d.writesIn(c, d.namespaces[index]), d.writesIn(c, d.namespaces...), "each writes only in its own namespace")
		metrics, err := c.Metrics()
		require.NoError(t, err)
		assert.Regexp(t, `weft_instances\{.*state="ACTIVE"\} 1\n`, metrics)
		for _, list := range c.Proxy.Requests(harness.Resource("configmaps"), harness.Verb("list", "watch")) {
			assert.Contains(t, list.Query.Get("labelSelector"), fmt.Sprintf("=%d_of_3.", index), "and caches only its own children")
		}
	}
	assert.Empty(t, standby.Proxy.Requests(harness.Resource("parts")))

	d.quiet(replicas)
	d.Must(replicas[1].Stop())
	d.logs(standby, "partition=1-of-3")
	d.quiet([]*harness.Controller{standby})
	assert.Empty(t, d.writesIn(standby, d.namespaces...), "taking over rewrites nothing")
	d.put("a", "second")
	oneAfterTheOther(t, d.writesIn(replicas[1], d.namespaces...), d.writesIn(standby, d.namespaces...))

	// A deleted definition serves every partition until its last instance has gone, also one that comes late.
	d.Delete(parts[1])
	d.Gone(parts[1])
	d.Delete(rgd)
	d.Eventually(rgd, `metadata: {annotations: {internal.weft.kro.run/served-by-1-of-3: null}}`)
	for _, part := range d.put("a", "third") {
		require.NotNil(t, d.Get(rgd))
		d.Delete(part)
		d.Gone(part)
		assert.Nil(t, d.Get(d.child(part)))
	}
	d.Gone(rgd)
}

func TestDividedRolloutObeysMaxInFlight(t *testing.T) {
	d := newDivided(t)
	replicas := d.replicas("--rgd-max-graph-revisions=1")
	const rollout = "maxInFlight: 2"
	rgd := d.define("one", rollout)
	parts := slices.Concat(d.put("a", "x"), d.put("b", "x"), d.put("c", "x"))
	pinned, parts := parts[8], parts[:8]
	d.Patch(pinned, `metadata: {annotations: {weft.kro.run/revision: "1"}}`)
	for _, part := range parts {
		d.Patch(d.child(part), `data: {gate: two}`)
	}
	d.define("two", rollout)
	for moved := 2; moved <= 6; moved += 2 {
		d.Eventually(rgd, fmt.Sprintf(`status: {rollout: {state: Progressing, total: 9, pinned: 1, updated: %d, ready: %d, inFlight: 2}}`, moved, moved-2))
		if moved == 4 {
			// A new process has to count what its predecessor moved.
			d.Must(replicas[2].Stop())
			d.Must(replicas[2].Start())
		}
		d.Until("the moves", func() error {
			if on := d.on("two", parts); len(on) < moved {
				return fmt.Errorf("%d have arrived", len(on))
			}
			return nil
		})
		d.quiet(replicas)
		on := d.on("two", parts)
		require.Len(t, on, moved)
		for _, part := range on {
			d.Patch(d.child(part), `data: {gate: open}`)
		}
	}
	d.Eventually(rgd, `status: {rollout: {updated: 8, ready: 6}}`)
	d.Patch(rgd, `spec: {rollout: {progressDeadline: 1ms}}`)
	d.Eventually(rgd, `status: {rollout: {state: Halted, message: "~^2 of the instances"}}`)

	d.Patch(rgd, `spec: {rollout: {progressDeadline: null}}`)
	d.define("three", rollout)
	d.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, ready: 8}}`)
	revision := func(number int) harness.Ref {
		return d.Ref("internal.kro.run/v1alpha1", "GraphRevision", fmt.Sprintf("{{ns}}-r%05d", number))
	}
	d.Gone(revision(2))
	d.Stays(revision(1), `metadata: {deletionTimestamp: null}`)
}

func TestChangeOfCountAndOfShardNeverHasTwoWriters(t *testing.T) {
	d := newDivided(t)
	single := d.launch(1)
	rgd := d.define("one", "")
	parts := d.put("a", "first")
	before := d.Get(d.child(parts[2]))

	// As in a rolling update, the new processes are ready while the old one still runs.
	replicas := []*harness.Controller{d.launch(3), d.launch(3), d.launch(3)}
	d.logs(replicas[0], "with --shard-count=1")
	d.put("a", "second")
	d.Must(single.Stop())
	d.put("a", "third")
	for _, c := range replicas {
		oneAfterTheOther(t, d.writesIn(single, d.namespaces...), d.writesIn(c, d.namespaces...))
	}
	assert.Equal(t, before.GetUID(), d.Get(d.child(parts[2])).GetUID())

	// A follower that is slow to hear of the move holds it up.
	follower := replicas[slices.IndexFunc(replicas, func(c *harness.Controller) bool { return strings.Contains(c.Log(), "partition=2-of-3") })]
	hear := follower.Proxy.HoldWatches(harness.Resource("resourcegraphdefinitions"))
	successor := elect(d.Env, d.Namespace+"-next", endlessLease)
	relabel(d.Env, rgd, d.Namespace+"-next")
	d.Stays(rgd, `metadata: {annotations: {internal.weft.kro.run/held-by-shard: {{ns}}}}`)
	d.Patch(parts[2], `spec: {value: fourth}`)
	d.Eventually(d.child(parts[2]), `data: {value: fourth}`)
	d.Ready(parts[2])
	heard := time.Now()
	hear()
	d.put("a", "fifth")
	assert.True(t, d.writesIn(successor, d.namespaces...)[0].Start.After(heard))
	oneAfterTheOther(t, d.writesIn(follower, d.namespaces...), d.writesIn(successor, d.namespaces...))
}

func TestMissingReplicaShowsOnTheDefinition(t *testing.T) {
	e := cluster.Test(t)
	t.Parallel()
	elect(e, e.Namespace, append([]string{"--shard-count=2"}, endlessLease...))
	rgd := e.Apply(`{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}, labels: {weft.kro.run/shard: {{ns}}}},
  spec: {schema: {apiVersion: v1, group: {{ns}}.test, kind: Part}}}`)
	e.Condition(rgd, "Ready", string(metav1.ConditionUnknown), "partitions 1-of-2")
}

func TestChildMovesOutOfAnInstanceOfAnotherPartition(t *testing.T) {
	d := newDivided(t)
	d.replicas()
	d.define("one", "")
	outer := func(template string) {
		d.Active(d.Apply(`{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}-outer, labels: {weft.kro.run/shard: {{ns}}}},
  spec: {schema: {apiVersion: v1, group: {{ns}}.test, kind: Outer}, resources: [` + template + `]}}`))
	}
	place := "metadata: {name: a, namespace: " + d.namespaces[2] + "}"
	outer(`{id: inner, template: {apiVersion: {{ns}}.test/v1, kind: Part, ` + place + `, spec: {value: nested}}}`)
	d.Ready(d.Apply(`{apiVersion: {{ns}}.test/v1, kind: Outer, metadata: {name: a, namespace: ` + d.namespaces[1] + `}}`))
	inner := d.Ref(d.Namespace+".test/v1", "Part", "a")
	inner.Namespace = d.namespaces[2]
	uid := d.Eventually(d.child(inner), `data: {value: nested}`).GetUID()

	outer(`{id: direct, template: {apiVersion: v1, kind: ConfigMap, ` + place + `, data: {value: direct}}}`)
	d.Gone(inner)
	assert.Equal(t, uid, d.Eventually(d.child(inner), `data: {value: direct}`).GetUID())
}
