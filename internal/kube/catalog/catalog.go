// Package catalog finds out which kinds a cluster serves, and their schemas.
//
// It watches only the metadata of CRDs and APIServices, and reads one in full
// when a definition needs it. An API that is down thus costs nothing until
// somebody asks for one of its kinds.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// CRDs is where CustomResourceDefinitions are served.
var CRDs = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

var apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// Catalog is safe for concurrent use.
type Catalog struct {
	client         kube.Client
	discovery      *discovery.DiscoveryClient
	crds, services *dynamiccontroller.Subscription
	version        atomic.Pointer[version.Version]

	mu        sync.Mutex
	groups    map[string]*group
	listeners []func(Change)
}

// group is what has been read of one API group. Its lock is held while more is read.
type group struct {
	mu   sync.Mutex
	crds map[string]*customKind
	// served is what discovery said, by version. It is void once epoch has moved.
	served      map[string]*servedVersion
	versions    []string
	servedEpoch int

	// These belong to the Catalog's lock.
	epoch int
	found map[schema.GroupVersionKind]answer
}

type answer struct {
	kind graph.Kind
	err  error
}

// New returns a catalog that lives until ctx ends. Without the right to list
// CRDs or APIServices it goes by discovery, and does not notice their changes.
func New(ctx context.Context, config *rest.Config, client kube.Client) (*Catalog, error) {
	c := &Catalog{client: client, groups: map[string]*group{}}
	var err error
	if c.discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return nil, err
	}
	if _, err := c.serverVersion(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster: %w", err)
	}
	informers := client.Informers(ctx, "")
	c.crds = informers.Subscribe(dynamiccontroller.Watch{Resource: CRDs, MetadataOnly: true}, "", c.notify)
	c.services = informers.Subscribe(dynamiccontroller.Watch{Resource: apiServices, MetadataOnly: true}, "", c.notify)
	for _, subscription := range []*dynamiccontroller.Subscription{c.crds, c.services} {
		if err := subscription.Sync(ctx); err != nil && !apierrors.IsForbidden(err) {
			c.crds.Close()
			c.services.Close()
			return nil, err
		}
	}
	return c, nil
}

// Dial is New for a command that runs once.
func Dial(ctx context.Context, config *rest.Config) (*Catalog, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	// The watches end with the command, which is nothing to tell its user.
	return New(klog.NewContext(ctx, klog.Logger{}), config, client)
}

// Change says that the kinds of a group may have changed.
type Change struct {
	// Group is the API group, and Name that of the CRD or APIService.
	Group, Name string
	// Redefined says that an existing one has a new spec.
	Redefined bool
}

// OnChange adds a function to call at each change. It must not block.
func (c *Catalog) OnChange(changed func(Change)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, changed)
}

// CRD returns the metadata of a CRD as last seen, or nil.
func (c *Catalog) CRD(name string) *kube.Object { return c.crds.Get("", name) }

func (c *Catalog) notify(event dynamiccontroller.Event) {
	object := cmp.Or(event.New, event.Old)
	if object == nil {
		return
	}
	// CRDs and APIServices are both named "<something>.<group>".
	_, group, _ := strings.Cut(object.Name, ".")
	c.mu.Lock()
	defer c.mu.Unlock()
	if g := c.groups[group]; g != nil {
		g.epoch++
		clear(g.found)
	}
	for _, changed := range c.listeners {
		changed(Change{Group: group, Name: object.Name, Redefined: event.Old != nil && event.Old.Generation != object.Generation})
	}
}

// With returns the catalog as the compiler uses it.
func (c *Catalog) With(ctx context.Context) graph.Catalog { return bound{ctx, c} }

type bound struct {
	ctx     context.Context
	catalog *Catalog
}

func (b bound) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	return b.catalog.Kind(b.ctx, gvk)
}

// Kind returns a kind, in any version that is served if gvk has none. Its
// Schema is the same pointer for as long as the kind's CRD is unchanged. An
// error that does not wrap graph.ErrUnknownKind may pass.
func (c *Catalog) Kind(ctx context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	c.mu.Lock()
	g := c.groups[gvk.Group]
	if g == nil {
		g = &group{crds: map[string]*customKind{}, found: map[schema.GroupVersionKind]answer{}}
		c.groups[strings.Clone(gvk.Group)] = g
	}
	known, found := g.found[gvk]
	epoch := g.epoch
	c.mu.Unlock()
	if found {
		return known.kind, known.err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.served == nil || g.servedEpoch != epoch {
		g.served, g.versions, g.servedEpoch = map[string]*servedVersion{}, nil, epoch
	}
	search := &search{Catalog: c, group: g, wanted: gvk}
	kind, found, err := search.run(ctx)
	if err != nil {
		return kind, fmt.Errorf("cannot look up kind %s of %s: %w", gvk.Kind, gvk.GroupVersion(), err)
	}
	if !found {
		err = search.unknown()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if g.epoch == epoch {
		g.found[gvk] = answer{kind, err}
	}
	return kind, err
}
