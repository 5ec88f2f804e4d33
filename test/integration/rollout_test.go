package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// fleet gives each instance a ConfigMap that shows its release. It is Ready
// unless the release is "bad", the instance is sick, or the test has gated that release.
func fleet(release, rollout string) string {
	return fmt.Sprintf(`
rollout: {%s}
schema: {spec: {note: string | default=none, sick: boolean | default=false}}
resources:
- id: out
  readyWhen: ['${out.data.release != "bad" && !schema.spec.sick && out.data.?gate.orValue("") != out.data.release}']
  template: {metadata: {name: $<schema.metadata.name>}, data: {release: %s, note: $<schema.spec.note>}}`, rollout, release)
}

// launch defines the release "one", and makes Ready instances. A name's first letter is its label tier.
func (s *scene) launch(rollout string, names ...string) harness.Ref {
	s.t.Helper()
	rgd := s.define(fleet("one", rollout))
	for _, name := range names {
		s.Ready(s.putWith("App", fmt.Sprintf("name: %s, labels: {tier: %.1[1]s}", name), ""))
	}
	return rgd
}

// gate keeps instances from being Ready on a release, until they are gated on another.
func (s *scene) gate(release string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.Patch(s.ConfigMap(name), "data: {gate: "+release+"}")
	}
}

func (s *scene) on(release string) []string {
	var names []string
	for _, object := range s.List("v1", "ConfigMap") {
		if data, _ := object.Object["data"].(map[string]any); data["release"] == release {
			names = append(names, object.GetName())
		}
	}
	return names
}

// settlesOn waits until so many instances are on a release, checks that no more follow, and names them.
func (s *scene) settlesOn(release string, count int) []string {
	s.t.Helper()
	s.Until(fmt.Sprint(count, " on release ", release), func() error { return expect(len(s.on(release)) >= count, "%v are", s.on(release)) })
	s.Quiet()
	names := s.on(release)
	require.Len(s.t, names, count)
	return names
}

func TestRolloutGoesStageByStageThroughRestarts(t *testing.T) {
	s := startAlone(t)
	const rollout = "maxInFlight: 2, stages: [{selector: {matchLabels: {tier: z}}}, {selector: {matchLabels: {tier: nobody}}}, {selector: {matchLabels: {tier: m}}}]"
	names := []string{"a1", "m1", "m2", "m3", "z1"}
	rgd := s.launch(rollout, names...)
	s.gate("two", names...)
	s.define(fleet("two", rollout))
	assert.Equal(t, []string{"z1"}, s.settlesOn("two", 1))
	s.Eventually(rgd, `status: {rollout: {state: Progressing, revision: 2, completeRevision: 1, total: 5, updated: 1, inFlight: 1}}`)

	s.readyApp("late", "")
	s.has(s.ConfigMap("late"), `data: {release: one}`)
	s.restart()
	s.settlesOn("two", 1)
	s.gate("open", "z1")
	s.settlesOn("two", 3)
	s.restart()
	assert.Subset(t, []string{"m1", "m2", "m3", "z1"}, s.settlesOn("two", 3))
	s.gate("open", "m1", "m2")
	assert.Equal(t, names[1:], s.settlesOn("two", 4))
	s.gate("open", "m3", "a1")
	s.Eventually(rgd, `status: {rollout: {state: Complete, completeRevision: 2, total: 6, updated: 6, ready: 6, inFlight: 0}}`)
	s.event("default", rgd.Name, "Complete")
	s.readyApp("later", "")
	s.has(s.ConfigMap("later"), `data: {release: two}`)
}

func TestPausedRolloutServesOldRevisionsInFull(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1%", "a", "b")
	s.define(fleet("two", "maxInFlight: 1%, paused: true"))
	s.Eventually(rgd, `status: {rollout: {state: Paused, updated: 0}}`)
	s.readyApp("a", "note: edited")
	s.Delete(s.ConfigMap("a"))
	s.Eventually(s.ConfigMap("a"), `data: {release: one, note: edited}`)
	s.remove(s.ref("App", "b"))
	s.absent(s.ConfigMap("b"))
	s.define(fleet("two", "maxInFlight: 1%"))
	s.Eventually(rgd, `status: {lastIssuedRevision: 2, rollout: {state: Complete, updated: 1}}`)
}

