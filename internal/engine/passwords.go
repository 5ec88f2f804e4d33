package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

// passwordSource returns the predecessor whose generated values the child carries on, or nil.
func (w writer) passwordSource(predecessors []member) *member {
	keys := apply.GeneratedKeys(w.want.Child)
	if len(keys) == 0 {
		return nil
	}
	for _, m := range w.before() {
		if m.cluster.isSameAs(w.cluster) && m.Kind.GroupKind() == apply.SecretKind && m.Namespace == w.want.Namespace && m.Name == backupName(w.want.Name) {
			return &m
		}
	}
	if w.want.Count > 0 {
		predecessors = sameItem(w.want.Child, predecessors)
	}
	var found []member
	for _, m := range predecessors {
		generated := m.Generated()
		// A Secret from before the keys were recorded is known by its id alone.
		hasKeys := slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(generated, key) }) || m.id == w.want.ID && m.RecordedPolicy() == ""
		// A single Secret is not the renaming of an item that happens to be the last of several.
		wasOneOfSeveral := w.want.Count == 0 && cmp.Or(m.Label(api.LabelCollectionSize), "1") != "1"
		if m.Kind.GroupKind() == apply.SecretKind && hasKeys && !wasOneOfSeveral {
			found = append(found, m)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return &found[0]
}

// sameItem picks, from the earlier items of a collection, those that a new one is the renaming of. A rename
// changes what all the names have in common, and leaves what tells them apart. Where that changes
// too, as when one list of tenants follows another, the item is somebody else's and must not get their password.
func sameItem(child graph.Child, earlier []member) (same []member) {
	if len(earlier) < 2 || len(child.Siblings) < 2 {
		return nil
	}
	names := make([]graph.Identity, len(earlier))
	for n, m := range earlier {
		names[n] = graph.Identity{Cluster: m.cluster.ref, Namespace: m.Namespace, Name: m.Name}
	}
	own, stemOfEarlier := stemAmong(child.Siblings)(child.Identity()), stemAmong(names)
	for n, m := range earlier {
		if stemOfEarlier(names[n]) == own {
			same = append(same, m)
		}
	}
	return same
}

// stemAmong returns what gives an item's cluster, namespace and name, each without the start and the end that all items share.
func stemAmong(items []graph.Identity) func(graph.Identity) [3]string {
	texts := func(id graph.Identity) [3]string { return [3]string{id.Cluster.Name, id.Namespace, id.Name} }
	starts, ends := texts(items[0]), texts(items[0])
	for _, item := range items {
		for n, text := range texts(item) {
			for !strings.HasPrefix(text, starts[n]) {
				starts[n] = starts[n][:len(starts[n])-1]
			}
			for !strings.HasSuffix(text, ends[n]) {
				ends[n] = ends[n][1:]
			}
		}
	}
	return func(id graph.Identity) [3]string {
		stems := texts(id)
		for n, text := range stems {
			stems[n] = strings.TrimSuffix(strings.TrimPrefix(text, starts[n]), ends[n])
		}
		return stems
	}
}

// checkPasswords keeps an update of a live Secret from making a generated value again, and from removing its only copy.
func (w writer) checkPasswords(ctx context.Context, state apply.Comparison) error {
	want := w.want
	if !want.IsSecret() {
		return nil
	}
	if lost := want.LostPasswords(state); len(lost) > 0 && !w.mayRegenerate(want.ID) {
		return &graph.Failure{Reason: api.ReasonSecretLost, Message: fmt.Sprintf("%s has lost its %s, and a new one would not match the one in use; put it back, or to make a new one: %s",
			want, strings.Join(lost, ", "), w.owner.annotateCommand(api.AnnotationRegenerate, want.ID))}
	}
	removed, added := want.ChangedPasswords(state)
	if len(removed) == 0 {
		return nil
	}
	if len(removed) == 1 && len(added) == 1 && !w.mayRegenerate(want.ID) {
		want.RenamedKey.From, want.RenamedKey.To = removed[0], added[0]
		return nil
	}
	m := w.member(w.cluster, apply.Member{Kind: want.Kind, Object: state.Object})
	// A key cannot be released, so Orphan has to wait too.
	if !w.needsConfirmation(ctx, m, want.Variant) && (w.policyOf(ctx, m, want.Variant) != api.DeletionOrphan || w.isConfirmed(m.UID)) {
		return nil
	}
	// The entries name the keys, so that they do not cover the whole Secret when a later edit drops it.
	entries := make([]string, len(removed))
	for n, key := range removed {
		entries[n] = fmt.Sprintf("%s/%s@%s:%s", m.Kind.Kind, m.Name, m.UID, key)
	}
	if !slices.ContainsFunc(entries, func(entry string) bool { return !w.owner.names(api.AnnotationConfirmDelete, entry) }) {
		return nil
	}
	// The Secret keeps its policy too, which the new rendering may have weakened.
	w.visit.marks = nil
	return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("%s would lose its generated %s; undo the edit, or confirm with: %s",
		want, strings.Join(removed, ", "), w.owner.annotateCommand(api.AnnotationConfirmDelete, strings.Join(entries, ",")))}
}

// secretEntry returns what the last status says of a resource that wants some Secrets. One
// whose id is new is known by their names, among the resources that have left the program.
func (p *pass) secretEntry(id string, wanted []graph.Identity) api.ResourceStatus {
	entry := p.known.entry(id)
	if entry.ID != "" {
		return entry
	}
	for _, earlier := range p.known.resources {
		if kindOf(earlier).GroupKind() != apply.SecretKind || p.resource(earlier.ID, p.record.current().Variant) != nil {
			continue
		}
		if slices.ContainsFunc(wanted, func(secret graph.Identity) bool { return p.entryNames(earlier, secret) }) {
			// One collection may have taken the place of several resources.
			earlier.UIDs += entry.UIDs
			entry = earlier
		}
	}
	return entry
}

// entryNames reports whether a status entry stands for an object of a name. That of a collection has only the hashes of its names.
func (p *pass) entryNames(entry api.ResourceStatus, object graph.Identity) bool {
	c := p.reached(object.Cluster)
	return object.Name == entry.Name || c != nil && record.HasName(entry.UIDs, c.key(object).nameHash())
}
