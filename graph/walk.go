package graph

import (
	"cmp"
	"context"
	"time"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// Walk makes one pass over the program for an owner. Each resource starts as soon as its own
// dependencies are done, and a failure or a wait holds back only its dependents. The same owner
// and the same answers from the cluster give the same Outcome, in whatever order the answers come.
func (g *Program) Walk(ctx context.Context, instance Instance, cluster Cluster) *Outcome {
	w := newWalk(ctx, g, instance, cluster)
	defer w.leave()
	w.run()
	return w.outcome()
}

// walk is the state of one pass. Only the calls to the Cluster leave its goroutine.
type walk struct {
	ctx     context.Context
	graph   *Program
	input   Instance
	cluster Cluster

	// instance is the value of schema.
	instance  map[string]any
	metadata  map[string]any
	namespace string
	readiness api.Readiness

	variant *part
	// undecided is what is wrong with the choice of a variant.
	undecided *obstacle
	// states is indexed like Program.nodes.
	states []state
	// claims has the id that came first to each object.
	claims    map[Identity]*node
	requeueAt time.Time

	schedule
	evaluator
}

// evaluator is what a walk needs to evaluate expressions.
type evaluator struct {
	variables cel.Variables
	// current is the expression that variables answers for.
	current *expression
	locals  []local
	budget  *cel.Budget
	// costly is set once the expressions have needed admission. admitted says
	// that the walk holds a slot now, and refused that it was denied one.
	costly, admitted, refused bool

	// tracer is set only if the owner has secret fields that the program does not know of.
	tracer *tracer
	// masking makes variables leave out secret values, and zeroes makes it put back those that the API server drops.
	masking, zeroes bool
	// chosen and encoded remember the results of isChosen and encode.
	chosen  map[*expression]bool
	encoded map[string]string
}

// state is what a walk knows of one resource.
type state struct {
	// value is what expressions read. It is nil while that is not known.
	value any
	// masked and withZeroes remember the results of maskedValue and withZeroValues.
	masked, withZeroes any
	// excluded is set when that is certain, and missing for a reference that found nothing.
	excluded, missing bool
	// inDoubt says that it may yet be excluded. What it could not render is then no failure.
	inDoubt bool
	// obstacle is why it is not as rendered, or could not be read. It holds back all dependents.
	obstacle *obstacle
	// heldBy is the first dependency that holds it back.
	heldBy *node
	// shaky says that it reads a resource that is not ready, though that holds nothing back any more.
	// What it makes of those values may be applied, but nothing is deleted on the strength of them.
	shaky bool

	// unready is why objects that exist are not ready, and gates says that this may hold back dependents.
	unready *obstacle
	gates   bool
	// readyAt is as in Result. wasReady says that an earlier walk found this same rendering ready.
	readyAt  string
	wasReady bool

	// items has one entry for each object to apply, or for the reference to read.
	items []item
	// subjects has the objects that exist.
	subjects []subject
	// named says that items names every wanted object.
	named bool
	// applied says that every object is as rendered.
	applied bool
	// objects and ready count the objects wanted or found, and those of them that are ready.
	objects, ready int
}

// item is one call that may have to wait.
type item struct {
	node *node
	destination
	identity Identity
	// One of child, reference and lookup is set, unless obstacle is why there is no call.
	child     *Child
	reference *Reference
	lookup    bool
	obstacle  *obstacle

	observed Observed
	found    []map[string]any
}

func newWalk(ctx context.Context, g *Program, instance Instance, cluster Cluster) *walk {
	w := &walk{
		ctx: ctx, graph: g, input: instance, cluster: cluster,
		instance:  g.withDefaults(instance.Object),
		readiness: cmp.Or(g.readiness, instance.Readiness, api.ReadinessReported),
		states:    make([]state, len(g.nodes)),
		claims:    map[Identity]*node{},
	}
	w.variables, w.budget = w.variable, cel.NewBudget(g.limits.ForExpressions())
	w.budget.Ration(w.admit)
	if !instance.Now.IsZero() {
		w.budget.SetNow(instance.Now)
	}
	if len(instance.Sensitive) > 0 {
		w.tracer = newTracer(g.inputs.with(instance.Sensitive))
	}
	w.metadata, _ = instance.Object["metadata"].(map[string]any)
	if g.kind.Namespaced {
		w.namespace, _ = w.metadata["namespace"].(string)
	}
	return w
}

func (w *walk) state(n *node) *state { return &w.states[n.index] }

// admit is asked by the budget before expressions use much memory. After one no, the pass
// is lost anyway, so it does not wait for another.
func (w *walk) admit() bool {
	w.costly = true
	if w.input.Admit == nil {
		return true
	}
	w.admitted = !w.refused && w.input.Admit()
	w.refused = !w.admitted
	return w.admitted
}

// leave gives the slot back, so that no other walk waits for this one's requests.
func (w *walk) leave() {
	if w.admitted && w.input.Leave != nil {
		w.admitted = false
		w.input.Leave()
		w.budget.Ration(w.admit)
	}
}
