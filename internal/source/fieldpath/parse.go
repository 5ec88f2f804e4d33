package fieldpath

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	barePattern   = `[^.\[\]"'=\s]+`
	quotedPattern = `"(?:[^"\\]|\\.)*"|'[^']*'`
)

var (
	bareName = regexp.MustCompile(`^` + barePattern + `$`)
	// pathStep captures a name, a quoted name, an index or *, or a key and a value.
	pathStep = regexp.MustCompile(`^(?:\.(` + barePattern + `)|\[(?:(` + quotedPattern + `)|(\d{1,9}|\*)|(` +
		barePattern + `)=(` + quotedPattern + `|[^\]"']+))\])`)
)

// Parse reads what String writes, with or without a leading dot.
func Parse(text string) (Path, error) {
	rest := text
	if !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	var path Path
	for rest != "" {
		match := pathStep.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("cannot read it from %q on", rest)
		}
		step, err := stepOf(match)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", match[0], err)
		}
		path, rest = append(path, step), rest[len(match[0]):]
	}
	return path, nil
}

func stepOf(match []string) (step Step, err error) {
	switch {
	case match[1] != "":
		step.Name = match[1]
	case match[2] != "":
		if step.Name, err = unquote(match[2]); err == nil && step.Name == "" {
			err = errors.New("the name is empty")
		}
	case match[3] == "*":
		step.Every = true
	case match[3] != "":
		step.Index, err = strconv.Atoi(match[3])
	default:
		step.Key = match[4]
		step.Value, err = unquote(match[5])
	}
	return step, err
}

func unquote(text string) (string, error) {
	switch text[0] {
	case '"':
		return strconv.Unquote(text)
	case '\'':
		return text[1 : len(text)-1], nil
	}
	return text, nil
}

// Resolve reads a path as the API server's errors spell it, such as
// spec.tags[a.b].c[0]. The object's own keys settle where a dotted key ends.
func Resolve(object map[string]any, text string) (path Path) {
	var value any = object
	for text != "" {
		var step Step
		if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
			inner, text, _ = strings.Cut(inner, "]")
			step = Step{Name: inner}
			if _, isObject := value.(map[string]any); !isObject {
				if index, err := strconv.Atoi(inner); err == nil {
					step = Step{Index: index}
				}
			}
		} else {
			end := keyEnd(value, text)
			step.Name, text = text[:end], text[end:]
		}
		path, value, text = append(path, step), step.in(value), strings.TrimPrefix(text, ".")
	}
	return path
}

func keyEnd(value any, text string) int {
	object, _ := value.(map[string]any)
	shortest := len(text)
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		if _, ok := object[text[:end]]; ok {
			return end
		}
		shortest = end
	}
	return shortest
}