func TestHaltedRolloutIsMendedFirstByTheNextRevision(t *testing.T) {
	s := start(t)
	const hasty = "maxInFlight: 50%, progressDeadline: 1s, stages: [{selector: {matchLabels: {tier: z}}}]"
	names := []string{"a1", "a2", "z1", "z2", "z3"}
	rgd := s.launch(hasty, names...)
	s.define(fleet("bad", hasty))
	s.Eventually(rgd, `status: {rollout: {state: Halted, message: "~out: ", failures: [{namespace: {{ns}}, message: "~^out: "}]}}`)
	broken := s.settlesOn("bad", 2)
	s.event("default", rgd.Name, "Warning")
	assert.InDelta(t, 1, s.metric(`weft_rollout_state{name="{{ns}}-app",state="Halted"}`), 0)

	// The stages now prefer others.
	s.gate("three", names...)
	s.define(fleet("three", "maxInFlight: 2, stages: [{selector: {matchLabels: {tier: a}}}]"))
	assert.Equal(t, broken, s.settlesOn("three", 2))
	s.gate("open", names...)
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, ready: 5}}`)
}

func TestRevertingAHaltedRolloutMendsIt(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a", "b")
	s.define(fleet("bad", "maxInFlight: 1, progressDeadline: 1s"))
	s.Eventually(rgd, `status: {rollout: {state: Halted}}`)
	s.define(fleet("one", "maxInFlight: 1"))
	s.Eventually(rgd, `status: {rollout: {state: Complete, ready: 2}}`)
	s.settlesOn("one", 2)
}

func TestHaltEndsWhenTheFailingInstanceRecoversOrGoes(t *testing.T) {
	s := start(t)
	const rollout = "maxInFlight: 1, progressDeadline: 1s"
	rgd := s.launch(rollout, "a", "b", "c")
	s.gate("two", "a", "b")
	s.define(fleet("two", rollout))
	s.Eventually(rgd, `status: {rollout: {state: Halted, failures: [{name: a}]}}`)
	s.gate("open", "a")
	s.Eventually(rgd, `status: {rollout: {state: Halted, failures: [{name: b}]}}`)
	s.remove(s.ref("App", "b"))
	s.Eventually(rgd, `status: {rollout: {state: Complete, total: 2}}`)
}

func TestUnreadySuspendedAndDeletingInstancesDoNotBlockARollout(t *testing.T) {
	s := start(t)
	const rollout = "maxInFlight: 1, stages: [{selector: {matchLabels: {tier: a}}}]"
	rgd := s.launch(rollout, "a1", "a2", "a3", "b")
	s.Patch(s.ref("App", "a1"), `spec: {sick: true}`)
	s.annotate(s.ref("App", "a2"), "kro.run/reconcile: suspended")
	s.hold(s.ConfigMap("a3"))
	s.Delete(s.ref("App", "a3"))
	s.notReady(s.ref("App", "a1"), "")
	s.notReady(s.ref("App", "a2"), "")
	s.define(fleet("two", rollout))
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2}}`)
	assert.Equal(t, []string{"a1", "b"}, s.settlesOn("two", 2))
	s.annotate(s.ref("App", "a2"), "kro.run/reconcile: null")
	s.settlesOn("two", 3)
}

func TestNewerRevisionTakesOverWithinMaxInFlight(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a", "b", "c")
	s.gate("two", "b")
	s.define(fleet("two", "maxInFlight: 1"))
	assert.Equal(t, []string{"a", "b"}, s.settlesOn("two", 2))
	s.define(fleet("bad", "maxInFlight: 1"))
	assert.Equal(t, []string{"b"}, s.settlesOn("bad", 1))
	s.has(s.ConfigMap("a"), `data: {release: two}`)
	s.has(s.ConfigMap("c"), `data: {release: one}`)

	s.define(s.edit(fleet("four", ""), "rollout: {}", ""))
	s.settlesOn("four", 3)
	s.Eventually(rgd, `status: {rollout: null}`)
}

