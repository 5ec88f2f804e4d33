package engine

import (
	"context"
	"fmt"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/takeover"
)

// takeOver marks a child that kro wrote last as ours, if a dry run shows that
// nothing else would change. heldFields is what an earlier dry run has shown.
func (w writer) takeOver(ctx context.Context, state apply.Comparison, heldFields string) (written, error) {
	want, live := w.want, state.Object
	fingerprint := want.Fingerprint(state)
	// Templates may copy this label to places where a change restarts Pods.
	want.KeepVersionLabel(live)
	manifest := want.UpdateOf(state)
	if heldFields == "" {
		tried, err := w.cluster.dryRun().Apply(ctx, want.Ref(), w.cluster.owner.Manager(), manifest)
		if err != nil {
			return written{}, apply.Refusal("update", want.Ref(), want.Kind, err)
		}
		if tried.ResourceVersion != live.ResourceVersion {
			return written{}, apply.Changed(want.Kind, live)
		}
		differences, err := apply.Differences(live, tried)
		if err != nil {
			return written{}, err
		}
		heldFields = listPaths(differences)
	}
	if heldFields == "" {
		// Our annotation raises a Deployment's generation. Judged as it was before, it does not look unready for that.
		_, err := w.send(ctx, apply.AtVersion(manifest, live.ResourceVersion), "update")
		return written{object: live}, err
	}
	w.owner.Memory.remember(w.key(), fingerprint, heldFields, false)
	w.visit.takeoverHeld = takeover.HeldMessage(fmt.Sprintf("change %s of %s", heldFields, want))
	return written{object: live}, &graph.Wait{Message: w.visit.takeoverHeld}
}

func listPaths(differences []apply.Difference) string {
	const most = 5
	var paths []string
	for _, difference := range differences[:min(len(differences), most)] {
		paths = append(paths, difference.Path.String())
	}
	if len(differences) > most {
		paths = append(paths, fmt.Sprintf("and %d more fields", len(differences)-most))
	}
	return strings.Join(paths, ", ")
}

// isHeldByTakeover reports whether an unwanted member is kro's still, and so must not be pruned unasked.
func (p *pass) isHeldByTakeover(m member) bool {
	return p.owner.KroVersion != "" && apply.NeverApplied(m.Object) && !m.Deleting
}
