package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/internal/target/dryrun"
	"example.com/weft/pkg/api"
)

// trial is a revision to try an instance on.
type trial struct {
	compiled *frontend.Definition
	// newest is the newest revision, if that is another.
	newest *frontend.Definition
	// earlier made the children that exist, and tells which of them hold a Secret's values. Without it, all are taken to.
	earlier *frontend.Definition
	// account and inherited are as in instance.Revision. confirmed is the definition's confirm-delete annotation.
	account, confirmed string
	// crossNamespace is nil where the program has the last word.
	crossNamespace *api.CrossNamespace
	inherited      bool
}

// preview is what a pass over an instance would do.
type preview struct {
	engine.Result
	// verdict is the state that the instance would be in, with its cause.
	verdict report.Problem
	// masked has the fields of each child that hold secrets. It is nil if that is not known.
	masked map[graph.Identity][]graph.FieldPath
	// rendered says that it comes from memory, and not from dry runs. added has the notes on fields that others added.
	rendered bool
	added    []effect
	// hooks has the resources that would run before the instance is deleted.
	hooks []graph.Resource
	// moves has the objects that it hands over to another instance, and taking the ids of the resources that get one.
	moves  []effect
	taking []string
	// waitsFor has the dependencies of each resource that the controller would not apply at once. It is set only if one fails.
	waitsFor map[string][]graph.Dependency
}

// preview runs the engine over an instance with dry runs. It also shows the changes
// that would wait for their turn, or for a takeover to be approved.
func (d *differ) preview(ctx context.Context, t trial, s *subject) (*preview, error) {
	owner, unready := d.owner(s.kind, t, t.compiled, s.object)
	if owner.View == nil {
		return nil, unready
	}
	owner.Definition, owner.Vanished = s.kind.definitionName(), s.deleted
	// A takeover keeps kro's version label, and so changes less than an ordinary pass.
	owner.KroVersion = takeover.Pending(s.object, t.inherited)
	owner.Memory = &engine.Memory{}
	result, err := d.run(ctx, engine.Reconcile, t.compiled, owner)
	if err == nil && owner.Memory.Inherits() {
		// The first pass only finds that a nested instance is no longer wanted. The second may take its children.
		result, err = d.run(ctx, engine.Reconcile, t.compiled, owner)
	}
	if err == nil && result.TakeoverHeld {
		owner.KroVersion, owner.Memory = "", nil
		result, err = d.run(ctx, engine.Reconcile, t.compiled, owner)
		result.TakeoverHeld = true
	}
	if err != nil {
		return nil, err
	}
	if unready != nil && result.Problem == nil {
		result.Problem = report.Waiting("", unready.Error())
	}
	p := &preview{Result: result}
	if s.deleted {
		p.hooks = slices.DeleteFunc(slices.Clone(t.compiled.Resources()), func(r graph.Resource) bool { return !r.Hook })
	}
	if !result.Finished {
		p.verdict = result.Report().Verdict()
	}
	err = cmp.Or(d.findMasked(ctx, t, s, p), d.findWaiting(ctx, t.compiled, owner, p))
	p.verdict.Message = p.Clean(p.verdict.Message)
	return p, err
}

// owner returns an instance as the engine takes it. unready is as the error of frontend.Definition.Admit.
func (d *differ) owner(kind *servedKind, t trial, compiled *frontend.Definition, object *kube.Object) (owner engine.Owner, unready error) {
	owner = engine.Owner{
		Kind: kind.Kind, Object: object, Status: report.GraphOf(object), Account: cmp.Or(t.account, d.DefaultAccount), Confirmed: t.confirmed,
		StatedCrossNamespace: t.crossNamespace,
		Settings:             engine.Settings{Defaults: d.Defaults, Eager: true},
	}
	owner.Shard = owner.Record().Shard
	view, err := apply.View(object)
	if err != nil || kind == graphs {
		owner.View = view
		return owner, err
	}
	owner.View, unready = compiled.Admit(view, t.newest)
	return owner, unready
}

type passFunc func(context.Context, *graph.Program, engine.Owner, engine.Targets, time.Time) (engine.Result, error)

func (d *differ) run(ctx context.Context, pass passFunc, compiled *frontend.Definition, owner engine.Owner) (engine.Result, error) {
	// The connections to other clusters end with the context.
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	// A failure shows in the result. Only the controller would try again.
	result, _ := pass(ctx, compiled.Program, owner, dryrun.New(d.Client, d.Catalog, owner.ChildNamespace()), d.Now)
	if result.Incomplete || ctx.Err() != nil {
		return result, errors.Join(ctx.Err(), dynamiccontroller.ErrSyncing)
	}
	dryrun.SeparatePatches(result.Changes)
	return result, nil
}
