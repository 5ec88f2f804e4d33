package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// mode says which children a walk writes. It only looks at the others.
type mode int

const (
	writeAll mode = iota
	// beforeHooks is the walk of writeHooks, but writes nothing.
	beforeHooks
	writeHooks
	observeAll
)

func (m mode) isDeleting() bool { return m == beforeHooks || m == writeHooks }

// walker is the graph.Cluster of a pass. It takes each rendered child to the
// cluster that it belongs in, and notes what became of it.
type walker struct {
	*pass
	mode mode
	// before returns the members as they were when the walk first needed them.
	before func() []member
	// mayBeRead is mayHaveReaders, which looks at every definition, and so is asked once.
	mayBeRead func() bool

	mu      sync.Mutex
	visits  map[objectKey]visit
	patches map[objectKey]visit
	// makers has the template that writes each object in another cluster, and turnedAway the objects that a second one names.
	makers     map[objectKey]maker
	turnedAway map[objectKey]bool
}

// visit is what became of one rendered child.
type visit struct {
	child graph.Child
	// current says that the live object is as rendered.
	current bool
	// version is the resourceVersion that the child was left at, if it exists.
	version string
	// marks is nil if the child was not judged, as when its name is taken.
	marks *apply.Marks
	// takenBy is the ApplySet that has the child's name, if one has.
	takenBy string
	// lost says that the child held data, and is missing.
	lost bool
	// replaces has the members whose deletion must be confirmed before the child is made.
	replaces []member
	// takeoverHeld is what a takeover from kro holds back, if anything.
	takeoverHeld string
	// stale says that the object's status is about its earlier spec.
	stale bool
}

// walked is the outcome of a walk, with what became of each child and patch.
type walked struct {
	*graph.Outcome
	visits  map[objectKey]visit
	patches map[objectKey]visit
	// wanted has the resource id of each object that a template names, rendered or not.
	wanted map[objectKey]string
	// unresolved has the ids that name objects in a cluster which the pass has not reached.
	unresolved map[string]bool
}

func (p *pass) walk(ctx context.Context, mode mode) *walked {
	w := &walker{pass: p, mode: mode, before: sync.OnceValue(p.members), visits: map[objectKey]visit{}}
	w.mayBeRead = sync.OnceValue(func() bool { return p.mayHaveReaders(ctx) })
	outcome := p.program.Walk(ctx, graph.Instance{
		Object: p.owner.View, Variant: p.earlierVariant(), Now: p.now, ReadyAt: p.known.readyAt(),
		Readiness: p.owner.Readiness, CrossNamespace: p.owner.CrossNamespace, StatedCrossNamespace: p.owner.StatedCrossNamespace,
		Sensitive: apply.SensitiveFields(p.owner.Object), Deleting: mode.isDeleting(), Started: p.startedHooks(), Kinds: w.kind, Admit: p.owner.Admit, Leave: p.owner.Leave,
	}, w)
	w.settleMakers(outcome)
	result := &walked{Outcome: outcome, visits: w.visits, patches: w.patches, wanted: map[objectKey]string{}, unresolved: map[string]bool{}}
	for _, resource := range outcome.Resources {
		for _, identity := range resource.Wanted {
			if c := p.reached(identity.Cluster); c == nil {
				result.unresolved[resource.ID] = true
			} else if !resource.External && !resource.Patch {
				result.wanted[c.key(identity)] = resource.ID
			}
		}
	}
	return result
}

// earlierVariant falls back on the children, in case the owner has lost both its annotations and its status.
func (p *pass) earlierVariant() string {
	variant := p.record.current().Variant
	if variant == "" && len(p.program.Variants()) > 0 {
		for _, m := range p.members() {
			variant = max(variant, m.Variant())
		}
	}
	return variant
}

func (w *walker) kind(ctx context.Context, ref graph.ClusterRef, gvk schema.GroupVersionKind) (graph.Kind, error) {
	c, err := w.connect(ctx, ref)
	if err != nil {
		return graph.Kind{}, err
	}
	kind, err := c.target.Kind(ctx, gvk)
	if err != nil && !errors.Is(err, graph.ErrUnknownKind) {
		w.journal.retry(err)
	}
	return kind, err
}

// Apply implements graph.Cluster.
func (w *walker) Apply(ctx context.Context, child graph.Child) (graph.Observed, error) {
	w.hideRendering(child)
	child.Hold = child.Hold && !w.owner.Eager
	c, err := w.connectFor(ctx, child.Cluster, &child.Kind)
	if err != nil {
		return graph.Observed{}, err
	}
	if err := w.claimRemote(c, child); err != nil {
		return w.explain(child, graph.Observed{}, err)
	}
	v := visit{child: child}
	var observed graph.Observed
	switch writes := w.mode == writeAll || w.mode == writeHooks && child.Hook; {
	case child.Patch:
		observed, err = w.patch(ctx, c, child, writes)
	case writes:
		observed, err = w.own(ctx, c, child, &v)
	default:
		observed, err = w.observe(ctx, c, child, &v)
	}
	if child.Kind.GroupKind() == apply.SecretKind {
		w.redactor.Add(observed.Object)
	}
	v.current = err == nil && !observed.Behind
	w.note(c, v)
	return w.explain(child, observed, err)
}

