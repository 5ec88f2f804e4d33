// Package memory is the target of weft render and weft test: clusters that exist
// only in memory, with a clock that moves only when it is told to.
//
// A World plays three parts. It is the API server of each cluster (cluster.go and
// client.go). It is the other controllers, which report status (status.go). And it is
// Weft's controller, for one owner and for those nested in it (owner.go). They all share
// the same objects, so a nested instance is made, read and deleted as in a real cluster.
package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/target/standin"
	"example.com/weft/pkg/api"
)

// PlaceholderUID is the uid of an instance that has none yet.
const PlaceholderUID = "00000000-0000-0000-0000-000000000000"

const (
	// maxRounds ends a run in which owners or stand-ins keep changing each other's objects.
	maxRounds = 100
	// maxTimers bounds the moments at which one wait stops for a pass. The rest of it then goes by at once.
	maxTimers = 1000
)

// Epoch is when everything happens unless a World says otherwise, so that results do not depend on the clock.
var Epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// World is a set of clusters with one outermost owner. Its exported fields may change between
// calls of Settle. In those that go by resource id, a resource of a nested owner is OUTER/INNER.
type World struct {
	// Definition serves the outermost owner.
	Definition
	// Nested returns what serves a child that is an owner itself, or nil. It may be nil.
	Nested func(id string, object map[string]any) (*Definition, error)
	// Kinds finds the kinds that are computed. Validator returns what admits the objects
	// of a kind, and CRD the metadata of its CRD. Each may be nil, and so may their answers.
	Kinds     graph.Catalog
	Validator func(schema.GroupVersionKind) (*admission.Validator, error)
	CRD       func(schema.GroupVersionKind) *metav1.ObjectMeta
	Defaults  engine.Defaults
	// Now is the time of the next passes. It is Epoch if it is zero.
	Now time.Time
	// Invent fills in what only a cluster can know, such as uids and passwords.
	// Without it, whatever reads them waits.
	Invent bool
	// AssumeReady goes further: nothing waits, and any value that is missing is made up.
	AssumeReady bool
	// Lifelong says that the world sees the owner's whole life, and not one moment of it. An owner is
	// then deleted when it expires and left alone while it is suspended, and no given object has its patches yet.
	Lifelong bool

	// Healthy, StandIns and Reports give objects their status, each over the one before.
	// Healthy and Reports go by resource id.
	Healthy  map[string]bool
	StandIns standin.Set
	Reports  map[string]map[string]any
	// Unreachable has the names of the kubeconfig Secrets whose clusters do not answer.
	Unreachable []string

	// mu guards what a pass reads and writes from its many goroutines. Passes never overlap.
	mu       sync.Mutex
	clusters map[graph.ClusterRef]*cluster
	kinds    map[schema.GroupResource]graph.Kind
	// given has the objects that something else made, by the name of their cluster's Secret.
	given map[string]objects
	// changed says that something has been written that a pass may have missed.
	changed bool
	// failure is a stand-in's that came up while objects were read.
	failure error

	// owners has each after the one that made it. current is the one whose pass is under way.
	root, current *owner
	owners        []*owner
	bySet         map[string]*owner
	nesting       engine.Nesting
	// written has the objects that the current pass has applied in the owner's own cluster.
	written []graph.Identity
	// references has those of each owner's references that Healthy or Reports speak of.
	references map[*owner][]graph.Result
	// released has the resource id of each object that an owner has let go of.
	released map[graph.Identity]string
	// assumed names what AssumeReady has made up.
	assumed []string
}

type objects = map[graph.Identity]map[string]any

func (w *World) now() time.Time { return cmp.Or(w.Now, Epoch) }

func (w *World) invents() bool { return w.Invent || w.AssumeReady }

// namespace is that of a given object that names none.
func (w *World) namespace() string {
	if w.root == nil {
		return "default"
	}
	return cmp.Or(w.root.id.Namespace, "default")
}

func (w *World) cluster(ref graph.ClusterRef) *cluster {
	if w.clusters == nil {
		w.clusters, w.kinds, w.given = map[graph.ClusterRef]*cluster{}, map[schema.GroupResource]graph.Kind{}, map[string]objects{}
		w.bySet, w.references, w.released = map[string]*owner{}, map[*owner][]graph.Result{}, map[graph.Identity]string{}
		w.nesting.MaxDepth, w.nesting.MaxDescendants = engine.DefaultMaxDepth, engine.DefaultMaxDescendants
		for _, kind := range engine.KindsRead {
			w.learn(kind)
		}
	}
	if ref.Key = ""; w.clusters[ref] == nil {
		w.clusters[ref] = newCluster(w, ref)
	}
	return w.clusters[ref]
}

