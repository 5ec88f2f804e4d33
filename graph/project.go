package graph

import (
	"cmp"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

func (w *walk) parts() []*part {
	if w.variant == nil {
		return []*part{w.graph.common}
	}
	return []*part{w.graph.common, w.variant}
}

// projectStatus fills in the author's status fields, and returns the first failure.
func (w *walk) projectStatus(out *Outcome) *obstacle {
	p := projection{walk: w}
	out.Status = map[string]any{}
	status, _ := fieldSchema(w.graph.kind.Schema, "status")
	for _, part := range w.parts() {
		fields, _ := p.project(part.status, status, w.input.Object["status"]).(map[string]any)
		merge(out.Status, fields)
	}
	return p.failure
}

// projection renders status, where a field that cannot be computed is left out.
type projection struct {
	*walk
	failure *obstacle
	// pending says that a field was left out for now.
	pending bool
}

// project gives nil for a value that is left out. earlier is what the last status has in its place.
func (p *projection) project(t *tree, s *cel.Schema, earlier any) any {
	switch {
	case t.fixed:
		value, _ := conform(runtime.DeepCopyJSONValue(t.constant), s)
		return value
	case t.form == formExpression:
		return p.leaf(t, s, earlier)
	case t.form == formMapping:
		mapping := map[string]any{}
		fields, _ := earlier.(map[string]any)
		for _, f := range t.fields {
			field, _ := fieldSchema(s, f.name)
			if value := p.project(f.value, field, fields[f.name]); value != nil {
				mapping[f.name] = value
			}
		}
		if len(mapping) > 0 {
			return mapping
		}
		return nil
	}
	if s != nil {
		s = s.Items
	}
	var list []any
	for _, item := range t.items {
		if value := p.project(item, s, FieldPath{{Index: len(list)}}.In(earlier)); value != nil {
			list = append(list, value)
		}
	}
	if len(list) > 0 {
		return list
	}
	return nil
}

func (p *projection) leaf(t *tree, s *cel.Schema, earlier any) any {
	e := t.expression
	if p.readsExcluded(e) {
		return nil
	}
	evaluate := func() (any, *obstacle) { return p.evaluate(e, cmp.Or(t.target, s), nil) }
	value, stop := evaluate()
	if stop == nil && value != nil {
		var concealed, fits bool
		value, concealed = p.publish(e, value, evaluate)
		if earlier != nil && len(p.mayEcho(e)) > 0 {
			value = keepMasks(value, earlier)
		}
		if value, fits = conform(value, s); !fits && concealed {
			return nil
		} else if !fits {
			stop = failure("%s: the value does not fit the type that the field has in the CRD", e.where)
		}
	}
	switch {
	case stop == nil:
		return value
	case stop.excluded:
		return nil
	case stop.failed && !stop.unset:
		p.failure = worse(p.failure, stop)
	}
	p.pending = true
	return nil
}

// conform drops from a value what the API server would prune, and reports
// whether it would accept the rest. One refused field would cost the whole status.
func conform(value any, s *cel.Schema) (any, bool) {
	if isUntyped(s) || value == nil {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		return value, s.Type == "object" && conformFields(value, s)
	case []any:
		if s.Type != "array" {
			return nil, false
		}
		value = slices.DeleteFunc(value, func(item any) bool { return item == nil })
		fits := true
		for i := 0; fits && i < len(value); i++ {
			value[i], fits = conform(value[i], s.Items)
		}
		return value, fits
	case string:
		return value, s.Type == "string" && (s.Format == "" || !strfmt.Default.ContainsName(s.Format) || strfmt.Default.Validates(s.Format, value))
	case float64:
		return value, s.Type == "number" || s.Type == "integer" && value == math.Trunc(value)
	case int64:
		return value, s.Type == "number" || s.Type == "integer"
	}
	return value, s.Type == "boolean"
}

func conformFields(object map[string]any, s *cel.Schema) bool {
	for name, value := range object {
		field, listed := s.Properties[name]
		if !listed {
			field = s.Values
		}
		if value == nil || !listed && s.Values == nil && !s.Open {
			delete(object, name)
			continue
		}
		var fits bool
		if object[name], fits = conform(value, field); !fits {
			return false
		}
	}
	return true
}

// merge adds a variant's fields to the common ones. The two share only mappings.
func merge(into, from map[string]any) {
	for name, value := range from {
		existing, isMapping := into[name].(map[string]any)
		if added, ok := value.(map[string]any); ok && isMapping {
			merge(existing, added)
		} else if value != nil {
			into[name] = value
		}
	}
}

// projectConditions fills in the author's conditions, and returns the first failure.
func (w *walk) projectConditions(out *Outcome, cause rootCause) *obstacle {
	var entries []*tree
	for _, part := range w.parts() {
		entries, out.OwnConditions = append(entries, part.conditions...), out.OwnConditions || part.ownConditions
	}
	if len(entries) == 0 {
		return nil
	}
	w.instance["status"] = map[string]any{"conditions": builtIn(cause)}

	p, seen := projection{walk: w}, map[string]bool{}
	for _, entry := range entries {
		value := p.project(entry, nil, nil)
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, item := range list {
			condition := toCondition(item)
			if entry.anyExpression(func(e *expression) bool { return len(w.mayEcho(e)) > 0 }) {
				condition.Message = keepMasks(condition.Message, w.earlierMessage(condition.Type)).(string)
			}
			switch {
			case condition.Type == "":
			case !seen[condition.Type]:
				out.Conditions, seen[condition.Type] = append(out.Conditions, condition), true
			case out.OwnConditions:
				p.failure = worse(p.failure, failure("status.conditions: two conditions have the type %s", condition.Type))
				out.ClashingConditions = append(out.ClashingConditions, condition.Type)
			}
		}
	}
	// Neither is published, so that nobody acts on a True that the other denies.
	out.Conditions = slices.DeleteFunc(out.Conditions, func(c api.Condition) bool { return slices.Contains(out.ClashingConditions, c.Type) })
	out.ConditionsIncomplete = p.pending
	return p.failure
}

// earlierMessage returns the message of a condition in the owner's last status.
func (w *walk) earlierMessage(conditionType string) string {
	conditions, _ := namesPath([]string{"status", "conditions"}).In(w.input.Object).([]any)
	for _, item := range conditions {
		if condition := toCondition(item); condition.Type == conditionType {
			return condition.Message
		}
	}
	return ""
}

// builtIn gives the conditions that runtime.condition reads from schema.
func builtIn(cause rootCause) []any {
	condition := func(conditionType, reason string) any {
		return map[string]any{"type": conditionType, "status": "True", "reason": reason, "message": ""}
	}
	readiness := func(conditionType, reason string) any {
		if cause.obstacle == nil {
			return condition(conditionType, reason)
		}
		return map[string]any{"type": conditionType, "status": "False", "reason": cmp.Or(cause.reason(), api.ReasonNotReady), "message": cause.message()}
	}
	return []any{
		condition(api.ConditionInstanceManaged, api.ReasonManaged),
		condition(api.ConditionGraphResolved, api.ReasonResolved),
		readiness(api.ConditionResourcesReady, api.ReasonAllResourcesReady),
		readiness(api.ConditionReady, api.ReasonReady),
	}
}

// toCondition keeps the fields that all conditions have. It gives no Type for what is no condition.
func toCondition(value any) api.Condition {
	fields, _ := value.(map[string]any)
	text := func(name string) string {
		value, _ := fields[name].(string)
		return value
	}
	condition := api.Condition{Type: text("type"), Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}
	if condition.Status == "" {
		condition.Status = metav1.ConditionUnknown
	}
	if at, err := time.Parse(time.RFC3339, text("lastTransitionTime")); err == nil {
		condition.LastTransitionTime = metav1.NewTime(at)
	}
	return condition
}
