package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A patch yields to whoever owns a field, unless that is a former template or another patch of its own owner. A field that moves
// from one such patch to another must not be missing in between, so it is taken by force. That is done once
// for each rendering: a sibling that takes the field back still wants it, and the two would otherwise take turns for ever.

// yieldTo returns why a patch leaves contested fields alone, or "" if it may take them. sibling is from siblingAmong.
func (w *walker) yieldTo(c *cluster, key objectKey, child graph.Child, live *kube.Object, rivals []metav1.StatusCause, sibling string) string {
	target := apply.Describe(child.Kind, child.Name)
	isForeign := func(rival metav1.StatusCause) bool {
		return !w.isWithOwnPatch(c, rival) && !w.isWithFormerTemplate(c, child, live, rival)
	}
	if at := slices.IndexFunc(rivals, isForeign); at >= 0 {
		return fmt.Sprintf("%s of %s is in %s; a patch never takes a field from its owner, so remove it there or here", strings.TrimPrefix(rivals[at].Field, "."), target, rivals[at].Message)
	}
	if sibling != "" && w.owner.Memory.hasOverridden(key, child) {
		return fmt.Sprintf("the patch %s sets %s of %s to another value; remove it there or here", sibling, strings.TrimPrefix(rivals[0].Field, "."), target)
	}
	return ""
}

// giveUpShares ends a patch's claim to the old values of contested fields that it shares with other patches. Those may
// be about to follow the same change, and each would wait for the others for ever. The last one can change the value.
func (w *walker) giveUpShares(ctx context.Context, c *cluster, child graph.Child, target *kube.Object, rivals []metav1.StatusCause) error {
	manager := c.owner.PatchManager(child.ID)
	if !apply.SharesContested(target, manager, rivals) {
		return nil
	}
	live, entries, err := c.client.ManagedFields(ctx, kube.RefTo(child.Kind.Resource(), target))
	if err == nil && live.UID == target.UID && apply.SharesContested(live, manager, rivals) {
		// The answer is not laid over the cache, so that its event starts a pass.
		_, err = c.client.PatchMetadata(ctx, child.Kind.Resource(), live, manager, kube.Metadata{ManagedFields: apply.WithoutContested(entries, live, manager, rivals)})
	}
	return err
}

// siblingAmong returns the id of a patch of the program that has a contested field, or "".
func (p *pass) siblingAmong(c *cluster, rivals []metav1.StatusCause) string {
	for _, rival := range rivals {
		for _, resource := range p.resources {
			if resource.Role == graph.RolePatch && strings.Contains(rival.Message, strconv.Quote(c.owner.PatchManager(resource.ID))) {
				return resource.ID
			}
		}
	}
	return ""
}

// hasSiblingPatch reports whether another patch of the program may have the same target.
func (p *pass) hasSiblingPatch(child graph.Child) bool {
	return slices.ContainsFunc(p.resources, func(r graph.Resource) bool {
		return r.Role == graph.RolePatch && r.ID != child.ID && (r.ComputedKind || r.Kind.GroupKind() == child.Kind.GroupKind())
	})
}

// noteOverride remembers that a patch has taken a field from a sibling.
func (m *Memory) noteOverride(key objectKey, patch graph.Child) {
	m.update(func() { m.noteOn(key).overrodeWith = renderingOf(patch) })
}

// hasOverridden reports whether a patch was rendered just so when it last did that.
func (m *Memory) hasOverridden(key objectKey, patch graph.Child) bool {
	return locked(m, func() bool { return m.noteOn(key).overrodeWith == renderingOf(patch) })
}

func renderingOf(patch graph.Child) string {
	data, _ := json.Marshal(patch.Object) // all came from JSON
	return apply.Digest(string(data))
}

// isWithOwnPatch reports whether a contested field is with another patch of this same owner, as after an id was renamed or a Graph restored.
func (w *walker) isWithOwnPatch(c *cluster, conflict metav1.StatusCause) bool {
	return strings.Contains(conflict.Message, c.owner.PatchPrefix()) || slices.ContainsFunc(w.record.current().Patches, func(patch record.Patch) bool {
		return c.owner.MayWithdraw(patch.Manager) && strings.Contains(conflict.Message, strconv.Quote(patch.Manager))
	})
}

// isWithFormerTemplate reports whether a contested field is left from when the target was this owner's child. Nobody applies it any more.
func (w *walker) isWithFormerTemplate(c *cluster, child graph.Child, target *kube.Object, conflict metav1.StatusCause) bool {
	isReleased := c.owner.Applied(child.Identity(), target) && target.Label(api.LabelPartOf) == "" && !w.owner.Memory.isRewritten(c.key(child.Identity()))
	return isReleased && target.Applier() != "" && strings.Contains(conflict.Message, strconv.Quote(target.Applier()))
}

// recordEarlierPatches takes over what a Graph that is gone has left of this very patch. That happens when a
// Graph is made again without its record, since its managers are named after its uid. Unless the old manager
// is withdrawn, it would contest each later change of the fields, and keep them on the target for ever.
func (w *walker) recordEarlierPatches(ctx context.Context, c *cluster, child graph.Child, target *kube.Object) error {
	// In another cluster, a Graph that we do not know may be another hub's.
	if !c.owner.IsGraph() || !c.isHome() {
		return nil
	}
	for _, manager := range target.Contributors() {
		if !strings.HasPrefix(manager, kube.GraphPatchPrefix) || strings.HasPrefix(manager, c.owner.PatchPrefix()) {
			continue
		}
		if state, _ := apply.ComparePatch(child, manager, target); !state.Applied { // the caller has decoded the target already
			continue
		}
		graphs, err := c.allOf(ctx, apply.GraphKind)
		switch {
		case apierrors.IsForbidden(err):
			return nil // the user of a diff need not have that right
		case err != nil:
			return err
		case !slices.ContainsFunc(graphs, func(g apply.Member) bool {
			return strings.HasPrefix(manager, apply.NewOwner(g.Kind.GroupVersionKind, g.Object).PatchPrefix())
		}):
			w.recordPatch(c, child, manager)
		}
	}
	return nil
}

func conflictsOf(err error) []metav1.StatusCause {
	causes := slices.DeleteFunc(slices.Clone(apply.Causes(err)), func(cause metav1.StatusCause) bool { return cause.Type != metav1.CauseTypeFieldManagerConflict })
	slices.SortFunc(causes, func(a, b metav1.StatusCause) int { return strings.Compare(a.Field, b.Field) })
	return causes
}
