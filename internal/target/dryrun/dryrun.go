// Package dryrun is the target of weft diff. It reads a real cluster with single
// requests, and sends each write as a dry run, so that the server's own defaults,
// validation and webhooks have their say and nothing is stored.
package dryrun

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/remote"
	"example.com/weft/internal/target/live"
)

// Target is one cluster for one pass.
type Target struct {
	client  kube.Client
	catalog *catalog.Catalog
	// namespace is set if no child is outside it, so that a user with rights there alone can list them.
	namespace string

	mu        sync.Mutex
	snapshots map[engine.Watch]*snapshot
	pending   map[kube.Ref]pending
}

// New returns a Target. namespace is empty unless all the owner's children are known to be in it.
func New(client kube.Client, kinds *catalog.Catalog, namespace string) *Target {
	return &Target{client: client, catalog: kinds, namespace: namespace, snapshots: map[engine.Watch]*snapshot{}, pending: map[kube.Ref]pending{}}
}

// Home implements engine.Targets.
func (t *Target) Home() engine.Target { return t }

// Remote implements engine.Targets. The kubeconfig is held to the controller's rules, since
// somebody else has written it and this is the user's own machine. The connection ends with ctx.
func (t *Target) Remote(ctx context.Context, ref graph.ClusterRef, secret *kube.Object) (engine.Target, error) {
	credentials, err := remote.Read(ref, secret)
	if err != nil {
		return nil, err
	}
	target, err := dial(ctx, credentials)
	if err != nil {
		return nil, remote.Explain(ref, err)
	}
	return target, nil
}

func dial(ctx context.Context, credentials remote.Credentials) (*Target, error) {
	config, err := remote.Dial(ctx, credentials, remote.Hosts{})
	if err != nil {
		return nil, err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	if _, err := remote.Identify(ctx, client); err != nil {
		return nil, err
	}
	kinds, err := catalog.Dial(ctx, config)
	return New(client, kinds, ""), err
}

// UID implements engine.Target.
func (t *Target) UID(ctx context.Context) (string, error) { return live.UIDOf(ctx, t.client) }

// Kind implements engine.Target.
func (t *Target) Kind(ctx context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	return t.catalog.Kind(ctx, gvk)
}

// CRD implements engine.Target.
func (t *Target) CRD(name string) *kube.Object { return t.catalog.CRD(name) }

// Open implements engine.Target. It needs no right to watch.
func (t *Target) Open(watch engine.Watch, set string) engine.Cache {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.snapshots[watch] == nil {
		t.snapshots[watch] = &snapshot{target: t, watch: watch, set: set, objects: map[types.NamespacedName]*kube.Object{}}
	}
	return t.snapshots[watch]
}

// Opened implements engine.Target. There has been no earlier pass.
func (t *Target) Opened(engine.Watch) engine.Cache { return nil }

// Client implements engine.Target.
func (t *Target) Client(user string, _ bool) engine.Client {
	return client{Client: t.client.As(user).DryRun(), target: t}
}
