package engine

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// applyClearing updates a child, and removes what it no longer renders even where others have come to share that.
func (w writer) applyClearing(ctx context.Context, state apply.Comparison) (written, error) {
	if refusal := w.want.SilentRefusal(state); refusal != nil {
		return written{}, refusal
	}
	// A Graph's field manager is named after its uid. What an earlier Graph of this name applied has to become ours, or it could never leave.
	if earlier, ours := state.Object.Applier(), w.cluster.owner.Manager(); earlier != "" && earlier != ours {
		var err error
		if state, _, err = w.editManagers(ctx, state, func(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
			return apply.Inherited(entries, earlier, ours)
		}); err != nil {
			return written{}, err
		}
	}
	manifest := w.want.UpdateOf(state)
	dropped, gone := apply.Dropped(state.Object.AppliedFields(), manifest), state.Unrendered(manifest)
	removes := !dropped.Empty() || len(gone) > 0
	if removes {
		// Where all is ours and nobody else has written, nothing is shared, and the apply alone removes it.
		if before := state; state.Object.LastWriter() != "" || state.Object.AppliedFields() == "" {
			var err error
			if state, _, err = w.takeFields(ctx, state, func(entries []metav1.ManagedFieldsEntry) apply.Leftovers {
				return dropped.With(gone, before, w.want.Kind.Schema, entries)
			}); err != nil {
				return written{}, err
			}
		}
		// The apply gives up our claim to the fields. If somebody had come to share them since, they would stay for ever.
		manifest = apply.AtVersion(w.want.UpdateOf(state), state.Object.ResourceVersion)
	}
	updated, err := w.send(ctx, manifest, "update")
	if hasRepeatedKey(err) && w.want.DropRepeatedVariables() {
		return w.applyClearing(ctx, state)
	}
	if err == nil && removes && w.want.LacksEmptyBlock(updated.compared) {
		return w.send(ctx, w.want.UpdateOf(updated.compared), "update")
	}
	return updated, err
}

func hasRepeatedKey(err error) bool {
	return err != nil && strings.Contains(err.Error(), "duplicate entries for key")
}

// refused deals with an update that the server has refused. Either a changed field
// is immutable, or leftovers on the live object are in the way, or the refusal stands.
func (w writer) refused(ctx context.Context, state apply.Comparison, refusal error) (written, error) {
	if apply.IsStale(refusal) || isTransient(refusal) {
		return written{}, refusal
	}
	// An earlier step may have changed the object's managedFields.
	if live := w.cluster.find(w.want.Child); live != nil && live != state.Object && live.UID == state.Object.UID {
		var err error
		if state, err = w.want.Compare(live); err != nil {
			return written{}, err
		}
	}
	changed := w.want.ChangedFields(state)
	switch immutable := apply.IsImmutable(refusal, changed, w.fullCRD(ctx, refusal)); {
	case immutable && w.want.Update == api.UpdateReplace:
		return w.replace(ctx, state, changed, refusal)
	case immutable && w.want.Hook:
		// It started before the edit, and the backup that it is making is as good as any.
		return written{object: state.Object, compared: state}, nil
	case immutable:
		return written{}, apply.WithReplaceHint(refusal)
	case apierrors.IsInvalid(refusal):
		return w.clearLeftovers(ctx, state, refusal)
	default:
		return written{}, refusal
	}
}

// fullCRD reads a custom kind's CRD when its rules could decide on a replacement. It returns nil otherwise.
func (w writer) fullCRD(ctx context.Context, refusal error) *kube.Object {
	name := apply.CRDName(w.want.Kind)
	if w.want.Update != api.UpdateReplace || !apierrors.IsInvalid(refusal) || w.cluster.target.CRD(name) == nil {
		return nil
	}
	// Without it the refusal stands, and is tried again.
	crd, _ := w.cluster.controller.Get(ctx, kube.Ref{Resource: crdKind.Resource(), Name: name})
	return crd
}

