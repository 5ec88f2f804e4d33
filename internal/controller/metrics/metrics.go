// Package metrics declares what the controller exports to Prometheus. A metric
// that means what one of kro's did has the same name.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are labelled only with the names of kinds, definitions and kubeconfig Secrets, never with values from objects.
type Metrics struct {
	Registry *prometheus.Registry

	InstanceTransitions *prometheus.CounterVec
	Instances           *prometheus.GaugeVec
	ChildWrites         *prometheus.CounterVec
	Panics              prometheus.Counter

	Builds, BuildErrors, DefinitionTransitions *prometheus.CounterVec
	BuildSeconds                               prometheus.Histogram
	DefinitionActive                           *prometheus.GaugeVec
	RevisionsIssued, RevisionsCollected        prometheus.Counter
	DefinitionDeletions                        prometheus.Counter
	RolloutState, RolloutInstances             *prometheus.GaugeVec

	Leader prometheus.Gauge

	// kro counted passes under two names, and dashboards use both.
	passes         []passMetrics
	requests       *prometheus.CounterVec
	requestSeconds *prometheus.HistogramVec
}

type passMetrics struct {
	total, errors *prometheus.CounterVec
	seconds       *prometheus.HistogramVec
}

// Pass counts one pass over an instance of a kind.
func (m *Metrics) Pass(kind string, took time.Duration, failed bool) {
	for _, passes := range m.passes {
		passes.total.WithLabelValues(kind).Inc()
		passes.seconds.WithLabelValues(kind).Observe(took.Seconds())
		if failed {
			passes.errors.WithLabelValues(kind).Inc()
		}
	}
}

// The labels that name an instance's kind and a definition.
const (
	kind       = "gvr"
	definition = "name"
)

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 9)}, labels)
	}
	passesAs := func(prefix, errors string) passMetrics {
		return passMetrics{
			total:   counters(prefix+"_total", "Passes over instances.", kind),
			errors:  counters(errors, "Passes that will be retried.", kind),
			seconds: seconds(prefix+"_duration_seconds", "Time of one pass.", kind),
		}
	}
	return &Metrics{
		Registry: registry,

		passes: []passMetrics{passesAs("instance_reconcile", "instance_reconcile_errors_total"), passesAs("dynamic_controller_reconcile", "dynamic_controller_handler_errors_total")},

		InstanceTransitions: counters("instance_state_transitions_total", "Changes of an instance's state.", kind, "from_state", "to_state"),
		Instances:           gauges("weft_instances", "Instances in each state.", kind, "state"),
		ChildWrites:         counters("weft_child_writes_total", "Children created, updated, replaced, deleted or released.", kind, "action"),
		Panics:              counters("dynamic_controller_reconcile_panics_total", "Passes that panicked.").WithLabelValues(),

		Builds:                counters("rgd_graph_build_total", "Compilations.", definition),
		BuildErrors:           counters("rgd_graph_build_errors_total", "Compilations that found errors.", definition),
		DefinitionTransitions: counters("rgd_state_transitions_total", "Changes of a definition's state.", definition, "from", "to"),
		BuildSeconds:          seconds("rgd_graph_build_duration_seconds", "Time of one compilation.").WithLabelValues().(prometheus.Histogram),
		DefinitionActive:      gauges("weft_definition_active", "1 if the definition is Active, else 0.", definition),
		RevisionsIssued:       counters("rgd_graph_revision_issue_total", "Revisions issued.").WithLabelValues(),
		RevisionsCollected:    counters("rgd_graph_revision_gc_deleted_total", "Old revisions deleted.").WithLabelValues(),
		DefinitionDeletions:   counters("rgd_deletions_total", "Definitions deleted.").WithLabelValues(),
		RolloutState:          gauges("weft_rollout_state", "1 for the state that a rollout is in.", definition, "state"),
		RolloutInstances:      gauges("weft_rollout_instances", "The counts of a rollout.", definition, "count"),

		Leader: gauges("weft_leader", "1 if this process writes, 0 on a standby.").WithLabelValues(),

		requests:       counters("rest_client_requests_total", "Requests to the API server.", "method", "code"),
		requestSeconds: seconds("rest_client_request_duration_seconds", "Time until the API server answers.", "verb"),
	}
}

// Gauge exports a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, value func() int) {
	m.Registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) }))
}

// ForgetKind drops the series of a kind that is no longer served.
func (m *Metrics) ForgetKind(name string) {
	forget(kind, name, m.InstanceTransitions, m.Instances, m.ChildWrites)
	for _, passes := range m.passes {
		forget(kind, name, passes.total, passes.errors, passes.seconds)
	}
}

// ForgetDefinition drops the series of a definition that is no longer served.
func (m *Metrics) ForgetDefinition(name string) {
	forget(definition, name, m.Builds, m.BuildErrors, m.DefinitionTransitions, m.DefinitionActive)
	m.ForgetRollout(name)
}

// ForgetRollout drops the series of a definition's rollout.
func (m *Metrics) ForgetRollout(name string) {
	forget(definition, name, m.RolloutState, m.RolloutInstances)
}

type vector interface{ DeletePartialMatch(prometheus.Labels) int }

func forget(label, value string, vectors ...vector) {
	for _, vector := range vectors {
		vector.DeletePartialMatch(prometheus.Labels{label: value})
	}
}

// CountRequests wraps the transport to the API server.
func (m *Metrics) CountRequests(next http.RoundTripper) http.RoundTripper {
	return countingTransport{next, m}
}

type countingTransport struct {
	next    http.RoundTripper
	metrics *Metrics
}

func (t countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	started := time.Now()
	response, err := t.next.RoundTrip(request)
	code := "<error>"
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	t.metrics.requests.WithLabelValues(request.Method, code).Inc()
	t.metrics.requestSeconds.WithLabelValues(request.Method).Observe(time.Since(started).Seconds())
	return response, err
}
