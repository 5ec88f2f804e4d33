package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
)

// cluster is an API server in memory. Its world's lock guards it.
type cluster struct {
	world *World
	ref   graph.ClusterRef
	// given has the objects that something else made. One under a child's name supplies what a cluster would add to that child.
	given objects
	// assumed has what World.AssumeReady has made up: whole objects, and fields of others.
	assumed objects
	applied map[graph.Identity]*applied
	// sets has the applied objects by their ApplySet.
	sets map[string]map[graph.Identity]bool
	// patches has the fields that each manager has put on an object.
	patches map[graph.Identity]map[string]kube.Contribution
	// version counts the writes, and creations those of each name.
	version   int
	creations map[graph.Identity]int
}

func newCluster(world *World, ref graph.ClusterRef) *cluster {
	// An object is given for a Secret's name, before it is known which namespace that Secret is in.
	if world.given[ref.Name] == nil {
		world.given[ref.Name] = objects{}
	}
	return &cluster{
		world: world, ref: ref, given: world.given[ref.Name], assumed: objects{}, applied: map[graph.Identity]*applied{},
		sets: map[string]map[graph.Identity]bool{}, patches: map[graph.Identity]map[string]kube.Contribution{}, creations: map[graph.Identity]int{},
	}
}

// list returns the objects of a kind that a watch picks. With a set it leaves out those that were
// merely given, and unless the watch names one object, those of other ApplySets.
func (c *cluster) list(watch engine.Watch, set string) (objects []*kube.Object, err error) {
	kind, known := c.world.kinds[watch.Resource.GroupResource()]
	selector, err := labels.Parse(watch.Labels)
	if !known || err != nil {
		return nil, err
	}
	var ids []graph.Identity
	switch {
	case watch.Name != "" && kind.Namespaced == (watch.Namespace != ""):
		ids = append(ids, graph.Identity{GroupKind: kind.GroupKind(), Namespace: watch.Namespace, Name: watch.Name})
	case set != "":
		ids = slices.Collect(maps.Keys(c.sets[set]))
	default:
		ids = slices.AppendSeq(slices.Collect(maps.Keys(c.applied)), maps.Keys(c.assumed))
		for id := range c.given {
			if id.Namespace == "" && kind.Namespaced {
				id.Namespace = c.world.namespace()
			}
			ids = append(ids, id)
		}
	}
	ids = slices.DeleteFunc(ids, func(id graph.Identity) bool {
		return id.GroupKind != kind.GroupKind() || cmp.Or(watch.Namespace, id.Namespace) != id.Namespace || cmp.Or(watch.Name, id.Name) != id.Name || set != "" && c.applied[id] == nil
	})
	slices.SortFunc(ids, compareIdentities)
	for _, id := range slices.Compact(ids) {
		object, err := c.object(id)
		if err != nil {
			return nil, err
		}
		if object != nil && selector.Matches(labels.Set(object.Labels())) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (c *cluster) UID(context.Context) (string, error) {
	return string(uidOf(graph.Identity{Cluster: c.ref}, 0)), nil
}

func (c *cluster) Kind(_ context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	w := c.world
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, kind := range w.kinds {
		if kind.GroupKind() == gvk.GroupKind() && cmp.Or(gvk.Version, kind.Version) == kind.Version {
			return kind, nil
		}
	}
	if gvk.Version == "" || w.Kinds == nil {
		return graph.Kind{}, fmt.Errorf("kind %s is %w", gvk.Kind, graph.ErrUnknownKind)
	}
	kind, err := w.Kinds.Kind(gvk)
	if err == nil {
		w.learn(kind)
	}
	return kind, err
}

func (c *cluster) CRD(name string) *kube.Object {
	w := c.world
	w.mu.Lock()
	defer w.mu.Unlock()
	kind, known := w.kinds[schema.ParseGroupResource(name)]
	if !known || w.CRD == nil {
		return nil
	}
	metadata := w.CRD(kind.GroupVersionKind)
	if metadata == nil {
		return nil
	}
	crd, _ := kube.Encode(map[string]any{"metadata": metadata}) // it has metadata, so it is an object
	return crd
}

func (c *cluster) Open(watch engine.Watch, set string) engine.Cache {
	w := c.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.current; set != "" && o != nil {
		if o.sets == nil {
			o.sets = map[*cluster]string{}
		}
		o.sets[c], w.bySet[set] = set, o
	}
	return cache{c, watch, set}
}

func (c *cluster) Opened(engine.Watch) engine.Cache           { return nil }
func (c *cluster) Client(_ string, dryRun bool) engine.Client { return client{c, dryRun} }

// cache reads straight from its cluster, so it is never behind.
type cache struct {
	cluster *cluster
	watch   engine.Watch
	set     string
}

func (c cache) read(watch engine.Watch) []*kube.Object {
	w := c.cluster.world
	w.mu.Lock()
	defer w.mu.Unlock()
	objects, err := c.cluster.list(watch, c.set)
	w.failure = cmp.Or(w.failure, err)
	return objects
}

func (c cache) Get(namespace, name string) *kube.Object {
	watch := c.watch
	watch.Namespace, watch.Name = namespace, name
	if objects := c.read(watch); len(objects) > 0 {
		return objects[0]
	}
	return nil
}

func (c cache) List() []*kube.Object { return c.read(c.watch) }

func (cache) Wait(context.Context) error { return nil }
func (cache) Err() error                 { return nil }
func (cache) Wrote(*kube.Object)         {}
func (cache) Deleted(*kube.Object)       {}
