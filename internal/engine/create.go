package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/pkg/api"
)

// create makes a child that the caches do not show. Making an object is harmless,
// except where an empty one would take the place of one with data.
func (w writer) create(ctx context.Context) (written, error) {
	want, memory := w.want, w.owner.Memory
	if cleared, err := w.clearedJob(); cleared != nil || err != nil {
		return written{object: cleared}, err
	}
	if want.Hold {
		return written{behind: true}, nil
	}
	predecessors := w.predecessors()
	passwords, err := w.checkPredecessors(ctx, predecessors)
	if err != nil {
		return written{}, err
	}
	if err := cmp.Or(w.admitNested(), memory.mustWait(w.key(), want.String(), w.now)); err != nil {
		return written{}, err
	}
	if len(predecessors) > 0 {
		// A name can feed itself like any other field, so a rename counts as one more write of the old child.
		memory.inheritCount(w.key(), predecessors[0].key())
		if err := memory.countWrite(w.key(), want.String(), writeCause{edition: w.edition()}, w.now); err != nil {
			return written{}, err
		}
	}
	created, err := w.createWith(ctx, passwords)
	if err != nil && len(predecessors) == 1 && isTaken(err) && !w.isStateful(ctx, predecessors[0]) {
		return written{}, fmt.Errorf("%w; %s, which it replaces, goes only afterwards, so if that one is in the way, delete it", err, predecessors[0])
	}
	if err != nil {
		return written{}, err
	}
	w.journal.change(w.change(Create, nil, created.object))
	if len(predecessors) == 0 && memory.hasLostChildren() {
		// Somebody who deletes the child again and again is a rival like any other.
		err = memory.countWrite(w.key(), want.String(), writeCause{repair: true, edition: w.edition()}, w.now)
	}
	return created, err
}

// isTaken reports whether a refusal is about something of which there is only so much, such as a node port or a quota.
func isTaken(refusal error) bool {
	return slices.ContainsFunc([]string{"already allocated", "already defined", "exceeded quota"}, func(text string) bool { return strings.Contains(refusal.Error(), text) })
}

// createWith creates the child with the passwords of a predecessor, which may be nil.
func (w writer) createWith(ctx context.Context, predecessor map[string]any) (written, error) {
	created, err := w.send(ctx, apply.OnlyCreate(w.want.Creation(predecessor)), "create")
	if hasRepeatedKey(err) && w.want.DropRepeatedVariables() {
		return w.createWith(ctx, predecessor)
	}
	return created, err
}

// checkPredecessors returns an error if the child must not be made afresh. If it
// is a generated Secret under a new name, it returns the one under the old name.
func (w writer) checkPredecessors(ctx context.Context, predecessors []member) (map[string]any, error) {
	if from := w.passwordSource(predecessors); from != nil {
		return apply.View(from.Object)
	}
	if missing := w.missingData(); missing != nil {
		// It may be there without our label, in which case the caller reads it and starts again.
		if err := w.checkAbsent(ctx); err != nil {
			return nil, err
		}
		w.visit.lost = true
		// In another cluster than before, the child is not lost but out of sight.
		return nil, cmp.Or(w.checkSameCluster(), missing)
	}
	if len(w.want.Seeded) > 0 {
		return nil, &graph.Failure{Reason: api.ReasonNotReady, Message: fmt.Sprintf(
			"%s is not created, because anyone could compute its %s from the seed; have the author use random.password", w.want, strings.Join(w.want.Seeded, ", "))}
	}
	for _, m := range predecessors {
		if !w.mayMoveInto(w.cluster, w.want.Child, m) && w.needsConfirmation(ctx, m, w.want.Variant) {
			w.visit.replaces = append(w.visit.replaces, m)
		}
	}
	if len(w.visit.replaces) > 0 {
		return nil, &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("%s is not created, because %s", w.want, w.unconfirmedMessage(w.visit.replaces))}
	}
	return nil, w.checkSameCluster()
}

