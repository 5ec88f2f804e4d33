package metrics

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

var ourName = regexp.MustCompile(`\b(?:weft|instance|rgd|dynamic_controller|rest_client)_[a-z_]+`)

func TestManualNamesExactlyTheMetricsThatExist(t *testing.T) {
	descriptions := make(chan *prometheus.Desc, 1000)
	metrics := New()
	metrics.Clusters(func() map[types.NamespacedName]bool { return map[types.NamespacedName]bool{{Name: "site"}: true} })
	metrics.Registry.Describe(descriptions)
	close(descriptions)
	// These are added by the parts whose values they read.
	declared := []string{"dynamic_controller_queue_length", "dynamic_controller_gvr_count", "dynamic_controller_watch_count", "weft_cluster_connections"}
	for description := range descriptions {
		declared = append(declared, ourName.FindAllString(description.String(), 1)...)
	}

	page, err := os.ReadFile("../../../docs/operations.md")
	require.NoError(t, err)
	assert.ElementsMatch(t, declared, slices.Compact(slices.Sorted(slices.Values(ourName.FindAllString(string(page), -1)))))
}
