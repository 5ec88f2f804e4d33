package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// handler is the owners.Handler of one Graph.
type handler struct {
	*controller
	program atomic.Pointer[program]
	// applied is the user that last wrote for the Graph in this process. The status may not have it yet.
	applied string
	// inherited has what kro made for the Graph, until a pass has taken all of it in.
	inherited *api.GraphStatus
}

// pass is one pass over a Graph.
type pass struct {
	*owners.Pass
	*handler
	// before is the status as the pass found it.
	before   api.GraphObjectStatus
	compiled compiled
}

func (h *handler) Close() { h.programs.release(h.program.Load()) }

func (h *handler) Plan(ctx context.Context, shared *owners.Pass) owners.Plan {
	object := shared.Object()
	p := &pass{Pass: shared, handler: h, before: report.StatusOfGraph(object)}
	accepted := report.Find(p.before.Conditions, api.ConditionAccepted)
	p.compiled = h.compile(ctx, object, accepted != nil && accepted.Status == metav1.ConditionTrue && accepted.ObservedGeneration == object.Generation)

	owner := p.Owner(ctx, nil)
	owner.View = map[string]any{"metadata": map[string]any{"name": object.Name, "namespace": object.Namespace}}
	owner.Status = cmp.Or(p.Unsaved(), report.GraphOf(object))
	owner.KroVersion = takeover.PendingGraph(object, p.before)
	owner.Account = cmp.Or(gjson.Get(object.JSON(), "spec.serviceAccountName").Str, "default")

	self, err := h.ownUser(ctx)
	if err != nil {
		p.compiled = compiled{err: fmt.Errorf("%w: cannot find out the controller's own user: %w", owners.ErrLookup, apply.Plain(err))}
	} else if p.user(owner.Account) == self {
		refusal := fmt.Errorf("spec.serviceAccountName: %s is the controller's own account, which no Graph may use; make another with the rights that this Graph needs", owner.Account)
		p.compiled = compiled{err: errors.Join(refusal, p.compiled.err)}
	}
	plan := owners.Plan{Program: p.compiled.Program, Owner: owner, Err: p.compiled.err, Report: p.report}
	plan.Reconcile = func(ctx context.Context, owner engine.Owner) (engine.Result, error) {
		if err := cmp.Or(err, p.inherit(ctx, &owner)); err != nil {
			return p.blocked(err), err
		}
		if p.IsDeleted() {
			return p.delete(ctx, owner, self)
		}
		owner.Intend = p.intend(owner)
		return p.reconcile(ctx, owner)
	}
	return plan
}

func (p *pass) user(account string) string {
	return serviceaccount.MakeUsername(p.Object().Namespace, account)
}

func (p *pass) blocked(cause error) engine.Result {
	problem := report.Stuck(api.ConditionResourcesReady, api.ReasonNotReady, cause)
	if p.IsDeleted() {
		problem.Reason, problem.State = api.ReasonDeleteFailed, api.InstanceDeleting
	}
	return engine.Result{Problem: problem}
}

func (p *pass) reconcile(ctx context.Context, owner engine.Owner) (engine.Result, error) {
	result, failure := engine.Reconcile(ctx, p.compiled.Program, owner, p.Targets, time.Now())
	wrote := false
	for _, change := range result.Changes {
		wrote = wrote || change.When == engine.Done
	}
	// An account that has only been refused has shown no right to clean up.
	if !p.IsDeleted() && (wrote || failure == nil && result.Outcome != nil && result.Outcome.State == api.InstanceActive) {
		p.applied = p.user(owner.Account)
	}
	if failure == nil && result.Outcome != nil {
		p.inherited = nil
	}
	return result, failure
}

// delete cleans up as the account that last applied the Graph. If that is refused
// it tries the one in the spec, so that editing the spec frees a stuck deletion.
//
// Whoever may write the status may name any account there. So it counts only if the spec could name it too.
func (p *pass) delete(ctx context.Context, owner engine.Owner, self string) (result engine.Result, failure error) {
	accounts := []string{owner.Account}
	namespace, applied, err := serviceaccount.SplitUsername(cmp.Or(p.applied, p.before.AppliedServiceAccount))
	if err == nil && namespace == p.Object().Namespace && applied != owner.Account {
		accounts = []string{applied, owner.Account}
	}
	result = p.blocked(errors.New("nothing is deleted as the controller's own account; name another in spec.serviceAccountName"))
	var earlier engine.Result
	for _, account := range accounts {
		if p.user(account) == self {
			continue
		}
		owner.Account, owner.Object = account, p.Object()
		result, failure = p.reconcile(ctx, owner)
		result.Changes, result.Events = append(earlier.Changes, result.Changes...), append(earlier.Events, result.Events...)
		if earlier = result; !apierrors.IsForbidden(failure) {
			break
		}
	}
	return result, failure
}
