package integration

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine/record"
	"example.com/weft/test/internal/harness"
)

func TestExistingObjectIsNotTakenUnasked(t *testing.T) {
	s := start(t)
	theirs := s.put("ConfigMap", "a", "data: {k: theirs}")
	version := s.sameVersion(theirs)
	s.define(plain)
	app := s.app("one", "")
	s.notReady(app, "^a: .*ConfigMap a.*adoptionPolicy")
	s.remove(app)
	s.has(theirs, version)

	s.notReady(s.app("one", ""), "^a: ")
	s.Delete(theirs)
	s.Ready(app)
}

func TestIfUnownedAdoptsAllButAnotherInstancesObject(t *testing.T) {
	for name, setting := range map[string]struct{ policy, flag string }{
		"by policy": {policy: "adoptionPolicy: IfUnowned, "},
		"by flag":   {flag: "--default-adoption-policy=IfUnowned"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			if setting.flag != "" {
				s.Must(s.ownController(setting.flag).Start())
			}
			a := s.put("ConfigMap", "a", "data: {k: theirs, other: kept}")
			uid := s.sameUID(a)
			s.define(s.edit(plain, "template:", setting.policy+"template:"))
			first := s.readyApp("first", "")
			s.has(a, uid)
			second := s.app("second", "v: b")
			s.notReady(second, "^a: .*first")
			s.remove(second)
			s.has(a, `data: {k: a, other: kept}`)
			s.remove(first)
			s.absent(a)
		})
	}
}

func TestCopyOfAChildIsNeverDeleted(t *testing.T) {
	s := start(t)
	s.define(named)
	app := s.readyApp("one", "names: [a, b]")
	child := s.Get(s.ConfigMap("a"))
	s.restore(s.ConfigMap("created"), child)
	s.putWith("ConfigMap", "name: applied, labels: "+s.json(child.GetLabels())+", annotations: "+s.json(child.GetAnnotations()), "")

	// A tool that copies the whole object copies its field managers too.
	child.SetName("cloned")
	child.SetUID("")
	child.SetResourceVersion("")
	_, err := s.client(s.ConfigMap("")).Create(context.Background(), child, metav1.CreateOptions{})
	s.Must(err)

	s.readyApp("one", "names: [b]")
	s.remove(app)
	s.absent(s.ConfigMap("a"), s.ConfigMap("b"))
	for _, name := range []string{"created", "applied", "cloned"} {
		s.has(s.ConfigMap(name), notTerminating)
	}
}

func TestHandEditedInventoryDeletesNothingForeignAndLeaksNothing(t *testing.T) {
	s := startAlone(t)
	s.define(`resources: [{id: a, template: {}}, {id: b, template: {kind: ServiceAccount}}]`)
	app := s.readyApp("one", "")
	s.namespace("{{ns}}-other")
	labels := s.json(s.Get(s.ConfigMap("a")).GetLabels())
	victim := s.putWith("Secret", "name: victim, namespace: {{ns}}-other, labels: "+labels, "")
	s.restart(func() {
		s.annotate(app, `applyset.kubernetes.io/contains-group-kinds: "Secret,Nonsense.nowhere.test,,", applyset.kubernetes.io/additional-namespaces: {{ns}}-other`)
		s.Delete(app)
	})
	s.Gone(app)
	s.has(victim, notTerminating)
	s.absent(s.ConfigMap("a"), s.ref("ServiceAccount", "b"))
}

func TestInstanceThatClaimsAnothersIdentityDeletesNothingOfIts(t *testing.T) {
	s := startAlone(t)
	s.define(named)
	original := s.Get(s.readyApp("one", "names: [a]"))
	uid := s.sameUID(s.ConfigMap("a"))
	s.restart(func() {
		s.restore(s.ref("App", "copy"), original)
		s.Delete(s.ref("App", "copy"))
	})
	s.Gone(s.ref("App", "copy"))
	s.has(s.ConfigMap("a"), uid)
}

func TestRestoredChildrenAreAppliedAgainAndOwned(t *testing.T) {
	s := startAlone(t)
	s.define(`
resources:
- {id: a, template: {data: {k: v}}}
- {id: b, updatePolicy: CreateOnly, template: {data: {k: v}}}
- {id: c, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}`)
	app := s.readyApp("one", "")
	password := s.text(s.Secret("c"), "data", "password")
	s.restart(func() {
		saved := s.Get(app)
		s.letGo(app)
		s.remove(app)
		s.restore(app, saved)
		for _, id := range []string{"a", "b"} {
			saved := s.Get(s.ConfigMap(id))
			s.remove(s.ConfigMap(id))
			s.restore(s.ConfigMap(id), saved)
		}
		saved = s.Get(s.Secret("c"))
		s.remove(s.Secret("c"))
		s.restore(s.Secret("c"), saved)
	})
	s.Ready(app)
	s.has(s.Secret("c"), "data: {password: '"+password+"'}")
	s.remove(app)
	s.absent(s.ConfigMap("a"), s.ConfigMap("b"), s.Secret("c"))
}

