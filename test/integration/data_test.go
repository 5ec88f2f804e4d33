package integration

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// volume is a template. The servers put a finalizer on each claim, and no controller runs here to take it off.
const volume = `{kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

const database = `
schema: {spec: {wanted: boolean | default=true}}
resources:
- {id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}
- {id: disk, includeWhen: [$<schema.spec.wanted>], dependsOn: [login], template: ` + volume + `}`

func (s *scene) disk() harness.Ref { return s.ref("PersistentVolumeClaim", "disk") }

// waitsFor waits until an instance is not Ready for a reason.
func (s *scene) waitsFor(app harness.Ref, reason string) {
	s.t.Helper()
	s.Eventually(app, `status: {conditions: [{type: Ready, status: "False", reason: `+reason+`}]}`)
}

// followAdvice sets the annotation that an instance's message gives a command for.
func (s *scene) followAdvice(app harness.Ref) {
	s.t.Helper()
	status := s.json(s.Get(app).Object["status"])
	command := regexp.MustCompile(`kubectl annotate [^="]* ([^ ="]+)=([^ "]+)`).FindStringSubmatch(status)
	require.NotNil(s.t, command, status)
	s.annotate(app, command[1]+": '"+command[2]+"'")
}

func TestVolumeGoesOnlyOnceThatIsConfirmed(t *testing.T) {
	s := start(t)
	s.define(database)
	app := s.readyApp("one", "")
	s.app("one", "wanted: false")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.event(s.Namespace, "one", "Warning DeletionUnconfirmed")
	s.has(s.disk(), notTerminating)
	s.followAdvice(app)
	s.Eventually(s.disk(), terminating)
	s.event(s.Namespace, "one", "Pruned")
}

func TestDefinitionConfirmsForItsWholeFleet(t *testing.T) {
	s := start(t)
	rgd := s.define(database)
	app := s.readyApp("one", "")
	s.define(`{schema: {spec: {wanted: boolean | default=true}}, resources: [{id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}]}`)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.annotate(rgd, "weft.kro.run/confirm-delete: disk")
	s.Eventually(s.disk(), terminating)
}

func TestProtectOutlastsAForegroundDeletion(t *testing.T) {
	s := startWithCollector(t)
	s.define(`{ownerReferences: true, resources: [{id: a, deletionPolicy: Protect, template: {}}]}`)
	app := s.readyApp("one", "")
	s.deleteInForeground(app)
	s.Eventually(app, `status: {state: DELETING, conditions: [{reason: DeletionUnconfirmed}]}`)
	s.Stays(s.ConfigMap("a"), notTerminating)
	s.followAdvice(app)
	s.Gone(app)
	s.absent(s.ConfigMap("a"))
}

func TestInstanceWithDataOutlastsItsReaders(t *testing.T) {
	s := start(t)
	s.define(database + "\nownerReferences: true")
	app := s.readyApp("one", "")
	s.has(s.disk(), `metadata: {ownerReferences: [{kind: App}]}`)
	s.define(`{schema: {kind: Reader}, resources: [{id: one, externalRef: {kind: App}}]}`)
	s.Eventually(s.disk(), `metadata: {ownerReferences: []}`)
	reader := s.put("Reader", "web", "")
	s.Ready(reader)
	s.Delete(app)
	s.Eventually(app, `status: {conditions: [{reason: DeletionUnconfirmed, message: "~Reader {{ns}}/web"}]}`)
	s.has(s.disk(), notTerminating)
	s.remove(reader)
	s.Eventually(s.disk(), terminating)
}

func TestReaderOnAnEarlierRevisionCounts(t *testing.T) {
	s := start(t)
	s.define(database)
	app := s.readyApp("one", "")
	s.define(`{schema: {kind: Reader}, resources: [{id: one, externalRef: {kind: App}}]}`)
	reader := s.put("Reader", "web", "")
	s.annotate(reader, `weft.kro.run/revision: "1"`)
	s.Ready(reader)
	s.define(`{schema: {kind: Reader}, resources: [{id: other, template: {}}]}`)
	s.Delete(app)
	s.Eventually(app, `status: {conditions: [{reason: DeletionUnconfirmed, message: "~Reader {{ns}}/web"}]}`)
	s.has(s.disk(), notTerminating)
	s.annotate(reader, `weft.kro.run/revision: null`)
	s.Eventually(s.disk(), terminating)
}

func TestNamespaceThatHoldsAnotherInstancesOrphanIsReleased(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Tenant}, resources: [{id: home, template: {kind: Namespace, metadata: {name: {{ns}}-home}}}]}`)
	s.define(`resources: [{id: a, deletionPolicy: Orphan, template: {metadata: {namespace: {{ns}}-home}}}]`)
	tenant := s.put("Tenant", "one", "")
	s.Ready(tenant)
	s.readyApp("one", "")
	s.remove(tenant)
	s.has(s.ref("Namespace", "{{ns}}-home"), released)
}

func TestLostPasswordIsMadeAgainOnlyOnceWhenAsked(t *testing.T) {
	s := start(t)
	s.define(database)
	app := s.readyApp("one", "")
	saved := s.Get(s.Secret("login"))
	s.Delete(s.Secret("login"))
	s.waitsFor(app, "SecretLost")
	s.absent(s.Secret("login"))
	s.restore(s.Secret("login"), saved)
	s.Ready(app)
	assert.Equal(t, saved.Object["data"], s.Get(s.Secret("login")).Object["data"])

	s.Delete(s.Secret("login"))
	s.waitsFor(app, "SecretLost")
	s.followAdvice(app)
	s.Ready(app)
	s.Delete(s.Secret("login"))
	s.waitsFor(app, "SecretLost")
}

func TestLostPasswordStaysLostThroughAnEdit(t *testing.T) {
	single := func(id string) string {
		return `resources: [{id: ` + id + `, template: {kind: Secret, metadata: {name: login}, stringData: {password: $<random.password(16)>}}}]`
	}
	collection := func(id string) string {
		return `resources: [{id: ` + id + `, forEach: [{user: "${['login', 'admin']}"}], template: {kind: Secret, metadata: {name: $<user>}, stringData: {password: $<random.password(16)>}}}]`
	}
	for name, edit := range map[string]struct{ before, after string }{
		"new id":                        {single("old"), single("fresh")},
		"new id of a collection":        {collection("old"), collection("fresh")},
		"new id, and more items":        {single("old"), collection("fresh")},
		"new id, and no longer several": {collection("old"), single("fresh")},
		"no longer several":             {collection("fresh"), single("fresh")},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.define(edit.before)
			app := s.readyApp("one", "")
			s.Delete(s.Secret("login"))
			s.waitsFor(app, "SecretLost")
			s.define(edit.after)
			s.Eventually(app, `status: {graph: {revision: 2}}`)
			s.notReady(app, "^fresh: .* is gone")
			s.Patch(app, `metadata: {labels: {another: pass}}`)
			s.Stays(app, `status: {state: ERROR}`)
			s.absent(s.Secret("login"))
		})
	}
}

func TestGeneratedKeyKeepsItsValueThroughARenameAndGoesOnlyOnceConfirmed(t *testing.T) {
	s := start(t)
	login := func(keys string) {
		s.define(`resources: [{id: login, template: {kind: Secret, stringData: {user: root, ` + keys + `}}}]`)
	}
	login("password: $<random.password(16)>")
	app := s.readyApp("one", "")
	password := s.text(s.Secret("login"), "data", "password")
	login("PGPASSWORD: $<random.password(16)>")
	s.Eventually(s.Secret("login"), `data: {password: null}`)
	assert.Equal(t, password, s.text(s.Secret("login"), "data", "PGPASSWORD"))

	login("")
	s.waitsFor(app, "DeletionUnconfirmed")
	assert.Equal(t, password, s.text(s.Secret("login"), "data", "PGPASSWORD"))
	s.followAdvice(app)
	s.Eventually(s.Secret("login"), `data: {PGPASSWORD: null}`)
}

func TestPasswordsOfACollectionFollowARenameButNotAnotherListOfItems(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {prefix: string, users: "[]string"}}
resources:
- id: logins
  forEach: [{user: $<schema.spec.users>}]
  template: {kind: Secret, metadata: {name: $<schema.spec.prefix>-$<user>-login}, stringData: {password: $<random.password(16)>}}`)
	password := func(name string) string { return s.text(s.Secret(name+"-login"), "data", "password") }
	s.readyApp("one", "prefix: db, users: [ann, bob]")
	ann, bob := password("db-ann"), password("db-bob")
	s.readyApp("one", "prefix: pg, users: [bob, ann]")
	assert.Equal(t, []string{ann, bob}, []string{password("pg-ann"), password("pg-bob")})

	app := s.app("one", "prefix: pg, users: [cyd, dee]")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.absent(s.Secret("pg-cyd-login"))
	s.followAdvice(app)
	assert.NotContains(t, []string{ann, bob}, password("pg-cyd"))
}

