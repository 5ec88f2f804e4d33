package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

const hastyRollout = "maxInFlight: 1, progressDeadline: 1s"

// haltOnA leaves instance a on a bad revision 2, and b and c on revision 1.
func (s *scene) haltOnA() harness.Ref {
	s.t.Helper()
	rgd := s.launch(hastyRollout, "a", "b", "c")
	s.define(fleet("bad", hastyRollout))
	s.Eventually(rgd, `status: {rollout: {state: Halted, failures: [{name: a}]}}`)
	s.Quiet()
	return rgd
}

// loseAll takes objects away while the controller is down, and returns what puts one back.
func (s *scene) loseAll(refs map[string]harness.Ref) (putBack func(name string)) {
	saved := map[string]*unstructured.Unstructured{}
	s.restart(func() {
		for name, ref := range refs {
			saved[name] = s.Get(ref)
			saved[name].SetOwnerReferences(nil)
			s.letGo(ref)
			s.remove(ref)
		}
	})
	return func(name string) {
		s.restore(refs[name], saved[name])
		s.Quiet()
	}
}

func (s *scene) backupOf(rgd harness.Ref) map[string]harness.Ref {
	return map[string]harness.Ref{"rgd": rgd, "r1": s.revision(1), "r2": s.revision(2), "a": s.ref("App", "a"), "b": s.ref("App", "b"), "c": s.ref("App", "c")}
}

func TestHaltedRolloutStaysHaltedThroughARestore(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"r1 r2 rgd c b a", "b rgd r2 a c r1", "rgd r1 a r2 b c"} {
		t.Run(order, func(t *testing.T) {
			s := startAlone(t)
			rgd := s.haltOnA()
			putBack := s.loseAll(s.backupOf(rgd))
			for name := range strings.FieldsSeq(order) {
				putBack(name)
				assert.Equal(t, []string{"a"}, s.on("bad"), "after %s", name)
			}
			s.Eventually(rgd, `status: {lastIssuedRevision: 2, rollout: {state: Halted, completeRevision: 1, total: 3, failures: [{name: a}]}}`)
			s.Eventually(s.revision(1), `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`)
			s.define(fleet("three", "maxInFlight: 1"))
			s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, ready: 3}}`)
		})
	}
}

func TestRestoreWithoutRevisionsSaysHowToGoOn(t *testing.T) {
	s := startAlone(t)
	rgd := s.haltOnA()
	putBack := s.loseAll(s.backupOf(rgd))
	putBack("b")
	putBack("rgd")
	s.notReady(rgd, `numbered \[1 2\].*kubectl annotate rgd {{ns}}-app internal.weft.kro.run/history-$`)
	s.Stays(s.ConfigMap("b"), `data: {release: one}`)
	s.annotate(s.ref("App", "b"), "internal.weft.kro.run/spared: null")
	s.annotate(rgd, "internal.weft.kro.run/history: null")
	s.Active(rgd)
	s.Eventually(s.ConfigMap("b"), `data: {release: bad}`)
}

func TestHaltHoldsWhenTheCompleteRevisionIsForcedOut(t *testing.T) {
	s := start(t)
	rgd := s.haltOnA()
	saved := s.Get(s.revision(1))
	s.Delete(s.revision(1))
	s.letGo(s.revision(1))
	s.notReady(rgd, `numbered \[1\]`)
	s.Stays(s.ConfigMap("b"), `data: {release: one}`)
	s.restore(s.revision(1), saved)
	s.Eventually(rgd, `status: {state: Active, rollout: {state: Halted}}`)
	assert.Equal(t, []string{"a"}, s.on("bad"))
}

// refuseAnEdit leaves a definition whose spec has lost the field that its instance sets.
func (s *scene) refuseAnEdit() (rgd, app harness.Ref) {
	s.t.Helper()
	const noted = `
schema: {spec: {note: string | default=none}}
resources: [{id: config, template: {data: {note: "${schema.spec.note}"}}}]`
	s.define(noted)
	app = s.readyApp("a", "note: precious")
	rgd = s.submit(strings.ReplaceAll(s.edit(noted, "note: string", "remark: string"), "spec.note", "spec.remark"))
	s.notReady(rgd, "breaking changes")
	s.Quiet()
	return rgd, app
}

func TestARefusedEditStaysRefusedThroughARestore(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"rgd crd app r1", "rgd r1 app", "r1 rgd app", "crd app rgd r1"} {
		t.Run(order, func(t *testing.T) {
			s := startAlone(t)
			rgd, app := s.refuseAnEdit()
			crd := s.Get(s.crd())
			putBack := s.loseAll(map[string]harness.Ref{"rgd": rgd, "r1": s.revision(1), "app": app})
			s.remove(s.crd())
			for name := range strings.FieldsSeq(order) {
				switch name {
				case "crd":
					s.restore(s.crd(), crd)
				case "app":
					s.Eventually(s.crd(), `status: {conditions: [{type: Established, status: "True"}]}`)
					fallthrough
				default:
					putBack(name)
				}
			}
			s.notReady(rgd, "breaking changes")
			s.Ready(app)
			s.has(app, `spec: {note: precious}`)
		})
	}
}

func TestARefusedEditWithoutItsPastSaysHowToGoOn(t *testing.T) {
	s := startAlone(t)
	rgd, app := s.refuseAnEdit()
	putBack := s.loseAll(map[string]harness.Ref{"rgd": rgd, "r1": s.revision(1), "app": app})
	s.remove(s.crd())
	putBack("rgd")
	s.notReady(rgd, `kubectl annotate rgd {{ns}}-app internal.weft.kro.run/history-`)
	s.absent(s.crd())
	s.annotate(rgd, "internal.weft.kro.run/history: null")
	s.Active(rgd)
}

func TestARefusedEditStaysRefusedWhenTheCRDIsDeleted(t *testing.T) {
	s := start(t)
	rgd, app := s.refuseAnEdit()
	s.Delete(s.crd())
	s.Gone(app)
	s.Until("an instance to be admitted", func() error {
		_, err := s.TryApply("{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: a}, spec: {note: precious}}")
		return err
	})
	s.Ready(app)
	s.notReady(rgd, "breaking changes")
	s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
	s.Active(rgd)
}

func TestHaltedSpecFromGitDoesNotReachRestoredInstances(t *testing.T) {
	s := startAlone(t)
	putBack := s.loseAll(s.backupOf(s.haltOnA()))
	rgd := s.define(fleet("bad", hastyRollout))
	for _, name := range []string{"c", "r2", "b", "a"} {
		putBack(name)
		assert.Equal(t, []string{"a"}, s.on("bad"), "after %s", name)
	}
	s.notReady(s.ref("App", "b"), `kubectl annotate apps.{{ns}}.test --all --all-namespaces internal.weft.kro.run/spared-$`)
	s.define(fleet("three", "maxInFlight: 1"))
	s.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, ready: 3}}`)
	s.has(s.ref("App", "b"), `metadata: {annotations: {internal.weft.kro.run/spared: null}}`)
}

