package integration

import (
	"testing"
)

func TestConfirmingOneKeyDoesNotCoverItsSecret(t *testing.T) {
	s := start(t)
	const twoKeys = `resources: [{id: login, template: {kind: Secret, stringData: {root: $<random.password(16)>, user: $<random.password(16)>}}}]`
	s.define(twoKeys)
	app := s.readyApp("one", "")
	s.define(s.edit(twoKeys, "root: $<random.password(16)>, ", ""))
	s.waitsFor(app, "DeletionUnconfirmed")
	s.followAdvice(app)
	s.Eventually(s.Secret("login"), `data: {root: null}`)
	s.Ready(app)
	s.define(`resources: [{id: other, template: {}}]`)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.Exists(s.Secret("login"))
}

func TestConfirmingByNameCoversOnlyTheNamesakeThatIsHeld(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-a")
	s.namespace("{{ns}}-b")
	s.define(`
crossNamespace: Allow
schema: {spec: {sites: "[]string"}}
resources: [{id: disk, deletionPolicy: Confirm, forEach: [{site: $<schema.spec.sites>}], template: {metadata: {namespace: $<site>}}}]`)
	s.readyApp("one", "sites: [{{ns}}-a, {{ns}}-b]")
	app := s.app("one", "sites: [{{ns}}-a]")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.annotate(app, "weft.kro.run/confirm-delete: ConfigMap/disk")
	s.Gone(s.in("{{ns}}-b", s.ConfigMap("disk")))
	s.Ready(app)
	s.app("one", "sites: []")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.Exists(s.in("{{ns}}-a", s.ConfigMap("disk")))
}

func TestWithdrawnDeleteWhenDeletesNobodyWhoWaitsForTheRollout(t *testing.T) {
	s := start(t)
	const lasting = "schema: {spec: {done: boolean | default=false}}\nrollout: {paused: true}\nresources: [{id: config, template: {}}]"
	s.define(lasting + "\ndeleteWhen: [$<schema.spec.done>]")
	s.readyApp("one", "")
	s.define(lasting)
	s.has(s.readyApp("one", "done: true"), `status: {graph: {revision: 1}}`)
	s.Stays(s.ref("App", "one"), notTerminating)
}

func TestOrphanKeepsThePasswordThatANestedInstanceMade(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Inner}, resources: [{id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}]}`)
	s.define(`resources: [{id: inner, template: {kind: Inner}}, {id: kept, deletionPolicy: Orphan, dependsOn: [inner], template: {}}]`)
	s.remove(s.readyApp("one", ""))
	s.has(s.ref("Inner", "inner"), notTerminating)
	s.Exists(s.Secret("login"))
}

func TestWhatMustOutlastTheStartOfADeletionHasNoOwnerReference(t *testing.T) {
	t.Parallel()
	const login = `{id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}`
	for name, c := range map[string]struct{ resources, references string }{
		"nothing is guarded":  {login, "[{kind: App}]"},
		"beside an Orphan":    {login + `, {id: kept, deletionPolicy: Orphan, dependsOn: [login], template: {}}`, "null"},
		"beside a Protect":    {login + `, {id: kept, deletionPolicy: Protect, template: {}}`, "null"},
		"beside a nested one": {login + `, {id: inner, template: {kind: Inner}}`, "null"},
		"a kubeconfig":        {`{id: login, template: {kind: Secret}}, {id: far, cluster: {kubeconfigSecret: {name: $<login.metadata.name>}}, template: {}}`, "null"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.define(`{schema: {kind: Inner}, resources: [{id: config, template: {}}]}`)
			s.define("ownerReferences: true\nresources: [{id: plain, template: {}}, " + c.resources + "]")
			s.app("one", "")
			s.Eventually(s.ConfigMap("plain"), `metadata: {ownerReferences: [{kind: App}]}`)
			s.Exists(s.Secret("login"))
			s.has(s.Secret("login"), "metadata: {ownerReferences: "+c.references+"}")
		})
	}
}
