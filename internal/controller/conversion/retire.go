package conversion

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube"
)

// Retire readies all instances for the removal of some versions. resource is in
// a version that stays, and converter is nil if all versions have the same fields.
//
// An object records who set each field, and in which version. Server-side apply
// fails on such a record once its version is gone, or forgets it, so the records move to the version that stays.
func (s Storage) Retire(ctx context.Context, resource schema.GroupVersionResource, versions []string, converter *conversion.Converter) error {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := s.Client.Resource(resource).List(ctx, options)
		if err != nil {
			return err
		}
		failures := forEach(page.Items, func(object *unstructured.Unstructured) error {
			if converter != nil && converter.Current() == resource.Version {
				if from, failed := converter.Unconverted(object.Object); slices.Contains(versions, from) {
					return fmt.Errorf("its %s could not be converted from %s, and would be lost; set that field", conversion.FieldName(failed[0].Field), from)
				}
			}
			return s.moveManagers(ctx, resource, object, versions, converter)
		})
		if len(failures) > 0 {
			return failures[0]
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

func (s Storage) moveManagers(ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured, versions []string, converter *conversion.Converter) error {
	client, name := s.Client.Resource(resource).Namespace(object.GetNamespace()), object.GetName()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if object == nil {
			if object, err = client.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		managers, changed := movedManagers(object.GetManagedFields(), resource.GroupVersion(), versions, converter)
		if !changed {
			return nil
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": object.GetResourceVersion(), "managedFields": managers}})
		if object = nil; err == nil {
			_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager})
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// fieldSet is a FieldsV1: a tree whose keys are "f:" and a field's name, the items of lists, or "." for the node itself.
type fieldSet map[string]fieldSet

func readFieldSet(fields *metav1.FieldsV1) fieldSet {
	set := fieldSet{}
	data, _ := json.Marshal(fields) // The API server has written them as JSON.
	_ = json.Unmarshal(data, &set)
	return set
}

func (s fieldSet) fieldsV1() *metav1.FieldsV1 {
	fields := &metav1.FieldsV1{}
	data, _ := json.Marshal(s) // It is a tree of texts.
	_ = json.Unmarshal(data, fields)
	return fields
}

func (s fieldSet) add(other fieldSet) {
	for key, below := range other {
		if s[key] == nil {
			s[key] = fieldSet{}
		}
		s[key].add(below)
	}
}

// movedManagers returns the entries with those of some versions restated in another.
func movedManagers(entries []metav1.ManagedFieldsEntry, to schema.GroupVersion, versions []string, converter *conversion.Converter) (moved []metav1.ManagedFieldsEntry, changed bool) {
	for _, entry := range entries {
		set := readFieldSet(entry.FieldsV1)
		if from := strings.TrimPrefix(entry.APIVersion, to.Group+"/"); slices.Contains(versions, from) {
			if spec := set["f:spec"]; spec != nil && converter != nil {
				set["f:spec"] = fieldSet{}
				moveFields(spec, nil, set["f:spec"], func(field []string) []string { return converter.Move(field, from, to.Version) })
			}
			entry.APIVersion, entry.FieldsV1, changed = to.String(), set.fieldsV1(), true
		}
		// A manager that has written through two versions had an entry for each.
		twin := slices.IndexFunc(moved, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.APIVersion == entry.APIVersion && other.Subresource == entry.Subresource
		})
		if twin < 0 {
			moved = append(moved, entry)
			continue
		}
		set.add(readFieldSet(moved[twin].FieldsV1))
		moved[twin].FieldsV1 = set.fieldsV1()
	}
	return moved, changed
}

// moveFields adds the fields of set, which stands at a path, to root. One that is no plain copy in the other version is left without a manager.
func moveFields(set fieldSet, at []string, root fieldSet, move func([]string) []string) {
	own := fieldSet{}
	for key, below := range set {
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			moveFields(below, append(slices.Clip(at), name), root, move)
		} else {
			own[key] = below
		}
	}
	to := move(at)
	if len(own) == 0 && len(set) > 0 || to == nil && len(at) > 0 {
		return
	}
	for _, name := range slices.Backward(to) {
		own = fieldSet{"f:" + name: own}
	}
	root.add(own)
}