func TestReplacedInstanceStaysInItsRollout(t *testing.T) {
	s := startAlone(t)
	rgd := s.haltOnA()
	app := s.ref("App", "a")
	replace := func() {
		bare := s.Get(app)
		bare.SetAnnotations(nil)
		bare.SetLabels(nil)
		bare.SetFinalizers(nil)
		bare.SetManagedFields(nil)
		_, err := s.client(app).Update(context.Background(), bare, metav1.UpdateOptions{})
		s.Must(err)
	}
	child := s.sameVersion(s.ConfigMap("a"))
	for _, lose := range []func(){replace, func() { s.restart(replace) }} {
		lose()
		s.Eventually(app, `metadata: {annotations: {internal.weft.kro.run/rollout: '~"revision":2'}}`)
		s.Quiet()
		s.has(rgd, `status: {rollout: {state: Halted, inFlight: 1, updated: 1}}`)
		s.has(s.ConfigMap("a"), child)
		assert.Equal(t, []string{"a"}, s.on("bad"))
	}
}

func TestInstanceGoesBackWhenItsTrialPinIsRemoved(t *testing.T) {
	s := start(t)
	s.launch("paused: true", "a", "b")
	s.define(fleet("two", "paused: true"))
	s.annotate(s.ref("App", "a"), `weft.kro.run/revision: "2"`)
	s.settlesOn("two", 1)
	s.annotate(s.ref("App", "a"), `weft.kro.run/revision: null`)
	s.settlesOn("one", 2)
}
