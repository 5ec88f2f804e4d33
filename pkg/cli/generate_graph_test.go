package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGenerateForAGraph(t *testing.T) {
	got := weft(`
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: one, namespace: team}
spec:
  nodes:
  - {id: wanted, def: {noun: Secret}}
  - {id: computed, template: {apiVersion: v1, kind: "${wanted.noun}", metadata: {name: a}}}
  - id: group
    graph: {nodes: [{id: address, patch: {apiVersion: v1, kind: Service, metadata: {name: a}, status: {loadBalancer: {ingress: [{hostname: a}]}}}}]}
`, "generate", "rbac", "-")
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "weft:graph:team:one:account")
	assert.Contains(t, got.stdout, "services/status")
	assert.Contains(t, got.stderr, "computed is left out")

	assert.Contains(t, weft("", "generate", "jsonschema", "--graph").stdout, `"readyGates"`)
}
