package integration

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

const expiring = `
schema: {spec: {until: timestamp}}
deleteWhen: ['${time.now() > schema.spec.until}']
resources: [{id: a, template: {}}]`

func until(from time.Duration) string {
	return fmt.Sprintf("until: %q", time.Now().Add(from).UTC().Format(time.RFC3339))
}

func TestDeadlineSurvivesARestart(t *testing.T) {
	s := startAlone(t)
	s.define(expiring)
	app := s.readyApp("one", until(time.Hour))
	s.restart(func() { s.app("one", until(3*time.Second)) })
	s.Gone(app)
	s.absent(s.ConfigMap("a"))
	s.event(s.Namespace, "one", "deleteWhen")
}

func TestSuspendedInstanceDoesNotExpire(t *testing.T) {
	s := start(t)
	s.define(expiring)
	app := s.readyApp("one", until(time.Hour))
	s.annotate(app, "kro.run/reconcile: suspended")
	s.notReady(app, "")
	s.app("one", until(-time.Hour))
	s.Stays(app, notTerminating)
	s.annotate(app, "kro.run/reconcile: null")
	s.Gone(app)
}

func TestNewDeleteWhenSparesDataUntilItIsConfirmed(t *testing.T) {
	s := start(t)
	s.define(database)
	app := s.readyApp("one", "")
	rgd := s.define(database + "\ndeleteWhen: ['${time.now() > schema.metadata.creationTimestamp}']")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.has(app, notTerminating)
	s.annotate(rgd, "weft.kro.run/confirm-delete: deleteWhen")
	s.Eventually(app, terminating)
}

func TestConfirmedDeleteWhenCountsForInstancesThatARolloutMovesLater(t *testing.T) {
	s := start(t)
	const expired = database + "\ndeleteWhen: ['${time.now() > schema.metadata.creationTimestamp}']"
	s.define(database)
	app := s.readyApp("one", "")
	s.annotate(s.define(expired+"\nrollout: {paused: true}"), "weft.kro.run/confirm-delete: deleteWhen")
	s.Eventually(app, `metadata: {annotations: {internal.weft.kro.run/record: '~id:deleteWhen'}}`)
	s.define(expired + "\nrollout: {paused: false}")
	s.Eventually(app, terminating)
}

func TestProtectInANestedInstanceHoldsAnExpiryBack(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Inner}, resources: [{id: kept, deletionPolicy: Protect, template: {}}]}`)
	s.define(s.edit(expiring, "template: {}", "template: {kind: Inner}"))
	s.readyApp("one", until(time.Hour))
	app := s.app("one", until(-time.Hour))
	s.waitsFor(app, "DeletionUnconfirmed")
	s.has(app, notTerminating)
	s.followAdvice(app)
	s.Eventually(app, terminating)
}

const lastBackup = `
resources:
- {id: a, template: {}}
- id: backup
  runOn: Delete
  template: {kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: $<a.metadata.name>}]}}}}`

func TestHookRunsOnceBeforeAnythingGoes(t *testing.T) {
	s := startAlone(t)
	s.define(lastBackup)
	app, backup := s.readyApp("one", ""), s.ref("Job", "backup")
	s.absent(backup)
	s.hold(s.ConfigMap("a"))
	s.Delete(app)
	s.Exists(backup)
	s.restart()
	s.Stays(s.ConfigMap("a"), notTerminating)
	s.PatchStatus(backup, jobCompleted)
	s.Eventually(s.ConfigMap("a"), terminating)
	s.restart()
	s.letGo(s.ConfigMap("a"))
	s.Gone(app)
	s.absent(backup)
	assert.Len(t, s.written(harness.Resource("jobs"), harness.Verb("patch")), 1)
}

func TestFailedHookHoldsTheDeletionUntilItIsSkipped(t *testing.T) {
	s := start(t)
	s.define(lastBackup)
	app := s.readyApp("one", "")
	s.Delete(app)
	s.PatchStatus(s.ref("Job", "backup"), jobFailed)
	s.Eventually(app, `status: {state: DELETING, conditions: [{reason: ResourceFailed}]}`)
	s.has(s.ConfigMap("a"), notTerminating)
	s.followAdvice(app)
	s.Gone(app)
}

func TestHookRunsForAnInstanceWithoutChildren(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: a, includeWhen: ['${false}'], template: {}}
- {id: farewell, runOn: Delete, template: {kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: bye}]}}}}}`)
	app := s.readyApp("one", "")
	s.Delete(app)
	s.PatchStatus(s.ref("Job", "farewell"), jobCompleted)
	s.Gone(app)
}