// clearLeftovers applies a child again without the fields that made the merged object invalid.
func (w writer) clearLeftovers(ctx context.Context, state apply.Comparison, refusal error) (written, error) {
	want, c, before := w.want, w.cluster, state.Object
	// A refusal names only some of what is wrong, so each round may show more.
	const rounds = 3
	for round := range rounds {
		manifest := want.UpdateOf(state)
		emptied := apply.Emptied(refusal, manifest)
		if round == 0 && len(emptied) == 0 && !w.isValidAlone(ctx, state) {
			break
		}
		var err error
		cleared := len(emptied) > 0
		if cleared {
			var patched *kube.Object
			if patched, err = c.client.PatchJSON(ctx, want.Kind.Resource(), state.Object, c.owner.Manager(), emptied); err == nil {
				c.saw(want.Kind, patched)
				state, err = want.Compare(patched)
			}
		} else {
			state, cleared, err = w.takeFields(ctx, state, func(entries []metav1.ManagedFieldsEntry) apply.Leftovers {
				return apply.Conflicting(refusal, manifest, state, entries)
			})
		}
		if apply.IsStale(err) || isTransient(err) {
			return written{}, err
		}
		if err != nil || !cleared {
			break
		}
		updated, err := w.send(ctx, want.UpdateOf(state), "update")
		if err == nil {
			w.journal.change(w.change(Update, before, updated.object))
		}
		if refusal = err; !apierrors.IsInvalid(err) || apply.IsStale(err) {
			return updated, err
		}
	}
	return written{}, refusal
}

// isValidAlone reports whether the rendering would be accepted as a new object. If not, the fault is the template's, and nothing is cleared for it.
func (w writer) isValidAlone(ctx context.Context, state apply.Comparison) bool {
	err := w.tryCreate(ctx, state)
	return apply.OnlyBlockedBy(err, state.Object, nil) || apierrors.IsForbidden(err)
}

// tryCreate asks whether the child could be created. The server finds that the name is taken only after it has admitted and validated the object.
func (w writer) tryCreate(ctx context.Context, state apply.Comparison) error {
	live, err := apply.View(state.Object)
	if err == nil {
		_, err = w.cluster.dryRun().Create(ctx, w.want.Ref(), w.want.Creation(live))
	}
	return err
}

// takeFields makes leftovers ours alone, so that the next apply removes them. It reports whether that changed anything.
func (w writer) takeFields(ctx context.Context, state apply.Comparison, choose func([]metav1.ManagedFieldsEntry) apply.Leftovers) (apply.Comparison, bool, error) {
	return w.editManagers(ctx, state, func(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
		return choose(entries).TakenBy(w.cluster.owner.Manager(), w.want.Kind.GroupVersion().String(), entries)
	})
}

// editManagers rewrites a child's managedFields, unless edit returns nil. It reports whether it did.
func (w writer) editManagers(ctx context.Context, state apply.Comparison, edit func([]metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry) (apply.Comparison, bool, error) {
	want, c := w.want, w.cluster
	live, entries, err := c.client.ManagedFields(ctx, want.Ref())
	switch {
	case apierrors.IsNotFound(err) || err == nil && (live.UID != state.Object.UID || live.AppliedFields() != state.Object.AppliedFields()):
		return state, false, apply.Changed(want.Kind, state.Object)
	case err != nil:
		return state, false, apply.Refusal("get", want.Ref(), want.Kind, err)
	}
	taken := edit(entries)
	if taken == nil {
		return state, false, nil
	}
	if err := w.recordChild(ctx); err != nil {
		return state, false, err
	}
	patched, err := w.patchMetadata(ctx, w.member(c, apply.Member{Kind: want.Kind, Object: live}), kube.Metadata{ManagedFields: taken})
	if err != nil {
		return state, false, err
	}
	state, err = want.Compare(patched)
	return state, true, err
}
