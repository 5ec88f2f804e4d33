package owners

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A failure that may pass is reported as a wait this many times in a row.
const patience = 3

// lookupPatience is how many passes a deletion waits for its program, when the cluster does not answer about a kind.
const lookupPatience = 12

// Pass feeds the engine one owner, and stores what it returns.
type Pass struct {
	// Client has the controller's own rights.
	Client  kube.Client
	Targets engine.Targets

	served *Served
	key    dynamiccontroller.Key
	memory *memory
	// vanished is as in engine.Owner.
	vanished bool

	// writing keeps the writes of the owner apart, since each carries the version that the last one returned.
	writing  sync.Mutex
	object   atomic.Pointer[kube.Object]
	recorded atomic.Bool
}

// IsDeleted reports whether the owner's children are to go.
func (p *Pass) IsDeleted() bool { return p.Object().Deleting || p.vanished }

// RequeueAfter asks for another pass.
func (p *Pass) RequeueAfter(delay time.Duration) { p.served.reconciler.queue.AddAfter(p.key, delay) }

// Owner returns the part of an engine.Owner that is the same for every kind. labels go on the owner with its record.
func (p *Pass) Owner(ctx context.Context, labels map[string]string) engine.Owner {
	owner := engine.Owner{
		Kind: p.served.kind.Kind, Object: p.Object(), Vanished: p.vanished,
		Store: store{p, labels}, Memory: &p.memory.engine, CRDReads: &p.served.crdReads, Settings: p.served.reconciler.settings(ctx),
	}
	owner.Patient = p.memory.failures < patience
	return owner
}

// run returns an error, free of Secret values, if the pass is to be tried again.
func (p *Pass) run(ctx context.Context) error {
	object := p.Object()
	p.memory.urgent.Store(PriorityOf(object) == dynamiccontroller.Change)
	plan := p.memory.handler.Plan(ctx, p)

	var result engine.Result
	var failure, unstored error
	switch {
	case !p.served.reconciler.leading.Load():
		// A standby only keeps its caches warm.
		p.memory.engine.SetUnsure(true)
		engine.Warm(ctx, plan.Program, plan.Owner, p.Targets)
	case object.Deleting && !kube.HasOwnerFinalizer(object):
	case p.IsDeleted():
		result, failure = p.delete(ctx, plan)
		if !result.Incomplete && !p.vanished {
			unstored = p.storeDeletion(ctx, plan, result, failure)
		}
	default:
		result, failure = p.converge(ctx, plan)
		if !result.Incomplete {
			unstored = errors.Join(p.restoreFinalizer(ctx, plan), p.storeResult(ctx, plan, result, failure))
		}
	}
	p.memory.subscriptions.EndPass(!result.Incomplete)
	p.announce(ctx, result)
	if !result.RequeueAt.IsZero() {
		p.RequeueAfter(time.Until(result.RequeueAt))
	}
	if p.memory.last = p.Object(); p.vanished && failure == nil && !result.Incomplete && (result.Finished || result.Resources == nil) {
		// Either all is gone, or what is left waits for a confirmation that nobody can give any more.
		p.memory.last = nil
	}
	return p.conclude(result, failure, unstored)
}

func (p *Pass) converge(ctx context.Context, plan Plan) (engine.Result, error) {
	switch {
	case report.Suspended(p.Object().Annotation(api.AnnotationReconcile)):
		return engine.Result{Problem: &report.Problem{
			Condition: api.ConditionResourcesReady, Reason: api.ReasonSuspended,
			Message: "reconciliation is suspended; remove the annotation " + api.AnnotationReconcile + " to resume it",
		}}, nil
	case errors.Is(plan.Err, ErrLookup):
		return engine.Result{Problem: report.Stuck(api.ConditionGraphResolved, api.ReasonResolutionFailed, plan.Err)}, plan.Err
	case plan.Err != nil:
		return engine.Result{Problem: report.Stuck(api.ConditionGraphResolved, api.ReasonResolutionFailed, plan.Err), Clean: plan.Owner.Clean(plan.Program)}, nil
	}
	return plan.Reconcile(ctx, plan.Owner)
}