func TestBackupOutlivesItsInstanceAndDoesNotStandInForTheNext(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}, {id: disk, runOn: Delete, readyWhen: ['${true}'], template: ` + volume + `}]`)
	s.remove(s.readyApp("one", ""))
	s.has(s.disk(), released)

	app := s.readyApp("one", "")
	s.Delete(app)
	s.notReady(app, "from before this deletion")
	s.has(s.ConfigMap("a"), notTerminating)
	s.Delete(s.disk())
	s.letGo(s.disk())
	s.Gone(app)
	s.has(s.disk(), released)
}

func TestHookIsNotExcludedAlongWithDataThatIsStillThere(t *testing.T) {
	s := start(t)
	s.define(database + "\n- {id: backup, runOn: Delete, readyWhen: ['${false}'], template: {data: {of: $<disk.metadata.name>}}}")
	s.readyApp("one", "")
	app := s.app("one", "wanted: false")
	s.Delete(app)
	s.notReady(app, "^backup cannot run")
	s.has(s.disk(), notTerminating)
	s.Patch(app, `spec: {wanted: true}`)
	s.Exists(s.ConfigMap("backup"))
}

func TestHookReadsDataUnderItsOldNameWhileARenameIsHeld(t *testing.T) {
	s := start(t)
	spec := database + "\n- {id: backup, runOn: Delete, readyWhen: ['${false}'], template: {data: {of: $<disk.metadata.name>}}}"
	s.define(spec)
	app := s.readyApp("one", "")
	s.define(s.edit(spec, "kind: PersistentVolumeClaim,", "kind: PersistentVolumeClaim, metadata: {name: renamed},"))
	s.waitsFor(app, "DeletionUnconfirmed")
	s.Delete(app)
	s.Eventually(s.ConfigMap("backup"), `data: {of: disk}`)
}

func TestHookThatCannotTakeAnEditFinishesAsItIs(t *testing.T) {
	s := start(t)
	s.define(lastBackup)
	app, backup := s.readyApp("one", ""), s.ref("Job", "backup")
	s.Delete(app)
	s.Exists(backup)
	s.define(s.edit(lastBackup, "$<a.metadata.name>", "newer"))
	s.sent(harness.Resource("jobs"), harness.Verb("patch"), func(r harness.Request) bool { return r.Status == http.StatusUnprocessableEntity })
	s.PatchStatus(backup, jobCompleted)
	s.Gone(app)
}

func TestHookIsNotSkippedWhenItsDefinitionStopsCompiling(t *testing.T) {
	s := startAlone(t)
	crd := s.ownCRD("Dashboard")
	s.define(lastBackup + "\n- {id: dashboard, template: {kind: Dashboard}}")
	app := s.readyApp("one", "")
	s.restart(func() {
		s.remove(crd)
		s.Delete(app)
	})
	s.Condition(app, "ResourcesReady", "Unknown", "runOn: Delete cannot run")
	s.has(s.ConfigMap("a"), notTerminating)
	s.followAdvice(app)
	s.Gone(app)
}

func TestObjectMovesIntoANestedInstanceAndBack(t *testing.T) {
	s := start(t)
	const (
		own    = `{schema: {spec: {wanted: boolean | default=true}}, resources: [{id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}, {id: disk, template: ` + volume + `}]}`
		nested = `{schema: {spec: {wanted: boolean | default=true}}, resources: [{id: storage, template: {kind: Storage}}]}`
	)
	s.define(s.edit(own, "schema: {", "schema: {kind: Storage, "))
	s.define(own)
	app := s.readyApp("one", "")
	uid, password := s.sameUID(s.disk()), s.Get(s.Secret("login")).Object["data"]
	for revision, spec := range []string{nested, own} {
		s.define(spec)
		s.Eventually(app, fmt.Sprintf(`status: {state: ACTIVE, graph: {revision: %d}}`, revision+2))
		s.Eventually(s.disk(), fmt.Sprintf(`metadata: {labels: {kro.run/instance-kind: %s}}`, []string{"Storage", "App"}[revision]))
		s.has(s.disk(), uid)
		assert.Equal(t, password, s.Get(s.Secret("login")).Object["data"])
	}
	s.Gone(s.ref("Storage", "storage"))
	s.has(s.disk(), uid)
}

func TestCollectionMovesIntoANestedInstanceOfTheSameIDAndBack(t *testing.T) {
	s := start(t)
	const (
		logins = `{id: logins, forEach: [{name: '${["a", "b"]}'}], template: {kind: Secret, metadata: {name: $<name>}, stringData: {password: $<random.password(16)>}}}`
		user   = `{id: user, dependsOn: [logins], template: {data: {version: "%s"}}}`
	)
	s.define(`{schema: {kind: Storage}, resources: [` + logins + `]}`)
	define := func(resource, version string) {
		s.define(`resources: [` + resource + `, ` + fmt.Sprintf(user, version) + `]`)
	}
	define(logins, "1")
	app := s.readyApp("one", "")
	uid := s.sameUID(s.Secret("b"))
	for n, resource := range []string{`{id: logins, template: {kind: Storage}}`, logins} {
		define(resource, "1")
		s.Eventually(app, fmt.Sprintf(`status: {state: ACTIVE, graph: {revision: %d}}`, n+2))
		s.Eventually(s.Secret("b"), fmt.Sprintf(`metadata: {labels: {kro.run/instance-kind: %s}}`, []string{"Storage", "App"}[n]))
		s.has(s.Secret("b"), uid)
	}
	s.Gone(s.ref("Storage", "logins"))

	// An instance that wants none of the objects makes this a rename, which dependents do not follow unasked.
	s.define(`schema: {kind: Empty}`)
	define(`{id: logins, template: {kind: Empty}}`, "2")
	s.waitsFor(app, "DeletionUnconfirmed")
	s.Stays(s.ConfigMap("user"), `data: {version: "1"}`)
	s.followAdvice(app)
	s.Gone(s.Secret("b"))
	s.has(s.ConfigMap("user"), `data: {version: "2"}`)
}

func TestDefinitionsThatMakeEachOtherStopAtTheLimitAndGo(t *testing.T) {
	s := startAlone(t, "--max-instance-depth=3")
	s.define(`schema: {kind: Other}`)
	s.define(`resources: [{id: other, template: {kind: Other, metadata: {name: '${schema.metadata.name}x'}}}]`)
	s.define(`{schema: {kind: Other}, resources: [{id: app, template: {kind: App, metadata: {name: '${schema.metadata.name}x'}}}]}`)
	app := s.app("x", "")
	s.notReady(s.ref("Other", "xxxx"), "max-instance-depth")
	s.Eventually(app, stalled)
	s.remove(app)
	assert.Empty(t, s.List(app.APIVersion, "App"))
	assert.Empty(t, s.List(app.APIVersion, "Other"))
}
