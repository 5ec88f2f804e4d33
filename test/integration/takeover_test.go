package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// A takeover sets the scene while no controller runs, and returns what to check once Weft does.
var takeovers = map[string]func(s *scene, version string) (check func()){
	"changes nothing":                    takeoverChangesNothing,
	"drops a field that kro applied":     takeoverDropsAField,
	"is held until approved":             heldUntil(func(k *leftByKro) { k.annotate(k.app, "weft.kro.run/takeover: approved") }),
	"is held until the spec changes":     heldUntil(func(k *leftByKro) { k.scene.app("one", "size: l") }),
	"is held until the RGD changes":      heldUntil(func(k *leftByKro) { k.define(k.edit(legacy, seeded, "random.password(20)")) }),
	"makes no Secret from a seed":        takeoverMakesNoSeededSecret,
	"keeps a seeded value as a password": takeoverKeepsASeededValue,
	"stays held after a label edit":      takeoverStaysHeld,
	"keeps a collection":                 takeoverKeepsACollection,
	"finishes a deletion":                takeoverFinishesADeletion,
	"replaces a child that is missing":   takeoverReplacesAMissingChild,
	"serves through an invalid RGD":      takeoverServesTheNewestRevision,
}

func TestTakeover(t *testing.T) {
	t.Parallel()
	// No controller runs the Deployments here.
	own := &harness.Cluster{SharedController: true, ControllerFlags: []string{"--default-readiness=Exists"}}
	require.NoError(t, own.Start(context.Background()))
	t.Cleanup(own.Stop)
	require.NoError(t, own.Controller.Stop())

	for name, takeover := range takeovers {
		for _, version := range []string{kro07, kro09, kroHead, kro010} {
			t.Run(version+" "+name, func(t *testing.T) {
				check := takeover(&scene{Env: own.Test(t), t: t}, version)
				t.Parallel() // It returns when the test below has.
				check()
			})
		}
	}

	for name, takeover := range graphTakeovers {
		t.Run("a Graph "+name, func(t *testing.T) {
			check := takeover(&scene{Env: own.Test(t), t: t})
			t.Parallel()
			check()
		})
	}

	// A hold must outlast the process that began it.
	s := &scene{Env: own.Test(t), t: t}
	held := s.actAsKro(kroHead, "")
	require.NoError(t, own.Controller.Start())
	s.notReady(held.app, "takeover")
	s.restart(func() { s.PatchStatus(held.app, `state: null`) })
	s.Eventually(held.app, `status: {state: "~."}`)
	s.notReady(held.app, "takeover")
	s.has(s.ConfigMap("config"), `data: {note: ""}`)
}

func takeoverChangesNothing(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	children := map[harness.Ref]map[string]any{}
	content := func(ref harness.Ref) map[string]any {
		object := s.Get(ref)
		object.Object["metadata"] = object.GetUID()
		return object.Object
	}
	for _, ref := range []harness.Ref{s.Secret("token"), s.ConfigMap("config"), s.ref("Deployment", "web")} {
		children[ref] = content(ref)
	}
	return func() {
		s.Eventually(k.app, `status: {state: ACTIVE, token: token, graph: {resources: [{id: web, state: Ready}]}}`)
		s.has(k.app, `status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2025-01-01T00:00:00Z"}]}`)
		for ref, before := range children {
			assert.Equal(s.t, before, content(ref))
		}
		assert.NotContains(s.t, s.json(s.Active(k.rgd).Object["status"]), `"ResourceGraphAccepted"`)
		s.Eventually(s.crd(), `metadata: {ownerReferences: []}`)
		if version != kro07 {
			s.has(k.rgd, `status: {lastIssuedRevision: 3}`)
		}
		// kro refuses to delete an instance whose inventory is not so.
		s.has(k.app, `metadata: {labels: {applyset.kubernetes.io/id: `+k.applySet()+`}, annotations: {applyset.kubernetes.io/tooling: "~^kro/",
  applyset.kubernetes.io/additional-namespaces: "", applyset.kubernetes.io/contains-group-kinds: "ConfigMap,Deployment.apps,Secret",
  internal.kro.run/applyset-inventory-hash: "`+k.inventoryHash("ConfigMap,Deployment.apps,Secret")+`"}}`)

		s.Patch(s.ConfigMap("config"), `data: {note: drift}`)
		s.Eventually(s.ConfigMap("config"), `data: {note: set}`)
		s.remove(k.app)
		assert.Equal(s.t, []string{"web", "config", "token"}, s.written(harness.Verb("delete")))
		s.remove(k.rgd)
		s.Gone(s.revision(3))
	}
}

