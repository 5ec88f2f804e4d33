package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

// remotes has the other clusters that a pass has reached, or has tried to.
type remotes struct {
	targets Targets

	mu       sync.Mutex
	attempts map[graph.ClusterRef]func() (*cluster, error)
	byRef    map[graph.ClusterRef]*cluster
	// all is sorted by uid. It has a cluster once for each Secret that leads there, since each has rights of its own.
	all []*cluster
}

// clusters returns the owner's own cluster, and then the others that the pass has reached.
func (p *pass) clusters() []*cluster {
	p.remotes.mu.Lock()
	defer p.remotes.mu.Unlock()
	return append([]*cluster{p.home}, p.remotes.all...)
}

// reached returns the cluster that a Secret has led to in this pass, or nil.
func (p *pass) reached(ref graph.ClusterRef) *cluster {
	if ref == (graph.ClusterRef{}) {
		return p.home
	}
	p.remotes.mu.Lock()
	defer p.remotes.mu.Unlock()
	return p.remotes.byRef[ref]
}

func (p *pass) clusterWithUID(uid string) *cluster {
	all := p.clusters()
	if at := slices.IndexFunc(all, func(c *cluster) bool { return c.uid == uid }); at >= 0 {
		return all[at]
	}
	return nil
}

// connect returns the cluster that a Secret leads to. Each Secret is tried once in a pass.
func (p *pass) connect(ctx context.Context, ref graph.ClusterRef) (*cluster, error) {
	if ref == (graph.ClusterRef{}) {
		return p.home, nil
	}
	r := p.remotes
	r.mu.Lock()
	if r.attempts == nil {
		r.attempts, r.byRef = map[graph.ClusterRef]func() (*cluster, error){}, map[graph.ClusterRef]*cluster{}
	}
	if r.attempts[ref] == nil {
		r.attempts[ref] = sync.OnceValues(func() (*cluster, error) { return p.dial(ctx, ref) })
	}
	attempt := r.attempts[ref]
	r.mu.Unlock()
	return attempt()
}

// connectFor is connect for an object of a kind. The program knows kinds as the
// owner's own cluster serves them, so kind is checked against the other's, and set to that.
func (w *walker) connectFor(ctx context.Context, ref graph.ClusterRef, kind *graph.Kind) (*cluster, error) {
	c, err := w.connect(ctx, ref)
	if err != nil || c.isHome() {
		return c, err
	}
	there, err := w.kind(ctx, ref, kind.GroupVersionKind)
	switch {
	case errors.Is(err, graph.ErrUnknownKind):
		return nil, &graph.Wait{Message: fmt.Sprintf("waiting for the kind %s of %s to be installed in cluster %s", kind.Kind, kind.GroupVersion(), ref.Name)}
	case err != nil:
		return nil, apply.Plain(err)
	case there.Namespaced != kind.Namespaced:
		return nil, &graph.Failure{Reason: api.ReasonNotReady, Message: fmt.Sprintf(
			"the kind %s of %s has namespaces in only one of cluster %s and this one; install the same CRD in both", kind.Kind, kind.GroupVersion(), ref.Name)}
	}
	*kind = there
	return c, nil
}

// isReachedThrough reports whether a Secret of that name has led to a cluster. An empty name leads home.
func (p *pass) isReachedThrough(c *cluster, secret string) bool {
	p.remotes.mu.Lock()
	defer p.remotes.mu.Unlock()
	for ref, reached := range p.remotes.byRef {
		if reached == c && ref.Name == secret {
			return true
		}
	}
	return c.isHome() && secret == ""
}

func (p *pass) dial(ctx context.Context, ref graph.ClusterRef) (*cluster, error) {
	secret, err := p.kubeconfig(ctx, ref)
	if err != nil {
		return nil, err
	}
	target, err := p.remotes.targets.Remote(ctx, ref, secret)
	if errors.Is(err, dynamiccontroller.ErrSyncing) {
		p.journal.giveUp()
	}
	if err != nil {
		return nil, err
	}
	uid, err := target.UID(ctx)
	if err != nil {
		return nil, err
	}
	hub, err := p.hubFor(ctx, uid)
	if err != nil {
		return nil, p.retryIfDenied(err)
	}
	// The kubeconfig has rights of its own, so the owner's account plays no part there.
	owner := p.home.owner
	owner.Account, owner.ID = "", p.remoteSet(hub)

	r := p.remotes
	r.mu.Lock()
	defer r.mu.Unlock()
	c := newCluster(target, owner, p.journal)
	c.ref, c.uid, c.hub = ref, uid, hub
	at, _ := slices.BinarySearchFunc(r.all, c, compareClusters)
	r.all, r.byRef[ref] = slices.Insert(r.all, at, c), c
	return c, nil
}

// hubFor returns the uid under which another cluster knows the owner's. It is on record, so that a restored hub keeps its objects.
func (p *pass) hubFor(ctx context.Context, uid string) (string, error) {
	for _, recorded := range p.record.current().Clusters {
		if recorded.UID == uid {
			return recorded.Hub, nil
		}
	}
	return p.home.target.UID(ctx)
}

// remoteSet returns the owner's ApplySet id in another cluster. It covers the hub, so that two hubs never take
// each other's objects. It is not itself recorded, or whoever edits a record could claim another owner's children.
func (p *pass) remoteSet(hub string) string {
	return "applyset-" + apply.Digest(p.home.owner.ID+"."+hub) + "-v1"
}

// kindsOn returns the kinds that a record lists for the cluster and its Secret.
func (c *cluster) kindsOn(r record.Record) (kinds []schema.GroupKind) {
	if c.isHome() {
		return r.Inventory.Kinds()
	}
	for _, recorded := range r.Clusters {
		if c.is(recorded) {
			for _, kind := range recorded.Kinds {
				kinds = append(kinds, schema.ParseGroupKind(kind))
			}
		}
	}
	return kinds
}

// checkSameCluster holds back a stateful child whose Secret has come to lead elsewhere. That is a rename like any other.
func (w writer) checkSameCluster() error {
	r, c := w.record.current(), w.cluster
	moved := !c.isHome() && slices.ContainsFunc(r.Clusters, func(recorded record.Cluster) bool {
		return recorded.Secret == w.want.Cluster && recorded.UID != c.uid && slices.Contains(recorded.Kinds, w.want.Kind.GroupKind().String())
	})
	if !moved || !slices.Contains(r.Stateful, w.want.ID) || w.want.Policy == api.DeletionDelete {
		return nil
	}
	return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("%s is not created, because Secret %s now leads to another cluster than the one with the data; point it back, or give that up with: %s",
		w.want, c.ref.Name, w.abandonCommand(w.want.Cluster))}
}

// leadsToAny reports whether a member is the Secret through which any of others is reached.
func (p *pass) leadsToAny(m member, others []member) bool {
	return m.cluster.isHome() && m.Kind.GroupKind() == apply.SecretKind && slices.ContainsFunc(others, func(other member) bool {
		return other.cluster.ref.Name == m.Name && other.cluster.ref.Namespace == m.Namespace
	})
}
