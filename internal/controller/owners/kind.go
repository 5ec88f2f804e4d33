package owners

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// Kind is a kind of owner.
type Kind struct {
	graph.Kind
	// Name tells it from the others that are served. It is that of the definition, or else "Graph".
	Name      string
	Finalizer string
	// Claim, if set, reports whether an owner is this process's to serve now. It is called
	// before each pass, with a nil object for one that is gone, and writes only if leading.
	Claim func(ctx context.Context, name types.NamespacedName, object *kube.Object, leading bool) (bool, error)
	// NewHandler returns the Handler for one more owner.
	NewHandler func() Handler
	// Changed must not block. It is called when an owner comes, changes or goes,
	// and with urgent set when Served.Err may have changed.
	Changed func(urgent bool)
}

func (k Kind) isGraph() bool { return k.GroupKind() == apply.GraphKind }

// Handler knows one owner, from the first pass over it until it is gone. Its calls never overlap.
type Handler interface {
	// Plan starts a pass. It writes nothing, since a standby calls it too.
	Plan(context.Context, *Pass) Plan
	// Close lets go of what the Handler shares with others.
	Close()
}

// Plan is what a Handler has found out for one pass.
type Plan struct {
	// Program is nil if there is none. The owner can then only be deleted.
	Program *graph.Program
	Owner   engine.Owner
	// Err says why the owner cannot be converged. It does not stop a deletion.
	Err error
	// Reconcile runs the engine, unless the owner is suspended or Err forbids it.
	Reconcile func(context.Context, engine.Owner) (engine.Result, error)
	// Report words the result, and hands it to Pass.WriteStatus.
	Report func(ctx context.Context, result engine.Result, failure error) error
}

// ErrLookup marks an error of a Plan that comes from the cluster not answering. The pass is tried again.
var ErrLookup = errors.New("the cluster could not be asked about a kind")
