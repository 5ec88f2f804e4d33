package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

func TestStatusTellsAGraphsOwnFieldsFromAddedOnes(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	s.Ready(s.graph("one", `[{id: child, template: {data: {own: x}}}]`))
	s.Patch(s.ConfigMap("child"), `data: {added: x}`)
	output := harness.Output(t, s.Command(harness.Weft(t), "status", "-n", s.Namespace, "graph/one"))
	assert.Contains(t, output, "data.added, by")
	assert.NotContains(t, output, "kro-graphengine")
}

func TestAGraphDoesNotAdoptItself(t *testing.T) {
	s := start(t)
	s.grantAll(s.Namespace)
	graph := s.graph("one", `[{id: me, adoptionPolicy: IfUnowned, template: {apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: one, labels: {a: b}}}}]`)
	s.notReady(graph, "cannot be its own child")
	s.remove(graph)
}
