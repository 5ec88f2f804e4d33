package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/pkg/api"
	"example.com/weft/test/internal/harness"
)

func TestHaltIsShownAndUndone(t *testing.T) {
	u := newUser(t)
	good := u.edited(app, "# rollout", "rollout: {maxInFlight: 1, progressDeadline: 10m}")
	rgd := u.serve(good, "a", "b", "c")
	u.Patch(u.app("c"), `metadata: {annotations: {weft.kro.run/revision: "1"}}`)
	u.Eventually(rgd, `status: {rollout: {pinned: 1, ready: 2}}`)

	u.Apply(u.edited(good, "10m", "1s", "health: good", "health: bad", "maximum=5", "maximum=9",
		"# spec", "note: string", "# status", "health: ${config.data.health}"))
	halted := u.weft(1, "rollout status {{ns}} --timeout 90s").Stdout
	assert.NotContains(t, halted, "revision 1 is rolled out")
	assert.Contains(t, halted, documented(t, "rollouts.md", "weft rollout status app"))

	history := u.weft(0, "rollout history rgd/{{ns}}").Stdout
	assert.Regexp(t, `(?m)^1 +\w+ +Complete +2 \(1 pinned\) +-$`, history)
	assert.Regexp(t, `(?m)^2 +\w+ +Halted +1 +~resources.config.template.data.health, \+schema.spec.note, ~schema.spec.size, and 1 more$`, history)
	assert.Contains(t, u.weft(0, "rollout history {{ns}} --revision 2").Stdout, `~ resources.config.template.data.health: "good" -> "bad"`)

	u.Until("the new fields are served", func() error {
		_, err := u.TryApply(instance("App", "b", "{note: precious, size: 8}"))
		return err
	})
	u.Patch(rgd, `spec: {rollout: {progressDeadline: 10m}}`)
	undone := u.weft(0, "rollout undo {{ns}}")
	assert.Equal(t, "NS rolled back to revision 1\n", undone.Stdout)
	assert.Contains(t, undone.Stderr, "may use them: schema.spec.note, schema.spec.size.")
	assert.Contains(t, undone.Stderr, "status.health: the field is removed")
	assert.Contains(t, undone.Stderr, "revert it there too")

	assert.Contains(t, u.weft(0, "rollout status {{ns}} --timeout 90s").Stdout, "NS: revision 3 is rolled out")
	u.Eventually(u.ConfigMap("a"), `data: {health: good}`)
	u.Eventually(u.app("b"), `{spec: {note: precious, size: 8}, status: {graph: {revision: 3}}}`)
	u.Eventually(rgd, `spec: {rollout: {progressDeadline: 10m}}`)
	assert.Equal(t, "NS is already as in revision 1\n", u.weft(0, "rollout undo {{ns}}").Stdout, "a second undo must not bring the bad revision back")
}

func TestPauseAndResume(t *testing.T) {
	u := newUser(t)
	first := u.edited(app, "# rollout", "rollout: {maxInFlight: 1}")
	u.serve(first, "a", "b")
	assert.Equal(t, "NS paused\n", u.weft(0, "rollout pause {{ns}}").Stdout)
	assert.Equal(t, "NS is already paused\n", u.weft(0, "rollout pause {{ns}}").Stdout)

	u.Apply(u.edited(first, "release: one", "release: two"))
	rest := u.watch("rollout status {{ns}}", "revision 2 is paused: 0 of 2", func() {
		assert.Contains(t, u.weft(1, "rollout status {{ns}} --timeout 10ms").Stderr, "gave up waiting")
		assert.Contains(t, u.weft(0, "rollout undo {{ns}} --dry-run").Stderr, "The rollout is paused")
		assert.Equal(t, "NS resumed\n", u.weft(0, "rollout resume {{ns}}").Stdout)
	})
	assert.Contains(t, rest, "NS: revision 2 is rolled out: 2 of 2 instances updated, 2 Ready")
}

func TestStatusIgnoresTheResultOfAnEarlierSpec(t *testing.T) {
	u := newUser(t)
	first := u.edited(app, "# rollout", "rollout: {}")
	rgd := u.serve(first)
	u.Eventually(rgd, `status: {rollout: {state: Complete}}`)
	// No controller serves this shard, so the status stays that of the first spec.
	u.Patch(rgd, `metadata: {labels: {weft.kro.run/shard: none}}`)
	u.Apply(u.edited(first, "release: one", "release: two"))
	assert.Equal(t, "NS: waiting for the controller to see the current spec\n", u.weft(0, "rollout status {{ns}} --watch=false").Stdout)
}

