package apply

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/weft/graph"
)

// Drift is read from managedFields rather than from values. Whoever changes or
// removes a field that we applied takes it out of our set, whereas defaults,
// webhooks and normalised values leave it in. An atomic map or list is one
// field, so an extra key takes all of it. Only the order of a list has no owner.

// The server keeps no owner for these.
var (
	untrackedFields   = []string{"apiVersion", "kind", "metadata", "status"}
	untrackedMetadata = []string{"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields"}
)

// coversObject reports whether a set still has every field of a rendered object.
func coversObject(owned *fieldpath.Set, rendered, live map[string]any) bool {
	metadata, _ := field(owned, "metadata")
	return coversFields(owned, rendered, live, untrackedFields) &&
		coversFields(metadata, mapAt(rendered, "metadata"), mapAt(live, "metadata"), untrackedMetadata)
}

func coversFields(owned *fieldpath.Set, rendered, live map[string]any, except []string) bool {
	for key, value := range rendered {
		if slices.Contains(except, key) {
			continue
		}
		if inner, found := field(owned, key); found {
			if !covers(inner, value, live[key]) {
				return false
			}
		} else if !isEmpty(value, live[key]) {
			return false
		}
	}
	return true
}

// isEmpty reports whether a value that we do not own has nothing in it that the
// server could have recorded. It does record a {}, so somebody has filled or removed
// one that we do not own, unless it is still there. As a selector, it now picks less.
func isEmpty(rendered, live any) bool {
	switch rendered := rendered.(type) {
	case nil:
		return true
	case []any:
		liveList, _ := live.([]any)
		return len(rendered) == 0 && len(liveList) == 0
	case map[string]any:
		liveObject, exists := live.(map[string]any)
		if len(rendered) == 0 {
			return exists && len(liveObject) == 0
		}
		return coversFields(noFields, rendered, liveObject, nil)
	default:
		return false
	}
}

func covers(owned *fieldpath.Set, rendered, live any) bool {
	if owned.Empty() {
		// This is an atomic value, or else a free-form one that has lost all its fields.
		return contains(live, rendered)
	}
	switch rendered := rendered.(type) {
	case map[string]any:
		liveObject, _ := live.(map[string]any)
		return coversFields(owned, rendered, liveObject, nil)
	case []any:
		liveList, _ := live.([]any)
		return coversItems(owned, rendered, liveList)
	default:
		return true
	}
}

// coversItems is for a list that is a set of values, or a map by key fields. In
// the latter our items must also be in our order, which matters for init
// containers and variables. Others' items may stand between them.
func coversItems(owned *fieldpath.Set, rendered, live []any) bool {
	candidates, previous := elements(owned), -1
	for _, item := range rendered {
		covered := slices.ContainsFunc(candidates, func(element fieldpath.PathElement) bool {
			if !isItem(element, item) {
				return false
			}
			inner, _ := below(owned, element)
			at := indexOfItem(live, element)
			if at < 0 || element.Key != nil && at < previous || !covers(inner, item, live[at]) {
				return false
			}
			previous = at
			return true
		})
		if !covered {
			return false
		}
	}
	return true
}

// contains reports whether the fields of a rendered map are in the live one.
// Other values that we still own are as we applied them, or as a webhook wants them.
func contains(live, rendered any) bool {
	object, isObject := rendered.(map[string]any)
	if !isObject {
		return true
	}
	liveObject, _ := live.(map[string]any)
	for key, value := range object {
		switch value.(type) {
		case map[string]any:
			if !contains(liveObject[key], value) {
				return false
			}
		case []any:
			if _, found := liveObject[key]; !found && !isEmpty(value, nil) {
				return false
			}
		default:
			if !sameScalar(liveObject[key], value) && !sameQuantity(liveObject[key], value) {
				return false
			}
		}
	}
	return true
}

// sameScalar allows for the server dropping zero values.
func sameScalar(live, rendered any) bool {
	want := fmt.Sprint(rendered)
	if live == nil {
		return rendered == nil || want == "" || want == "0" || want == "false"
	}
	return rendered == nil || fmt.Sprint(live) == want
}

// sameQuantity allows for the server normalising a quantity, as it makes 500m of 0.5.
func sameQuantity(live, rendered any) bool {
	got, want := fmt.Sprint(live), fmt.Sprint(rendered)
	if len(got)+len(want) > 40 || strings.ContainsAny(got+want, "eE") {
		return false // a large exponent makes parsing slow
	}
	gotQuantity, gotErr := resource.ParseQuantity(got)
	wantQuantity, wantErr := resource.ParseQuantity(want)
	return gotErr == nil && wantErr == nil && gotQuantity.Equal(wantQuantity)
}

// quantityFields are those in which Kubernetes' own kinds have quantities. Anywhere else, 1.10 is another text than 1.1.
var quantityFields = []string{"requests", "limits", "hard", "capacity", "overhead", "sizeLimit", "divisor", "averageValue"}

func isInQuantityField(path graph.FieldPath) bool {
	return slices.ContainsFunc(path, func(step graph.Step) bool { return slices.Contains(quantityFields, step.Name) })
}
