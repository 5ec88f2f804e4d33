// Package owners runs the passes over instances and Graphs, which the engine calls owners.
//
// It has all that the two have in common: the queue, what is remembered between
// passes, the record and the finalizer, the status write, Events and metrics. It
// decides nothing about children. What differs is in a Handler, which finds the
// program for an owner and words its status. pass.go has the steps of a pass in order.
package owners

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/controller/metrics"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/target/live"
	"example.com/weft/pkg/api"
)

// Config is what a Reconciler works with.
type Config struct {
	Cluster *live.Cluster
	// Settings are the same for every pass.
	Settings engine.Settings
	// Partition is the share of each kind's owners that this process serves.
	Partition     dynamiccontroller.Partition
	MessageLength int
	Queue         dynamiccontroller.QueueOptions
	// RequestsPerNamespace bounds the requests in flight for one kind in one namespace.
	RequestsPerNamespace int
	// ConditionEvents asks for an Event at each change of a condition.
	ConditionEvents bool
	// Standby says that another process may write until Lead is called.
	Standby bool
	Events  record.EventRecorder
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Reconciler serves the owners of the kinds that it is given.
type Reconciler struct {
	config Config
	queue  *dynamiccontroller.Queue
	// costlySlot lets one pass at a time use much memory for its expressions. The limits bound each pass, but not all the workers together.
	costlySlot chan struct{}
	leading    atomic.Bool

	mu    sync.RWMutex
	kinds map[string]*Served
}

// New returns a Reconciler, which writes nothing until Lead is called.
func New(config Config) *Reconciler {
	r := &Reconciler{config: config, kinds: map[string]*Served{}, costlySlot: make(chan struct{}, 1)}
	config.Queue.Done = r.done
	r.queue = dynamiccontroller.NewQueue(config.Queue)
	config.Metrics.Gauge("dynamic_controller_queue_length", "Instances and Graphs that wait for a worker.", r.queue.Len)
	config.Metrics.Gauge("dynamic_controller_gvr_count", "Kinds that are served: those of definitions, and Graph.", func() int { return len(r.served()) })
	return r
}

// Run works until ctx ends. The passes under way then go on until they end, or work does.
func (r *Reconciler) Run(ctx, work context.Context) {
	// The engine reads the definitions and their revisions before it deletes data. This keeps their informers running, so that it costs no request.
	defer r.config.Cluster.Informers.Subscribe(dynamiccontroller.Watch{Resource: api.Definitions}, "", func(dynamiccontroller.Event) {}).Close()
	defer r.config.Cluster.Informers.Subscribe(dynamiccontroller.Watch{Resource: api.Revisions}, "", func(dynamiccontroller.Event) {}).Close()
	r.queue.Run(ctx, func(key dynamiccontroller.Key) error {
		if kind := r.kind(key.Kind); kind != nil {
			return kind.reconcile(work, key)
		}
		return nil
	})
}

// settings returns the settings of a pass that runs until ctx ends.
func (r *Reconciler) settings(ctx context.Context) engine.Settings {
	settings := r.config.Settings
	settings.Leave = func() { <-r.costlySlot }
	settings.Admit = func() bool {
		select {
		case r.costlySlot <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		}
	}
	return settings
}

// Lead lets the Reconciler write.
func (r *Reconciler) Lead() {
	r.leading.Store(true)
	for _, kind := range r.served() {
		kind.WakeAll(PriorityOf)
	}
}

func (r *Reconciler) kind(name string) *Served {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.kinds[name]
}

func (r *Reconciler) served() []*Served {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.kinds))
}

func (r *Reconciler) done(key dynamiccontroller.Key, took time.Duration, err error) {
	kind := r.kind(key.Kind)
	if kind == nil || !r.leading.Load() {
		return
	}
	retry, isRetry := errors.AsType[*retryError](err)
	r.config.Metrics.Pass(kind.label, took, err != nil && (!isRetry || !retry.aboutChild))
	if err == nil {
		return
	}
	log := kind.log(key)
	if panicked, ok := errors.AsType[*dynamiccontroller.PanicError](err); ok {
		r.config.Metrics.Panics.Inc()
		log.Error("a pass panicked", "error", err, "stack", string(panicked.Stack))
	} else {
		log.Debug("a pass will be retried", "error", err)
	}
}

// PriorityOf puts an owner first if it has changed since it was last served.
func PriorityOf(object *kube.Object) dynamiccontroller.Priority {
	if object.Deleting || gjson.Get(object.JSON(), "status.observedGeneration").Int() != object.Generation {
		return dynamiccontroller.Change
	}
	return dynamiccontroller.Backlog
}

// Serve starts to serve the owners of a kind.
func (r *Reconciler) Serve(kind Kind) *Served {
	resource := kind.Resource()
	served := &Served{
		reconciler: r, kind: kind,
		label:    strings.Join([]string{resource.Group, resource.Version, resource.Resource}, "/"),
		memories: map[types.NamespacedName]*memory{}, gates: map[string]*gate{},
	}
	served.stopped, served.stop = context.WithCancel(context.Background())
	// Events wake workers, which must find the kind whole.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kinds[kind.Name] = served
	served.objects = r.config.Cluster.Informers.Subscribe(dynamiccontroller.Watch{Resource: resource, Partition: r.config.Partition}, "", served.notify)
	// A reference to every object of the kind may have started this same informer.
	served.WakeAll(PriorityOf)
	return served
}
