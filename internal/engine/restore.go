package engine

import (
	"slices"

	"example.com/weft/internal/engine/record"
)

// A backup brings an owner and its children back one at a time. Meanwhile the program may not ask
// for a child that is still to come: its id has been renamed, or its includeWhen reads something
// that is itself still to come. So the record keeps the ids of that data until a child shows up.

// isRestored reports whether the record was written for an earlier owner of this name.
func (p *pass) isRestored() bool { return p.record.current().Of != record.Of(p.home.owner) }

// noteArrivals brings Awaited up to date. It runs before the walk, since that gives a child its new id.
func (p *pass) noteArrivals() {
	restored := p.isRestored()
	if !restored && len(p.record.current().Awaited) == 0 {
		return
	}
	members := p.members()
	p.record.edit(func(r *record.Record) {
		for _, id := range r.Stateful {
			if restored {
				r.Awaited = record.With(r.Awaited, id)
			}
		}
		r.Awaited = withoutIDsOf(members, r.Awaited)
	})
}

func withoutIDsOf(members []member, ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool {
		return slices.ContainsFunc(members, func(m member) bool { return m.id == id })
	})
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
