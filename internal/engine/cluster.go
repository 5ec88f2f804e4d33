package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// cluster is one Target during one pass: the caches of the owner's children
// there, kept up to date with each answer from the server.
type cluster struct {
	target Target
	// ref, uid and hub are as in record.Cluster. They are zero for the owner's own cluster.
	ref      graph.ClusterRef
	uid, hub string
	// owner is the owner as this cluster knows it.
	owner apply.Owner
	// client acts as the owner's account, and controller with Weft's own rights.
	client, controller Client
	journal            *journal

	mu     sync.Mutex
	caches []childCache
	// seen has the children that the pass has come across, and that the server has not said are gone. Their cache
	// does not show one that has lost its label, and that may happen between any two steps of the pass.
	seen map[types.UID]apply.Member
}

// childCache holds the children of one kind.
type childCache struct {
	kind graph.Kind
	Cache
}

func newCluster(target Target, owner apply.Owner, journal *journal) *cluster {
	return &cluster{target: target, owner: owner, client: target.Client(owner.Account, false), controller: target.Client("", false), journal: journal, seen: map[types.UID]apply.Member{}}
}

func (c *cluster) isHome() bool { return c.uid == "" }

// isSameAs reports whether two are one cluster, through whichever Secrets. other may be nil.
func (c *cluster) isSameAs(other *cluster) bool { return other != nil && c.uid == other.uid }

// dryRun returns a client that asks what a write as the owner's account would do.
func (c *cluster) dryRun() Client { return c.target.Client(c.owner.Account, true) }

// children returns the cache for a kind, and opens it if need be.
func (c *cluster) children(kind graph.Kind) Cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.caches, func(open childCache) bool { return open.kind.GroupVersionKind == kind.GroupVersionKind }); at >= 0 {
		return c.caches[at].Cache
	}
	selector := api.LabelPartOf + ",!" + api.LabelShard
	if c.owner.Shard != "" {
		selector = api.LabelPartOf + "," + api.LabelShard + "=" + c.owner.Shard
	}
	cache := c.target.Open(Watch{Resource: kind.Resource(), Labels: selector}, c.owner.ID)
	c.caches = append(c.caches, childCache{kind, cache})
	return cache
}

func (c *cluster) openCaches() []childCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.caches)
}

// await waits for a cache. Its recovery is an event, so a failure needs no retry.
func (c *cluster) await(ctx context.Context, kind graph.Kind, cache Cache) error {
	err := cache.Wait(ctx)
	_, isWait := errors.AsType[*graph.Wait](err)
	switch {
	case err == nil || isWait:
		return err
	case errors.Is(err, dynamiccontroller.ErrSyncing), ctx.Err() != nil:
		c.journal.giveUp()
		return err
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the cluster no longer serves kind %s of %s", kind.Kind, kind.GroupVersion())
	case !c.isHome():
		return fmt.Errorf("the kubeconfig in Secret %s cannot list %s: %s", c.ref.Name, kind.Resource().GroupResource(), apply.Reason(err))
	default:
		return fmt.Errorf("the controller cannot list %s: %w", kind.Resource().GroupResource(), apply.Plain(err))
	}
}

// read returns the objects of a watch, whoever they belong to.
func (c *cluster) read(ctx context.Context, kind graph.Kind, watch Watch) ([]*kube.Object, error) {
	watch.Resource = kind.Resource()
	cache := c.target.Open(watch, "")
	if err := c.await(ctx, kind, cache); err != nil {
		return nil, err
	}
	return cache.List(), nil
}

// allOf returns all objects of a kind, or none if it is not served.
func (c *cluster) allOf(ctx context.Context, groupKind schema.GroupKind) ([]apply.Member, error) {
	kind, err := c.target.Kind(ctx, groupKind.WithVersion(""))
	if errors.Is(err, graph.ErrUnknownKind) {
		return nil, nil
	}
	if err != nil {
		c.journal.retry(err)
		return nil, err
	}
	objects, err := c.read(ctx, kind, Watch{})
	members := make([]apply.Member, len(objects))
	for n, object := range objects {
		members[n] = apply.Member{Kind: kind, Object: object}
	}
	return members, err
}

func watchOne(kind graph.Kind, namespace, name string) Watch {
	return Watch{Resource: kind.Resource(), Namespace: namespace, Name: name}
}

