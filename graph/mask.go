package graph

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/weft/cel"
)

// masked stands where a secret value would be shown.
const masked = "***"

// publish returns what status may show of an expression's value. It evaluates the expression
// once more, over objects whose secret fields are masked, and shows only what comes out the
// same. So a name is shown though it is read from an object that also holds a password.
func (w *walk) publish(e *expression, value any, evaluate func() (any, *obstacle)) (shown any, concealed bool) {
	mayBeSecret := e.origin&fromSecret != 0 || w.tracer.of(e)&taintSecret != 0
	// Only a revision that was accepted before can read a Secret's data outright.
	if shown = value; mayBeSecret && e.origin&fromSecretData == 0 {
		w.masking = true
		public, _ := evaluate()
		w.masking = false
		shown = conceal(value, public)
	} else if !slices.ContainsFunc(w.graph.nodes, w.isSensitive) {
		return value, false
	}
	shown = maskTexts(shown, w.mayEcho(e))
	return shown, !reflect.DeepEqual(value, shown)
}

// mayEcho returns the secret values of the children whose status an expression reads. An operator
// may repeat them there, as in a connection string, and no template shows where.
func (w *walk) mayEcho(e *expression) (values []string) {
	if slices.ContainsFunc(e.Calls(), func(call cel.Call) bool { return call.Function == cel.FuncReveal }) {
		return nil
	}
	e.traceDefs(map[*expression]bool{}, func(from source) {
		if from.node == nil || from.node.Role != RoleTemplate || from.revealed || !overlap(from.pathInObject(), []string{"status"}) {
			return
		}
		for _, it := range w.state(from.node).items {
			if it.child != nil {
				values = it.appendValuesAt(values, it.child.SensitiveFields)
			}
		}
	})
	// A short one, such as a user name or a port, is in many an address by chance.
	const shortest = 8
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortest })
}

// keepMasks returns a value in which a text stays as the last status showed it, if the two differ only under its masks. After
// a rotation an operator goes on repeating the earlier value for a while, and the last status is all that still tells where.
func keepMasks(value, earlier any) any {
	switch value := value.(type) {
	case string:
		if text, _ := earlier.(string); strings.Count(text, masked) > strings.Count(value, masked) && fitsMasks(value, text) {
			return text
		}
	case []any:
		items, _ := earlier.([]any)
		out := slices.Clone(value)
		for i := range min(len(out), len(items)) {
			out[i] = keepMasks(out[i], items[i])
		}
		return out
	case map[string]any:
		fields, _ := earlier.(map[string]any)
		out := maps.Clone(value)
		for name, field := range value {
			out[name] = keepMasks(field, fields[name])
		}
		return out
	}
	return value
}

// fitsMasks reports whether a text could be shown as another, which has at least one mask.
func fitsMasks(text, shown string) bool {
	parts := strings.Split(shown, masked)
	text, fits := strings.CutPrefix(text, parts[0])
	for i := 1; fits && i < len(parts)-1; i++ {
		_, text, fits = strings.Cut(text, parts[i])
	}
	return fits && text != "" && strings.HasSuffix(text, parts[len(parts)-1])
}

// maskTexts returns a value with some texts masked in each of its strings.
func maskTexts(value any, texts []string) any {
	if len(texts) == 0 {
		return value
	}
	switch value := value.(type) {
	case string:
		return maskIn(value, texts)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = maskTexts(item, texts)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, field := range value {
			out[name] = maskTexts(field, texts)
		}
		return out
	}
	return value
}

// conceal gives what a value has in common with its public counterpart, and nil for nothing.
func conceal(value, public any) any {
	switch value := value.(type) {
	case string:
		if text, ok := public.(string); ok && (text == value || strings.Contains(text, masked)) {
			return text
		}
		return masked
	case map[string]any:
		fields, ok := public.(map[string]any)
		if !ok {
			return nil
		}
		out := map[string]any{}
		for name, field := range fields {
			if shown := conceal(value[name], field); shown != nil {
				out[name] = shown
			}
		}
		return out
	case []any:
		items, ok := public.([]any)
		if !ok || len(items) != len(value) {
			return nil
		}
		out := []any{}
		for i, item := range items {
			if shown := conceal(value[i], item); shown != nil {
				out = append(out, shown)
			}
		}
		return out
	}
	if value == public {
		return value
	}
	return nil
}

// reveals reports whether all the secrets that the current expression reads from a resource are inside reveal().
func (w *walk) reveals(n *node) bool {
	t := cmp.Or(w.tracer, newTracer(w.graph.inputs))
	return !slices.ContainsFunc(w.current.sources, func(from source) bool {
		return from.node == n && !from.revealed && (t.ofSource(from)&taintSecret != 0 || n != nil && n.Role == RoleDef && n.sensitive)
	})
}

// maskedOwner is the owner without the fields that are declared secret.
func (w *walk) maskedOwner() any {
	var owner any = w.instance
	for _, path := range w.secretInputs().secret {
		owner = maskAt(owner, path)
	}
	return owner
}

// maskedValue is the value of a resource without its secret fields.
func (w *walk) maskedValue(n *node) any {
	s := w.state(n)
	if s.masked != nil {
		return s.masked
	}
	if n.Role == RoleDef {
		reader := w.current
		// Fields that fail to render are left out, and so count as secret.
		s.masked, _ = w.render(n.body, n)
		w.current = reader
		return s.masked
	}
	var objects []map[string]any
	for _, o := range s.subjects {
		objects = append(objects, w.maskObject(o))
	}
	s.masked = valueOf(n, objects)
	return s.masked
}

func (w *walk) maskObject(o subject) map[string]any {
	var object any = o.object
	if isSecret(o.item.kind) {
		for _, field := range secretFields {
			object = maskAt(object, field)
		}
	}
	if child := o.item.child; child != nil {
		for _, path := range w.taintedFields(o.item.node.body, child.Object, taintSecret, nil) {
			// Others may have added to a list or reordered it, so an index cannot be trusted.
			object = maskAt(object, anyIndex(path))
		}
	}
	out, _ := object.(map[string]any)
	return out
}

// maskAt returns a copy in which the text at a path is masked. Any other value there is left out.
func maskAt(value any, path []string) any {
	if len(path) == 0 {
		if _, isText := value.(string); isText {
			return masked
		}
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		out := maps.Clone(value)
		for name, field := range value {
			if name != path[0] && path[0] != anyStep {
				continue
			}
			if out[name] = maskAt(field, path[1:]); out[name] == nil {
				delete(out, name)
			}
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = maskAt(item, path[1:])
		}
		return out
	}
	return value
}