func TestRolloutAddedWithTheChangeAlreadyGuardsIt(t *testing.T) {
	s := start(t)
	s.define(s.edit(fleet("one", ""), "rollout: {}", ""))
	s.readyApp("a", "")
	s.readyApp("b", "")
	s.define(fleet("bad", "maxInFlight: 1"))
	s.settlesOn("bad", 1)
}

func TestPinKeepsAnInstanceOutOfARollout(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a", "b")
	app := s.ref("App", "a")
	s.annotate(app, `weft.kro.run/revision: "1"`)
	s.Eventually(rgd, `status: {rollout: {pinned: 1}}`)
	s.define(fleet("two", "maxInFlight: 1"))
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2, pinned: 1, updated: 1}}`)
	s.has(app, `status: {graph: {revision: 1}}`)

	for _, pin := range []string{"9", "latest", "0"} {
		s.annotate(app, fmt.Sprintf("weft.kro.run/revision: %q", pin))
		s.notReady(app, pin+`.*\b1, 2\b`)
		s.has(s.ConfigMap("a"), `data: {release: one}`)
	}
	s.annotate(app, "weft.kro.run/revision: null")
	s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 2}}`)
	s.annotate(app, `weft.kro.run/revision: "9"`)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestOldStatusOfAChildDoesNotAdvanceARollout(t *testing.T) {
	s := start(t)
	const spec = `
rollout: {maxInFlight: 1}
resources: [{id: db, readyWhen: ['${db.status.host != ""}'], template: {kind: Gadget, metadata: {name: $<schema.metadata.name>}, spec: {size: one}}}]`
	rgd := s.define(spec)
	for _, name := range []string{"a", "b"} {
		app := s.app(name, "")
		s.PatchStatus(s.gadget(name), `{host: h, observedGeneration: 1}`)
		s.Ready(app)
	}
	s.define(s.edit(spec, "one", "two"))
	s.Eventually(s.gadget("a"), `spec: {size: two}`)
	s.Stays(s.gadget("b"), `spec: {size: one}`)
	s.PatchStatus(s.gadget("a"), `observedGeneration: 2`)
	s.Eventually(s.gadget("b"), `spec: {size: two}`)
	s.Stays(rgd, `status: {rollout: {state: Progressing}}`)
	s.PatchStatus(s.gadget("b"), `observedGeneration: 2`)
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2}}`)
}

func TestRolloutGoesByOurReadinessNotTheAuthors(t *testing.T) {
	s := start(t)
	withConditions := func(release string) string {
		return s.edit(fleet(release, "maxInFlight: 1, progressDeadline: 1s"), "schema: {spec:",
			`schema: {status: {conditions: ['${runtime.newCondition({type: "Ready", status: "True"})}']}, spec:`)
	}
	rgd := s.define(withConditions("one"))
	s.readyApp("a", "")
	s.readyApp("b", "")
	s.define(withConditions("bad"))
	s.Eventually(rgd, `status: {rollout: {state: Halted}}`)
	s.settlesOn("bad", 1)
}

func TestBadRolloutSettingsAreRefusedAtAdmission(t *testing.T) {
	s := start(t)
	for _, setting := range []string{
		"maxInFlight: 0", "maxInFlight: -1", "maxInFlight: 0%", "maxInFlight: 101%", "maxInFlight: many",
		"progressDeadline: soon", "progressDeadline: 0s", "progressDeadline: -1m", "progressDeadline: 10",
	} {
		_, err := s.TryApply(s.json(s.definition(fleet("one", setting))))
		field, _, _ := strings.Cut(setting, ":")
		assert.ErrorContains(t, err, field, setting)
	}
	s.notReady(s.submit(fleet("one", "stages: [{selector: {matchExpressions: [{key: a, operator: Near}]}}]")), `stages\[0\]`)
}

func TestAssignmentFromBeforeARestoreDoesNotJumpTheQueue(t *testing.T) {
	s := startAlone(t)
	rgd := s.launch("maxInFlight: 1", "a", "b", "c")
	s.define(fleet("two", "maxInFlight: 1"))
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2}}`)
	s.restart(func() {
		for _, lost := range []harness.Ref{rgd, s.revision(1), s.revision(2)} {
			s.letGo(lost)
			s.remove(lost)
		}
	})
	s.define(fleet("two", "maxInFlight: 1"))
	s.define(fleet("bad", "maxInFlight: 1"))
	s.has(rgd, `status: {lastIssuedRevision: 2}`)
	s.settlesOn("bad", 1)
}