func TestRefusedEditIsShownAndUndone(t *testing.T) {
	u := newUser(t)
	u.serve(app, "a")
	u.Apply(u.edited(app, "schema.spec.size", "schema.spec.sise", "# spec", "typo: strnig"))
	refused := u.weft(1, "rollout status {{ns}} --timeout 90s").Stdout
	assert.Contains(t, refused, "NS: the current spec was refused:")
	assert.Contains(t, refused, "strnig")

	assert.Equal(t, "NS rolled back to revision 1\n", u.weft(0, "rollout undo {{ns}}").Stdout)
	assert.Contains(t, u.weft(0, "rollout status {{ns}} --timeout 90s").Stdout, "revision 1 goes to all at once, as there is no spec.rollout: 1 of 1 instance Ready")
}

func TestWithoutRollout(t *testing.T) {
	u := newUser(t)
	rgd := u.serve(app, "a")
	assert.Contains(t, u.weft(1, "rollout pause {{ns}}").Stderr, "has no spec.rollout")
	assert.Contains(t, u.weft(1, "rollout undo {{ns}}").Stderr, "no earlier complete revision")
	assert.Contains(t, u.weft(1, "rollout undo {{ns}} --to-revision 7").Stderr, "has no revision 7; it has 1")
	assert.Contains(t, u.weft(1, "rollout status {{ns}}x").Stderr, `did you mean "NS"?`)
	u.weft(2, "rollout status app/a")

	u.Apply(u.edited(app, "release: one", "release: two, 'not a key': x", "# status", "health: ${config.data.health}"))
	assert.Contains(t, u.weft(1, "rollout status {{ns}} --timeout 90s").Stdout, "1 failed:\n  NS/a: config: the API server refused")

	generation := u.Get(rgd).GetGeneration()
	assert.Contains(t, u.weft(1, "rollout undo {{ns}}").Stderr, "(status.health: the field is removed). Status is computed, so nothing would be lost: set spec.rollout")
	assert.Equal(t, generation, u.Get(rgd).GetGeneration())

	u.Patch(rgd, `spec: {rollout: {}}`)
	u.weft(0, "rollout undo {{ns}} --to-revision 1")
	assert.Contains(t, u.weft(0, "rollout status {{ns}} --timeout 90s").Stdout, "revision 3 is rolled out")
	assert.Contains(t, u.weft(0, "rollout history {{ns}}").Stdout, "back to revision 1")
}

func TestUndoNeverNarrowsTheSchema(t *testing.T) {
	u := newUser(t)
	u.serve(u.edited(app, "# spec", "owner: string | required=true"))
	u.Active(u.Apply(u.edited(app, "{name: {{ns}}}", `{name: {{ns}}, annotations: {kro.run/allow-breaking-changes: "true"}}`)))
	assert.Contains(t, u.weft(1, "rollout undo {{ns}}").Stderr, "spec.owner: the new field is required and has no default")
}

func TestTheNextApplyRemovesWhatAnUndoBroughtBack(t *testing.T) {
	for name, flag := range map[string]string{"client-side": "--server-side=false", "server-side": "--server-side"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			apply := func(text string) any {
				harness.Output(t, u.Command(harness.Tool(t, "kubectl"), "apply", flag, "--cache-dir", t.TempDir(), "-f", u.file(text)))
				u.weft(0, "rollout status {{ns}} --timeout 90s")
				return u.Get(u.Ref("kro.run/v1alpha1", api.DefinitionKind, u.Namespace)).Object["spec"]
			}
			apply(u.edited(app, "# rollout", "crossNamespace: Allow"))
			want := apply(app)
			u.weft(0, "rollout undo {{ns}}")
			u.weft(0, "rollout status {{ns}} --timeout 90s")
			assert.Equal(t, want, apply(app))
		})
	}
}

func TestEditsLeaveNoConflictForTheNextApply(t *testing.T) {
	u := newUser(t)
	apply := func(release string) {
		object := u.Objects(u.edited(app, "# rollout", "rollout: {paused: false}", "release: one", "release: "+release))[0]
		_, err := cluster.Client.Resource(api.Definitions).Apply(t.Context(), u.Namespace, object, metav1.ApplyOptions{FieldManager: "gitops"})
		require.NoError(t, err)
		u.weft(0, "rollout status {{ns}} --timeout 90s")
	}
	apply("one")
	apply("two")
	u.weft(0, "rollout undo {{ns}}")
	u.weft(0, "rollout pause {{ns}}")
	apply("three")
}
