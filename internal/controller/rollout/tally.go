package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/weft/pkg/api"
)

// Tally is where the instances of one process stand. Processes that divide a
// definition's instances show each other their tallies, and so plan as one.
type Tally struct {
	// These are as in api.RolloutStatus.
	Total    int32 `json:"total,omitempty"`
	Updated  int32 `json:"updated,omitempty"`
	Ready    int32 `json:"ready,omitempty"`
	InFlight int32 `json:"inFlight,omitempty"`
	Pinned   int32 `json:"pinned,omitempty"`
	// Leaving counts the instances that are being deleted on an earlier revision. They are in no other count.
	Leaving int32 `json:"leaving,omitempty"`
	// Stage is the first that has not finished.
	Stage int `json:"stage"`
	// Next is the best rank among the instances that could move in that stage, or 0 if there is none.
	Next rank `json:"next,omitempty"`
	// These halt the rollout. Each instance is in at most one.
	Unconfirmed Failures `json:"unconfirmed,omitzero"`
	Failed      Failures `json:"failed,omitzero"`
	Overdue     Failures `json:"overdue,omitzero"`
	// Unknown names an instance that has had no pass.
	Unknown string `json:"unknown,omitempty"`
}

// Failures are instances that halt a rollout for one cause.
type Failures struct {
	Count int `json:"count"`
	// First has the first few, in order of name.
	First []api.RolloutFailure `json:"first"`
}

func (f Failures) plus(count int, more ...api.RolloutFailure) Failures {
	first := slices.SortedFunc(slices.Values(slices.Concat(f.First, more)), func(a, b api.RolloutFailure) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return Failures{Count: f.Count + count, First: first[:min(len(first), listedFailures)]}
}

// Brief returns the tally with at most one failure of each cause, and its message passed through cut.
func (t Tally) Brief(cut func(message string) string) Tally {
	for _, failures := range []*Failures{&t.Unconfirmed, &t.Failed, &t.Overdue} {
		if len(failures.First) > 0 {
			first := failures.First[0]
			first.Message = cut(first.Message)
			failures.First = []api.RolloutFailure{first}
		}
	}
	return t
}

// waiting counts the instances that are still to move.
func (t Tally) waiting() int32 { return t.Total - t.Pinned - t.Updated }

// plus adds up two tallies, but for Next.
func (t Tally) plus(other Tally) Tally {
	return Tally{
		Total: t.Total + other.Total, Updated: t.Updated + other.Updated, Ready: t.Ready + other.Ready,
		InFlight: t.InFlight + other.InFlight, Pinned: t.Pinned + other.Pinned, Leaving: t.Leaving + other.Leaving,
		Stage: min(t.Stage, other.Stage), Unknown: max(t.Unknown, other.Unknown),
		Unconfirmed: t.Unconfirmed.plus(other.Unconfirmed.Count, other.Unconfirmed.First...),
		Failed:      t.Failed.plus(other.Failed.Count, other.Failed.First...),
		Overdue:     t.Overdue.plus(other.Overdue.Count, other.Overdue.First...),
	}
}

// rank says which instances get the free places first. The lowest goes first.
type rank int

const (
	// An earlier, unfinished revision took it from Ready to not Ready, or would delete its data. It goes whatever its stage.
	rankBroken rank = iota + 1
	// Only an instance that is Ready can show a fault of the new revision.
	rankReady
	rankUnready
)

// candidate is an instance that is still to move.
type candidate struct {
	Instance
	index, stage     int
	wasReady, broken bool
}

func (c candidate) rank() rank {
	switch {
	case c.broken:
		return rankBroken
	case c.wasReady:
		return rankReady
	default:
		return rankUnready
	}
}

// census is a Tally with what only its own process needs.
type census struct {
	Tally
	candidates []candidate
	// due is when the next instance would be overdue, or zero.
	due time.Time
}

// Staying counts the instances that are not being deleted.
func Staying(instances []Instance) (count int32) {
	for _, instance := range instances {
		if !instance.Deleting {
			count++
		}
	}
	return count
}

func takeCensus(instances []Instance, settings settings, target Target, now time.Time) census {
	c := census{Tally: Tally{Total: Staying(instances), Stage: len(settings.stages)}}
	for index, instance := range instances {
		switch {
		case instance.Deleting:
			if !instance.Pinned && instance.Assignment.Revision != target.Revision {
				c.Leaving++
			}
		case instance.Pinned:
			c.Pinned++
		default:
			c.count(candidate{Instance: instance, index: index, stage: settings.stageOf(instance)}, target, settings.deadline, now)
		}
	}
	return c
}

func (c *census) count(i candidate, target Target, deadline time.Duration, now time.Time) {
	progress := cmp.Or(i.Progress, &Progress{})
	if i.Progress == nil {
		c.Unknown = max(c.Unknown, Name(i.Namespace, i.Name))
	}
	assigned := cmp.Or(i.Assignment.Revision, target.Complete)
	arrived := progress.Revision == assigned
	ready := arrived && progress.Ready && !progress.Stale && progress.Generation == i.Generation

	if assigned != target.Revision {
		// An edit of the spec that is still on its way does not take away the rollout's protection, and nor does the new schema.
		i.wasReady = i.Assignment.WasReady || i.Assignment.Revision == 0 && (progress.Ready || progress.Outgrown || target.Restored)
		i.broken = i.Assignment.WasReady && !ready || i.Assignment.Revision != 0 && progress.Unconfirmed
		c.candidates, c.Stage = append(c.candidates, i), min(c.Stage, i.stage)
		return
	}
	c.Updated++
	if ready {
		c.Ready++
	}
	// A deletion that waits is the revision's doing, whether or not the instance was Ready before.
	unconfirmed := arrived && progress.Unconfirmed
	if ready || assigned == target.Complete || arrived && !i.Assignment.WasReady && !unconfirmed {
		return
	}
	c.InFlight++
	c.Stage = min(c.Stage, i.stage)
	due := i.Assignment.Since.Add(deadline)
	if progress.LastReady.After(i.Assignment.Since) {
		due = progress.LastReady.Add(deadline)
	}
	switch failure := (api.RolloutFailure{Namespace: i.Namespace, Name: i.Name, Message: progress.Message}); {
	case unconfirmed:
		c.Unconfirmed = c.Unconfirmed.plus(1, failure)
	case !arrived || progress.Ready && !progress.Stale:
		// Its pass is about to come, and will wake the rollout.
	case progress.Failed && !progress.Stale:
		c.Failed = c.Failed.plus(1, failure)
	case now.Before(due):
		c.due = earliest(c.due, due)
	default:
		c.Overdue = c.Overdue.plus(1, failure)
	}
}

// queue returns the candidates that could move in a stage, in the order in which they should.
func (c *census) queue(stage int) []candidate {
	next := slices.DeleteFunc(slices.Clone(c.candidates), func(i candidate) bool { return !i.broken && i.stage != stage })
	slices.SortFunc(next, func(a, b candidate) int {
		return cmp.Or(int(a.rank()-b.rank()), a.stage-b.stage, strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return next
}

// bestRank returns the value of Next.
func (c *census) bestRank() (best rank) {
	for _, i := range c.candidates {
		if (i.broken || i.stage == c.Stage) && (best == 0 || i.rank() < best) {
			best = i.rank()
		}
	}
	return best
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
