package memory

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// The fields of a patch are kept apart from its target, and laid over that when it is read.
// Taking them back then leaves the target exactly as it was.

func (c client) Contribute(_ context.Context, ref kube.Ref, contribution kube.Contribution) (*kube.Object, error) {
	defer c.lock()()
	if _, err := c.get(ref); err != nil {
		return nil, err
	}
	_, id := c.identify(ref)
	contribution.Body = runtime.DeepCopyJSON(contribution.Body)
	unstructured.RemoveNestedField(contribution.Body, "metadata", "uid")
	if causes := c.conflicts(id, contribution); len(causes) > 0 && !contribution.Force {
		return nil, apierrors.NewApplyConflict(causes, "Apply failed with conflicts")
	}
	if c.patches[id] == nil {
		c.patches[id] = map[string]kube.Contribution{}
	}
	c.world.changed = c.world.changed || !reflect.DeepEqual(c.patches[id][contribution.Manager].Body, contribution.Body)
	c.patches[id][contribution.Manager] = contribution
	if entry, err := apply.EntryFor(contribution.Manager, contribution.Body); err != nil || apply.Dropped(apply.FieldsV1(entry), map[string]any{"metadata": nil}).Empty() {
		delete(c.patches[id], contribution.Manager) // it has withdrawn its last field
	}
	return c.get(ref)
}

// conflicts returns the fields to which another manager has given another value.
func (c *cluster) conflicts(id graph.Identity, contribution kube.Contribution) (causes []metav1.StatusCause) {
	others := map[string]map[string]any{}
	for manager, patch := range c.patches[id] {
		others[manager] = runtime.DeepCopyJSON(patch.Body)
	}
	if child := c.applied[id]; child != nil {
		others[child.entry.Manager] = runtime.DeepCopyJSON(child.manifest)
	} else if c.world.Lifelong {
		others["whoever made it"] = c.givenAs(id)
	}
	delete(others, contribution.Manager)
	for manager, fields := range others {
		mergeApplied(fields, contribution.Body, "", func(path string) {
			if path != ".apiVersion" {
				causes = append(causes, metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Field: path, Message: fmt.Sprintf("conflict with %q", manager)})
			}
		})
	}
	return causes
}

// addPatches lays the patches for an object's status, or else those for the rest of it, over that object.
func (c *cluster) addPatches(id graph.Identity, object map[string]any, status bool) {
	for _, manager := range slices.Sorted(maps.Keys(c.patches[id])) {
		if patch := c.patches[id][manager]; patch.Status == status {
			mergeApplied(object, runtime.DeepCopyJSON(patch.Body), "", func(string) {})
		}
	}
}

// mergeApplied lays top over base, which it changes, as a server-side apply does. It calls replaced for each value that differs.
func mergeApplied(base, top any, path string, replaced func(path string)) any {
	switch top := top.(type) {
	case map[string]any:
		if base, ok := base.(map[string]any); ok && base != nil {
			for key, value := range top {
				base[key] = mergeApplied(base[key], value, path+"."+key, replaced)
			}
			return base
		}
	case []any:
		base, _ := base.([]any)
		if key := listKey(slices.Concat(base, top)); key != "" {
			for _, item := range top {
				name := item.(map[string]any)[key]
				if at := slices.IndexFunc(base, func(other any) bool { return reflect.DeepEqual(other.(map[string]any)[key], name) }); at >= 0 {
					mergeApplied(base[at], item, fmt.Sprintf("%s[%s=%v]", path, key, name), replaced)
				} else {
					base = append(base, item)
				}
			}
			return base
		}
	}
	if base != nil && !reflect.DeepEqual(base, top) {
		replaced(path)
	}
	return top
}

// listKey returns the field by which the items of a list are merged, or "" if it is replaced whole.
// A server has that from the schema. These are the keys that nearly all such lists have.
func listKey(items []any) string {
	for _, key := range []string{"name", "type", "port", "containerPort"} {
		if len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { fields, _ := item.(map[string]any); return fields[key] == nil }) {
			return key
		}
	}
	return ""
}
