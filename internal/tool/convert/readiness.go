package convert

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// readiness returns a resource's readyWhen.
func (v *variant) readiness(r *resource) *output.Node {
	conditions := output.List()
	if len(r.checks) == 0 {
		if isBuiltin(r.gvk.Group) {
			// These kinds have no Ready condition to wait for.
			return conditions.Add(output.CEL("healthy(" + r.id + ")"))
		}
		return conditions.Add(output.CEL(hasCondition(r.id, "Ready", "True")))
	}
	for _, check := range r.checks {
		if code := v.readinessCheck(r, check); code != "" {
			conditions.Add(output.CEL(code).From(check))
		}
	}
	if conditions.Len() == 0 {
		// Without any readyWhen, Weft would go by what the object reports.
		conditions.Add(output.CEL("has(" + r.id + ".metadata.name)"))
	}
	return conditions
}

func isBuiltin(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

func hasCondition(id, conditionType, status string) string {
	return fmt.Sprintf("%s.status.conditions.exists(c, c.type == %s && c.status == %s)", id, expr.Quote(conditionType), expr.Quote(status))
}

// readinessCheck returns "" for a check that asks for nothing, or that it has reported.
func (v *variant) readinessCheck(r *resource, check source.Node) string {
	check.Only("type", "fieldPath", "matchString", "matchInteger", "matchCondition")
	var want *expr.Value
	switch kind := check.Get("type").Text(); kind {
	case "None":
		return ""
	case "MatchCondition":
		match := check.Get("matchCondition")
		return hasCondition(r.id, cmp.Or(match.Get("type").Text(), "Ready"), cmp.Or(match.Get("status").Text(), "True"))
	case "NonEmpty":
	case "MatchString":
		want = expr.Text(check.Get("matchString").Text())
	case "MatchInteger":
		want = expr.FromSource(check.Get("matchInteger")).Value().Or(expr.Code(expr.Int, "0"))
	case "MatchTrue", "MatchFalse":
		want = expr.Code(expr.Bool, fmt.Sprint(kind == "MatchTrue"))
	default:
		check.Unconverted("the readiness check %q is unknown, and is left out", kind)
		return ""
	}
	path, ok := readPath(check.Get("fieldPath"))
	if !ok {
		return ""
	}
	switch field := v.live(r).Get(path...); {
	case field == nil:
		check.Unconverted("%s has no field %s, so the readiness check is left out", r.gvk.Kind, path)
		return ""
	case want == nil && field.Sure():
		return ""
	case want == nil:
		return field.Exists()
	case want.Kind() == "integer":
		return field.ToInt().CEL() + " == " + want.CEL()
	default:
		return field.CEL() + " == " + want.CEL()
	}
}