func (w *walker) note(c *cluster, v visit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !v.child.Patch {
		w.visits[c.key(v.child.Identity())] = v
		return
	}
	if w.patches == nil {
		w.patches = map[objectKey]visit{}
	}
	w.patches[c.key(v.child.Identity()).withManager(c.owner.PatchManager(v.child.ID))] = v
}

// explain turns the error of a write into what the walk shows for it.
func (w *walker) explain(child graph.Child, observed graph.Observed, err error) (graph.Observed, error) {
	if err == nil {
		return observed, nil
	}
	if wait, isWait := errors.AsType[*graph.Wait](err); isWait {
		observed.Behind, observed.Why, observed.Reason = true, wait.Message, wait.Reason
		return observed, nil
	}
	if failure, isFailure := errors.AsType[*graph.Failure](err); isFailure {
		return observed, failure
	}
	message := w.maskRefusal(child, err.Error())
	if w.owner.Patient && isTransient(err) {
		observed.Behind, observed.Why = true, message
		return observed, nil
	}
	return observed, errors.New(message)
}

// observe answers with a child as it is.
func (w *walker) observe(ctx context.Context, c *cluster, child graph.Child, v *visit) (graph.Observed, error) {
	if err := c.await(ctx, child.Kind, c.children(child.Kind)); err != nil {
		return graph.Observed{}, err
	}
	live := c.find(child)
	if live == nil && w.mode.isDeleting() {
		if ended := w.endedJob(c, child); ended != nil {
			return graph.Observed{Object: ended}, nil
		}
		live = w.underOldName(c, &child, v)
	}
	if live == nil {
		return graph.Observed{Behind: true}, nil
	}
	if obstacle := c.owner.Obstacle(child, live); obstacle != nil {
		v.takenBy = obstacle.Set()
		return graph.Observed{Behind: true}, nil
	}
	if err := w.mayGet(ctx, c, child); err != nil {
		return graph.Observed{}, err
	}
	view, err := apply.View(live)
	return graph.Observed{Object: view, Since: live.AppliedAt()}, err
}

// hasStaleStatus reports whether an object says that its status is about an earlier spec.
func hasStaleStatus(object *kube.Object) bool {
	status := gjson.Get(object.JSON(), "status")
	if observed := status.Get("observedGeneration"); observed.Type == gjson.Number {
		return observed.Int() < object.Generation
	}
	var newest int64
	for _, condition := range status.Get("conditions").ForEach {
		newest = max(newest, condition.Get("observedGeneration").Int())
	}
	return newest > 0 && newest < object.Generation
}

func (w *walked) children() []graph.Child {
	children := make([]graph.Child, 0, len(w.visits)+len(w.patches))
	for _, v := range w.visits {
		children = append(children, v.child)
	}
	for _, v := range w.patches {
		children = append(children, v.child)
	}
	return children
}

// Children finish in any order, and the same problem must give the same text. So these two take the greatest.

func (w *walked) stale() (message string) {
	for _, v := range w.visits {
		if v.stale {
			message = max(message, fmt.Sprintf("%s: waiting for %s to report on its new spec", v.child.ID, apply.Describe(v.child.Kind, v.child.Name)))
		}
	}
	return message
}

func (w *walked) takeoverHeld() (message string) {
	for _, v := range w.visits {
		if v.takeoverHeld != "" {
			message = max(message, v.child.ID+": "+v.takeoverHeld)
		}
	}
	return message
}

// hasOtherVersion reports whether the walk has left a child in another state than this.
func (w *walked) hasOtherVersion(key objectKey, object *kube.Object) bool {
	version := w.visits[key].version
	return version != "" && version != object.ResourceVersion
}

// isUndecided reports whether an object of a kind may be wanted though no resource names it.
func (w *walked) isUndecided(kind schema.GroupKind) bool {
	return w.AllUndecided || slices.Contains(w.Undecided, kind)
}

// result returns what became of the template or patch with an id, or nil.
func (w *walked) result(id string) *graph.Result {
	if at := slices.IndexFunc(w.Resources, func(r graph.Result) bool { return r.ID == id && !r.External }); at >= 0 {
		return &w.Resources[at]
	}
	return nil
}

func (w *walked) unapplied() (results []graph.Result) {
	if w.State == api.InstanceActive {
		return nil
	}
	current := map[string]int{}
	for _, v := range w.visits {
		current[v.child.ID] += oneIf(v.current)
	}
	for _, v := range w.patches {
		current[v.child.ID] += oneIf(v.current)
	}
	for _, r := range w.Resources {
		if !r.External && (r.State == api.ResourceWaiting || r.State == api.ResourceFailed) && current[r.ID] < max(len(r.Wanted), 1) {
			results = append(results, r)
		}
	}
	return results
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