func takeoverKeepsACollection(s *scene, version string) func() {
	k := s.actAsKro(version, "set", `{id: zones, forEach: [{zone: "${schema.spec.size == 's' ? ['a', 'b'] : ['b']}"}], template: {metadata: {name: 'zone-${zone}'}}}`)
	k.collection("zones", 3, "zone-a", "zone-b")
	a, b := s.ConfigMap("zone-a"), s.ConfigMap("zone-b")
	uidA, uidB := s.Get(a).GetUID(), s.Get(b).GetUID()
	return func() {
		s.Eventually(k.app, `status: {state: ACTIVE, graph: {resources: [{id: zones, state: Ready}]}}`)
		assert.Equal(s.t, uidA, s.Get(a).GetUID())
		s.readyApp("one", "note: set, size: l")
		s.Gone(a)
		assert.Equal(s.t, uidB, s.Get(b).GetUID())
	}
}

func takeoverDropsAField(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	return func() {
		s.Eventually(k.app, `status: {state: ACTIVE, graph: {resources: [{id: web}]}}`)
		s.define(s.edit(s.edit(legacy, "token: '${"+seeded+"}'", "renamed: x"), "data: {token: '${token.metadata.name}', ", "data: {"))
		s.Eventually(s.ConfigMap("config"), `data: {token: null}`)
		s.waitsFor(k.app, "DeletionUnconfirmed") // no new revision could make the seeded value again
		s.followAdvice(k.app)
		s.Eventually(s.Secret("token"), `data: {renamed: "~.", token: null}`)
	}
}

func heldUntil(letGo func(*leftByKro)) func(*scene, string) func() {
	return func(s *scene, version string) func() {
		k := s.actAsKro(version, "")
		k.child("leftover", 3, "ConfigMap", "")
		config := s.sameVersion(s.ConfigMap("config"))
		return func() {
			s.notReady(k.app, "weft.kro.run/takeover")
			s.Stays(s.ConfigMap("config"), config)
			s.has(s.ConfigMap("leftover"), notTerminating)
			letGo(k)
			s.Ready(k.app)
			s.has(s.ConfigMap("config"), `data: {note: null}`)
			s.Gone(s.ConfigMap("leftover"))
		}
	}
}

func takeoverStaysHeld(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	k.child("leftover", 3, "ConfigMap", "")
	return func() {
		s.notReady(k.app, "delete ConfigMap leftover")
		s.Patch(k.app, `metadata: {labels: {team: a}}`)
		s.annotate(k.rgd, "note: x")
		s.Stays(s.ConfigMap("leftover"), notTerminating)
		s.remove(k.app)
		s.absent(s.ConfigMap("leftover"), s.Secret("token"))
	}
}

func takeoverFinishesADeletion(s *scene, version string) func() {
	k := s.actAsKro(version, "")
	s.hold(s.ref("Deployment", "web"))
	s.Delete(k.app)
	return func() {
		s.Eventually(s.ref("Deployment", "web"), terminating)
		s.Stays(s.ConfigMap("config"), notTerminating)
		s.letGo(s.ref("Deployment", "web"))
		s.Gone(k.app)
		s.absent(s.ConfigMap("config"), s.Secret("token"))
	}
}

func takeoverReplacesAMissingChild(s *scene, version string) func() {
	s.actAsKro(version, "set")
	s.remove(s.ConfigMap("config"))
	return func() { s.Eventually(s.ConfigMap("config"), `data: {note: set}`) }
}

const seeded = `random.seededString(20, "abc")`

func takeoverMakesNoSeededSecret(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	s.remove(s.Secret("token"))
	return func() {
		s.notReady(k.app, "random.password")
		s.absent(s.Secret("token"))
	}
}

func takeoverKeepsASeededValue(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	return func() {
		s.Eventually(k.app, `status: {state: ACTIVE, graph: {resources: [{id: web}]}}`)
		s.define(s.edit(legacy, seeded, "random.password(32)"))
		s.Eventually(s.Secret("token"), `metadata: {annotations: {internal.weft.kro.run/generated: token}}`)
		s.has(s.Secret("token"), "data: {token: '"+encode("r6qfjs5dr6qfjs5dr6qf")+"'}")
	}
}

func takeoverServesTheNewestRevision(s *scene, version string) func() {
	k := s.actAsKro(version, "set")
	s.submit(s.edit(legacy, "schema.spec.size", "schema.spec.nope"))
	return func() {
		s.notReady(k.rgd, "nope")
		if version == kro07 {
			s.notReady(k.app, "no accepted revision")
		} else {
			s.readyApp("one", "note: next")
		}
		s.remove(k.app)
		s.absent(s.ConfigMap("config"))
	}
}

func TestTakeoverStaysHeldWhileAKindCannotBeListed(t *testing.T) {
	s := start(t)
	rights := s.restrict(s.ownController("--install-crds=false", "--default-readiness=Exists"), "secrets")
	k := s.actAsKro(kro09, "")
	s.Must(s.Controller.Start())
	s.notReady(k.app, "list.*configmaps")
	rights("secrets, configmaps")
	s.notReady(k.app, "takeover")
	s.has(s.ConfigMap("config"), `data: {note: ""}`)
}