func (p *Pass) delete(ctx context.Context, plan Plan) (engine.Result, error) {
	if errors.Is(plan.Err, ErrLookup) && p.memory.failures < lookupPatience {
		return engine.Result{Problem: deleting(plan.Err.Error())}, plan.Err
	}
	if p.vanished {
		// The children go only if the server agrees that nothing has the owner's name.
		switch _, err := p.Client.Get(ctx, p.ref()); {
		case err == nil:
			return engine.Result{}, nil
		case !apierrors.IsNotFound(err):
			return engine.Result{}, err
		}
		plan.Owner.Store = nil
	}
	return plan.Reconcile(ctx, plan.Owner)
}

func (p *Pass) report(ctx context.Context, plan Plan, result engine.Result, failure error) error {
	if ctx.Err() != nil {
		return nil // the failures of a pass that was cut short say nothing of the owner
	}
	return plan.Report(ctx, result, failure)
}

func deleting(message string) *report.Problem {
	return &report.Problem{Condition: api.ConditionResourcesReady, Reason: api.ReasonUnderDeletion, Message: message, State: api.InstanceDeleting}
}

// storeResult writes the status of an owner that is not deleted, and deletes one that has expired.
func (p *Pass) storeResult(ctx context.Context, plan Plan, result engine.Result, failure error) error {
	if err := p.report(ctx, plan, result, failure); err != nil || !result.Expired {
		return err
	}
	lingering, err := p.Client.Delete(ctx, p.served.kind.Resource(), p.Object())
	if err != nil {
		return err
	}
	p.event(corev1.EventTypeNormal, "Expired", "deleted, because the definition's deleteWhen holds")
	if lingering != nil {
		p.memory.engine.SawDeletionBegin(lingering)
		p.saw(lingering)
		p.served.wake(lingering, dynamiccontroller.Change)
	}
	return nil
}

// storeDeletion says what a deletion waits for, or else takes the finalizer off.
func (p *Pass) storeDeletion(ctx context.Context, plan Plan, result engine.Result, failure error) error {
	if result.Finished {
		p.memory.status.unsaved = &api.GraphStatus{}
		if others := kube.OtherFinalizers(p.Object()); len(others) > 0 {
			// This is our last word on an owner that may stay for long.
			result.Problem = deleting("the children are gone; waiting for finalizer " + strings.Join(others, ", "))
		}
	}
	if result.Problem != nil {
		if err := p.report(ctx, plan, result, failure); err != nil || !result.Finished {
			return err
		}
	}
	object := p.Object()
	switch rest, err := p.Client.RemoveFinalizer(ctx, p.served.kind.Resource(), object); {
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case rest != nil:
		p.saw(rest)
	default:
		p.served.objects.Deleted(object)
		p.served.wake(object, dynamiccontroller.Change)
	}
	return nil
}

// conclude counts failures, and returns the error that has the pass retried.
func (p *Pass) conclude(result engine.Result, failure, unstored error) error {
	err := errors.Join(unstored, failure)
	if err == nil {
		p.memory.failures = 0
		return nil
	}
	p.memory.failures++
	_, unrecorded := errors.AsType[*engine.RecordError](failure)
	return &retryError{text: p.Clean(result)(err.Error()), cause: err, aboutChild: unstored == nil && !unrecorded && result.Outcome != nil}
}

// retryError has a pass tried again. Its text is free of Secret values, and its cause tells the queue how long to wait.
type retryError struct {
	text  string
	cause error
	// aboutChild says that the pass itself went well, and that the status reports the failure.
	aboutChild bool
}

func (e *retryError) Error() string { return e.text }
func (e *retryError) Unwrap() error { return e.cause }

// Clean returns what makes a message fit to be shown.
func (p *Pass) Clean(result engine.Result) func(string) string {
	return func(message string) string {
		if result.Clean != nil {
			message = result.Clean(message)
		}
		return report.Truncate(message, p.served.reconciler.config.MessageLength)
	}
}