func TestStatefulSetThatTakesItsVolumesAlongIsData(t *testing.T) {
	s := start(t)
	s.define(`
readiness: Exists
schema: {spec: {sets: "[]string"}}
resources:
- id: sets
  forEach: [{claims: $<schema.spec.sets>}]
  template:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: $<claims.lowerAscii()>}
    spec:
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
      persistentVolumeClaimRetentionPolicy: {whenDeleted: $<claims>}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`)
	s.readyApp("one", "sets: [Retain, Delete]")
	s.waitsFor(s.app("one", "sets: []"), "DeletionUnconfirmed")
	s.Gone(s.Ref("apps/v1", "StatefulSet", "retain"))
	s.has(s.Ref("apps/v1", "StatefulSet", "delete"), notTerminating)
}

func TestRestoredInstanceWaitsForItsData(t *testing.T) {
	s := start(t)
	s.define(database)
	app := s.readyApp("one", "")
	instance, login, disk := s.Get(app), s.Get(s.Secret("login")), s.Get(s.disk())
	s.Delete(app)
	s.Eventually(s.disk(), terminating)
	s.letGo(s.disk())
	s.Gone(app)

	s.restore(app, instance)
	s.waitsFor(app, "AwaitingRestore")
	s.absent(s.Secret("login"), s.disk())
	s.restore(s.Secret("login"), login)
	s.notReady(app, "^disk: .*restored")
	s.absent(s.disk())
	s.restore(s.disk(), disk)
	s.Ready(app)
	assert.Equal(t, login.Object["data"], s.Get(s.Secret("login")).Object["data"])

	s.Delete(app)
	s.Eventually(s.disk(), terminating)
}

