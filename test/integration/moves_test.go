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
