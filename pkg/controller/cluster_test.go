package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOldClusterIsRefusedAtOnce(t *testing.T) {
	for _, version := range []string{"v1.30.0", "v1.30.4-eks-a737599", "v1.34.1+k3s1", "v2.0.0"} {
		assert.NoError(t, checkVersion(version))
	}
	err := checkVersion("v1.29.15-gke.100")
	assert.ErrorContains(t, err, "needs Kubernetes 1.30 or later, and this cluster runs v1.29.15-gke.100")
	assert.True(t, needsAPerson(err))
}
