package apply

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Merged returns a live object as a manager's apply of a manifest would leave it, before defaults
// and validation. It needs no schema, since the entries tell what is atomic and which keys a list has.
func Merged(live, manifest map[string]any, manager string, entries []metav1.ManagedFieldsEntry) map[string]any {
	ours := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return !isApplyOf(manager)(entry) })
	others := slices.DeleteFunc(slices.Clone(entries), isApplyOf(manager))
	return ownership{ours: ownedFields(ours), theirs: ownedFields(others)}.mergeMap(live, manifest)
}

// ownership says who owns one value, and what is in it.
type ownership struct {
	ours, theirs     *fieldpath.Set
	isOurs, isTheirs bool
}

func (o ownership) of(element fieldpath.PathElement) (inner ownership) {
	inner.ours, inner.isOurs = below(o.ours, element)
	inner.theirs, inner.isTheirs = below(o.theirs, element)
	return inner
}

// merge returns nil for a value that goes. rendered is nil if the manifest lacks it.
func (o ownership) merge(live, rendered any) any {
	switch {
	case rendered == nil && !o.isOurs:
		return live
	case rendered == nil && !o.isTheirs:
		return nil
	}
	// A value that is owned, but none of its parts, is atomic.
	hasParts := !o.ours.Empty() || !o.theirs.Empty()
	switch live := live.(type) {
	case map[string]any:
		if object, isObject := rendered.(map[string]any); (isObject || rendered == nil) && (hasParts || !o.isOurs && !o.isTheirs) {
			return o.mergeMap(live, object)
		}
	case []any:
		if list, isList := rendered.([]any); (isList || rendered == nil) && hasParts {
			return o.mergeList(live, list)
		}
	}
	if rendered == nil {
		return live
	}
	return rendered
}

func (o ownership) mergeMap(live, rendered map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, rendered)
	for name, value := range live {
		merged[name] = o.of(fieldpath.PathElement{FieldName: &name}).merge(value, rendered[name])
	}
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

// mergeList leaves the items of others where they are, and puts ours in the manifest's order.
func (o ownership) mergeList(live, rendered []any) []any {
	known := slices.Concat(elements(o.ours.Union(o.theirs)), elements(guessItems(live)))
	merged, ours := []any{}, slices.Clone(rendered)
	var places []int
	for _, item := range live {
		if at := slices.IndexFunc(known, func(element fieldpath.PathElement) bool { return isItem(element, item) }); at >= 0 {
			if n := indexOfItem(rendered, known[at]); n >= 0 {
				ours[n], places = o.of(known[at]).merge(item, rendered[n]), append(places, len(merged))
			} else if item = o.of(known[at]).merge(item, nil); item == nil {
				continue
			}
		}
		merged = append(merged, item)
	}
	places = places[:min(len(places), len(ours))]
	for n, place := range places {
		merged[place] = ours[n]
	}
	return append(merged, ours[len(places):]...)
}
