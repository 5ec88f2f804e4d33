package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DropRepeatedVariables leaves one entry for each name in every env list, and
// reports whether there were more. A create accepts them and the last one wins,
// but server-side apply refuses the whole object.
func (d *Desired) DropRepeatedVariables() bool {
	content, changed := withoutRepeatedVariables(d.content)
	d.content = content.(map[string]any)
	return changed
}

// withoutRepeatedVariables copies only what it changes, since renderings share their constant parts.
func withoutRepeatedVariables(value any) (result any, changed bool) {
	switch value := value.(type) {
	case map[string]any:
		copied := value
		for key, inner := range value {
			next, differs := withoutRepeatedVariables(inner)
			if list, isList := next.([]any); isList && key == "env" {
				if unique := lastOfEachName(list); len(unique) < len(list) {
					next, differs = unique, true
				}
			}
			if differs && !changed {
				copied, changed = maps.Clone(value), true
			}
			if differs {
				copied[key] = next
			}
		}
		return copied, changed
	case []any:
		copied := value
		for n, inner := range value {
			if next, differs := withoutRepeatedVariables(inner); differs {
				if !changed {
					copied, changed = slices.Clone(value), true
				}
				copied[n] = next
			}
		}
		if changed {
			return copied, true
		}
	}
	return value, false
}

// lastOfEachName keeps the last value of each variable. That takes the first
// one's place if a variable in between refers to it, which it could not do to a later one.
func lastOfEachName(variables []any) []any {
	unique := make([]any, 0, len(variables))
	seen := make(map[string]bool, len(variables))
	for _, variable := range variables {
		name := textAt(variable, "name")
		if !seen[name] || name == "" {
			unique, seen[name] = append(unique, variable), true
			continue
		}
		at := slices.IndexFunc(unique, func(other any) bool { return textAt(other, "name") == name })
		reference := fmt.Sprintf("$(%s)", name)
		if slices.ContainsFunc(unique[at+1:], func(other any) bool { return strings.Contains(textAt(other, "value"), reference) }) {
			unique[at] = variable
		} else {
			unique = append(slices.Delete(unique, at, at+1), variable)
		}
	}
	return unique
}

func textAt(value any, key string) string {
	object, _ := value.(map[string]any)
	text, _ := object[key].(string)
	return text
}
