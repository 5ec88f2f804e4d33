package status

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/defaults"
	"example.com/weft/pkg/api"
)

// shownFields bounds the added fields that are named for one object.
const shownFields = 8

// Added has the fields of one child that its template lacks and somebody else set. Weft leaves those alone.
type Added struct {
	Kind, Name string
	// Fields has a line for each field, with its manager. It has no values, which could be secret.
	Fields []string
}

// AddedFields reads who set what from an object's managedFields. It leaves out
// status, and what Kubernetes adds to every object of the kind.
func AddedFields(object *unstructured.Unstructured) []string {
	ours, theirs := managed.NewSet(), map[string]*managed.Set{}
	for _, entry := range object.GetManagedFields() {
		set := managed.NewSet()
		if entry.Subresource == "status" || entry.FieldsV1 == nil || set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		if entry.Manager == kube.Manager || strings.HasPrefix(entry.Manager, "kro.run/") || strings.HasPrefix(entry.Manager, kube.GraphManagerPrefix) {
			ours = ours.Union(set)
		} else if earlier := theirs[entry.Manager]; earlier != nil {
			theirs[entry.Manager] = earlier.Union(set)
		} else {
			theirs[entry.Manager] = set
		}
	}
	applied := map[string]bool{"metadata": true, "metadata.labels": true, "metadata.annotations": true}
	for path := range ours.All() {
		for n := range path {
			applied[spell(path[:n+1]).String()] = true
		}
	}
	chosen := object.DeepCopy().Object
	defaults.Remove(chosen)
	// A restore comes to own our records too, and a CreateOnly child never gets its list of fields applied again.
	defaults.RemoveKeys(chosen, nil, "annotations", kube.InternalPrefix)
	var lines []string
	for manager, set := range theirs {
		for path := range set.Leaves().All() {
			field := spell(path)
			if field.In(chosen) == nil || applied[field.String()] {
				continue
			}
			// A whole container is one addition, not one for each of its fields. The keys of a map are named, though.
			end := 1
			for end < len(field) && (applied[field[:end].String()] || field[end].Key != "" || end == len(field)-1 && field[end-1].Key == "") {
				end++
			}
			lines = append(lines, fmt.Sprintf("%s, by %s", field[:end], manager))
		}
	}
	slices.Sort(lines)
	if lines = slices.Compact(lines); len(lines) > shownFields {
		lines = append(lines[:shownFields], fmt.Sprintf("and %d more", len(lines)-shownFields))
	}
	return lines
}

// spell names a list's item by its first key, and ends at a set, whose items are values.
func spell(path managed.Path) (out fieldpath.Path) {
	for _, element := range path {
		switch {
		case element.FieldName != nil:
			out = append(out, fieldpath.Step{Name: *element.FieldName})
		case element.Key != nil && len(*element.Key) > 0:
			key := (*element.Key)[0]
			out = append(out, fieldpath.Step{Key: key.Name, Value: fmt.Sprint(key.Value.Unstructured())})
		case element.Index != nil:
			out = append(out, fieldpath.Step{Index: *element.Index})
		default:
			return out
		}
	}
	return out
}

// AddedTo returns what others added to an instance's children. It skips those that the user may not read.
func (r Reader) AddedTo(ctx context.Context, instance *kube.Object) (found []Added) {
	for _, resource := range Summarize(instance).Graph.Resources {
		for _, child := range r.childrenOf(ctx, instance, resource) {
			if fields := AddedFields(&child); len(fields) > 0 && child.GetLabels()[api.LabelInstanceID] == string(instance.UID) {
				// The name in the status is masked if it was made from a Secret.
				name := resource.Name
				if name == "" {
					name = child.GetName()
				}
				found = append(found, Added{Kind: resource.Kind, Name: name, Fields: fields})
			}
		}
	}
	return found
}

func (r Reader) childrenOf(ctx context.Context, instance *kube.Object, resource api.ResourceStatus) []unstructured.Unstructured {
	gvk := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)
	if resource.Cluster != "" || resource.State == api.ResourceExcluded || resource.Name == "" && resource.Count == nil {
		return nil
	}
	kind, err := r.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil
	}
	ref := refTo(kind, namespaceOf(instance, resource), resource.Name)
	client := r.Dynamic.Resource(ref.Resource).Namespace(ref.Namespace)
	if resource.Name == "" {
		if list, err := client.List(ctx, metav1.ListOptions{LabelSelector: itemSelector(instance, resource)}); err == nil {
			return list.Items
		}
	} else if child, err := client.Get(ctx, resource.Name, metav1.GetOptions{}); err == nil {
		return []unstructured.Unstructured{*child}
	}
	return nil
}

// AddedLines words what others added to the children of a tree, and of the instances that are nested in it.
func (r Reader) AddedLines(ctx context.Context, tree *Tree) (lines []string) {
	for pending := []*Tree{tree}; len(pending) > 0; pending = pending[1:] {
		for _, added := range r.AddedTo(ctx, pending[0].Object) {
			lines = append(lines, fmt.Sprintf("  %s %s", added.Kind, added.Name))
			for _, field := range added.Fields {
				lines = append(lines, "    "+field)
			}
		}
		for _, resource := range pending[0].Resources {
			pending = append(pending, resource.Nested...)
		}
	}
	if lines == nil {
		return nil
	}
	return append([]string{"", "Fields that others added, which Weft leaves alone:"}, lines...)
}
