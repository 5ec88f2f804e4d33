package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/weft/internal/source/fieldpath"
)

// Bounds on a field path, so that a short input cannot ask for a huge output.
const (
	maxIndex = 1024
	maxSteps = 64
)

// Path is a field path as Crossplane spells it, such as spec.rules[0].tags[a.b/c].
type Path fieldpath.Path

// Step enters a field or an item. With Every it enters each item of a list, or each value of a map.
type Step = fieldpath.Step

func isIndex(s Step) bool { return s.Name == "" && !s.Every }

// Keys returns the path through these fields.
func Keys(keys ...string) Path { return Path(fieldpath.Names(keys)) }

// ParsePath reads a field path.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; ; {
		step, after, err := nextStep(rest)
		if err != nil {
			return nil, fmt.Errorf("the field path %q %w", text, err)
		}
		if step.Every && !strings.Contains(text, "[*]") {
			// Crossplane looks for wildcards only in a path that has one in this spelling.
			step = Step{Name: "*"}
		}
		if path = append(path, step); len(path) > maxSteps {
			return nil, fmt.Errorf("the field path is over the limit of %d steps", maxSteps)
		}
		if after == "" {
			return path, nil
		}
		rest = strings.TrimPrefix(after, ".")
	}
}

func nextStep(text string) (step Step, rest string, err error) {
	name, bracketed := strings.CutPrefix(text, "[")
	if bracketed {
		var closed bool
		if name, rest, closed = strings.Cut(name, "]"); !closed {
			return step, "", errors.New("lacks a ]")
		}
	} else if end := strings.IndexAny(name, ".["); end >= 0 {
		name, rest = name[:end], name[end:]
	}
	if index, err := strconv.ParseUint(name, 10, 32); bracketed && err == nil {
		if index > maxIndex {
			return step, "", fmt.Errorf("has an index over the limit of %d", maxIndex)
		}
		return Step{Index: int(index)}, rest, nil
	}
	switch name = strings.Trim(name, `'"`); name {
	case "":
		return step, "", errors.New("has an empty step")
	case "*":
		return Step{Every: true}, rest, nil
	}
	return Step{Name: name}, rest, nil
}

// Overlaps says whether one path leads to a part of what the other leads to.
func (p Path) Overlaps(q Path) bool {
	for i := range min(len(p), len(q)) {
		if p[i] != q[i] && !p[i].Every && !q[i].Every {
			return false
		}
	}
	return true
}

// Under says whether the path starts with these fields.
func (p Path) Under(keys ...string) bool {
	return len(p) >= len(keys) && p.Overlaps(Keys(keys...))
}

// Is says whether the path is exactly these fields.
func (p Path) Is(keys ...string) bool { return len(p) == len(keys) && p.Under(keys...) }

// String returns the path as Crossplane writes it.
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		switch {
		case step.Every:
			b.WriteString("[*]")
		case isIndex(step):
			fmt.Fprintf(&b, "[%d]", step.Index)
		case strings.ContainsAny(step.Name, ".["):
			b.WriteString("[" + step.Name + "]")
		default:
			b.WriteString("." + step.Name)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

var identifier = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// isField says whether CEL can write the step after a dot.
func isField(s Step) bool {
	switch s.Name {
	case "in", "true", "false", "null":
		return false
	}
	return identifier.MatchString(s.Name) && !strings.Contains(s.Name, "__")
}

// selector returns the step in CEL. The mark is "?" for an optional selection.
func selector(s Step, mark string) string {
	switch {
	case isIndex(s):
		return "[" + mark + strconv.Itoa(s.Index) + "]"
	case isField(s):
		return "." + mark + s.Name
	}
	return "[" + mark + Quote(s.Name) + "]"
}
