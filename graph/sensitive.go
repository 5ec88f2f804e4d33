package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// isSensitive reports whether a resource's rendering may hold a secret value.
func (w *walk) isSensitive(n *node) bool {
	return n.sensitive || w.tracer != nil && w.tracer.within(n.body, taintSecret)
}

// quote shows a rendered value in a message, unless it may be secret.
func (w *walk) quote(n *node, value string) string {
	if n != nil && w.isSensitive(n) {
		return "a value that is not shown"
	}
	return strconv.Quote(shorten(value))
}

// sensitiveFields leads to the tainted values of a child. For a Secret that is all its data.
func (w *walk) sensitiveFields(n *node, kind Kind, object map[string]any, taints taint) []FieldPath {
	fields := w.taintedFields(n.body, object, taints, nil)
	if isSecret(kind) {
		fields = append(slices.DeleteFunc(fields, func(path FieldPath) bool { return path[0].Name == "data" }), FieldPath{{Name: "data"}})
	}
	return fields
}

// scrub takes the secret values of a child out of what somebody says about it.
func (it *item) scrub(text string) string {
	if it.child == nil || text == "" {
		return text
	}
	return maskIn(text, it.appendValuesAt(nil, it.child.MaskedFields))
}

// appendValuesAt adds the texts at some fields of a child. The live object still has earlier ones while it is held back, or is never updated.
func (it *item) appendValuesAt(texts []string, paths []FieldPath) []string {
	return appendTextsAt(appendTextsAt(texts, it.child.Object, paths), it.observed.Object, paths)
}

// maskIn masks some values in a text.
func maskIn(text string, values []string) string {
	// The longest goes first, or a shorter one within it would leave its rest in view.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	for _, value := range values {
		// Masking every "1" would garble the message, and so show the value after all.
		if len(value) > 2 {
			text = strings.ReplaceAll(text, value, masked)
		}
	}
	return text
}

func appendTextsAt(texts []string, object map[string]any, paths []FieldPath) []string {
	for _, path := range paths {
		texts = appendTexts(texts, path.In(object))
	}
	return texts
}

// appendTexts adds each string within a value.
func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	case map[string]any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	}
	return texts
}

func (w *walk) secretInputs() secretInputs {
	if w.tracer != nil {
		return w.tracer.inputs
	}
	return w.graph.inputs
}

// taintedFields returns the paths of the tainted values in a rendering of a tree.
func (w *walk) taintedFields(body *tree, rendered any, taints taint, path FieldPath) []FieldPath {
	if rendered == nil || !w.tracer.within(body, taints) {
		return nil
	}
	if e := body.expression; e != nil && e.isPlainRead() {
		// A copy of an object is secret only where the original is.
		if from := e.sources[0]; from.node == nil {
			return w.secretInputs().below(from.path, taints, path)
		} else if from.node.Role == RoleDef && from.node.body.has(from.path) {
			return w.taintedFields(from.part(), rendered, taints, path)
		}
	}
	var all []FieldPath
	switch rendered := rendered.(type) {
	case map[string]any:
		// Where keys are computed, it is not known which value went where.
		if body.form == formMapping && (!body.hasComputedKeys() || len(path) == 0) {
			for _, f := range body.fields {
				all = append(all, w.taintedFields(f.value, rendered[f.name], taints, path.With(f.name))...)
			}
			return all
		}
	case []any:
		// Nor is it known where an item was omitted.
		if body.form == formList && len(body.items) == len(rendered) {
			for i, item := range body.items {
				all = append(all, w.taintedFields(item, rendered[i], taints, path.With(i))...)
			}
			return all
		}
	}
	return []FieldPath{path}
}
