package engine

import (
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Result is what one pass found and did.
type Result struct {
	// Incomplete says that the pass has no verdict, because a cache was not ready. Another pass will follow.
	Incomplete bool
	// Outcome is nil if the program was not walked.
	Outcome *graph.Outcome
	// Problem is anything that keeps the owner from being Ready and that the walk could not see.
	Problem *report.Problem
	// Resources has what is left of a deleted owner's children.
	Resources []api.ResourceStatus

	// Changes has what was done, or in a dry run would be, and the removals that are still to come. It is in no order.
	Changes []Change
	// Children has what the walk rendered, and Members the objects that the owner has after the pass.
	Children []graph.Child
	Members  []Member
	// Unapplied has the templates and patches that could not be rendered, or were refused.
	Unapplied []graph.Result
	Events    []Event

	// Record is what the owner must remember.
	Record record.Record
	// RequeueAt is when a pass is due that no event will start. It is zero if none is.
	RequeueAt time.Time
	// Finished says that a deleted owner's children are gone, so that its finalizer may go.
	Finished bool
	// Expired says that deleteWhen asks for the owner to be deleted, and that nothing forbids it.
	Expired bool
	// TakeoverHeld says that a takeover from kro waits to be approved.
	TakeoverHeld bool
	// Stale names a child whose status is still about its earlier spec, if there is one.
	Stale string
	// Clean masks the values of the Secrets that the pass has seen. Every message must go through it.
	Clean func(string) string
}

// Report returns the result as package report takes it.
func (r Result) Report() report.Pass {
	return report.Pass{Outcome: r.Outcome, Problem: r.Problem, Resources: r.Resources, Record: r.Record.StatusCopy(), Clean: r.Clean}
}

// Member is a live child.
type Member struct {
	ID      string
	Kind    graph.Kind
	Cluster graph.ClusterRef
	*kube.Object
}

// Change is one write to a child, or to the target of a patch.
type Change struct {
	Action Action
	When   When
	// ID is the resource id. Sensitive is as in graph.Child.
	ID        string
	Sensitive bool
	Kind      graph.Kind
	Cluster   graph.ClusterRef
	// Before is nil for Create, and After for Delete and for what is not done yet.
	Before, After *kube.Object
}

// Action is what a Change does.
type Action string

// The actions. Release takes our labels off a child that stays. Withdraw takes a patch's fields off its target.
const (
	Create   Action = "create"
	Update   Action = "update"
	Replace  Action = "replace"
	Delete   Action = "delete"
	Release  Action = "release"
	Patch    Action = "patch"
	Withdraw Action = "withdraw"
)

// When says whether a Change has been made, and if not, what it waits for.
type When int

// The times of a change.
const (
	Done When = iota
	// Later is once other resources are ready.
	Later
	// Perhaps is for an object of which it is not known yet whether it is wanted.
	Perhaps
	// OnceConfirmed is once somebody confirms the deletion.
	OnceConfirmed
)

// Event is something that happened, for a Kubernetes Event on the owner.
type Event struct {
	Warning         bool
	Reason, Message string
}
