// Package rollout decides which instances move to a new revision next. It does
// no I/O and remembers nothing: each plan follows from what the cluster holds,
// so a restart neither skips a step nor repeats one.
package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/weft/pkg/api"
)

const listedFailures = 10

// Progress is what the last pass over an instance found.
type Progress struct {
	// Revision and Generation are those that the pass worked from.
	Revision, Generation int64
	// Ready is Weft's own verdict, whatever conditions the author builds.
	Ready bool
	// Outgrown says that it may be unready only because its revision does not fit the newest schema.
	Outgrown bool
	// Stale says that a child's status is still that of its earlier spec.
	Stale bool
	// Failed says that it is in ERROR for a reason that waiting does not mend: ResourceFailed or ReadyTimeout.
	Failed bool
	// Unconfirmed says that a deletion waits to be confirmed: the reason DeletionUnconfirmed.
	Unconfirmed bool
	// Message is the cause of any of these.
	Message string
	// LastReady is when it stopped being Ready on this revision, if it ever was.
	LastReady time.Time
}

// Instance is one instance as a rollout sees it.
type Instance struct {
	Namespace, Name string
	Labels          labels.Set
	Generation      int64
	Pinned          bool
	Deleting        bool
	Assignment      Assignment
	// Progress is nil until the instance has had a pass.
	Progress *Progress
}

// Target is the revision that is rolled out, and its circumstances.
type Target struct {
	Revision int64
	// Complete is the revision that instances are on until they are moved.
	Complete int64
	// IgnoreWindows lets instances move at any time.
	IgnoreWindows bool
	// Restored says that the rollout began before a restore, so what was Ready then is not known.
	Restored bool
	// Held, if it is set, says why the rollout may neither move an instance nor end.
	Held string
	// Others are the tallies of the processes that serve the rest of the instances, if any do.
	Others []Tally
	// Silent names such a process whose tally is missing or out of date. No instance moves meanwhile.
	Silent string
}

// Move assigns the instance at an index of the input.
type Move struct {
	Index      int
	Assignment Assignment
}

// Plan is the next step of a rollout.
type Plan struct {
	// Status is that of the whole rollout, and Tally that of the given instances. Both count the Moves as made.
	Status api.RolloutStatus
	Tally  Tally
	// Early says that some instance has had no pass, so that Status may be too hopeful.
	Early bool
	Moves []Move
	// Deadline is when the plan changes by itself: an instance is overdue, or a window opens. It is zero if neither will happen.
	Deadline time.Time
}

// Next plans the next step of a rollout.
func Next(spec *api.Rollout, target Target, instances []Instance, now time.Time) Plan {
	settings, mistakes := parse(spec)
	if len(mistakes) > 0 {
		// Everything counts as in flight, so that no other process takes this for an end.
		total := Staying(instances)
		return Plan{Tally: Tally{Total: total, InFlight: total}, Status: api.RolloutStatus{
			State: api.RolloutHalted, Message: mistakes[0].Error(), Revision: target.Revision, CompleteRevision: target.Complete, Total: total,
		}}
	}
	own := takeCensus(instances, settings, target, now)
	all := own.Tally
	for _, other := range target.Others {
		all = all.plus(other)
	}
	plan := Plan{Status: statusOf(all, spec, settings, target, now), Early: all.Unknown != "", Deadline: own.due}
	if plan.Status.NextWindow != nil {
		plan.Deadline = earliest(plan.Deadline, plan.Status.NextWindow.Time)
	}
	// Until every instance has had a pass, we cannot tell which are broken or were Ready.
	if plan.Status.State == api.RolloutProgressing && !plan.Early && target.Silent == "" {
		free := maxInFlight(spec, int(all.Total)) - int(all.InFlight)
		for _, c := range admitted(own.queue(all.Stage), free, target.Others, all.Stage) {
			assignment := Assignment{Revision: target.Revision, Since: now.UTC().Truncate(time.Millisecond), WasReady: c.wasReady}
			plan.Moves = append(plan.Moves, Move{Index: c.index, Assignment: assignment})
			plan.Deadline = earliest(plan.Deadline, now.Add(settings.deadline))
		}
	}
	moves := int32(len(plan.Moves))
	plan.Status.Updated += moves
	plan.Status.InFlight += moves
	plan.Tally = own.Tally
	plan.Tally.Updated += moves
	plan.Tally.InFlight += moves
	plan.Tally.Next = own.bestRank()
	return plan
}

