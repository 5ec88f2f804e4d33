package integration

import (
	"testing"

	"example.com/weft/internal/tool/sandbox/controlplane"
)

func TestAPasswordIsNotLostWhenItsKubeconfigLeadsElsewhere(t *testing.T) {
	s := start(t)
	far := s.site("far")
	s.define(`resources: [{id: password, cluster: {kubeconfigSecret: {name: far}}, template: {kind: Secret, stringData: {p: "${random.password(16)}"}}}]`)
	app, password := s.readyApp("a", ""), s.Secret("password")
	kept := far.sameVersion(password)

	// The hub stands in for a third cluster.
	s.storeKubeconfig("far", cluster.Config(controlplane.Admin))
	s.waitsBecause(app, "DeletionUnconfirmed", "leads to another cluster")
	s.absent(password)
	s.storeKubeconfig("far", far.proxy.Config())
	s.Ready(app)
	far.has(password, kept)
}
