package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiffAcrossVersions(t *testing.T) {
	u := newUser(t)
	const first = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}}
spec:
  schema: {group: {{ns}}.test, kind: App, apiVersion: v1, spec: {count: integer | default=1, legacy: string}}
  resources:
    - {id: out, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: out}, data: {count: "${schema.spec.count}"}}}`
	second := u.edited(first, "schema.spec.count", "schema.spec.size", "apiVersion: v1, spec: {count: integer | default=1, legacy: string}",
		"apiVersion: v2, spec: {size: integer | default=1}, previousVersions: [{apiVersion: v1, spec: {count: integer | default=1, legacy: string}, renamed: {count: size}, dropped: [legacy]}]")
	u.Active(u.Apply(first))
	u.Ready(u.Apply(instance("App", "one", "{count: 7, legacy: old}")))
	edit := instance("App", "one", "{count: 8, legacy: private}")

	assert.Contains(t, u.diff(1, second), "0 of 1 instance affected")
	assert.Contains(t, u.diff(1, u.edited(second, "schema.spec.size", "schema.spec.size + 1")), `data.count: "7" -> "8"`)
	assert.Contains(t, u.diff(1, second, edit), `data.count: "7" -> "8"`)

	u.Active(u.Apply(second))
	shown := u.diff(1, edit)
	assert.Contains(t, shown, "spec.size: 7 -> 8")
	assert.Contains(t, shown, `data.count: "7" -> "8"`)
	assert.NotContains(t, shown, "private")
}
