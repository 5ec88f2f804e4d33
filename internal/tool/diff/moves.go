package diff

import (
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/pkg/api"
)

// An object moves between an instance and one nested in it over several passes of both. One dry
// run of each shows only the start: one would remove the object, and the other finds its name taken.

// noteMoves turns each such pair into a move.
func noteMoves(giver, taker *subject) {
	if giver.preview == nil || taker.preview == nil || taker.deleted {
		return
	}
	from, to := giver.preview, taker.preview
	wants := func(result graph.Result, id graph.Identity) bool {
		return result.State == api.ResourceFailed && !result.Patch && slices.Contains(result.Wanted, id)
	}
	from.Changes = slices.DeleteFunc(from.Changes, func(change engine.Change) bool {
		if change.Action != engine.Delete && change.Action != engine.Release || change.Cluster != (graph.ClusterRef{}) {
			return false
		}
		id := identityOf(change)
		if at := slices.IndexFunc(to.Unapplied, func(result graph.Result) bool { return wants(result, id) }); at >= 0 {
			to.taking = append(to.taking, to.Unapplied[at].ID)
		} else if !slices.ContainsFunc(to.Changes, func(other engine.Change) bool { return other.Action == engine.Update && identityOf(other) == id }) {
			return false
		}
		from.moves = append(from.moves, giver.on(change, updates, "hand", " over to "+taker.String()))
		return true
	})
	if len(from.moves) > 0 {
		from.dropEndedHold()
	}
}

// doubtHolds finds the nested instances that are held for data which the subject takes over.
// Whether they hold any more shows only once it has.
func (s *subject) doubtHolds() {
	p := s.preview
	for n, inner := range p.Changes {
		for _, taken := range p.Changes {
			if inner.When != engine.OnceConfirmed || taken.Action != engine.Update {
				continue
			}
			if set := taken.Before.Label(api.LabelPartOf); set != "" && set == inner.Before.Label(api.LabelApplySetID) {
				p.Changes[n].When = engine.Perhaps
				p.moves = append(p.moves, s.on(taken, updates, "take", " over from "+inner.ID))
				p.dropEndedHold()
			}
		}
	}
}

// dropEndedHold keeps a preview from asking for a confirmation that nothing needs any more.
func (p *preview) dropEndedHold() {
	isHeld := func(change engine.Change) bool { return change.When == engine.OnceConfirmed }
	if p.verdict.Reason == api.ReasonDeletionUnconfirmed && !slices.ContainsFunc(p.Changes, isHeld) {
		p.verdict.Reason = ""
	}
}
