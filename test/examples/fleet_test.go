package examples

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFleetRunsInTheSandbox(t *testing.T) {
	s := startSandboxWith(t, "--clusters", "1")
	// The hub serves as the second site, which saves a control plane.
	s.kubectl("create secret generic cluster-2 --from-file " + filepath.Join(s.dir, "kubeconfig"))
	there := "--kubeconfig " + filepath.Join(s.dir, "state", "cluster-1", "kubeconfig") + " "
	require.Equal(t, "cluster-1", s.kubectl("get secrets -l weft.kro.run/sandbox-cluster -o jsonpath={.items[*].metadata.name}"))

	s.applyAndWait("", "examples/fleet/rgd.yaml")
	s.applyAndWait("", "examples/fleet/instance.yaml")
	s.eventually("get fleetapp/storefront -o jsonpath={.status.ready}", `^{"cluster-1":2,"cluster-2":1}$`)
	require.Equal(t, "2", s.kubectl(there+"get deployment/storefront -o jsonpath={.spec.replicas}"))
	require.Equal(t, "1", s.kubectl("get deployment/storefront -o jsonpath={.spec.replicas}"))

	s.kubectl(`patch fleetapp/storefront --type merge -p {"spec":{"sites":[{"cluster":"cluster-2"}]}}`)
	s.eventually("get configmap/storefront-weights -o jsonpath={.data}", `^{"cluster-2":"1"}$`)
	s.eventually(there+"get deployments -o name", `^$`)

	s.kubectl("delete fleetapp/storefront")
	require.Empty(t, s.kubectl("get deployments -o name"))
}
