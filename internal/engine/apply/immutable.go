package apply

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// Kubernetes has no code for a change to an immutable field, only words.
var (
	immutableWords = regexp.MustCompile(`(?i)immutable|self == oldSelf|oldSelf == self`)
	noChangeWords  = regexp.MustCompile(`(?i)(may not|must not|cannot|can't|can not|not allowed to) (be )?(change|update|modif|add or remove)|updates to .* forbidden`)
	// conditionalWords mark a refusal that will be lifted, or that is only of this value. A replacement must not walk round either.
	conditionalWords = regexp.MustCompile(`(?i)freeze|frozen|maintenance|approval|change window|read-only mode|\b(while|until|during)\b|smaller|shrink|decreas|downgrad`)
	// quoted finds the values that a refusal repeats. They are the user's text, and may hold any word.
	quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// ChangedFields returns the fields outside metadata that an update would change or remove.
func (d *Desired) ChangedFields(c Comparison) (changed []graph.FieldPath) {
	manifest := d.UpdateOf(c)
	for name, value := range manifest {
		if !slices.Contains(untrackedFields, name) {
			changed = append(changed, differing(graph.FieldPath{{Name: name}}, value, c.live[name])...)
		}
	}
	changed = d.withServiceAddress(changed, c)
	dropped := Dropped(c.Object.AppliedFields(), manifest)
	for path := range dropped.fields.Union(dropped.subtrees).All() {
		var steps graph.FieldPath
		for _, element := range path {
			if steps = append(steps, graph.Step{}); element.FieldName != nil {
				steps[len(steps)-1].Name = *element.FieldName
			}
		}
		if !slices.Contains(untrackedFields, steps[0].Name) {
			changed = append(changed, steps)
		}
	}
	return changed
}

// differing returns the places at which a live value lacks what a rendered one has.
func differing(path graph.FieldPath, rendered, live any) (paths []graph.FieldPath) {
	path = slices.Clip(path)
	switch rendered := rendered.(type) {
	case map[string]any:
		object, _ := live.(map[string]any)
		for name, value := range rendered {
			paths = append(paths, differing(append(path, graph.Step{Name: name}), value, object[name])...)
		}
	case []any:
		list, _ := live.([]any)
		if len(list) != len(rendered) {
			return []graph.FieldPath{path}
		}
		for n, item := range rendered {
			paths = append(paths, differing(append(path, graph.Step{Index: n}), item, list[n])...)
		}
	default:
		if !sameScalar(live, rendered) && (!isInQuantityField(path) || !sameQuantity(live, rendered)) {
			return []graph.FieldPath{path}
		}
	}
	return paths
}

// IsImmutable reports whether a refusal says that one of the changed fields can
// never change. crd is the kind's CRD, or nil: its rules tell so where their messages do not.
func IsImmutable(refusal error, changed []graph.FieldPath, crd *kube.Object) bool {
	text := refusal.Error()
	// Our own wording has the object's name where denial cannot find it, and a name may hold any word.
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok {
		text = status.Error()
	}
	said := quoted.ReplaceAllString(denial(text), "")
	if len(changed) == 0 || IsStale(refusal) || deniedBy.MatchString(text) && conditionalWords.MatchString(said) {
		return false
	}
	named := false
	for _, cause := range Causes(refusal) {
		var steps []string
		if cause.Field != "<nil>" {
			steps = stepsOf(cause.Field)
		}
		rules := failedRules(crd, steps, cause.Message)
		if len(steps) == 0 && len(rules) == 0 {
			continue
		}
		named = true
		if saysImmutable(cause.Message, rules) && slices.ContainsFunc(changed, func(path graph.FieldPath) bool { return overlaps(path, steps) }) {
			return true
		}
	}
	if named || conditionalWords.MatchString(said) || !apierrors.IsInvalid(refusal) && !apierrors.IsForbidden(refusal) && !apierrors.IsBadRequest(refusal) {
		return false
	}
	// Admission names no field but in its text. Vague words count only with the field's name beside them.
	words := strings.FieldsFunc(strings.ToLower(denial(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return immutableWords.MatchString(said) || noChangeWords.MatchString(said) && slices.ContainsFunc(changed, func(path graph.FieldPath) bool {
		return slices.ContainsFunc(path[min(1, len(path)-1):], func(step graph.Step) bool { return slices.Contains(words, strings.ToLower(step.Name)) })
	})
}

// saysImmutable judges one cause of a refusal. rules are those of a CRD that may have given it.
func saysImmutable(message string, rules []string) bool {
	if len(rules) > 0 && !slices.ContainsFunc(rules, func(rule string) bool { return !isImmutabilityRule(rule) }) {
		return true
	}
	// The lines after the first show a Pod's changes.
	said, _, _ := strings.Cut(quoted.ReplaceAllString(message, ""), "\n")
	return !conditionalWords.MatchString(said) && (immutableWords.MatchString(said) || len(rules) == 0 && noChangeWords.MatchString(said))
}

var deniedBy = regexp.MustCompile(`denied (the )?request: `)

// denial returns what an admission check said, without the names of the check and the object.
func denial(text string) string {
	if at := deniedBy.FindStringIndex(text); at != nil {
		return text[at[1]:]
	}
	if _, rest, found := strings.Cut(text, `" is `); found {
		return rest
	}
	return text
}

// overlaps reports whether one of two paths leads into the other. It does not compare indexes.
func overlaps(path graph.FieldPath, steps []string) bool {
	for n := range min(len(path), len(steps)) {
		if _, isIndex := indexOf(steps[n]); !isIndex && path[n].Name != "" && path[n].Name != steps[n] {
			// The server's validation has its own names for some deep fields, so agreeing on the first two is enough.
			return n >= 2
		}
	}
	return true
}

// sameAsBefore matches one term of a rule that only asks whether a field is there, or is as it was.
var sameAsBefore = regexp.MustCompile(`^(!?has(self|oldSelf)[\w.]*|(has)?self[\w.]*==(has)?oldSelf[\w.]*|(has)?oldSelf[\w.]*==(has)?self[\w.]*)$`)

// isImmutabilityRule reports whether a rule forbids a change as such, and not only one to some values.
func isImmutabilityRule(rule string) bool {
	bare := strings.NewReplacer("(", "", ")", "", "&&", "||").Replace(strings.Join(strings.Fields(rule), ""))
	return !slices.ContainsFunc(strings.Split(bare, "||"), func(term string) bool { return !sameAsBefore.MatchString(term) })
}

// failedRules returns the rules on changes that a CRD, which may be nil, has for a field. If the message tells which of them has failed, it returns that one.
func failedRules(crd *kube.Object, steps []string, message string) (rules []string) {
	if crd == nil {
		return nil
	}
	for _, version := range gjson.Get(crd.JSON(), "spec.versions").Array() {
		node := version.Get("schema.openAPIV3Schema")
		// A rule may blame a field below its own.
		for depth := 0; ; depth++ {
			for _, entry := range node.Get("x-kubernetes-validations").Array() {
				switch rule := strings.TrimSpace(entry.Get("rule").Str); {
				case !strings.Contains(rule, "oldSelf"):
				case strings.HasSuffix(message, cmp.Or(strings.TrimSpace(entry.Get("message").Str), "failed rule: "+rule)):
					return []string{rule}
				case depth == len(steps) && entry.Get("messageExpression").Exists():
					rules = append(rules, rule)
				}
			}
			if depth == len(steps) {
				break
			}
			if _, isIndex := indexOf(steps[depth]); isIndex {
				node = node.Get("items")
			} else {
				node = node.Get("properties").Get(gjson.Escape(steps[depth]))
			}
		}
	}
	return rules
}

// WithReplaceHint adds the ways out to the refusal of an immutable change.
func WithReplaceHint(refusal error) error {
	return fmt.Errorf("%w; undo the change, or have the author set updatePolicy: Replace", refusal)
}

var allocatedValue = regexp.MustCompile(`\d+(\.\d+){3}|[0-9a-f]*:[0-9a-f:]+:[0-9a-f]+|\d{4,5}`)

// OnlyBlockedBy reports whether a trial creation failed only because the old object
// is still there. That holds its name, and may hold a port, an address or the last of a quota.
func OnlyBlockedBy(refusal error, old *kube.Object, changed []graph.FieldPath) bool {
	if refusal == nil || apierrors.IsAlreadyExists(refusal) {
		return true
	}
	if apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), "exceeded quota") {
		// An object that asks for more than the old one gives back might be refused again.
		return !slices.ContainsFunc(changed, func(path graph.FieldPath) bool {
			return slices.Contains(path, graph.Step{Name: "resources"}) || slices.Contains(path, graph.Step{Name: "storageClassName"})
		})
	}
	causes := Causes(refusal)
	for _, cause := range causes {
		if value := allocatedValue.FindString(cause.Message); !strings.Contains(cause.Message, "already allocated") || value == "" || !strings.Contains(old.JSON(), value) {
			return false
		}
	}
	return len(causes) > 0
}
