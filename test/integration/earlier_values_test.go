package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const source = `
readiness: Exists
resources:
- {id: source, externalRef: {kind: Secret}}`

func TestRefusedEditOfAPodShowsNoEarlierValue(t *testing.T) {
	s := start(t)
	const spec = source + `
- {id: pod, template: {kind: Pod, spec: {containers: [{name: app, image: app, args: [$<string(source.data.k)>]}]}}}`
	s.put("Secret", "source", "stringData: {k: swordfish-42}")
	s.define(spec)
	app := s.readyApp("one", "")
	s.put("Secret", "source", "stringData: {k: another-value}")
	s.notReady(app, "pod updates may not change")
	assert.NotContains(t, s.told(app), "swordfish")
}

func TestNameFromASecretStaysMaskedWhenItsTemplateIsGone(t *testing.T) {
	s := start(t)
	s.put("Secret", "source", "stringData: {k: SWORDFISH-42}")
	s.define(source + `
- {id: single, deletionPolicy: Confirm, template: {metadata: {name: $<string(source.data.k).lowerAscii()>}}}
- {id: many, deletionPolicy: Confirm, forEach: [{end: '${["a", "b"]}'}], template: {metadata: {name: '${end}-${string(source.data.k).lowerAscii()}'}}}`)
	app := s.readyApp("one", "")
	s.define(source)
	s.waitsFor(app, "DeletionUnconfirmed")
	assert.NotContains(t, s.told(app), "swordfish")
	s.followAdvice(app)
	s.Gone(s.ConfigMap("swordfish-42"))
}

func TestEarlierValueInAnOperatorsStatusStaysMasked(t *testing.T) {
	s := start(t)
	s.put("Secret", "source", "stringData: {k: swordfish-42}")
	s.define(`schema: {status: {host: $<db.status.host>, noise: $<db.status.noise>}}` + source + `
- {id: db, template: {kind: Gadget, spec: {size: $<string(source.data.k)>}}}`)
	app := s.app("one", "")
	s.PatchStatus(s.gadget("db"), `{host: "root:swordfish-42@db"}`)
	s.Eventually(app, `status: {host: "root:***@db"}`)
	s.put("Secret", "source", "stringData: {k: another-value}")
	s.Eventually(s.gadget("db"), `spec: {size: another-value}`)
	s.PatchStatus(s.gadget("db"), `{host: "root:swordfish-42@db", noise: 1}`)
	s.Eventually(app, `status: {noise: 1}`)
	s.has(app, `status: {host: "root:***@db"}`)
}
