package engine

import (
	"context"
	"maps"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

// recordChild notes that a child may exist, and returns once that is stored. Nothing
// is written before, so no crash can leave a child that its owner does not know of.
func (w writer) recordChild(ctx context.Context) error {
	want, c := w.want, w.cluster
	holdsData := c.holdsData(want.Kind, len(want.Passwords) > 0)
	w.record.edit(func(r *record.Record) {
		if want.Variant != "" {
			r.Variant = want.Variant
		}
		if holdsData {
			r.Stateful = record.With(r.Stateful, want.ID)
		}
		if holdsData && want.Adopted {
			r.Adopted = record.With(r.Adopted, w.key().nameHash())
		}
		if !c.isHome() {
			c.addChildTo(r, want.Child)
			return
		}
		var widened bool
		if r.Inventory, widened = r.Inventory.With(c.owner, want.Kind.GroupKind(), want.Namespace); widened {
			w.recordAhead(r, want.Variant)
		}
	})
	return w.saveIntent(ctx, want.Child)
}

// saveIntent returns once all is stored that must be before a child or a patch is written.
func (p *pass) saveIntent(ctx context.Context, child graph.Child) error {
	if err := p.record.save(ctx); err != nil || p.owner.Intend == nil {
		return err
	}
	if err := p.owner.Intend(ctx, child, p.record.current()); err != nil {
		return &RecordError{err}
	}
	return nil
}

// recordAhead adds what is sure to follow, so that one write of the owner covers it.
func (p *pass) recordAhead(r *record.Record, variant string) {
	for resource := range p.templates() {
		// A kind that we cannot list is kept out of the inventory, where it would block deletion.
		if resource.Conditional || resource.Hook || resource.Variant != "" && resource.Variant != variant || p.home.children(resource.Kind).Err() != nil {
			continue
		}
		r.Inventory, _ = r.Inventory.With(p.home.owner, resource.Kind.GroupKind(), "")
		// One that waits for others is not, or a restore would wait for what the backup never had.
		if len(resource.Dependencies) == 0 && p.home.holdsData(resource.Kind, false) {
			r.Stateful = record.With(r.Stateful, resource.ID)
		}
	}
}

// close records how a pass ended. The record shrinks only where nothing more is to come or to go.
func (p *pass) close(ctx context.Context, walked *walked, members []member, allVisible, pruned bool) error {
	unfinished := walked.unfinished()
	awaitsChildren := p.stopAwaiting(members, unfinished)
	settled := allVisible && pruned && walked.State == api.InstanceActive
	exact := inventoryOf(record.Inventory{}, members)
	if settled && p.owner.Memory.isUnsure() && (!exact.Equal(p.record.current().Inventory) || len(p.record.current().Clusters) > 0) {
		// A write whose answer was lost may have made a child of a kind that would leave the inventory.
		if err := p.confirmMembers(ctx); err != nil {
			return err
		}
		// What the list shows needs a pass of its own, and no event will start that.
		p.journal.requeueAt(p.now)
		settled = false
	}
	stateful := p.statefulIDs(ctx, walked, members)
	unverified := !allVisible || p.journal.hasFailure() || slices.ContainsFunc(members, func(m member) bool { return apply.NeverApplied(m.Object) })
	awaited := len(unfinished) > 0 && p.awaitsUnknownID()
	restored, kept := p.isRestored(), p.keptPolicies(ctx, members, walked.Variant)
	behindMove := p.behindMove(walked)

	p.record.edit(func(r *record.Record) {
		if walked.Variant != "" {
			r.Variant = walked.Variant
		}
		if !unverified {
			// The takeover is over when every child has been found as we would make it.
			r.KroVersion = ""
		}
		if r.Inventory = r.Inventory.Union(exact); settled {
			p.shrinkClusters(r, members)
		}
		// A child that a backup brings later is found only if its kind is still in the inventory.
		if settled && !awaitsChildren {
			r.Inventory = exact
			r.Adopted = slices.DeleteFunc(r.Adopted, func(hash string) bool {
				return !slices.ContainsFunc(members, func(m member) bool { return m.key().nameHash() == hash })
			})
		}
		if allVisible {
			r.Kept = kept
		}
		for _, id := range r.Awaited {
			stateful = record.With(stateful, id)
		}
		for _, id := range r.Stateful {
			if !allVisible || unfinished[id] && (restored || !behindMove[id]) {
				stateful, awaited = record.With(stateful, id), true
			}
		}
		if r.Stateful = stateful; !restored || !awaited {
			r.Of = record.Of(p.home.owner)
		}
		p.useRegenerate(r, unfinished)
		forgetJobs(r, walked)
	})
	if err := p.record.save(ctx); err != nil {
		return err
	}
	p.owner.Memory.forgetDepartedJobs(p.record.current().Jobs)
	return nil
}

func inventoryOf(inventory record.Inventory, members []member) record.Inventory {
	for _, m := range members {
		if m.cluster.isHome() {
			inventory, _ = inventory.With(m.cluster.owner, m.Kind.GroupKind(), m.Namespace)
		}
	}
	return inventory
}

func (p *pass) statefulIDs(ctx context.Context, walked *walked, members []member) (ids []string) {
	for _, m := range members {
		id := m.id
		if wanted := walked.wanted[m.key()]; wanted != "" {
			id = wanted
		}
		if id != "" && !slices.Contains(ids, id) && p.isStateful(ctx, m) {
			ids = record.With(ids, id)
		}
	}
	return ids
}

// unfinished returns the ids that may yet have children which are not there, or not as rendered.
func (w *walked) unfinished() map[string]bool {
	unfinished, taken := map[string]bool{}, map[string]int{}
	// An object that another owner has taken holds no data of ours any more.
	for _, v := range w.visits {
		if v.takenBy != "" {
			taken[v.child.ID]++
		}
	}
	for _, result := range w.unapplied() {
		unfinished[result.ID] = taken[result.ID] < max(len(result.Wanted), 1)
	}
	return unfinished
}

// forgetJobs drops the notes on Jobs that are no longer wanted.
func forgetJobs(r *record.Record, walked *walked) {
	if len(r.Jobs) == 0 || walked.isUndecided(jobKind) || len(walked.unresolved) > 0 {
		return
	}
	wanted := map[string]bool{}
	for key := range walked.wanted {
		wanted[key.nameHash()] = wanted[key.nameHash()] || key.GroupKind == jobKind
	}
	maps.DeleteFunc(r.Jobs, func(hash string, _ record.Job) bool { return !wanted[hash] })
}
