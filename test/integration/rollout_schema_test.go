package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// All revisions share one CRD. These tests see to it that what happens to the CRD does not get round a rollout.

func TestInstancesThatTheNewSchemaMadeUnreadyStillHaltARollout(t *testing.T) {
	t.Parallel()
	const fields, paused = "note: string | default=none", hastyRollout + ", paused: true"
	for name, c := range map[string]struct{ fields, spec, message string }{
		"a field is added":               {"added: string, note: string", "added: x, note: x", "does not know"},
		"a field is left to its default": {fields, "", "does not set spec.note"},
		"a field is removed":             {"other: string", "", "does not set spec.note"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			// The first revision has no default with which to stand in for the field.
			rgd := s.define(s.edit(fleet("one", hastyRollout), fields, "note: string"))
			apps := []string{"a", "b"}
			for _, name := range apps {
				s.readyApp(name, "note: x")
			}
			s.annotate(rgd, `kro.run/allow-breaking-changes: "true"`)
			s.define(s.edit(s.edit(fleet("bad", paused), fields, c.fields), ", note: $<schema.spec.note>", ""))
			for _, name := range apps {
				s.Until("the new schema to hold", func() error {
					_, err := s.TryApply("{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: " + name + "}, spec: {" + c.spec + "}}")
					return err
				})
				s.notReady(s.ref("App", name), c.message)
			}
			s.Patch(rgd, `spec: {rollout: {paused: false}}`)
			s.Eventually(rgd, `status: {rollout: {state: Halted}}`)
			assert.Equal(t, []string{"a"}, s.on("bad"))
		})
	}
}

func TestANewDefaultGoesWithTheRollout(t *testing.T) {
	s := start(t)
	const before = `
rollout: {paused: true}
schema: {spec: {box: {note: string}}}
resources: [{id: out, template: {metadata: {name: "${schema.metadata.name}"}, data: {note: "${schema.spec.?box.?note.orValue('unset')}"}}}]`
	s.define(before)
	moved, waiting := s.readyApp("moved", "box: {}"), s.readyApp("waiting", "box: {}")
	rgd := s.define(s.edit(before, "note: string", "note: string | default=new"))
	s.annotate(moved, `weft.kro.run/revision: "2"`)
	s.Eventually(s.ConfigMap("moved"), `data: {note: new}`)
	s.Quiet()
	s.has(s.ConfigMap("waiting"), `data: {note: unset}`)
	s.has(waiting, `spec: {box: {note: null}}`)

	s.Patch(rgd, `spec: {rollout: {paused: false}}`)
	s.Eventually(waiting, `spec: {box: {note: new}}`)
	s.has(s.ConfigMap("waiting"), `data: {note: new}`)
}

func TestHaltedRolloutStaysHaltedWhenItsCRDIsDeleted(t *testing.T) {
	s := startAlone(t)
	rgd := s.haltOnA()
	old := s.Get(s.crd()).GetUID()
	s.Delete(s.crd())
	s.Until("a new CRD", func() error { return expect(s.Exists(s.crd()).GetUID() != old, "it is the old one") })
	s.Eventually(rgd, `status: {rollout: {state: Halted, total: 0, message: "~0 of 3 are back"}}`)
	for _, name := range []string{"c", "b", "a"} {
		s.Until("an instance to be admitted", func() error {
			_, err := s.TryApply("{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: " + name + "}}")
			return err
		})
	}
	s.Eventually(rgd, `status: {rollout: {state: Halted, total: 3, updated: 1, completeRevision: 1}}`)
	assert.Len(t, s.on("bad"), 1)
}

func TestAPinDoesNotLeadBackIntoOtherNamespaces(t *testing.T) {
	s := start(t)
	const open = `
crossNamespace: Allow
schema: {spec: {where: string}}
resources: [{id: out, template: {metadata: {namespace: "${schema.spec.where}"}}}]`
	s.namespace("{{ns}}-other")
	s.define(open)
	s.define(s.edit(open, "crossNamespace: Allow", ""))
	app := s.putWith("App", `name: one, annotations: {weft.kro.run/revision: "1"}`, "spec: {where: {{ns}}-other}")
	s.waitsFor(app, "NamespaceNotAllowed")
}
