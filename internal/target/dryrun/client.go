package dryrun

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// client sends dry runs. The server forgets each one, so where the engine writes an object
// in several steps, the client works out what they add up to, and has the server judge that.
type client struct {
	kube.Client
	target *Target
}

// pending is what the earlier steps have done to one object.
type pending struct {
	// deleted says that the object is about to be replaced.
	deleted bool
	// object is the answer to the last step. entries is nil unless a step has rewritten its managedFields.
	object  *kube.Object
	entries []metav1.ManagedFieldsEntry
}

func (c client) pending(ref kube.Ref) pending {
	c.target.mu.Lock()
	defer c.target.mu.Unlock()
	return c.target.pending[ref]
}

func (c client) note(ref kube.Ref, step pending) {
	c.target.mu.Lock()
	defer c.target.mu.Unlock()
	if step.entries == nil {
		step.entries = c.target.pending[ref].entries
	}
	c.target.pending[ref] = step
}

// Delete takes it that finalizers would finish.
func (c client) Delete(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object) (*kube.Object, error) {
	_, err := c.Client.Delete(ctx, resource, seen)
	if err == nil {
		c.note(kube.RefTo(resource, seen), pending{deleted: true})
	}
	return nil, err
}

func (c client) ManagedFields(ctx context.Context, ref kube.Ref) (*kube.Object, []metav1.ManagedFieldsEntry, error) {
	earlier := c.pending(ref)
	if earlier.object != nil && earlier.entries != nil {
		return earlier.object, earlier.entries, nil
	}
	object, entries, err := c.Client.ManagedFields(ctx, ref)
	if earlier.object != nil {
		object = earlier.object
	}
	return object, entries, err
}

func (c client) PatchMetadata(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object, manager string, change kube.Metadata) (*kube.Object, error) {
	ref := kube.RefTo(resource, seen)
	patched, err := c.Client.PatchMetadata(ctx, resource, seen, manager, change)
	switch {
	case err != nil:
		return nil, err
	case change.ManagedFields != nil:
		c.note(ref, pending{object: patched, entries: change.ManagedFields})
	case c.pending(ref).object != nil:
		// The answer has the stored content, and would seem to undo the earlier steps.
		return withMetadata(seen, change)
	}
	return patched, nil
}

func withMetadata(object *kube.Object, change kube.Metadata) (*kube.Object, error) {
	patch, err := json.Marshal(map[string]any{"metadata": change})
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch([]byte(object.JSON()), patch)
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := utiljson.Unmarshal(merged, &fields); err != nil {
		return nil, err
	}
	return stored(fields, object.Applier())
}

func (c client) PatchJSON(ctx context.Context, resource schema.GroupVersionResource, seen *kube.Object, manager string, operations []kube.Operation) (*kube.Object, error) {
	patched, err := c.Client.PatchJSON(ctx, resource, seen, manager, operations)
	if err == nil {
		c.note(kube.RefTo(resource, seen), pending{object: patched})
	}
	return patched, err
}

func (c client) Apply(ctx context.Context, ref kube.Ref, manager string, body any) (applied *kube.Object, err error) {
	manifest, _ := body.(map[string]any)
	switch earlier := c.pending(ref); {
	case earlier.deleted:
		// A trial creation has shown that the new object is valid.
		return stored(manifest, manager)
	case earlier.object != nil:
		return c.applyAfter(ctx, ref, manager, manifest, earlier)
	}
	applied, err = c.Client.Apply(ctx, ref, manager, body)
	// An object that a dry run has only pretended to create has no version, and can take no further step.
	if err == nil && applied.ResourceVersion != "" {
		c.note(ref, pending{object: applied})
	}
	return applied, err
}

// applyAfter is an apply that depends on earlier steps. It goes as a patch to the merged object,
// so that the server still fills in its defaults, and still refuses what is invalid or immutable.
func (c client) applyAfter(ctx context.Context, ref kube.Ref, manager string, manifest map[string]any, earlier pending) (*kube.Object, error) {
	object, entries, err := c.Client.ManagedFields(ctx, ref)
	if err != nil {
		return nil, err
	}
	if earlier.entries != nil {
		entries = earlier.entries
	}
	var live, result map[string]any
	if err := object.Decode(&live); err != nil {
		return nil, err
	}
	merged := apply.Merged(live, manifest, manager, entries)
	// The manifest may be for an older version than the one just read, of which only the status differs.
	merged["metadata"].(map[string]any)["resourceVersion"] = object.ResourceVersion
	patched, err := c.Client.PatchJSON(ctx, ref.Resource, object, manager, patchBetween(live, merged))
	if err == nil {
		err = patched.Decode(&result)
	}
	if err != nil {
		return nil, err
	}
	return stored(result, manager)
}

// patchBetween returns a JSON patch that replaces the top-level fields which differ.
func patchBetween(before, after map[string]any) (patch []kube.Operation) {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for name, value := range after {
		if !reflect.DeepEqual(before[name], value) {
			patch = append(patch, kube.Operation{Op: "add", Path: "/" + escape.Replace(name), Value: value})
		}
	}
	for name, value := range before {
		if value != nil && after[name] == nil {
			patch = append(patch, kube.Operation{Op: "remove", Path: "/" + escape.Replace(name)})
		}
	}
	return patch
}

// stored returns fields as an object that a manager has applied.
func stored(fields map[string]any, manager string) (*kube.Object, error) {
	entry, err := apply.EntryFor(manager, fields)
	if err != nil {
		return nil, err
	}
	return kube.Encode(apply.WithManagedFields(fields, []metav1.ManagedFieldsEntry{entry}))
}