func TestInputLeadsIntoAnotherNamespaceOnlyIfThatAgrees(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-other")
	s.putWith("Secret", "name: source, namespace: {{ns}}-other", "stringData: {k: private}")
	s.define(`
schema: {spec: {from: string}}
resources:
- {id: source, externalRef: {kind: Secret, metadata: {namespace: $<schema.spec.from>}}}
- {id: copy, template: {kind: Secret, data: {k: $<source.data.k>}}}`)
	app := s.app("one", "from: {{ns}}-other")
	s.waitsFor(app, "NamespaceNotAllowed")
	s.absent(s.Secret("copy"))
	s.annotate(s.ref("Namespace", "{{ns}}-other"), "weft.kro.run/allow-instances-from: {{ns}}")
	s.Ready(app)
}

func TestSecretsValueIsMaskedInANestedInstanceAndInStatus(t *testing.T) {
	s := startAlone(t)
	s.put("Secret", "source", "stringData: {k: Swordfish-42}")
	s.define(`{schema: {kind: Inner, spec: {word: string}}, resources: [{id: bad, template: {kind: Gadget, spec: {mode: $<schema.spec.word>}}}]}`)
	s.define(`
schema: {status: {copied: $<copy.data.k>}}
resources:
- {id: source, externalRef: {kind: Secret}}
- {id: copy, template: {data: {k: $<string(source.data.k)>}}}
- {id: inner, template: {kind: Inner, spec: {word: $<string(source.data.k)>}}}`)
	app := s.app("one", "")
	s.Eventually(app, `status: {state: ERROR, copied: "~."}`)
	s.notReady(app, "Gadget bad: spec.mode: Unsupported value")
	assert.NotContains(t, s.told(app)+s.told(s.ref("Inner", "inner")), "Swordfish")
}
