package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

// text is a string of a template with expressions in it. They are kept apart
// from the user's own text until the end, so that none of it becomes an expression.
type text []part

// part is either literal or an expression.
type part struct{ literal, expression string }

func expression(code string) text { return text{{expression: code}} }

// replace puts an expression in place of the first group of each match, if code returns one for it.
func (t text) replace(pattern *regexp.Regexp, code func(match string) string) (out text) {
	for _, p := range t {
		done := 0
		for _, at := range pattern.FindAllStringSubmatchIndex(p.literal, -1) {
			if found := code(p.literal[at[2]:at[3]]); found != "" {
				out, done = append(out, part{literal: p.literal[done:at[2]]}, part{expression: found}), at[3]
			}
		}
		out = append(out, part{p.literal[done:], p.expression})
	}
	return slices.DeleteFunc(out, func(p part) bool { return p == part{} })
}

// value is the text, or a plain string if it has no expression.
func (t text) value() any {
	switch {
	case len(t) == 0:
		return ""
	case len(t) == 1 && t[0].expression == "":
		return t[0].literal
	}
	return t
}

// rewrite replaces each plain string within a value, in a stable order.
func rewrite(value any, path fieldpath.Path, change func(fieldpath.Path, string) any) any {
	switch value := value.(type) {
	case string:
		return change(path, value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = rewrite(value[key], path.With(key), change)
		}
	case []any:
		for i := range value {
			value[i] = rewrite(value[i], path.With(i), change)
		}
	}
	return value
}

// someText reports whether a key or a string within a value passes a test.
func someText(value any, test func(text) bool) bool {
	switch value := value.(type) {
	case string:
		return test(text{{literal: value}})
	case text:
		return test(value)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return someText(item, test) })
	case map[string]any:
		for key, field := range value {
			if someText(key, test) || someText(field, test) {
				return true
			}
		}
	}
	return false
}

// delimiters picks the spelling of expressions under which scripts need the fewest escapes.
func (c *conversion) delimiters() api.Delimiters {
	anywhere := func(test func(text) bool) bool {
		return slices.ContainsFunc(c.resources, func(r *resource) bool { return someText(r.template, test) })
	}
	has := func(opener string) bool {
		return anywhere(func(t text) bool {
			return slices.ContainsFunc(t, func(p part) bool { return strings.Contains(p.literal, opener) })
		})
	}
	// A string that starts with $< and ends with > may be read as one expression.
	ambiguous := func(t text) bool { return t[0].expression != "" && strings.HasSuffix(t[len(t)-1].literal, ">") }
	switch {
	case has("$<"):
		return api.DelimitersBrace
	case has("${") && !anywhere(ambiguous):
		return api.DelimitersAngle
	}
	return ""
}

// spell returns a JSON value in which expressions have their delimiters, and other text is escaped.
func spell(value any, delimiters api.Delimiters) any {
	switch value := value.(type) {
	case string:
		return spell(text{{literal: value}}, delimiters)
	case text:
		var out strings.Builder
		for _, p := range value {
			switch {
			case delimiters == api.DelimitersAngle && p.expression != "":
				out.WriteString("$<" + p.expression + ">")
			case delimiters == api.DelimitersAngle:
				out.WriteString(p.literal)
			case p.expression != "":
				out.WriteString("${" + p.expression + "}")
			default:
				out.WriteString(strings.ReplaceAll(p.literal, "${", `${"${"}`))
			}
		}
		return out.String()
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = spell(item, delimiters)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, field := range value {
			out[spell(key, delimiters).(string)] = spell(field, delimiters)
		}
		return out
	}
	return value
}
