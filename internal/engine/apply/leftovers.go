package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Server-side apply removes a field only if the applier alone owns it. So a field
// stays for ever once a restore, an adoption or a hand edit has come to share it,
// and a default or a hand edit can make every later apply invalid. The remedy for
// both is to make such fields ours alone in managedFields. The next apply then
// removes them in the same write that brings the new content.

// Leftovers are fields of a live object that have to go.
type Leftovers struct {
	// fields are taken alone, and subtrees with all that is in them.
	fields, subtrees *fieldpath.Set
}

func newLeftovers() Leftovers { return Leftovers{fieldpath.NewSet(), fieldpath.NewSet()} }

// Empty reports whether there are none.
func (l Leftovers) Empty() bool { return l.fields.Empty() && l.subtrees.Empty() }

// Dropped returns the fields of an entry in managedFields that a manifest does not have.
func Dropped(fieldsV1 string, manifest map[string]any) Leftovers {
	dropped := newLeftovers()
	dropped.addMissing(nil, parseFields(fieldsV1), manifest)
	return dropped
}

func (l Leftovers) addMissing(path fieldpath.Path, owned *fieldpath.Set, rendered any) {
	object, _ := rendered.(map[string]any)
	list, _ := rendered.([]any)
	for _, element := range elements(owned) {
		inner, _ := below(owned, element)
		path := append(slices.Clip(path), element)
		if element.FieldName == nil {
			if at := indexOfItem(list, element); at >= 0 {
				l.addMissing(path, inner, list[at])
			} else {
				l.subtrees.Insert(path)
			}
		} else if value, found := object[*element.FieldName]; found || !inner.Empty() {
			// Of a map that has gone, only our keys go. Others may have added theirs.
			l.addMissing(path, inner, value)
		} else {
			l.fields.Insert(path)
		}
	}
}

// TakenBy returns managedFields in which a manager's apply alone owns the leftovers, or nil if that is so already.
func (l Leftovers) TakenBy(manager, apiVersion string, entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	isOurs := isApplyOf(manager)
	entries = slices.Clone(entries)
	if !slices.ContainsFunc(entries, isOurs) {
		entries = append(entries, metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion, FieldsType: "FieldsV1"})
	}
	changed := false
	for n, entry := range entries {
		before := fieldsOf(entry)
		after := before.Difference(l.fields).RecursiveDifference(l.subtrees)
		if isOurs(entry) {
			after = before.Union(l.fields).Union(l.subtrees)
		}
		if !after.Equals(before) {
			data, _ := after.ToJSON() // it came from JSON
			entries[n].FieldsV1, changed = &metav1.FieldsV1{}, true
			_ = entries[n].FieldsV1.UnmarshalJSON(data)
		}
	}
	if !changed {
		return nil
	}
	return entries
}

// Inherited returns managedFields in which all that one manager has applied is another's, or nil if it has applied nothing.
func Inherited(entries []metav1.ManagedFieldsEntry, from, to string) []metav1.ManagedFieldsEntry {
	at := slices.IndexFunc(entries, isApplyOf(from))
	if at < 0 {
		return nil
	}
	entries = slices.Clone(entries)
	heir := slices.IndexFunc(entries, isApplyOf(to))
	if heir < 0 {
		entries[at].Manager = to
		return entries
	}
	data, _ := fieldsOf(entries[heir]).Union(fieldsOf(entries[at])).ToJSON() // it came from JSON
	entries[heir].FieldsV1 = &metav1.FieldsV1{}
	_ = entries[heir].FieldsV1.UnmarshalJSON(data)
	return slices.Delete(entries, at, at+1)
}

func isApplyOf(manager string) func(metav1.ManagedFieldsEntry) bool {
	return func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
	}
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set { return parseFields(FieldsV1(entry)) }

// ownedFields returns the fields that anybody owns. Only they tell which fields are the keys of a list.
func ownedFields(entries []metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		all = all.Union(fieldsOf(entry))
	}
	return all
}

// FieldsV1 returns the fields of an entry in managedFields, as text.
func FieldsV1(entry metav1.ManagedFieldsEntry) string {
	if entry.FieldsV1 == nil {
		return ""
	}
	data, _ := entry.FieldsV1.MarshalJSON() // it only hands out its bytes
	return string(data)
}
