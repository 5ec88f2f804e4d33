package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRenderShowsClustersAndPatches(t *testing.T) {
	const input = `{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: g}, spec: {nodes: [
  {id: zone, cluster: {kubeconfigSecret: {name: edge}}, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: zone}}},
  {id: far, cluster: {kubeconfigSecret: {name: edge}}, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: far}, data: {zone: "${zone.data.name}"}}},
  {id: label, patch: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}}]}}`
	all := weft(input, "render", "-", "--assume-ready")
	assert.Contains(t, all.stdout, "# far: in the cluster of Secret edge\napiVersion: v1\n")
	assert.Contains(t, all.stdout, "zone: assumed-zone-name\n")
	assert.Contains(t, all.stdout, "# label: a patch, with only the fields that it adds\napiVersion: v1\n")
	assert.Contains(t, all.stderr, "far: in the cluster of Secret edge")

	assert.NotContains(t, weft(input, "render", "-", "--assume-ready", "--cluster", "edge").stdout, "Namespace")
	assert.NotContains(t, weft(input, "render", "-", "--assume-ready", "--cluster", ".").stdout, "ConfigMap")
	assert.Contains(t, weft(input, "render", "-", "--assume-ready", "--cluster", "egde").stderr, `no object is in the cluster "egde"; give one of: . edge`)
}

func TestLifecyclePageShowsTheExample(t *testing.T) {
	const preview = "../../examples/preview"
	shown := fencedBlock.FindStringSubmatch(readText(t, "../../docs/lifecycle.md"))[2]
	assert.Contains(t, readText(t, preview+"/preview.test.yaml"), shown)
	tested := weft("", "test", "--strict", preview)
	assert.Zero(t, tested.code, tested.stdout)
}
