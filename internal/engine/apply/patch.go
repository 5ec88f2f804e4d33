package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// IsStatusPatch reports whether a patch is for its target's status subresource.
func IsStatusPatch(child graph.Child) bool { return child.Object["status"] != nil }

// Contribution returns the request that brings a patch to its target. The uid keeps it from creating one.
func Contribution(child graph.Child, manager string, target *kube.Object) kube.Contribution {
	body, metadata := withOwnMetadata(child.Object)
	metadata["uid"] = string(target.UID)
	return kube.Contribution{Manager: manager, Status: IsStatusPatch(child), Force: IsStatusPatch(child), Body: body}
}

// Withdrawal returns the request that takes a manager's fields off a target: an apply of its bare identity.
func Withdrawal(kind graph.Kind, manager string, status bool, target *kube.Object) kube.Contribution {
	return kube.Contribution{Manager: manager, Status: status, Body: map[string]any{
		"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind,
		"metadata": map[string]any{"name": target.Name, "uid": string(target.UID)},
	}}
}

// PatchComparison is how a target stands to a patch. The target is not ours to put a hash on, so values are compared.
type PatchComparison struct {
	// Applied says that the patch's manager has just the rendered fields, and that each rendered value is there.
	Applied bool
	// Current says that those values have nothing more in them either. Otherwise only
	// a write can tell a default from what an earlier rendering has left in an atomic value.
	Current bool
	// Target identifies the patch with the whole target, and Values with no more of it than tells whether
	// a write is of use. A target that many patch changes all the time. Both are zero if the patch is current.
	Target, Values Fingerprint
}

// ComparePatch compares a patch with what a manager has on a target.
func ComparePatch(child graph.Child, manager string, target *kube.Object) (c PatchComparison, err error) {
	var live map[string]any
	if err := target.Decode(&live); err != nil {
		return c, err
	}
	text := target.ContributedFields(manager)
	owned := parseFields(text)
	status, _ := field(owned, "status")
	hasFields := coversObject(owned, child.Object, live) && coversFields(status, mapAt(child.Object, "status"), mapAt(live, "status"), nil) &&
		Dropped(text, child.Object).Empty()
	values := atomicValues(nil, owned, child.Object, live)
	c.Applied = hasFields && !slices.ContainsFunc(values, func(v atomicValue) bool { return len(differing(v.path, v.rendered, v.live)) > 0 })
	c.Current = c.Applied && !slices.ContainsFunc(values, func(v atomicValue) bool { return hasMore(v.live, v.rendered) })
	if c.Current {
		return c, nil
	}
	var liveStatus any
	if IsStatusPatch(child) {
		liveStatus = live["status"]
	}
	// A conflict also ends when another patch lets go of a field, which changes no value.
	var claims []string
	for _, contributor := range target.Contributors() {
		claims = append(claims, target.ContributedFields(contributor))
	}
	c.Target = fingerprint(live, liveStatus, child.Object, text, target.LastWriter(), claims)
	if c.Values = c.Target; hasFields {
		var ours []any
		for _, v := range values {
			ours = append(ours, v.live)
		}
		c.Values = fingerprint(map[string]any{}, target.UID, ours, child.Object, text)
	}
	return c, nil
}

// SetsAnyOf reports whether a patch sets any field of an entry in managedFields.
func SetsAnyOf(child graph.Child, fieldsV1 string) bool {
	return slices.ContainsFunc(atomicValues(nil, parseFields(fieldsV1), child.Object, nil), func(v atomicValue) bool { return v.rendered != nil })
}

// sharedContested returns the contested fields that a manager has on a target together with another patch.
func sharedContested(target *kube.Object, manager string, conflicts []metav1.StatusCause) *fieldpath.Set {
	contested, shared := fieldpath.NewSet(), fieldpath.NewSet()
	for path := range parseFields(target.ContributedFields(manager)).All() {
		if slices.ContainsFunc(conflicts, func(conflict metav1.StatusCause) bool { return conflict.Field == path.String() }) {
			contested.Insert(path.Copy())
		}
	}
	for _, other := range target.Contributors() {
		if other != manager && !contested.Empty() {
			shared = shared.Union(contested.Intersection(parseFields(target.ContributedFields(other))))
		}
	}
	return shared
}

// SharesContested reports whether a manager has a contested field together with another patch.
func SharesContested(target *kube.Object, manager string, conflicts []metav1.StatusCause) bool {
	return !sharedContested(target, manager, conflicts).Empty()
}

// WithoutContested returns the target's managedFields, in which the manager has left those fields to the other patches.
func WithoutContested(entries []metav1.ManagedFieldsEntry, target *kube.Object, manager string, conflicts []metav1.StatusCause) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	if at := slices.IndexFunc(entries, isApplyOf(manager)); at >= 0 {
		data, _ := fieldsOf(entries[at]).Difference(sharedContested(target, manager, conflicts)).ToJSON() // it came from JSON
		entries[at].FieldsV1 = &metav1.FieldsV1{}
		_ = entries[at].FieldsV1.UnmarshalJSON(data)
	}
	return entries
}

// atomicValue is a scalar, or a list or map that has one owner as a whole.
type atomicValue struct {
	path           graph.FieldPath
	rendered, live any
}

// atomicValues returns those that a set has. Their paths leave out the items of lists.
func atomicValues(path graph.FieldPath, owned *fieldpath.Set, rendered, live any) (values []atomicValue) {
	for _, element := range elements(owned) {
		path := slices.Clip(path)
		if element.FieldName != nil {
			path = append(path, graph.Step{Name: *element.FieldName})
		}
		if inner, _ := below(owned, element); inner.Empty() {
			values = append(values, atomicValue{path, partOf(rendered, element), partOf(live, element)})
		} else {
			values = append(values, atomicValues(path, inner, partOf(rendered, element), partOf(live, element))...)
		}
	}
	return values
}

// partOf returns the field or item that an element names, or nil.
func partOf(value any, element fieldpath.PathElement) any {
	if object, isObject := value.(map[string]any); isObject && element.FieldName != nil {
		return object[*element.FieldName]
	}
	list, _ := value.([]any)
	if at := indexOfItem(list, element); at >= 0 {
		return list[at]
	}
	return nil
}

// hasMore reports whether a live value has a field that the rendered one lacks.
func hasMore(live, rendered any) bool {
	switch live := live.(type) {
	case map[string]any:
		object, _ := rendered.(map[string]any)
		for name, value := range live {
			if hasMore(value, object[name]) {
				return true
			}
		}
	case []any:
		list, _ := rendered.([]any)
		for n, item := range live {
			if n >= len(list) || hasMore(item, list[n]) {
				return true
			}
		}
	}
	return live != nil && rendered == nil
}
