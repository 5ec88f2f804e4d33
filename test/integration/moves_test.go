package integration

import (
	"testing"
)

// storage is a nested instance, of the kind that defineStorage defines.
const storage = `{id: storage, template: {kind: Storage}}`

func (s *scene) defineStorage(spec string) {
	s.t.Helper()
	s.define("schema: {kind: Storage}\n" + spec)
}

func TestMovedObjectLosesTheReferenceToItsFormerOwner(t *testing.T) {
	s := start(t)
	const own = `resources: [{id: disk, updatePolicy: CreateOnly, template: ` + volume + `}]`
	s.defineStorage("ownerReferences: true\n" + own)
	s.define(`resources: [` + storage + `]`)
	s.readyApp("one", "")
	s.has(s.disk(), `metadata: {ownerReferences: [{kind: Storage}]}`)
	s.define(own)
	s.Eventually(s.disk(), `metadata: {labels: {kro.run/instance-kind: App}}`)
	s.has(s.disk(), `metadata: {ownerReferences: []}`)
	s.Gone(s.ref("Storage", "storage"))
}

func TestHookIsSkippedForDataThatHasMovedOut(t *testing.T) {
	s := start(t)
	const disk = `{id: disk, template: ` + volume + `}`
	s.defineStorage(`resources: [` + disk + `, {id: a, template: {}}, {id: backup, runOn: Delete, template: {data: {of: $<disk.metadata.uid>}}}]`)
	s.define(`resources: [` + storage + `]`)
	s.readyApp("one", "")
	uid := s.sameUID(s.disk())
	s.define(`resources: [` + disk + `]`)
	s.Gone(s.ref("Storage", "storage"))
	s.has(s.disk(), uid)
	s.event(s.Namespace, "storage", "HooksSkipped")
}

func TestProtectInANestedInstanceHoldsTheOuterDeletion(t *testing.T) {
	s := start(t)
	s.defineStorage(`resources: [{id: kept, deletionPolicy: Protect, template: {}}]`)
	s.define(`resources: [` + storage + `, {id: other, dependsOn: [storage], template: {}}]`)
	app := s.readyApp("one", "")
	s.Delete(app)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.has(s.ConfigMap("other"), notTerminating)
	s.followAdvice(app)
	s.Condition(app, "Ready", "Unknown", "ConfigMap kept would be deleted")
	s.followAdvice(s.ref("Storage", "storage"))
	s.Gone(app)

	// A confirmation on the nested instance is enough by itself.
	app = s.readyApp("one", "")
	s.Delete(app)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.annotate(s.ref("Storage", "storage"), "weft.kro.run/confirm-delete: ConfigMap/kept")
	s.Gone(app)
}

func TestMoveWaitsForANestedInstanceThatIsNotMadeYet(t *testing.T) {
	s := start(t)
	s.defineStorage(`resources: [{id: a, template: {}}]`)
	s.define(`resources: [{id: a, template: {}}, {id: b, template: {kind: Secret}}]`)
	app := s.readyApp("one", "")
	uid := s.sameUID(s.ConfigMap("a"))
	s.define(`resources: [{id: gate, externalRef: {}}, {id: storage, dependsOn: [gate], template: {kind: Storage}}]`)
	s.notReady(app, "gate")
	s.Gone(s.Secret("b"))
	s.put("ConfigMap", "gate", "")
	s.Eventually(s.ConfigMap("a"), `metadata: {labels: {kro.run/instance-kind: Storage}}`)
	s.has(s.ConfigMap("a"), uid)
}

func TestRenamedNestedInstanceReplacesOneWhoseChildrenHaveTheSameNames(t *testing.T) {
	s := start(t)
	s.defineStorage(`resources: [{id: a, template: {}}]`)
	s.define(`resources: [` + storage + `]`)
	app := s.readyApp("one", "")
	s.define(`resources: [{id: storage, template: {kind: Storage, metadata: {name: renamed}}}]`)
	s.Gone(s.ref("Storage", "storage"))
	s.Eventually(s.ConfigMap("a"), `metadata: {labels: {kro.run/instance-name: renamed}}`)
	s.Ready(app)
}

func TestResourcesThatDependOnEachOtherMoveOutUnconfirmed(t *testing.T) {
	s := start(t)
	const own = `
resources:
- {id: login, template: {kind: Secret, stringData: {password: $<random.password(16)>}}}
- {id: disk, dependsOn: [login], template: ` + volume + `}
- {id: key, template: {kind: Secret, metadata: {name: '${disk.metadata.name}-key'}, stringData: {password: $<random.password(16)>}}}`
	s.defineStorage(own)
	s.define(`resources: [` + storage + `]`)
	app := s.readyApp("one", "")
	disk, key := s.sameUID(s.disk()), s.sameUID(s.Secret("disk-key"))
	s.define(own)
	s.Gone(s.ref("Storage", "storage"))
	s.Ready(app)
	s.has(s.disk(), disk)
	s.has(s.Secret("disk-key"), key)
}

func TestAppliedObjectLosesAReferenceThatItsFormerOwnerPatchedOn(t *testing.T) {
	s := start(t)
	const own = `resources: [{id: a, template: {}}]`
	s.defineStorage("ownerReferences: true\n" + `resources: [{id: a, updatePolicy: CreateOnly, template: {}}]`)
	s.define(own)
	s.readyApp("one", "")
	s.define(`resources: [` + storage + `]`)
	s.Eventually(s.ConfigMap("a"), `metadata: {ownerReferences: [{kind: Storage}]}`)
	s.define(own)
	s.Gone(s.ref("Storage", "storage"))
	s.has(s.ConfigMap("a"), `metadata: {ownerReferences: []}`)
}