// admitted returns those of a queue that get a free place. It leaves the places to another process that has a better candidate.
func admitted(queue []candidate, free int, others []Tally, stage int) []candidate {
	for _, other := range others {
		if other.Next == rankBroken || other.Next != 0 && other.Stage == stage {
			queue = slices.DeleteFunc(queue, func(c candidate) bool { return c.rank() > other.Next })
		}
	}
	return queue[:min(len(queue), max(free, 0))]
}

// statusOf decides the state of a rollout, before any move.
func statusOf(all Tally, spec *api.Rollout, settings settings, target Target, now time.Time) api.RolloutStatus {
	status := api.RolloutStatus{
		Revision: target.Revision, CompleteRevision: target.Complete,
		Total: all.Total, Updated: all.Updated, Ready: all.Ready, InFlight: all.InFlight, Pinned: all.Pinned,
	}
	opens := nextOpening(settings.windows, now)
	closed, unmoved := !opens.IsZero() && !target.IgnoreWindows, all.waiting()
	if spec.Paused || closed {
		// To complete the rollout now would move these, and run the new revision's hooks on them.
		unmoved += all.Leaving
	}
	switch failures, cause := halt(all, target.Revision, settings.deadline); {
	case len(failures) > 0:
		status.State, status.Failures, status.Message = api.RolloutHalted, failures, cause
	case target.Held != "":
		status.State, status.Message = api.RolloutHalted, target.Held
	case target.Revision == target.Complete, unmoved == 0 && all.InFlight == 0 && target.Silent == "":
		status.State, status.CompleteRevision = api.RolloutComplete, target.Revision
	case spec.Paused:
		status.State, status.Message = api.RolloutPaused, "spec.rollout.paused is true"
	case closed && unmoved > 0:
		status.State, status.NextWindow = api.RolloutWaiting, new(metav1.NewTime(opens))
		status.Message = "the next window opens on " + opens.Format("Mon, 2 Jan 2006 at 15:04 MST")
	default:
		status.State, status.Message = api.RolloutProgressing, fmt.Sprintf("stage %d of %d", min(all.Stage+1, len(settings.stages)), len(settings.stages))
		if target.Silent != "" {
			status.Message += "; waiting to hear from the controller of partition " + target.Silent
		} else if all.Unknown != "" {
			status.Message += "; waiting for the first pass over " + all.Unknown
		}
	}
	return status
}

// halt returns the first few instances that halt the rollout, and words why they do.
func halt(all Tally, revision int64, deadline time.Duration) (failures []api.RolloutFailure, message string) {
	var causes []string
	for _, group := range []struct {
		Failures
		did string
	}{
		{all.Unconfirmed, "would delete data, which has to be confirmed"},
		{all.Failed, "failed"},
		{all.Overdue, fmt.Sprintf("did not become Ready within %s", deadline)},
	} {
		if group.Count > 0 {
			failures = append(failures, group.First...)
			causes = append(causes, fmt.Sprintf("%d of the instances on revision %d %s", group.Count, revision, group.did))
		}
	}
	if len(failures) == 0 {
		return nil, ""
	}
	first := failures[0]
	return failures[:min(len(failures), listedFailures)], fmt.Sprintf("%s; %s: %s", strings.Join(causes, ", and "), Name(first.Namespace, first.Name), first.Message)
}

// Name returns namespace/name, or the name alone of a cluster-scoped object.
func Name(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }
