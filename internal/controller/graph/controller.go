// Package graph is the controller of Graphs.
//
// A Graph is an owner that carries its own program. Package owners runs its
// passes, as it does an instance's. This one compiles the spec, chooses the
// service account, and keeps the lists of objects that a Graph has in its status.
package graph

import (
	"context"
	"log/slog"
	"sync"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/metrics"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/pkg/api"
)

// Config is what the controller works with.
type Config struct {
	Owners        *owners.Reconciler
	Client        kube.Client
	Catalog       *catalog.Catalog
	Shards        definition.Shards
	Limits        graph.Limits
	MessageLength int
	Metrics       *metrics.Metrics
	Log           *slog.Logger
}

type controller struct {
	Config
	served   *owners.Served
	programs programs
	// silences has a silence, by name, for each Graph that waits to be handed to this shard.
	silences sync.Map

	mu sync.Mutex
	// self is the user that the controller logs in as, once that is known.
	self string
}

// Serve serves Graphs for as long as the Reconciler runs.
func Serve(config Config) {
	c := &controller{Config: config}
	c.programs.bySpec = map[specKey]*program{}
	c.served = config.Owners.Serve(owners.Kind{
		Kind: frontend.GraphKind, Name: api.GraphKind, Finalizer: api.GraphFinalizer, Claim: c.claim, Changed: func(bool) {},
		NewHandler: func() owners.Handler { return &handler{controller: c} },
	})
	config.Catalog.OnChange(func(change catalog.Change) {
		c.served.WakeIf(func(h owners.Handler) bool { return h.(*handler).program.Load().uses(change.Group) })
	})
}

// ownUser asks the server once, and only if there is a Graph.
func (c *controller) ownUser(ctx context.Context) (user string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.self == "" {
		c.self, err = c.Client.User(ctx)
	}
	return c.self, err
}
