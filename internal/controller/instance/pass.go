package instance

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// handler is the owners.Handler of one instance.
type handler struct {
	*Served
	refusal  *refusal
	progress atomic.Pointer[rollout.Progress]
}

// pass is one pass over an instance, with the revision that serves it.
type pass struct {
	*owners.Pass
	*handler
	revision resolved
	// misfit says that the instance's spec cannot be read in full as its revision has it.
	misfit bool
}

// resolved is the revision that serves an instance.
type resolved struct {
	Revision
	// compiled is nil if err says why there is none. newest is that of the newest revision.
	compiled, newest *frontend.Definition
	err              error
}

func (r resolved) program() *graph.Program {
	if r.compiled == nil {
		return nil
	}
	return r.compiled.Program
}

func (h *handler) Close() {}

func (h *handler) Plan(ctx context.Context, shared *owners.Pass) owners.Plan {
	definition, instance := h.Definition(), shared.Object()
	revision := definition.resolve(ctx, instance, shared.IsDeleted())
	p := &pass{Pass: shared, handler: h, revision: revision}
	owner, unready := p.owner(ctx, definition)
	p.misfit = unready != nil
	plan := owners.Plan{Program: revision.program(), Owner: owner, Err: revision.err, Report: p.report}
	if owner.View == nil {
		plan.Err = cmp.Or(plan.Err, unready)
	}
	plan.Reconcile = func(ctx context.Context, owner engine.Owner) (engine.Result, error) {
		result, err := engine.Reconcile(ctx, revision.program(), owner, p.Targets, time.Now())
		if unready != nil && result.Problem == nil && !p.IsDeleted() {
			result.Problem = report.Waiting(api.ReasonNotReady, unready.Error())
		}
		return result, err
	}
	return plan
}

// resolve finds the revision of an instance and compiles it.
func (d *Definition) resolve(ctx context.Context, instance *kube.Object, deleted bool) (r resolved) {
	if r.Revision, r.err = d.RevisionOf(instance); r.err != nil && deleted {
		// A bad pin must not keep the last word on policies from a deletion.
		r.Revision = d.Revisions[d.Complete]
	}
	if r.Compiler == nil {
		return r
	}
	if r.compiled, r.err = r.Compiler.Graph(ctx); r.err != nil {
		r.err = fmt.Errorf("revision %d of ResourceGraphDefinition %s does not compile: %w", r.Number, d.Name, r.err)
	} else if newest := d.Revisions[d.newest()]; newest.Number != r.Number {
		r.newest, _ = newest.Compiler.Graph(ctx) // without it, the instance is read as its own revision has it
	}
	return r
}

// owner returns the instance as the engine takes it. Its View is nil if no pass may run, and
// unready then says why. With a View, unready is a reason for the instance not to be Ready.
func (p *pass) owner(ctx context.Context, definition *Definition) (owner engine.Owner, unready error) {
	instance, revision := p.Object(), p.revision
	owner = p.Owner(ctx, map[string]string{api.LabelDefinitionID: string(definition.UID), api.LabelDefinitionName: kube.LabelValue(definition.Name)})
	owner.Kind, owner.Definition, owner.Confirmed = definition.Kind, definition.Name, definition.Confirmed
	owner.Status, owner.StatedCrossNamespace = cmp.Or(p.Unsaved(), report.GraphOf(instance)), new(revision.CrossNamespace)
	if revision.newest != nil {
		owner.NextDeleteWhen = revision.newest.DeleteWhen()
		owner.DeleteWhenWithdrawn = owner.NextDeleteWhen == ""
	}
	owner.KroVersion = takeover.Pending(instance, revision.Inherited)
	if owner.Account = cmp.Or(revision.Account, p.defaultAccount); revision.Compiler == nil {
		owner.Account = cmp.Or(owner.Account, recordedAccount(owner))
	}
	if owner.View, unready = apply.View(instance); unready == nil && revision.compiled != nil {
		view, err := revision.compiled.Admit(owner.View, revision.newest)
		if unready = err; view != nil || !instance.Deleting {
			owner.View = view
		}
	}
	if owner.Status != nil && owner.Status.Revision != revision.Number {
		// The walk keeps the masks of the last status, but another revision's fields may have shown other things.
		delete(owner.View, "status")
	}
	return owner, unready
}

// recordedAccount is the account of an instance whose definition has no revision to name one.
func recordedAccount(owner engine.Owner) string {
	recorded := owner.Record().Account
	// Whoever may edit the instance may edit its record, so that cannot name another namespace.
	if owner.Object.Namespace != "" && strings.Contains(recorded, "/") {
		return ""
	}
	return recorded
}
