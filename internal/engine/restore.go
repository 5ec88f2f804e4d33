package engine

import (
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/record"
)

// A backup brings an owner and its children back one at a time. Meanwhile the program may not ask
// for a child that is still to come: its id has been renamed, or its includeWhen reads something
// that is itself still to come. So the record keeps the ids of that data, and the kinds, until a child shows up.

// isRestored reports whether the record was written for an earlier owner of this name.
func (p *pass) isRestored() bool { return p.record.current().Of != record.Of(p.home.owner) }

// noteRestore records what a restored owner is to wait for. It comes before the walk, which gives a child its new id.
func (p *pass) noteRestore() {
	if p.isRestored() {
		p.record.edit(func(r *record.Record) {
			for _, id := range r.Stateful {
				r.Awaited = record.With(r.Awaited, id)
			}
		})
	}
	// An owner without data records no uid. That it has an inventory and no status is all that shows a restore.
	if p.record.current().Intact && p.owner.Status == nil && p.owner.KroVersion == "" {
		p.record.edit(func(r *record.Record) {
			for _, kind := range r.Inventory.Kinds() {
				// A kind that the program is sure to make stays in the inventory anyway.
				if !slices.ContainsFunc(p.resources, func(t graph.Resource) bool {
					return t.Role == graph.RoleTemplate && !t.Remote && isCertain(t) && t.Kind.GroupKind() == kind
				}) {
					r.AwaitedKinds = record.With(r.AwaitedKinds, kind.String())
				}
			}
		})
	}
	if r := p.record.current(); len(r.Awaited)+len(r.AwaitedKinds) > 0 {
		p.stopAwaiting(p.members(), nil)
	}
}

// stopAwaiting drops the ids and kinds of which a child has come back, and reports whether any are left.
func (p *pass) stopAwaiting(members []member, unfinished map[string]bool) bool {
	if r := p.record.current(); len(r.Awaited)+len(r.AwaitedKinds) == 0 {
		return false
	}
	p.record.edit(func(r *record.Record) {
		r.Awaited = slices.DeleteFunc(r.Awaited, func(id string) bool {
			isOpen, isUnapplied := unfinished[id]
			isTaken := isUnapplied && !isOpen
			return isTaken || slices.ContainsFunc(members, func(m member) bool { return m.id == id })
		})
		r.AwaitedKinds = slices.DeleteFunc(r.AwaitedKinds, func(kind string) bool {
			return slices.ContainsFunc(members, func(m member) bool { return m.cluster.isHome() && m.Kind.GroupKind().String() == kind })
		})
	})
	r := p.record.current()
	return len(r.Awaited)+len(r.AwaitedKinds) > 0
}

// awaitsUnknownID reports whether data is awaited under an id that the program does not have.
func (p *pass) awaitsUnknownID() bool {
	r := p.record.current()
	return slices.ContainsFunc(r.Awaited, func(id string) bool { return p.resource(id, r.Variant) == nil })
}

// mayBeRestored reports whether a backup may still bring the child, with data in it.
func (w writer) mayBeRestored() bool {
	want, r := w.want, w.record.current()
	if slices.Contains(r.Awaited, want.ID) {
		return true
	}
	canHoldData := w.cluster.holdsData(want.Kind, len(want.Passwords) > 0) || w.cluster.isOwnerKind(want.Kind)
	return w.isRestored() && (slices.Contains(r.Stateful, want.ID) || canHoldData && w.awaitsUnknownID())
}
