// Package engine runs passes. A pass takes one owner, which is an instance or a
// Graph, and makes its children match what its program renders.
//
// This is the only place that decides what is applied, kept or deleted. It does
// no I/O of its own, but reads and writes through Targets. The controller,
// diff, render and test differ only in the Targets that they give it, so they
// cannot disagree.
//
// A pass has four phases, and converge shows them in order:
//
//  1. open: read the owner's record, and open a cache for each kind of child.
//  2. walk: package graph renders each resource, and a walker writes it if it differs.
//  3. prune: decide the fate of each child that is no longer wanted, and carry that out.
//  4. close: shrink the record to what is left, and save it.
//
// For a deleted owner, finalize takes the place of the last three.
package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

// Reconcile runs one pass for one owner. The program may be nil if the owner is deleted.
//
// The Result is valid even with an error. The error is a failure that no event
// will follow, so the caller has to try again. Its text may hold Secret values.
func Reconcile(ctx context.Context, program *graph.Program, owner Owner, targets Targets, now time.Time) (Result, error) {
	p, err := newPass(program, owner, targets, now)
	switch {
	case err != nil:
		return p.finish(Result{Problem: report.Stuck(api.ConditionGraphResolved, api.ReasonResolutionFailed, err)})
	case owner.isDeleted():
		return p.finish(p.finalize(ctx))
	default:
		return p.finish(p.converge(ctx))
	}
}

// Warm only opens the caches that a pass would need. A standby calls it, to be quick when it comes to lead.
func Warm(ctx context.Context, program *graph.Program, owner Owner, targets Targets) {
	if p, err := newPass(program, owner, targets, time.Time{}); err == nil {
		_ = p.open(ctx) // the leader reports what cannot be listed
	}
}

// Observe walks a program over the children as they are, and writes nothing.
func Observe(ctx context.Context, program *graph.Program, owner Owner, targets Targets, now time.Time) (Result, error) {
	p, err := newPass(program, owner, targets, now)
	if err != nil {
		return Result{}, err
	}
	_ = p.open(ctx) // each resource of a kind that cannot be listed says so
	walked := p.walk(ctx, observeAll)
	return p.finish(Result{Outcome: walked.Outcome, Children: walked.children()})
}

// pass is the inputs of one pass, and the few things that its phases share.
// Each of those is safe for concurrent use, and no field changes after newPass.
type pass struct {
	owner   Owner
	program *graph.Program
	// resources is empty without a program.
	resources []graph.Resource
	now       time.Time

	home     *cluster
	remotes  *remotes
	known    known
	policies policies
	record   *recorder
	journal  *journal
	redactor *redact.Redactor
}

func newPass(program *graph.Program, owner Owner, targets Targets, now time.Time) (*pass, error) {
	if owner.Memory == nil {
		owner.Memory = &Memory{}
	}
	if owner.CRDReads == nil {
		owner.CRDReads = &CRDReads{}
	}
	if owner.Access == nil {
		owner.Access = &Access{}
	}
	self := apply.NewOwner(owner.Kind.GroupVersionKind, owner.Object)
	user, err := owner.user()
	self.Shard, self.Account = owner.Shard, user
	p := &pass{
		owner: owner, program: program, now: now, remotes: &remotes{targets: targets},
		known: readKnown(owner.Status), record: newRecorder(owner, self), journal: &journal{}, redactor: &redact.Redactor{},
	}
	p.home = newCluster(targets.Home(), self, p.journal)
	if program != nil {
		p.resources = program.Resources()
	}
	owner.hideSensitiveFields(p.redactor, program)
	return p, err
}

// converge runs the phases of a pass over an owner that is not deleted.
func (p *pass) converge(ctx context.Context) Result {
	hidden := p.open(ctx)
	if p.journal.isIncomplete() {
		return Result{}
	}
	if err := p.moveToShard(ctx, hidden == nil); err != nil {
		return Result{Problem: p.failed(err)}
	}
	p.recordHooks()
	p.noteRestore()
	if hidden == nil {
		p.bindConfirmations()
		p.acceptDeleteWhen(ctx)
	}

	walked := p.walk(ctx, writeAll)
	if p.journal.isIncomplete() {
		return Result{}
	}
	p.followSecrets(walked)
	hidden = cmp.Or(hidden, p.findStrays(ctx, walked))
	pruned := p.prune(ctx, walked)

	result := Result{Outcome: walked.Outcome, Children: walked.children(), Unapplied: walked.unapplied(), Stale: walked.stale()}
	result.Problem = cmp.Or(pruned.problem, hiddenProblem(walked.Outcome, hidden))
	if held := max(walked.takeoverHeld(), pruned.takeoverHeld); held != "" {
		result.TakeoverHeld = true
		result.Problem = cmp.Or(result.Problem, report.Waiting(api.ReasonNotReady, held))
	}
	members := p.members()
	if hidden == nil {
		var forbidden *report.Problem
		result.Expired, forbidden = p.expire(ctx, walked.Outcome, members)
		result.Problem = cmp.Or(result.Problem, forbidden)
	}
	if err := p.close(ctx, walked, members, hidden == nil, pruned.settled); err != nil {
		result.Problem = p.failed(err)
		result.Problem.Condition, result.Problem.Reason = api.ConditionInstanceManaged, api.ReasonManagementFailed
	}
	p.completeStatus(walked, members, pruned.leftovers, hidden == nil)
	for _, m := range members {
		result.Members = append(result.Members, Member{ID: cmp.Or(walked.wanted[m.key()], m.id), Kind: m.Kind, Cluster: m.cluster.ref, Object: m.Object})
	}
	p.journal.requeueAt(walked.RequeueAt)
	return result
}

// hiddenProblem reports children that cannot be seen, unless a resource already fails.
func hiddenProblem(outcome *graph.Outcome, hidden error) *report.Problem {
	if hidden == nil || outcome.State == api.InstanceError || outcome.Reason == api.ReasonDeletionUnconfirmed {
		return nil
	}
	if wait, isWait := errors.AsType[*graph.Wait](hidden); isWait {
		return report.Waiting(wait.Reason, wait.Message)
	}
	return report.Stuck(api.ConditionResourcesReady, reasonOf(hidden), hidden)
}

func reasonOf(err error) string {
	if failure, ok := errors.AsType[*graph.Failure](err); ok {
		return failure.Reason
	}
	return api.ReasonNotReady
}

// failed returns the problem of a request that failed, and has the pass retried.
func (p *pass) failed(err error) *report.Problem {
	p.journal.retry(err)
	problem := report.Stuck(api.ConditionResourcesReady, api.ReasonNotReady, err)
	if p.owner.Patient && isTransient(err) {
		problem.State = api.InstanceInProgress
	}
	return problem
}

// finish adds to a result what the phases have noted on the way.
func (p *pass) finish(result Result) (Result, error) {
	j := p.journal
	if j.incomplete {
		result = Result{Incomplete: true}
	}
	result.Changes, result.Events, result.RequeueAt = j.changes, j.events, j.requeue
	slices.SortFunc(result.Events, func(a, b Event) int { return strings.Compare(a.Message, b.Message) })
	result.Events = slices.Compact(result.Events)
	result.Record, result.Clean = p.record.current(), p.redactor.Clean
	p.owner.Memory.rememberInventory(result.Record.Inventory)
	return result, j.failure
}
