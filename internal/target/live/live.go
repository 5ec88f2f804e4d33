// Package live is the target of the controller's passes: reads come from shared
// informers, and writes go to the API server.
//
// An owner is subscribed to each cache that its last pass opened, and to no other.
// That is how an event finds the owners that it concerns.
//
// Other clusters work the same way. An owner has a share for each kubeconfig Secret
// that its last pass used. Shares with equal credentials have one connection, which
// opens one session after another, and each session is a Cluster like the owner's own.
package live

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/remote"
)

// Cluster is a connection to one cluster, shared by all owners.
type Cluster struct {
	Client    kube.Client
	Catalog   *catalog.Catalog
	Informers *dynamiccontroller.Informers
	// Remotes is set for the controller's own cluster.
	Remotes *Remotes

	uid atomic.Pointer[string]
}

// NewCluster returns a Cluster whose informers follow the changes of its CRDs.
func NewCluster(client kube.Client, kinds *catalog.Catalog, informers *dynamiccontroller.Informers) *Cluster {
	kinds.OnChange(func(change catalog.Change) {
		if change.Redefined {
			resource := schema.ParseGroupResource(change.Name)
			informers.Relist(resource)
			// The server may hear of the change after we do.
			time.AfterFunc(time.Second, func() { informers.Relist(resource) })
		}
	})
	return &Cluster{Client: client, Catalog: kinds, Informers: informers}
}

// UID returns the uid of the cluster's kube-system namespace.
func (c *Cluster) UID(ctx context.Context) (string, error) {
	if uid := c.uid.Load(); uid != nil {
		return *uid, nil
	}
	uid, err := UIDOf(ctx, c.Client)
	if err == nil {
		c.uid.Store(&uid)
	}
	return uid, err
}

// UIDOf asks a cluster for the uid of its kube-system namespace.
func UIDOf(ctx context.Context, client kube.Client) (string, error) {
	namespace, err := client.Get(ctx, remote.IdentityRef)
	if err != nil {
		return "", fmt.Errorf("cannot read the namespace kube-system, by which a cluster is known: %w", err)
	}
	return string(namespace.UID), nil
}

// Subscriptions are one owner's shares of informers. Passes over an owner never overlap.
type Subscriptions struct {
	// Notify is called for each event that concerns the owner. It must only queue work.
	Notify func(dynamiccontroller.Event)
	// StepAside, if set, is called when a pass is slow in another cluster, to free its worker for other owners.
	StepAside func()

	mu     sync.Mutex
	open   []subscription
	shares map[graph.ClusterRef]*share
}

type subscription struct {
	*dynamiccontroller.Subscription
	cluster *Cluster
	// used says that the pass under way has opened it.
	used bool
}

// Targets returns the targets of one pass. Its requests to the owner's own cluster go through gate.
func (s *Subscriptions) Targets(home *Cluster, gate kube.Gate) engine.Targets {
	return targets{target{cluster: home, client: home.Client.Behind(gate), subscriptions: s}}
}

// EndPass closes the subscriptions that the pass did not use, unless it was cut short.
func (s *Subscriptions) EndPass(complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(open subscription) bool {
		if complete && !open.used {
			open.Close()
		}
		return complete && !open.used
	})
	for n := range s.open {
		s.open[n].used = false
	}
	for ref, share := range s.shares {
		keep := share.used || !complete
		share.endPass(keep)
		if share.used = false; !keep {
			delete(s.shares, ref)
		}
	}
}

// Close ends all subscriptions. No pass may be under way.
func (s *Subscriptions) Close() {
	s.EndPass(false)
	s.EndPass(true)
}

func (s *Subscriptions) indexOf(cluster *Cluster, watch engine.Watch) int {
	return slices.IndexFunc(s.open, func(open subscription) bool { return open.cluster == cluster && open.Watch() == watch })
}

type targets struct{ home target }

func (t targets) Home() engine.Target { return t.home }

// target is one cluster, as one owner sees it.
type target struct {
	cluster       *Cluster
	client        kube.Client
	subscriptions *Subscriptions
}

func (t target) UID(ctx context.Context) (string, error) { return t.cluster.UID(ctx) }

func (t target) Kind(ctx context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	return t.cluster.Catalog.Kind(ctx, gvk)
}

func (t target) CRD(name string) *kube.Object { return t.cluster.Catalog.CRD(name) }

func (t target) Open(watch engine.Watch, set string) engine.Cache {
	s := t.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.indexOf(t.cluster, watch)
	if at < 0 {
		at, s.open = len(s.open), append(s.open, subscription{Subscription: t.cluster.Informers.Subscribe(watch, set, s.Notify), cluster: t.cluster})
	}
	s.open[at].used = true
	return s.open[at].Subscription
}

func (t target) Opened(watch engine.Watch) engine.Cache {
	s := t.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := s.indexOf(t.cluster, watch); at >= 0 {
		return s.open[at].Subscription
	}
	return nil
}

func (t target) Client(user string, dryRun bool) engine.Client {
	if dryRun {
		return t.client.As(user).DryRun()
	}
	return t.client.As(user)
}