// watchObject returns one object whatever its labels, or nil. From now on a change to it starts a pass.
func (c *cluster) watchObject(ctx context.Context, kind graph.Kind, namespace, name string) (*kube.Object, error) {
	objects, err := c.read(ctx, kind, watchOne(kind, namespace, name))
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

// find returns the object under a child's name as far as it is cached, or nil. One
// without our label is cached only if an earlier pass has come across it.
func (c *cluster) find(child graph.Child) *kube.Object {
	live := c.children(child.Kind).Get(child.Namespace, child.Name)
	if live != nil && c.isLabelled(live) {
		return live
	}
	// Of another owner's child, only the watch by name tells us. The shared cache may be behind that, and starts no pass when it catches up.
	watch := watchOne(child.Kind, child.Namespace, child.Name)
	if earlier := c.target.Opened(watch); earlier == nil || earlier.Err() != nil || earlier.Get(child.Namespace, child.Name) == nil {
		return live
	}
	return c.target.Open(watch, "").Get(child.Namespace, child.Name)
}

// saw lays an answer from the server over the caches.
func (c *cluster) saw(kind graph.Kind, object *kube.Object) {
	c.children(kind).Wrote(object)
	c.overlay(watchOne(kind, object.Namespace, object.Name), object, Cache.Wrote)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, isSeen := c.seen[object.UID]; isSeen {
		c.seen[object.UID] = apply.Member{Kind: kind, Object: object}
	}
}

// sawGone is saw for an object that the server has said is gone.
func (c *cluster) sawGone(kind graph.Kind, object *kube.Object) {
	c.children(kind).Deleted(object)
	c.overlay(watchOne(kind, object.Namespace, object.Name), object, Cache.Deleted)
	c.forget(object)
}

// overlay tells the cache of a watch, if that is open, of an answer from the server. That causes
// no event for this owner, so what the pass has read there before needs a pass of its own.
func (c *cluster) overlay(watch Watch, object *kube.Object, tell func(Cache, *kube.Object)) {
	cache := c.target.Opened(watch)
	if cache == nil {
		return
	}
	before := cache.Get(object.Namespace, object.Name)
	tell(cache, object)
	if after := cache.Get(object.Namespace, object.Name); (before == nil) != (after == nil) || after != nil && after.ResourceVersion != before.ResourceVersion {
		c.journal.outdate(clusterWatch{c.uid, watch})
	}
}

// isLabelled reports whether the cache of the owner's children shows an object.
func (c *cluster) isLabelled(object *kube.Object) bool {
	return object.Label(api.LabelPartOf) == c.owner.ID && object.Label(api.LabelShard) == c.owner.Shard
}

// keepStray makes a child count as a member without its label, and watches it by name.
func (c *cluster) keepStray(kind graph.Kind, object *kube.Object) {
	c.target.Open(watchOne(kind, object.Namespace, object.Name), "").Wrote(object)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen[object.UID] = apply.Member{Kind: kind, Object: object}
}

func (c *cluster) forget(object *kube.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.seen, object.UID)
}

// members returns the owner's children. isOwn tells them from objects that only carry their label.
func (c *cluster) members(isOwn func(apply.Member) bool) []apply.Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cache := range c.caches {
		for _, object := range cache.List() {
			// Two versions of a kind show the same objects, and only one has our last write.
			member := apply.Member{Kind: cache.kind, Object: object}
			if seen, found := c.seen[object.UID]; found && kube.Newer(object.ResourceVersion, seen.ResourceVersion) || !found && isOwn(member) {
				c.seen[object.UID] = member
			}
		}
	}
	return slices.Collect(maps.Values(c.seen))
}

// list asks the server for the objects that carry the owner's label, and lays them
// over the caches. namespace is empty unless all children are known to be in it.
func (c *cluster) list(ctx context.Context, namespace string) ([]apply.Member, error) {
	var members []apply.Member
	for _, cache := range c.openCaches() {
		ref := kube.Ref{Resource: cache.kind.Resource()}
		if cache.kind.Namespaced {
			ref.Namespace = namespace
		}
		objects, err := c.controller.List(ctx, ref, api.LabelPartOf+"="+c.owner.ID)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("cannot list %s: %w", ref.Resource.GroupResource(), apply.Plain(err))
		}
		for _, object := range objects {
			cache.Wrote(object)
			members = append(members, apply.Member{Kind: cache.kind, Object: object})
		}
	}
	return members, nil
}
