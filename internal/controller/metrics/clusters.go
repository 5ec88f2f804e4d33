package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

var clusterReachable = prometheus.NewDesc("weft_cluster_reachable", "1 if the cluster that a kubeconfig Secret leads to answers, else 0.", []string{"secret_namespace", "secret"}, nil)

// Clusters exports whether each other cluster can be reached, as read at each scrape.
func (m *Metrics) Clusters(reachable func() map[types.NamespacedName]bool) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(series chan<- prometheus.Metric) {
		for secret, answers := range reachable() {
			value := 0.0
			if answers {
				value = 1
			}
			series <- prometheus.MustNewConstMetric(clusterReachable, prometheus.GaugeValue, value, secret.Namespace, secret.Name)
		}
	}))
}