func TestRefusedEditDoesNotStopARolloutUnderWay(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a", "b", "c")
	s.gate("two", "a", "b", "c")
	s.define(fleet("two", "maxInFlight: 1"))
	s.settlesOn("two", 1)
	s.submit(fleet("$<schema.spec.nope>", "maxInFlight: 1"))
	s.notReady(rgd, "nope")
	s.settlesOn("two", 1)
	s.gate("open", "a", "b", "c")
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2, ready: 3}}`)
}

func TestRevertThatDropsAFieldInUseLosesNoData(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a")
	s.define(s.edit(fleet("two", "maxInFlight: 1"), "spec: {note:", "spec: {added: string, note:"))
	s.Until("the new field to be admitted", func() error {
		_, err := s.TryApply(`{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: a}, spec: {added: precious}}`)
		return err
	})
	s.submit(fleet("one", "maxInFlight: 1"))
	s.Condition(rgd, "KindReady", "False", "added")
	s.Stays(s.ref("App", "a"), `spec: {added: precious}`)
}

func TestPinToTheRevisionOfAPausedRolloutTriesItOut(t *testing.T) {
	s := start(t)
	s.launch("paused: true", "a", "b")
	s.define(fleet("two", "paused: true"))
	s.annotate(s.ref("App", "b"), `weft.kro.run/revision: "2"`)
	assert.Equal(t, []string{"b"}, s.settlesOn("two", 1))
}

func TestSuspendingTheInstanceThatHaltedARolloutDoesNotSpreadIt(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "a", "b")
	s.define(fleet("bad", "maxInFlight: 1, progressDeadline: 1s"))
	s.Eventually(rgd, `status: {rollout: {state: Halted}}`)
	s.annotate(s.ref("App", "a"), "kro.run/reconcile: suspended")
	s.notReady(s.ref("App", "a"), "suspended")
	s.settlesOn("bad", 1)
}

func TestOnlyInstancesThatWereReadyHaltARollout(t *testing.T) {
	s := start(t)
	rgd := s.launch("maxInFlight: 1", "z")
	s.notReady(s.app("a", "sick: true"), "")
	s.define(fleet("bad", "maxInFlight: 1, progressDeadline: 1s"))
	halted := s.Eventually(rgd, `status: {rollout: {state: Halted, completeRevision: 1, failures: [{name: z}]}}`)
	assert.NotContains(t, s.json(halted.Object["status"]), `"name":"a"`)
	s.readyApp("late", "")
}

func TestFailureOrDataLossHaltsARolloutAtOnce(t *testing.T) {
	t.Parallel()
	const spec = `
rollout: {maxInFlight: 2, progressDeadline: 1h}
resources:
- {id: out, template: {metadata: {name: $<schema.metadata.name>}, data: {release: one}}, failedWhen: [{condition: '${out.data.release == "bad"}', message: broken}]}
- {id: db, template: {metadata: {name: db-$<schema.metadata.name>}}, deletionPolicy: Confirm}`
	for name, c := range map[string]struct{ old, replacement, message string }{
		"failed":      {"release: one", "release: bad", "failed; .*broken"},
		"unconfirmed": {"name: db-", "name: other-", "has to be confirmed; .*confirm-delete"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			rgd := s.define(spec)
			for _, name := range []string{"a", "b", "c"} {
				s.readyApp(name, "")
			}
			s.define(s.edit(spec, c.old, c.replacement))
			s.Eventually(rgd, `status: {rollout: {state: Halted, updated: 2, message: "~`+c.message+`"}}`)
			s.define(spec)
			s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, ready: 3}}`)
		})
	}
}
