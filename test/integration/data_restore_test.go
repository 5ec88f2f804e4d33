package integration

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

// loseWithDisk takes an instance and its volume away, and returns what a backup has of them.
func (s *scene) loseWithDisk(app harness.Ref) (instance, disk *unstructured.Unstructured) {
	s.t.Helper()
	instance, disk = s.Get(app), s.Get(s.disk())
	s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
	s.remove(app)
	s.letGo(s.disk())
	s.remove(s.disk())
	return instance, disk
}

const diskOnly = `
schema: {spec: {wanted: boolean | default=true}}
resources: [{id: disk, includeWhen: [$<schema.spec.wanted>], template: ` + volume + `}]`

func TestRestoredInstanceWaitsForDataWhoseIDWasRenamed(t *testing.T) {
	s := start(t)
	s.define(diskOnly)
	app := s.readyApp("one", "")
	instance, disk := s.loseWithDisk(app)
	s.define(s.edit(s.edit(diskOnly, "id: disk", "id: volume"), "Claim,", "Claim, metadata: {name: disk},"))
	s.restore(app, instance)
	s.waitsFor(app, "AwaitingRestore")
	s.absent(s.disk())
	s.restore(s.disk(), disk)
	s.Ready(app)
	s.Eventually(app, `metadata: {annotations: {internal.weft.kro.run/record: '~"stateful":\["volume"\]}'}}`)
}

func TestRestoredInstanceWaitsForDataThatWasExcludedAtFirst(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: gate, externalRef: {}}
- {id: disk, includeWhen: [$<present(gate)>], template: ` + volume + `}`)
	gate := s.put("ConfigMap", "gate", "")
	app := s.readyApp("one", "")
	instance, disk := s.loseWithDisk(app)
	s.remove(gate)
	s.restore(app, instance)
	s.Ready(app)
	s.put("ConfigMap", "gate", "")
	s.waitsFor(app, "AwaitingRestore")
	s.restore(s.disk(), disk)
	s.Ready(app)
}

func TestHeldChildThatIsRestoredAfterItsInstanceIsHeldAgain(t *testing.T) {
	s := start(t)
	s.define(diskOnly)
	s.readyApp("one", "")
	app := s.app("one", "wanted: false")
	s.waitsFor(app, "DeletionUnconfirmed")
	instance, disk := s.loseWithDisk(app)
	s.restore(app, instance)
	s.Ready(app)
	s.restore(s.disk(), disk)
	s.waitsFor(app, "DeletionUnconfirmed")
}

func TestRestoreDoesNotConfirmADeleteWhen(t *testing.T) {
	s := start(t)
	s.define(diskOnly)
	app := s.readyApp("one", "")
	s.define(diskOnly + "\ndeleteWhen: ['${time.now() > schema.metadata.creationTimestamp}']")
	s.waitsFor(app, "DeletionUnconfirmed")
	instance, disk := s.loseWithDisk(app)
	s.restore(app, instance)
	s.waitsFor(app, "AwaitingRestore")
	s.restore(s.disk(), disk)
	s.waitsFor(app, "DeletionUnconfirmed")
	s.has(app, notTerminating)
}

func TestUnwantedChildThatIsRestoredAfterItsInstanceIsPruned(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: old, template: {kind: ServiceAccount}}]`)
	app, old := s.readyApp("one", ""), s.ref("ServiceAccount", "old")
	instance, child := s.Get(app), s.Get(old)
	s.remove(app)
	s.define(`resources: [{id: config, template: {}}]`)
	s.restore(app, instance)
	s.Ready(app)
	s.restore(old, child)
	s.Gone(old)
	s.Eventually(app, `metadata: {annotations: {applyset.kubernetes.io/contains-group-kinds: ConfigMap}}`)
}
