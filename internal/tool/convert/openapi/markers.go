package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// markers returns the SimpleSchema markers that say what the schema's keywords do.
func markers(schema source.Node) []string {
	reportLosses(schema)
	var marks []string
	if value := schema.Get("default"); value.Exists() {
		marks = append(marks, "default="+defaultValue(value.Value()))
	}
	if values := schema.Get("enum"); values.Exists() {
		marks = append(marks, enum(schema.Get("type").Text(), values))
	}
	for _, key := range []string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"} {
		if bound := schema.Get(key); bound.Exists() {
			marks = append(marks, key+"="+toJSON(bound.Value()))
		}
	}
	if pattern := schema.Get("pattern").Text(); pattern != "" {
		marks = append(marks, "pattern="+quote(pattern))
	}
	if listType := schema.Get("x-kubernetes-list-type").Text(); listType != "" {
		marks = append(marks, "listType="+word(listType))
	}
	for _, key := range schema.Get("x-kubernetes-list-map-keys").Texts() {
		marks = append(marks, "listMapKey="+word(key))
	}
	marks = append(marks, rules(schema)...)
	if text := strings.Join(strings.Fields(schema.Get("description").Text()), " "); text != "" {
		marks = append(marks, "description="+quote(text))
	}
	return marks
}

func defaultValue(value any) string {
	text := toJSON(value)
	if _, isText := value.(string); isText {
		// The marker's text is read as the inside of a JSON string.
		return word(text[1 : len(text)-1])
	}
	return text
}

func enum(kind string, values source.Node) string {
	var items []string
	plain := kind == "string" || kind == "integer"
	for _, v := range values.Items() {
		if v.Exists() {
			item := fmt.Sprint(v.Value())
			plain = plain && item != "" && item == strings.TrimSpace(item) && !strings.ContainsAny(item, ",\\\"\n")
			items = append(items, item)
		}
	}
	if plain {
		return "enum=" + quote(strings.Join(items, ","))
	}
	if kind == "number" {
		return validation("self in [double(" + strings.Join(items, "), double(") + ")]")
	}
	return validation("dyn(self) in " + toJSON(values.Value()))
}

// rules returns the keywords that only CEL can say in SimpleSchema, and the schema's own CEL.
func rules(schema source.Node) []string {
	var marks []string
	for _, r := range []struct {
		keyword, format string
		applies         bool
	}{
		{"minimum", "self > %s", schema.Get("exclusiveMinimum").True()},
		{"maximum", "self < %s", schema.Get("exclusiveMaximum").True()},
		{"multipleOf", "self %% %s == 0", schema.Get("type").Text() == "integer"},
		{"minProperties", "size(self) >= %s", formOf(schema) == mapForm},
		{"maxProperties", "size(self) <= %s", formOf(schema) == mapForm},
	} {
		switch bound := schema.Get(r.keyword); {
		case !bound.Exists():
		case r.applies:
			marks = append(marks, validation(fmt.Sprintf(r.format, toJSON(bound.Value()))))
		case r.keyword != "minimum" && r.keyword != "maximum":
			bound.Unconverted("SimpleSchema has no %s for this type, so it is not checked", r.keyword)
		}
	}
	for _, rule := range schema.Get("x-kubernetes-validations").Items() {
		code, message := readRule(rule)
		if code == "self == oldSelf" && message == "" {
			marks = append(marks, "immutable=true")
			continue
		}
		marks = append(marks, validation(code))
		if message != "" {
			marks = append(marks, "message="+quote(message))
		}
	}
	return marks
}

// Validations returns the rules on a whole spec.
func Validations(spec source.Node) *output.Node {
	list := output.List()
	for _, rule := range spec.Get("x-kubernetes-validations").Items() {
		code, message := readRule(rule)
		list.Add(output.Map().From(rule).SetText("rule", code).SetText("message", message))
	}
	return list
}

func readRule(rule source.Node) (code, message string) {
	rule.Only("rule", "message", "messageExpression", "reason", "fieldPath")
	if computed := rule.Get("messageExpression"); computed.Exists() {
		computed.Note("the rule is kept, but a definition's messages are fixed text")
	}
	return strings.TrimSpace(rule.Get("rule").Text()), strings.TrimSpace(rule.Get("message").Text())
}

// reportLosses reports the keywords that have no counterpart.
func reportLosses(schema source.Node) {
	for _, f := range schema.Fields() {
		switch f.Key {
		case "oneOf", "anyOf", "allOf", "not":
			if !schema.Get("x-kubernetes-int-or-string").True() {
				f.Unconverted("SimpleSchema has no %s, so it is not checked; say it in a validation marker", f.Key)
			}
		case "format":
			if !slices.Contains([]string{"int32", "int64", "float", "double", "password"}, f.Text()) {
				f.Note("the format %s is no longer checked", f.Text())
			}
		case "nullable":
			if f.True() {
				f.Note("a null here now counts as absent")
			}
		case "x-kubernetes-embedded-resource", "x-kubernetes-map-type":
			f.Note("%s has no counterpart in SimpleSchema", f.Key)
		}
	}
}

func validation(rule string) string { return "validation=" + quote(rule) }

var (
	escape   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	bareWord = regexp.MustCompile(`^[\w./-]+$`)
)

func quote(text string) string { return `"` + escape.Replace(text) + `"` }

func word(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return quote(text)
}

func toJSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // source.Node.Value gives only JSON data.
	return strings.TrimSpace(text.String())
}
