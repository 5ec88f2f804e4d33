// Package definition reconciles ResourceGraphDefinitions. One pass over a
// definition (reconcile.go) runs these phases, each of which takes a snapshot of
// what the cluster holds and returns what it found:
//
//   - claim: is the definition this shard's? (shard.go)
//   - accept: compile the spec, install its CRD and store it as a revision (accept.go, crd.go)
//   - serve: hand the revisions to package instance
//   - roll: move some instances to the newest revision, as package rollout plans it (rollout.go)
//   - migrate: rewrite stored instances after a change of version (migrate.go, versions.go)
//   - record and tidy: note what a restore will need, and collect old revisions (restore.go, revisions.go)
//   - finalize: let a deleted definition go after its instances (finalize.go)
//   - report: compute the status, and write it if it differs (status.go, report.go)
//
// Instances are served from stored revisions and never from the definition
// itself, so an edit that is refused changes nothing for them.
//
// partition.go and share.go let several processes divide the instances of one definition.
package definition

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/controller/conversion"
	"example.com/weft/internal/controller/instance"
	"example.com/weft/internal/controller/metrics"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// Config is what a Controller works with.
type Config struct {
	Client    kube.Client
	Catalog   *catalog.Catalog
	Instances *instance.Reconciler
	Webhook   *conversion.Webhook
	Storage   conversion.Storage
	Queue     dynamiccontroller.QueueOptions
	Limits    graph.Limits
	// MaxRevisions is how many of a definition are kept, beside those in use.
	MaxRevisions  int
	MessageLength int
	// DeleteCRDs deletes a definition's CRD with it.
	DeleteCRDs bool
	// Standby says that another process may write until Lead is called.
	Standby bool
	Shards  Shards
	Events  record.EventRecorder
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Controller reconciles the definitions of one shard.
type Controller struct {
	Config
	queue       *dynamiccontroller.Queue
	informers   *dynamiccontroller.Informers
	definitions *dynamiccontroller.Subscription
	revisions   *dynamiccontroller.Subscription
	leading     atomic.Bool
	// failedTrials has a failedTrial for each definition whose new version could not be read.
	failedTrials sync.Map

	mu     sync.Mutex
	states map[string]*state
}

// New returns a Controller once it has seen all definitions and revisions. It
// writes nothing until Lead is called.
func New(ctx context.Context, config Config) (*Controller, error) {
	c := &Controller{Config: config, states: map[string]*state{}, informers: config.Client.Informers(ctx, api.LabelDefinitionName)}
	config.Queue.Done = c.done
	c.queue = dynamiccontroller.NewQueue(config.Queue)
	c.definitions = c.watch(dynamiccontroller.Watch{Resource: api.Definitions}, func(object *kube.Object) string { return object.Name })
	c.revisions = c.watch(dynamiccontroller.Watch{Resource: api.Revisions}, revision.DefinitionName)
	for _, subscription := range []*dynamiccontroller.Subscription{c.definitions, c.revisions} {
		if err := subscription.Sync(ctx); err != nil {
			c.definitions.Close()
			c.revisions.Close()
			return nil, err
		}
	}
	config.Catalog.OnChange(c.kindsChanged)
	config.Webhook.OnChange(c.wakeAll)
	return c, nil
}

func (c *Controller) watch(watch dynamiccontroller.Watch, nameOf func(*kube.Object) string) *dynamiccontroller.Subscription {
	return c.informers.Subscribe(watch, "", func(event dynamiccontroller.Event) {
		if object := cmp.Or(event.New, event.Old); object != nil {
			c.wake(nameOf(object))
		}
	})
}

// Each definition is a kind of its own to the queue, so that all workers can be used.
func keyOf(name string) dynamiccontroller.Key {
	return dynamiccontroller.Key{Kind: strings.Clone(name)}
}

func (c *Controller) wake(name string) { c.queue.Add(keyOf(name), dynamiccontroller.Change) }

func (c *Controller) kindsChanged(change catalog.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, state := range c.states {
		if state.interests.has(change.Group) || state.interests.has(change.Name) {
			c.wake(name)
		}
	}
}

// Run works until ctx ends. The work under way then goes on until it ends, or work does.
func (c *Controller) Run(ctx, work context.Context) {
	c.queue.Run(ctx, func(key dynamiccontroller.Key) error { return c.reconcile(work, key.Kind) })
}

// Lead lets the Controller write.
func (c *Controller) Lead() {
	c.leading.Store(true)
	c.wakeAll()
}

func (c *Controller) wakeAll() {
	for _, object := range c.definitions.List() {
		c.wake(object.Name)
	}
	for _, object := range c.revisions.List() {
		c.wake(revision.DefinitionName(object))
	}
}

func (c *Controller) done(key dynamiccontroller.Key, _ time.Duration, err error) {
	if panicked, ok := errors.AsType[*dynamiccontroller.PanicError](err); ok {
		c.Metrics.Panics.Inc()
		c.Log.Error("reconciling a definition panicked", "definition", key.Kind, "error", panicked.Value, "stack", string(panicked.Stack))
	} else if err != nil && !apierrors.IsConflict(err) && !errors.Is(err, context.Canceled) {
		c.Log.Warn("reconciling a definition will be retried", "definition", key.Kind, "error", err)
	}
}

// state is what lasts from one reconcile of a definition to the next. Only the
// worker that has the definition touches it, but for what says otherwise.
type state struct {
	name string
	// interests, which any goroutine may use, has the API groups and the CRD that the definition depends on.
	interests interests
	// attention, which any goroutine may use, is how soon a change of an instance matters. 0 is never.
	attention atomic.Int64

	history *dynamiccontroller.Subscription
	// These save decoding, compiling and reading again what has not changed.
	revisions map[types.UID]revision.Stored
	compilers map[compilerKey]*compiler
	crd       *installed

	served    *instance.Served
	migration *migration
	// assignments has those that were last seen during a rollout, to put back any that is dropped.
	assignments map[types.UID]rollout.Assignment
	// remaining shows a follower its instances of a deleted definition.
	remaining *dynamiccontroller.Subscription
	// pendingSince is when the definition began to wait for its CRD or its instances.
	pendingSince time.Time
	// strandedSince is when the Lease of the shard that holds the definition was first seen as holderRenewed.
	strandedSince time.Time
	holderRenewed string
	// unsure says that an instance may have been moved without the cache showing it.
	unsure bool
}

func (c *Controller) stateOf(name string) *state {
	c.mu.Lock()
	s := c.states[name]
	c.mu.Unlock()
	if s != nil {
		return s
	}
	s = &state{unsure: c.Standby}
	label := name
	if takeover.MayBeHashed(name) {
		label = "" // All revisions are gone through, since the label does not tell.
	}
	s.name, s.history = name, c.informers.Subscribe(dynamiccontroller.Watch{Resource: api.Revisions}, label, func(dynamiccontroller.Event) {})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.states[name] = s
	return s
}

// forget stops serving a definition, and returns when nothing more is written for it.
func (c *Controller) forget(name string) {
	c.mu.Lock()
	s := c.states[name]
	delete(c.states, name)
	c.mu.Unlock()
	if s != nil {
		s.stopServing()
		s.history.Close()
		if s.remaining != nil {
			s.remaining.Close()
		}
		c.Metrics.ForgetDefinition(name)
	}
}

func (s *state) stopServing() {
	if s.served != nil {
		s.served.Stop()
		s.served = nil
	}
}

type interests struct{ names sync.Map }

func (i *interests) add(name string) { i.names.Store(name, true) }

func (i *interests) has(name string) bool {
	_, found := i.names.Load(name)
	return found
}
