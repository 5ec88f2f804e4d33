package engine

import (
	"context"
	"fmt"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// replace deletes and creates a child whose change was refused as immutable.
func (w writer) replace(ctx context.Context, state apply.Comparison, changed []graph.FieldPath, refusal error) (written, error) {
	want, c := w.want, w.cluster
	old := w.member(c, apply.Member{Kind: want.Kind, Object: state.Object})
	if err := w.mayReplace(ctx, old, refusal); err != nil {
		return written{}, err
	}
	if err := w.tryCreate(ctx, state); !apply.OnlyBlockedBy(err, state.Object, changed) {
		return written{}, apply.Refusal("replace", want.Ref(), want.Kind, err)
	}
	live, err := apply.View(state.Object)
	if err != nil {
		return written{}, err
	}
	if err := w.backUpPasswords(ctx, live); err != nil {
		return written{}, err
	}
	stateful := w.isStateful(ctx, old)
	lingering, err := w.deleteMember(ctx, old)
	if err != nil {
		return written{}, err
	}
	if stateful {
		w.journal.event(Event{Warning: true, Reason: "Replaced", Message: fmt.Sprintf("%s: deleted %s to create it again, because an immutable field changed", want.ID, want)})
	}
	if lingering != nil {
		w.journal.change(w.change(Replace, state.Object, nil))
		return written{}, &graph.Wait{Reason: api.ReasonResourceDeleting, Message: fmt.Sprintf("waiting for %s, to replace it", apply.Deleting(want.Kind, lingering))}
	}
	created, err := w.createWith(ctx, live)
	w.journal.change(w.change(Replace, state.Object, created.object))
	return created, err
}

// mayReplace returns the refusal, with why it stands, unless deleting the old object is what the author asked for.
func (w writer) mayReplace(ctx context.Context, old member, refusal error) error {
	stands := func(because string) error { return fmt.Errorf("%w; it is not replaced, because %s", refusal, because) }
	policy := strongest(w.want.Policy, w.policyOf(ctx, old, w.want.Variant))
	switch {
	case policy == api.DeletionOrphan:
		return stands("its deletion policy is Orphan")
	case !w.cluster.owner.Made(old.Member):
		return stands("this " + w.owner.Kind.Kind + " did not create it")
	case policy == api.DeletionProtect && !w.isConfirmed(old.UID):
		return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: "an immutable field changes, so " + w.unconfirmedMessage([]member{old})}
	}
	if old.IsContainer() {
		kept, err := w.holdsKeptChildren(ctx, old)
		if err != nil {
			return err
		}
		if kept || old.containsAny(w.before()) {
			return stands("that would delete what is in it")
		}
	}
	// If the change of metadata alone is refused too, the cause is a policy, a freeze or a missing right.
	trial := w.want.MetadataChange()
	if _, err := w.cluster.dryRun().PatchMetadata(ctx, old.Kind.Resource(), old.Object, w.cluster.owner.Manager(), trial); err != nil {
		if apply.IsStale(err) {
			return err
		}
		return apply.Refusal("update", old.ref(), old.Kind, err)
	}
	return nil
}

// backupName names the Secret that holds another's passwords while that is replaced.
func backupName(name string) string { return kube.Shorten(name, 200) + "-weft-replacing" }

// backUpPasswords copies a Secret's generated values before it is deleted, so that no
// failure in between can lose them. The copy is a member that nothing wants: the next
// creation takes the values from it, and it is pruned once they are carried over.
func (w writer) backUpPasswords(ctx context.Context, live map[string]any) error {
	if len(w.want.Passwords) == 0 {
		return nil
	}
	child := w.want.Child
	child.Name, child.Seeded, child.Ignore, child.OwnerReference = backupName(child.Name), nil, nil, false
	child.Object = map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": child.Name, "namespace": child.Namespace}}
	backup := w
	backup.want = w.cluster.owner.Desire(child, apply.Marks{Policy: api.DeletionConfirm, PasswordSource: w.owner.Passwords})
	backup.want.RenamedKey = w.want.RenamedKey
	manifest := apply.OnlyCreate(backup.want.Creation(live))
	if earlier := w.cluster.find(child); earlier != nil && w.cluster.owner.Made(apply.Member{Kind: child.Kind, Object: earlier}) {
		manifest = apply.AtVersion(manifest, earlier.ResourceVersion)
	}
	_, err := backup.send(ctx, manifest, "create")
	return err
}
