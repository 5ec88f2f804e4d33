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
