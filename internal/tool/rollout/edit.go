package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"example.com/weft/pkg/api"
)

const fieldManager = "weft-rollout"

// ErrStillOwner says that an edit was made, but is still recorded under our field manager.
var ErrStillOwner = errors.New("the fields could not be handed back to their manager, so the next server-side apply may need --force-conflicts")

// Apply writes the undo to the definition from which it was planned.
func (u *Undo) Apply(ctx context.Context, client dynamic.Interface, seen *api.ResourceGraphDefinition) error {
	restored, err := asMap(u.RGD.Spec)
	if err != nil {
		return err
	}
	return editAs(ctx, client, seen, asTheApplier, func(spec map[string]any) map[string]any {
		// Encoding it again would turn 10m into 10m0s, which a GitOps tool takes for drift.
		if rollout, set := spec["rollout"]; set {
			restored["rollout"] = rollout
		}
		return restored
	})
}

func errNoRollout(name string) error {
	return fmt.Errorf("%s has no spec.rollout, so every instance follows a new revision at once; add spec.rollout to have a rollout that can be paused", name)
}

// SetPaused pauses or resumes the rollout of a definition.
func SetPaused(ctx context.Context, client dynamic.Interface, seen *api.ResourceGraphDefinition, paused bool) error {
	if seen.Spec.Rollout == nil {
		return errNoRollout(seen.Name)
	}
	return edit(ctx, client, seen, func(spec map[string]any) map[string]any {
		rollout, _ := spec["rollout"].(map[string]any)
		if delete(rollout, "paused"); paused {
			rollout["paused"] = true
		}
		return spec
	})
}

// edit changes a spec that is still as it was seen, and then puts managedFields
// back. Any write takes the fields that it changes from their manager, whose
// next server-side apply would be refused as a conflict.
func edit(ctx context.Context, client dynamic.Interface, seen *api.ResourceGraphDefinition, change func(spec map[string]any) map[string]any) error {
	return editAs(ctx, client, seen, asNobody, change)
}

// author says whose the fields are that an edit adds, and so whether the next apply removes them if it does not mention them.
type author int

const (
	asNobody author = iota
	asTheApplier
)

func editAs(ctx context.Context, client dynamic.Interface, seen *api.ResourceGraphDefinition, as author, change func(spec map[string]any) map[string]any) error {
	definitions := client.Resource(api.Definitions)
	replace := func(object *unstructured.Unstructured, values map[string]any) (*unstructured.Unstructured, error) {
		// The generation, unlike the resourceVersion, does not move when a rollout reports its progress.
		steps := []map[string]any{{"op": "test", "path": "/metadata/generation", "value": object.GetGeneration()}}
		for path, value := range values {
			steps = append(steps, map[string]any{"op": "replace", "path": path, "value": value})
		}
		patch, err := json.Marshal(steps)
		if err != nil {
			return nil, err
		}
		return definitions.Patch(ctx, seen.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}

	live, err := definitions.Get(ctx, seen.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if live.GetUID() != seen.UID || live.GetGeneration() != seen.Generation {
		return fmt.Errorf("somebody has just edited %s, so nothing was changed; look at it, and try again", seen.Name)
	}
	spec, _ := live.Object["spec"].(map[string]any)
	spec = change(spec)
	values := map[string]any{"/spec": spec}
	if applied := lastAppliedWith(live, spec); as == asTheApplier && applied != "" {
		values["/metadata/annotations/"+strings.ReplaceAll(corev1.LastAppliedConfigAnnotation, "/", "~1")] = applied
	}
	edited, err := replace(live, values)
	if err != nil {
		return fmt.Errorf("editing %s: %w", seen.Name, err)
	}
	if managers := live.GetManagedFields(); len(managers) > 0 {
		if as == asTheApplier {
			giveToAppliers(managers, edited.GetManagedFields())
		}
		if _, err := replace(edited, map[string]any{"/metadata/managedFields": managers}); err != nil {
			return fmt.Errorf("%w: %w", ErrStillOwner, err)
		}
	}
	return nil
}
