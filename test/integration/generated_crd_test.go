package integration

import "testing"

func TestDefinitionRecoversWhenATakenNameIsGivenUp(t *testing.T) {
	s := start(t)
	s.define(`{schema: {kind: Other, shortNames: [taken]}, resources: [{id: b, template: {}}]}`)
	const plain = `resources: [{id: a, template: {}}]`
	s.define(plain)
	rgd := s.submit("schema: {shortNames: [taken]}\n" + plain)
	s.Condition(rgd, "KindReady", "False", "is taken")
	s.define(plain)
}

func TestCRDThatLostItsLabelsSaysHowToGoOn(t *testing.T) {
	s := start(t)
	rgd := s.define(`resources: [{id: a, template: {}}]`)
	s.Patch(s.crd(), `metadata: {labels: null}`)
	s.Condition(rgd, "KindReady", "False", "crd apps.{{ns}}.test kro.run/owned=true kro.run/resource-graph-definition-name={{ns}}-app$")
	s.Patch(s.crd(), `metadata: {labels: {kro.run/owned: "true", kro.run/resource-graph-definition-name: {{ns}}-app}}`)
	s.readyApp("one", "")
}

func TestAnOldManifestWithoutASpecGetsItsConstants(t *testing.T) {
	s := start(t)
	s.define(`
schema:
  spec: {title: string, tier: string | required=true}
  previousVersions: [{apiVersion: v1alpha1, spec: {note: string}, renamed: {note: title}, toCurrent: {tier: legacy}}]
resources: [{id: a, template: {}}]`)
	s.Ready(s.oldApp("one", "note: a"))
	s.Apply(`{apiVersion: {{ns}}.test/v1alpha1, kind: App, metadata: {name: one}}`)
	s.has(s.ref("App", "one"), `spec: {tier: legacy, title: null}`)
}