func (w *World) home() *cluster { return w.cluster(graph.ClusterRef{}) }

// locate returns the cluster that an object is in, and its name there.
func (w *World) locate(id graph.Identity) (*cluster, graph.Identity) {
	c := w.cluster(id.Cluster)
	id.Cluster = graph.ClusterRef{}
	return c, id
}

func (w *World) learn(kind graph.Kind) { w.kinds[kind.Resource().GroupResource()] = kind }

// Home implements engine.Targets.
func (w *World) Home() engine.Target {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.home()
}

// Remote implements engine.Targets. Each Secret leads to a cluster of its own, whether or not it was given.
func (w *World) Remote(_ context.Context, ref graph.ClusterRef, _ *kube.Object) (engine.Target, error) {
	if slices.Contains(w.Unreachable, ref.Name) {
		return nil, &graph.Wait{Reason: api.ReasonClusterUnreachable, Message: "the cluster of Secret " + ref.Name + " does not answer"}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cluster(ref), nil
}

// Settle stores the outermost owner, which must have been admitted, and runs passes
// until nothing more changes. An owner that has gone is not made again.
func (w *World) Settle(ctx context.Context, object map[string]any) *Result {
	u := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	u.SetUID(cmp.Or(u.GetUID(), PlaceholderUID))
	home := w.home()
	if w.root == nil {
		w.root = &owner{kind: w.Program.Kind(), id: graph.Identity{GroupKind: w.Program.Kind().GroupKind(), Namespace: u.GetNamespace(), Name: u.GetName()}}
		w.owners = []*owner{w.root}
		home.store(w.root.id, &applied{uid: u.GetUID(), created: w.now(), owner: w.root})
	}
	if !w.root.gone {
		home.applied[w.root.id].admitted = u.Object
		w.serve(w.root, &w.Definition)
	}
	for _, o := range w.owners {
		// The clock stands still, so the engine would take the edits of many calls for a storm of writes.
		o.memory = &engine.Memory{}
		w.findDefinition(o.id)
	}
	return w.run(ctx, w.now())
}

// Delete deletes the outermost owner after a Settle, and runs passes until nothing more changes.
func (w *World) Delete(ctx context.Context) *Result {
	w.home().delete(w.root.id)
	return w.run(ctx, w.now())
}

// WaitUntil lets time go by after a Settle. It stops for passes at each moment that one has asked for.
func (w *World) WaitUntil(ctx context.Context, end time.Time) *Result { return w.run(ctx, end) }

func (w *World) run(ctx context.Context, end time.Time) *Result {
	w.root.changes = nil
	rested := w.comeToRest(ctx)
	for timers := 0; rested && w.now().Before(end); timers++ {
		next := end
		for _, o := range w.owners {
			if due := o.last.RequeueAt; due.After(w.now()) && due.Before(next) && timers < maxTimers {
				next = due
			}
		}
		w.Now = next
		rested = w.comeToRest(ctx)
	}
	result := w.result()
	if !rested {
		result.State, result.Reason, result.Message = api.InstanceError, api.ReasonNotReady, "the objects do not come to rest, since each change leads to another"
	}
	return result
}

// comeToRest gives each owner a pass, round after round, until one round changes nothing.
func (w *World) comeToRest(ctx context.Context) bool {
	for rounds := 0; rounds < maxRounds; rounds++ {
		w.changed = false
		// The list grows on the way down, as specs reach nested owners. On the way back, their status reaches the outer ones.
		for n := 0; n < len(w.owners) && ctx.Err() == nil; n++ {
			w.pass(ctx, w.owners[n])
		}
		for n := len(w.owners) - 2; n >= 0 && w.changed && ctx.Err() == nil; n-- {
			w.pass(ctx, w.owners[n])
		}
		w.owners = slices.DeleteFunc(w.owners, func(o *owner) bool { return o.gone })
		switch {
		case ctx.Err() != nil:
			return false
		case w.changed, w.endGrace():
		case w.AssumeReady && w.assume():
			rounds = 0
		default:
			return true
		}
	}
	return false
}

// endGrace tells nested owners that the outer ones have had their say, for which a controller can only wait a moment.
func (w *World) endGrace() (ended bool) {
	for _, o := range w.owners {
		ended = o.memory.EndGrace() || ended
	}
	return ended
}
