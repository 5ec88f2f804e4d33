package memory

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Definition is what serves an instance or a Graph.
type Definition struct {
	Program *graph.Program
	// View returns the owner as expressions read it, as frontend.Definition.Admit does. It may be nil.
	View func(map[string]any) (map[string]any, error)
	// Name is the name of the definition, Account its serviceAccountName, and Confirmed its confirm-delete annotation.
	Name, Account, Confirmed string
}

// owner is an instance or a Graph, with what a cluster and a controller would keep of it.
type owner struct {
	Definition
	// invalid is why a nested Graph has no Definition.
	invalid error
	kind    graph.Kind
	id      graph.Identity
	// prefix starts the ids of its resources, and depth counts the owners around it.
	prefix string
	depth  int
	// sets has its ApplySet id in each cluster where it has looked for children.
	sets map[*cluster]string
	gone bool

	memory *engine.Memory
	record *record.Record
	status map[string]any

	last    engine.Result
	verdict report.Problem
	// walked is the outcome of the last walk, but with the resources that the status lists now.
	walked  graph.Outcome
	changes []engine.Change
	// rendered has the last rendering of each child, and patched of each patch that was applied.
	rendered map[graph.Identity]graph.Child
	patched  map[patchKey]graph.Child
}

type patchKey struct {
	id     string
	target graph.Identity
}

func (w *World) serve(o *owner, definition *Definition) {
	o.Definition, o.kind = *definition, definition.Program.Kind()
	w.learn(o.kind)
	for _, resource := range o.Program.Resources() {
		if resource.Kind.Plural != "" {
			w.learn(resource.Kind)
		}
	}
}

// findDefinition starts or goes on serving a child that is an owner itself.
func (w *World) findDefinition(id graph.Identity) {
	home := w.home()
	child := home.applied[id]
	if w.Nested == nil || child == nil || child.owner == w.root {
		return
	}
	// Whoever says what an object reports plays its controller.
	if child.owner == nil && (home.givenAs(id) != nil || w.StandIns.For(child.admitted) != nil) {
		return
	}
	resource := w.resourceOf(child)
	definition, err := w.Nested(resource, child.admitted)
	if definition == nil && err == nil {
		return
	}
	if child.owner == nil {
		child.owner = &owner{kind: child.kind, id: id, prefix: resource + "/", depth: w.current.depth + 1, memory: &engine.Memory{}}
		w.owners = append(w.owners, child.owner)
	}
	if child.owner.invalid = err; err == nil {
		w.serve(child.owner, definition)
	}
}

// resourceOf returns the id of the resource that a child is from, or "" if it has been released.
func (w *World) resourceOf(child *applied) string {
	maker := w.bySet[child.set]
	if maker == nil {
		return ""
	}
	return maker.prefix + child.node
}

// pass runs the engine once, and stores what it returns as the controller would.
func (w *World) pass(ctx context.Context, o *owner) {
	if o.gone {
		return
	}
	w.current, w.failure, w.written = o, nil, nil
	before, recorded := o.status, o.record
	result, generation := w.reconcile(ctx, o)
	if w.failure != nil {
		result.Problem = cmp.Or(result.Problem, report.Stuck(api.ConditionResourcesReady, api.ReasonNotReady, w.failure))
	}
	w.remember(o, result)
	if result.Finished {
		w.home().remove(o.id)
		return
	}
	found := result.Report()
	if found.Generation, found.Revision, found.Now = generation, 1, w.now(); o.Program != nil {
		found.DefinesStatus = o.Program.DefinesStatus
	}
	verdict := found.Verdict()
	if o.id.GroupKind == apply.GraphKind {
		verdict = o.reportGraph(found)
	} else {
		o.status = report.Status(found, o.status)
	}
	verdict.State, verdict.Message = cmp.Or(verdict.State, o.verdict.State, api.InstanceInProgress), result.Clean(verdict.Message)
	o.verdict = verdict

	due := result.RequeueAt
	if !reflect.DeepEqual(before, o.status) || !reflect.DeepEqual(recorded, o.record) || !due.IsZero() && !due.After(w.now()) {
		w.changed = true
	}
	if result.Expired && w.Lifelong {
		w.home().delete(o.id)
	}
	slices.SortFunc(w.written, compareIdentities)
	for _, id := range w.written {
		w.findDefinition(id)
	}
}

// reportGraph stores the status of a Graph, but for its lists of objects, which the engine does not read.
func (o *owner) reportGraph(pass report.Pass) report.Problem {
	found := report.GraphPass{Pass: pass}
	if o.invalid != nil {
		found.Unaccepted = o.invalid.Error()
	}
	status := api.GraphObjectStatus{ObservedGeneration: pass.Generation, Conditions: found.Conditions(report.Read(o.status).Conditions)}
	if pass.Outcome != nil || pass.Resources != nil {
		nodes := pass.Graph(nil)
		status.Nodes, status.Record = nodes.Resources, nodes.Record
	}
	o.status = MergePatch(o.status, status)
	return found.Verdict()
}

