package redact

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/weft/graph"
)

// HideAt shows the Redactor all texts at or below some fields of an object.
func (r *Redactor) HideAt(object map[string]any, paths []graph.FieldPath) {
	for _, path := range paths {
		visit(object, path, func(value any) {
			if text, isText := value.(string); isText {
				r.Hide(text)
			}
		})
	}
}

// Keys masks, in a refusal, the keys of the maps at or below some fields of an
// object. A key that was cut out of a Secret shows in the path of a refused field.
func Keys(message string, object map[string]any, paths []graph.FieldPath) string {
	var keys []string
	for _, path := range paths {
		visit(object, path, func(value any) {
			if entries, isMap := value.(map[string]any); isMap {
				keys = slices.AppendSeq(keys, maps.Keys(entries))
			}
		})
	}
	// A key may be the start of a longer one.
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, key := range slices.Compact(keys) {
		message = strings.ReplaceAll(message, "["+key+"]", Mask)
		if len(key) >= shortValue {
			message = strings.ReplaceAll(message, key, Mask)
		}
	}
	return message
}

// visit calls found for the value at a path, and for each value within that.
func visit(value any, path graph.FieldPath, found func(any)) {
	var step graph.Step
	if len(path) == 0 {
		found(value)
		step.Every = true
	} else {
		step, path = path[0], path[1:]
	}
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			if step.Every || name == step.Name {
				visit(inner, path, found)
			}
		}
	case []any:
		for _, inner := range value {
			// An omitted item shifts those after it, so a key or an index is not relied on.
			if step.Name == "" {
				visit(inner, path, found)
			}
		}
	}
}
