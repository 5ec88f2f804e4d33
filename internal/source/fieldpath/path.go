// Package fieldpath names a field within an object, as in
// spec.containers[name=app].ports[0]. Diagnostics, ignoreFields and diffs all
// use its Path, so a field is spelt in one way wherever a user meets it.
package fieldpath

import (
	"fmt"
	"slices"
	"strings"
)

// Path leads to a field of an object.
type Path []Step

// Step enters the field Name of an object, or else the item of a list whose
// field Key has the text Value, or else the item at Index. With Every it
// enters each item of a list.
type Step struct {
	Name       string
	Key, Value string
	Index      int
	Every      bool
}

// Of returns the path through field names (string) and list indexes (int).
func Of(steps ...any) Path { return Path(nil).With(steps...) }

// Names returns the path through these fields.
func Names(names []string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Name = name
	}
	return path
}

// With returns a copy of the path that goes on through field names (string) and list indexes (int).
func (p Path) With(steps ...any) Path {
	longer := append(make(Path, 0, len(p)+len(steps)), p...)
	for _, step := range steps {
		if index, isIndex := step.(int); isIndex {
			longer = append(longer, Step{Index: index})
		} else {
			longer = append(longer, Step{Name: step.(string)})
		}
	}
	return longer
}

// String writes the path as Parse reads it.
func (p Path) String() string {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.Every:
			out.WriteString("[*]")
		case step.Key != "" && bareName.MatchString(step.Value):
			fmt.Fprintf(&out, "[%s=%s]", step.Key, step.Value)
		case step.Key != "":
			fmt.Fprintf(&out, "[%s=%q]", step.Key, step.Value)
		case step.Name == "":
			fmt.Fprintf(&out, "[%d]", step.Index)
		case bareName.MatchString(step.Name):
			out.WriteString("." + step.Name)
		default:
			fmt.Fprintf(&out, "[%q]", step.Name)
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// HasEvery says that the path leads to many fields.
func (p Path) HasEvery() bool {
	return slices.ContainsFunc(p, func(step Step) bool { return step.Every })
}

// In returns what the path leads to within a JSON value. It is nil if nothing
// is there, and for a path that leads to many fields.
func (p Path) In(value any) any {
	for _, step := range p {
		value = step.in(value)
	}
	return value
}

func (s Step) in(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return value[s.Name]
	case []any:
		for i := 0; s.Key != "" && i < len(value); i++ {
			if item, _ := value[i].(map[string]any); item[s.Key] != nil && fmt.Sprint(item[s.Key]) == s.Value {
				return item
			}
		}
		if s == (Step{Index: s.Index}) && s.Index >= 0 && s.Index < len(value) {
			return value[s.Index]
		}
	}
	return nil
}