func compareIdentities(a, b graph.Identity) int {
	return cmp.Or(cmp.Compare(a.Cluster.Name, b.Cluster.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func (w *World) reconcile(ctx context.Context, o *owner) (result engine.Result, generation int64) {
	owner, unready := w.forEngine(o)
	stopped := engine.Result{Clean: func(text string) string { return text }}
	if owner.Object != nil {
		generation, stopped.Clean = owner.Object.Generation, owner.Clean(o.Program)
	}
	switch {
	case owner.Object != nil && owner.Object.Deleting && owner.View != nil:
		unready = nil
	case owner.View == nil || o.invalid != nil:
		stopped.Problem = report.Stuck(api.ConditionGraphResolved, api.ReasonResolutionFailed, cmp.Or(o.invalid, unready))
		return stopped, generation
	case w.Lifelong && report.Suspended(owner.Object.Annotation(api.AnnotationReconcile)):
		stopped.Problem = &report.Problem{Condition: api.ConditionResourcesReady, Reason: api.ReasonSuspended, Message: "reconciliation is suspended"}
		return stopped, generation
	}
	w.findReferences(ctx, o, owner)
	// A failure shows in the result, and trying again would change nothing here.
	result, _ = engine.Reconcile(ctx, o.Program, owner, w, w.now())
	if o.record = &result.Record; unready != nil && result.Problem == nil {
		result.Problem = report.Waiting(api.ReasonNotReady, unready.Error())
	}
	return result, generation
}

// forEngine returns an owner as the engine takes it. unready is as the error of Definition.View.
func (w *World) forEngine(o *owner) (owner engine.Owner, unready error) {
	home := w.home()
	stored, err := home.object(o.id)
	if err != nil {
		return owner, err
	}
	owner = engine.Owner{
		Kind: o.kind, Object: stored, Status: report.GraphOf(stored), View: apply.HideMarks(home.asWritten(o.id)),
		Definition: o.Name, Account: o.Account, Confirmed: o.Confirmed, Memory: o.memory,
		Settings: engine.Settings{Defaults: w.Defaults, Nesting: &w.nesting, Passwords: apply.UnknownPasswords, Eager: w.AssumeReady},
	}
	if w.invents() {
		owner.Passwords = apply.PlaceholderPasswords
	}
	if setDefault(owner.View, PlaceholderUID, "metadata", "uid"); o.View != nil {
		owner.View, unready = o.View(owner.View)
	}
	return owner, unready
}

// addTo puts on an owner's object what its passes have written there.
func (o *owner) addTo(object map[string]any) {
	if delete(object, "status"); o.status != nil {
		object["status"] = MergePatch(o.status, nil)
	}
	if o.record == nil {
		return
	}
	u, set := unstructured.Unstructured{Object: object}, apply.SetID(o.id.GroupKind, o.id.Namespace, o.id.Name)
	annotations := map[string]string{}
	maps.Copy(annotations, u.GetAnnotations())
	maps.Copy(annotations, o.record.Annotations(set, kube.VersionLabel()))
	u.SetAnnotations(annotations)
	u.SetFinalizers([]string{api.Finalizer})
	setDefault(object, set, "metadata", "labels", api.LabelApplySetID)
}

// findReferences notes which objects the references stand for that Healthy or Reports speak of. Only a walk tells.
func (w *World) findReferences(ctx context.Context, o *owner, owner engine.Owner) {
	isNamed := func(id string) bool { return w.Healthy[o.prefix+id] || w.Reports[o.prefix+id] != nil }
	if o.Program == nil || !slices.ContainsFunc(o.Program.Resources(), func(r graph.Resource) bool { return r.Role == graph.RoleReference && isNamed(r.ID) }) {
		return
	}
	if observed, _ := engine.Observe(ctx, o.Program, owner, w, w.now()); observed.Outcome != nil {
		w.references[o] = slices.DeleteFunc(observed.Outcome.Resources, func(r graph.Result) bool { return !r.External || !isNamed(r.ID) })
	}
}

// readAs returns the id of one of those references that reads an object, or "".
func (w *World) readAs(ref graph.ClusterRef, id graph.Identity) (resource string) {
	for o, references := range w.references {
		for _, r := range references {
			named := r.Name == id.Name || r.Name == "" && r.Count != nil
			if named && (r.Cluster == ref.Name || r.Count != nil) && schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind() == id.GroupKind {
				resource = max(resource, o.prefix+r.ID)
			}
		}
	}
	return resource
}
