package apply

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/weft/internal/kube"
)

// A rendering that is valid alone can be invalid once it is merged into the live
// object. This file reads from the server's refusal what is in the way.

// A refusal's field looks like spec.ports[1].name or data[a.b].
var refusedStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// stepsOf splits a refusal's field. An index keeps its brackets, and a key loses them.
func stepsOf(field string) []string {
	steps := refusedStep.FindAllString(field, -1)
	for n, step := range steps {
		if _, isIndex := indexOf(step); !isIndex {
			steps[n] = strings.TrimSuffix(strings.TrimPrefix(step, "["), "]")
		}
	}
	return steps
}

func indexOf(step string) (int, bool) {
	index, err := strconv.Atoi(strings.Trim(step, "[]"))
	return index, err == nil && strings.HasPrefix(step, "[")
}

// Conflicting returns the fields that a manifest does not have, and that a refusal of its apply points at.
func Conflicting(refusal error, manifest map[string]any, c Comparison, entries []metav1.ManagedFieldsEntry) Leftovers {
	known, found := ownedFields(entries), newLeftovers()
	for _, cause := range Causes(refusal) {
		// A schema's oneOf names its field only at the start of the message.
		if named := oneOfSchema.FindStringSubmatch(cause.Message); named != nil {
			cause.Field = named[1]
		}
		if steps := stepsOf(cause.Field); len(steps) > 0 && !slices.Contains(untrackedFields, steps[0]) {
			conflict{found, cause.Message}.search(nil, known, manifest, c.live, steps)
		}
	}
	return found
}

// conflict is the search for what one cause of a refusal is about.
type conflict struct {
	found   Leftovers
	message string
}

var oneOfSchema = regexp.MustCompile(`"([^"]+)" must validate one and only one schema`)

var oneOfSeveral = regexp.MustCompile(`(?i)more than (1|one)|(exactly|only|at most) (1|one)|mutually exclusive|one and only one|both`)

func (c conflict) search(path fieldpath.Path, known *fieldpath.Set, rendered, live any, steps []string) {
	switch live := live.(type) {
	case map[string]any:
		object, _ := rendered.(map[string]any)
		unrendered := 0
		for name := range live {
			if _, isRendered := object[name]; !isRendered {
				unrendered++
			}
		}
		for name, value := range live {
			inner, _ := field(known, name)
			path := append(slices.Clip(path), fieldpath.PathElement{FieldName: &name})
			onPath := len(steps) > 0 && steps[0] == name
			// The server often names one field of a pair that exclude each other, and that may be ours.
			isRival := len(steps) <= 1 && len(path) > 1 && (c.mentions(name) || oneOfSeveral.MatchString(c.message) && (isMap(value) || unrendered == 1))
			switch _, isRendered := object[name]; {
			case !onPath && len(steps) <= 2 && c.takeRivalKeys(path, name, object, value, steps):
			case !isRendered && (onPath || isRival):
				c.found.subtrees.Insert(path)
			case onPath:
				c.search(path, inner, object[name], value, steps[1:])
			}
		}
	case []any:
		if len(steps) == 0 {
			return
		}
		// The index is that of the merged list, which we never see. So every item is searched.
		list, _ := rendered.([]any)
		for _, element := range elements(known) {
			inner, _ := below(known, element)
			path, at := append(slices.Clip(path), element), indexOfItem(live, element)
			if at < 0 {
				continue
			}
			if ours := indexOfItem(list, element); ours >= 0 {
				c.search(path, inner, list[ours], live[at], steps[1:])
			} else if len(steps) == 2 && slices.ContainsFunc(list, func(item any) bool { return c.clash(item, live[at], steps[1]) }) {
				c.found.subtrees.Insert(path)
			}
		}
	}
}

// clash reports whether somebody else's item cannot stand beside one of ours, because of a refused field that both may have.
func (c conflict) clash(ours, theirs any, name string) bool {
	our, their := valueAt(ours, []string{name}), valueAt(theirs, []string{name})
	if name == "name" && strings.HasPrefix(c.message, validation.ErrorTypeRequired.String()) {
		// A Service's port may go without a name only while it is the only one.
		return our == nil || their == nil || our == ""
	}
	// A hand edit of an item's key has left a twin of our item.
	return sameText(our, their)
}

// takeRivalKeys is for a map beside the refused field, one key of which is in the way: the limit for a
// request that is higher, or binaryData for data. It reports whether it has found any.
func (c conflict) takeRivalKeys(path fieldpath.Path, name string, parent map[string]any, live any, steps []string) (found bool) {
	entries, _ := live.(map[string]any)
	if len(steps) == 0 || !c.mentions(name) && !c.mentions(strings.TrimSuffix(name, "s")) {
		return false
	}
	for key := range entries {
		if _, isRendered := mapAt(parent, name)[key]; !isRendered && mapAt(parent, steps[0])[key] != nil && (c.mentions(key) || slices.Contains(steps[1:], key)) {
			c.found.subtrees.Insert(append(slices.Clip(path), fieldpath.PathElement{FieldName: &key}))
			found = true
		}
	}
	return found
}

func (c conflict) mentions(name string) bool {
	// The message starts with the sort of error, whose words are no field's.
	_, detail, _ := strings.Cut(c.message, ": ")
	return slices.Contains(strings.FieldsFunc(detail, func(r rune) bool { return strings.ContainsRune(" `'\".,:()[]", r) }), name)
}

func isMap(value any) bool {
	_, isMap := value.(map[string]any)
	return isMap
}

func valueAt(value any, steps []string) any {
	for _, step := range steps {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if index, isIndex := indexOf(step); isIndex && index >= 0 && index < len(list) {
			value = list[index]
		} else {
			value = object[step]
		}
	}
	return value
}

// hasNoValue reports whether a rendered value is only empty maps and lists.
func hasNoValue(rendered any) bool { return isEmpty(rendered, rendered) }

// LacksEmptyBlock reports whether a custom resource is without a {} or [] that is rendered. Where no
// schema refuses it, an apply that removes a block's last field leaves null or nothing, and only the next one mends that.
func (d *Desired) LacksEmptyBlock(c Comparison) bool {
	content := withoutIgnored(d.content, d.Ignore)
	return !d.isBuiltin() && slices.ContainsFunc(slices.Collect(maps.Keys(content)), func(name string) bool {
		return !slices.Contains(untrackedFields, name) && lacksEmptyBlock(content[name], c.live[name])
	})
}

func lacksEmptyBlock(rendered, live any) bool {
	if rendered != nil && hasNoValue(rendered) && live == nil {
		return true
	}
	object, _ := rendered.(map[string]any)
	liveObject, _ := live.(map[string]any)
	for name, value := range object {
		if lacksEmptyBlock(value, liveObject[name]) {
			return true
		}
	}
	return false
}

// Emptied returns a JSON patch that empties the blocks which a manifest has as {}
// or [], and a refusal of its apply calls null. When an apply removes the last
// field of a custom resource's block, the server makes it null and then refuses that.
func Emptied(refusal error, manifest map[string]any) (patch []kube.Operation) {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for _, cause := range Causes(refusal) {
		steps := stepsOf(cause.Field)
		value := valueAt(manifest, steps)
		if value == nil || !hasNoValue(value) || !strings.Contains(cause.Message, "null") {
			continue
		}
		var pointer strings.Builder
		for _, step := range steps {
			pointer.WriteString("/" + escape.Replace(strings.Trim(step, "[]")))
		}
		patch = append(patch, kube.Operation{Op: "replace", Path: pointer.String(), Value: value})
	}
	return patch
}
