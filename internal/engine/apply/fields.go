package apply

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// noFields is the empty set. Nobody may change it.
var noFields = fieldpath.NewSet()

// parsedFields saves parsing the same text for every object made from one template.
var parsedFields = lru.New(512)

// parseFields reads the FieldsV1 of an entry in managedFields. Nobody may change the result.
func parseFields(text string) *fieldpath.Set {
	if known, found := parsedFields.Get(text); found {
		return known.(*fieldpath.Set)
	}
	set := fieldpath.NewSet()
	if text == "" || set.FromJSON(strings.NewReader(text)) != nil {
		return noFields
	}
	// A large set is rarely shared, and would pin much memory.
	if len(text) < 8<<10 {
		parsedFields.Add(text, set)
	}
	return set
}

// below returns what a set has under one element, and whether it has the element at all.
func below(set *fieldpath.Set, element fieldpath.PathElement) (*fieldpath.Set, bool) {
	if inner, found := set.Children.Get(element); found {
		return inner, true
	}
	return noFields, set.Members.Has(element)
}

func field(set *fieldpath.Set, name string) (*fieldpath.Set, bool) {
	return below(set, fieldpath.PathElement{FieldName: &name})
}

// elements returns the fields or items that a set has at its top level.
func elements(set *fieldpath.Set) []fieldpath.PathElement {
	all := slices.Collect(set.Children.All())
	for element := range set.Members.All() {
		if _, found := set.Children.Get(element); !found {
			all = append(all, element)
		}
	}
	return all
}

// isItem reports whether an element names an item of a list. The item may lack a key field, since the server may default it.
func isItem(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return sameText(item, (*element.Value).Unstructured())
	}
	object, isObject := item.(map[string]any)
	if element.Key == nil || !isObject {
		return false
	}
	for _, key := range *element.Key {
		got, found := object[key.Name]
		if !found && key.Name == "protocol" {
			// One port is often listed twice, for DNS or QUIC, and only this default tells the two apart.
			got, found = "TCP", true
		}
		if found && !sameText(got, key.Value.Unstructured()) {
			return false
		}
	}
	return true
}

func indexOfItem(list []any, element fieldpath.PathElement) int {
	return slices.IndexFunc(list, func(item any) bool { return isItem(element, item) })
}

// sameText compares scalars whatever Go type their decoders gave numbers.
func sameText(a, b any) bool {
	if text, isText := a.(string); isText {
		return text == b
	}
	return fmt.Sprint(a) == fmt.Sprint(b)
}

// EntryFor returns the entry in managedFields that an apply of a manifest would leave. It knows no schema, so every list is atomic.
func EntryFor(manager string, manifest map[string]any) (metav1.ManagedFieldsEntry, error) {
	entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: &metav1.FieldsV1{}}
	content, metadata := withOwnMetadata(manifest)
	delete(content, "apiVersion")
	delete(content, "kind")
	for _, name := range untrackedMetadata {
		delete(metadata, name)
	}
	value, err := typed.DeducedParseableType.FromUnstructured(content)
	if err != nil {
		return entry, err
	}
	set, err := value.ToFieldSet()
	if err != nil {
		return entry, err
	}
	data, err := set.ToJSON()
	if err != nil {
		return entry, err
	}
	return entry, entry.FieldsV1.UnmarshalJSON(data)
}

// WithManagedFields returns an object with the given entries. It shares all else with the original.
func WithManagedFields(object map[string]any, entries []metav1.ManagedFieldsEntry) map[string]any {
	copied, metadata := withOwnMetadata(object)
	metadata["managedFields"] = entries
	return copied
}