// predecessors returns the members that the child would take the place of, if this is a rename.
// A collection that keeps any of its items is growing and shrinking, and not renamed.
func (w writer) predecessors() []member {
	want := w.want
	var same, unclaimed []member
	for _, m := range w.before() {
		switch {
		case m.Deleting || m.Variant() != "" && m.Variant() != want.Variant:
		case m.id == want.ID:
			same = append(same, m)
		case m.Kind.GroupKind() == want.Kind.GroupKind() && w.resource(m.id, m.Variant()) == nil && w.known.entry(want.ID).UIDs == "":
			// Both the id and the name may have changed in one edit.
			unclaimed = append(unclaimed, m)
		}
	}
	isKept := func(m member) bool {
		return m.key() == w.key() || slices.ContainsFunc(want.Siblings, func(sibling graph.Identity) bool {
			c := w.reached(sibling.Cluster)
			return sibling.Name == m.Name && c != nil && c.key(sibling) == m.key()
		})
	}
	if len(same) == 0 {
		same = unclaimed
	}
	// A rename that is under way has made some of the new items, and left all the old ones.
	kept := 0
	for _, m := range same {
		kept += oneIf(isKept(m))
	}
	if old := slices.DeleteFunc(slices.Clone(same), isKept); kept == 0 || len(want.Passwords) > 0 && len(old) == want.Count {
		return old
	}
	return nil
}

// missingData says why a stateful child that should exist is not made again, or returns nil.
func (w writer) missingData() error {
	want := w.want
	if w.mayRegenerate(want.ID) {
		return nil
	}
	command := w.regenerateCommand(want.ID)
	if w.mayBeRestored() {
		return &graph.Wait{Reason: api.ReasonAwaitingRestore, Message: fmt.Sprintf(
			"waiting for %s to be restored, as this %s was; to make an empty one instead: %s", want, w.owner.Kind.Kind, command)}
	}
	if len(want.Passwords) > 0 && w.existedBefore() {
		return &graph.Failure{Reason: api.ReasonSecretLost, Message: fmt.Sprintf(
			"%s is gone, and new passwords would not match those in use; restore it, or to make new ones: %s", want, command)}
	}
	return nil
}

// existedBefore reports whether the last status shows this child, or for a single one any under its id.
func (w writer) existedBefore() bool {
	entry := w.secretEntry(w.want.ID, []graph.Identity{w.want.Identity()})
	switch {
	case kindOf(entry).GroupKind() != w.want.Kind.GroupKind() || entry.State == api.ResourceDeleting:
		return false
	case record.HasName(entry.UIDs, w.key().nameHash()):
		return true
	case w.want.Count > 0:
		return false
	case slices.ContainsFunc(w.before(), func(m member) bool { return m.id == w.want.ID && m.key() != w.key() }):
		return false // another variant's, or one without generated values
	default:
		// A status from before there were tokens tells by its state.
		return entry.UIDs != "" || entry.State == api.ResourceReady && entry.Name == w.want.Name
	}
}

// checkAbsent returns a conflict if an object has the child's name. A single child
// is watched from now on, so that one which arrives without our label is noticed.
func (w writer) checkAbsent(ctx context.Context) error {
	want := w.want
	if want.Count > 0 {
		live, err := w.cluster.controller.Get(ctx, want.Ref())
		switch {
		case err == nil:
			return apply.Changed(want.Kind, live)
		case apierrors.IsNotFound(err):
			return nil
		default:
			return apply.Refusal("get", want.Ref(), want.Kind, err)
		}
	}
	live, err := w.cluster.watchObject(ctx, want.Kind, want.Namespace, want.Name)
	if live != nil {
		return apply.Changed(want.Kind, live)
	}
	return err
}

func (p *pass) mayRegenerate(id string) bool {
	return p.owner.names(api.AnnotationRegenerate, id) && !slices.Contains(p.record.current().Regenerated, id)
}