func TestChildThatLosesItsFieldManagersIsAppliedAgain(t *testing.T) {
	s := start(t)
	s.define(plain)
	app := s.readyApp("one", "")
	s.Patch(s.ConfigMap("a"), `metadata: {managedFields: [{}]}`)
	s.Eventually(s.ConfigMap("a"), `metadata: {managedFields: [{manager: kro.run/applyset}]}`)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestNamesakeOfADeletedChildIsLeftAlone(t *testing.T) {
	s := startAlone(t)
	s.define(plain)
	app := s.readyApp("one", "")
	release := s.Controller.Proxy.HoldWatches(harness.Resource("configmaps"))
	defer release()
	s.remove(s.ConfigMap("a"))
	version := s.sameVersion(s.put("ConfigMap", "a", "data: {k: theirs}"))
	s.notReady(s.app("one", "v: b"), "^a: ")
	s.remove(app)
	s.has(s.ConfigMap("a"), version)
}

func TestOwnerReferencesGoOnChildrenThatCanHaveThem(t *testing.T) {
	s := startWithCollector(t)
	s.namespace("{{ns}}-other")
	s.define(`
ownerReferences: true
resources:
- {id: near, template: {}}
- {id: far, template: {metadata: {namespace: {{ns}}-other}}}
- {id: role, template: {kind: ClusterRole, metadata: {name: {{ns}}}}}
- {id: kept, deletionPolicy: Orphan, template: {}}
- id: written
  deletionPolicy: Orphan
  template:
    metadata: {ownerReferences: [{apiVersion: $<schema.apiVersion>, kind: $<schema.kind>, name: $<schema.metadata.name>, uid: $<schema.metadata.uid>}]}`)
	app := s.readyApp("one", "")
	s.has(s.ConfigMap("near"), `metadata: {ownerReferences: [{kind: App, name: one, controller: true}]}`)
	far, role := s.in("{{ns}}-other", s.ConfigMap("far")), s.ref("ClusterRole", "{{ns}}")
	s.has(far, `metadata: {ownerReferences: []}`)
	s.has(role, `metadata: {ownerReferences: []}`)
	s.deleteInForeground(app)
	s.Gone(app)
	s.absent(s.ConfigMap("near"), far, role)
	s.Stays(s.ConfigMap("kept"), released)
	s.has(s.ConfigMap("written"), released)
}

func TestOrphanAnnotationTakesOwnerReferencesOff(t *testing.T) {
	s := start(t)
	s.define(`{ownerReferences: true, resources: [{id: a, template: {}}, {id: b, updatePolicy: CreateOnly, template: {}}]}`)
	app := s.readyApp("one", "")
	s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
	for _, id := range []string{"a", "b"} {
		s.Eventually(s.ConfigMap(id), `metadata: {ownerReferences: []}`)
	}
	s.annotate(app, "weft.kro.run/deletion-policy: null")
	for _, id := range []string{"a", "b"} {
		s.Eventually(s.ConfigMap(id), `metadata: {ownerReferences: [{name: one}]}`)
	}
	s.remove(app)
	s.absent(s.ConfigMap("a"), s.ConfigMap("b"))
}

func TestMetadataPropagationFollowsTheInstance(t *testing.T) {
	s := start(t)
	s.define(`
metadataPropagation: {labels: [team], annotations: [example.test/id]}
resources: [{id: a, template: {}}, {id: b, template: {metadata: {labels: {team: fixed}}}}]`)
	app := s.putWith("App", "name: one, labels: {team: red, private: x}, annotations: {example.test/id: '1', private: x}", "")
	s.Ready(app)
	s.has(s.ConfigMap("a"), `metadata: {labels: {team: red, private: null}, annotations: {example.test/id: "1", private: null}}`)
	s.has(s.ConfigMap("b"), `metadata: {labels: {team: fixed}}`)
	s.Patch(app, `metadata: {labels: {team: blue}, annotations: {example.test/id: null}}`)
	s.Eventually(s.ConfigMap("a"), `metadata: {labels: {team: blue}, annotations: {example.test/id: null}}`)
}

func TestTemplateThatCopiesTheInstancesMetadataSettles(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {metadata: {labels: $<schema.metadata.labels>, annotations: $<schema.metadata.annotations>}}}]`)
	app := s.putWith("App", "name: one, labels: {team: red}, annotations: {note: x}", "")
	s.Ready(app)
	s.Quiet()
	s.has(s.ConfigMap("a"), `metadata: {labels: {team: red}, annotations: {note: x}}`)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestOwnerInAnotherNamespaceIsNamed(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-other")
	s.define(`resources: [{id: role, template: {kind: ClusterRole, metadata: {name: {{ns}}}}}]`)
	s.readyApp("one", "")
	second := s.putWith("App", "name: one, namespace: {{ns}}-other", "")
	s.notReady(second, "{{ns}}/one")
	s.remove(second)
	s.has(s.ref("ClusterRole", "{{ns}}"), notTerminating)
}

func TestInstanceRecreatedAtOnceGetsNewChildren(t *testing.T) {
	s := start(t)
	s.define(`{ownerReferences: true, resources: [{id: a, template: {}}]}`)
	for range 3 {
		s.remove(s.app("one", ""))
	}
	uid := string(s.Ready(s.app("one", "")).GetUID())
	s.has(s.ConfigMap("a"), "metadata: {labels: {kro.run/instance-id: "+uid+"}, ownerReferences: [{uid: "+uid+"}]}")
	s.define(`resources: [{id: a, template: {}}]`)
	s.Eventually(s.ConfigMap("a"), `metadata: {ownerReferences: []}`)
}

func TestForgedStatusDeletesNothingElsewhere(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-other")
	victim := s.Exists(s.putWith("ConfigMap", "name: victim, namespace: {{ns}}-other", ""))
	s.define(plain)
	app := s.readyApp("one", "")
	s.annotate(app, "kro.run/reconcile: suspended")
	s.notReady(app, "suspended")
	token := record.NewToken("", victim.GetNamespace(), "victim", victim.GetUID())
	s.PatchStatus(app, `graph: {resources: [{id: a, apiVersion: v1, kind: ConfigMap, name: victim, namespace: {{ns}}-other, state: Ready, uids: "`+string(token)+`"}]}`)
	s.remove(app)
	s.has(s.in("{{ns}}-other", s.ConfigMap("victim")), notTerminating)
}
