package transform

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/source"
)

func edit(v *expr.Value, config source.Node) (*expr.Value, error) {
	config.Only("type", "fmt", "convert", "trim", "regexp", "join", "replace")
	kind := config.Get("type").Text()
	switch kind {
	case "Format", "":
		return Format(config.Get("fmt"), v)
	case "Convert":
		return encode(v, config.Get("convert"))
	case "Join":
		separator := config.Get("join", "separator")
		if len(separator.Text()) > 1 {
			separator.Note("some releases of the function leave part of a separator this long at the end; the result has it only between items, as documented")
		}
		return join(v, separator.Text())
	}
	if v.Kind() == "number" {
		config.Note(exponentNote)
	}
	text, err := asText(v)
	if err != nil {
		return nil, err
	}
	trim := regexp.QuoteMeta(config.Get("trim").Text())
	switch kind {
	case "TrimPrefix":
		return remove(text, "^"+trim), nil
	case "TrimSuffix":
		return remove(text, trim+"$"), nil
	case "Regexp":
		return extract(text, config.Get("regexp"))
	case "Replace":
		search, replace := config.Get("replace", "search").Text(), config.Get("replace", "replace").Text()
		return text.Then(expr.String, text.Operand()+".replace("+expr.Quote(search)+", "+expr.Quote(replace)+")"), nil
	}
	return nil, fmt.Errorf("the string type %q is none of Format, Convert, Join, Regexp, Replace, TrimPrefix and TrimSuffix", kind)
}

// asText returns the value as Go's %v prints it.
func asText(v *expr.Value) (*expr.Value, error) {
	switch {
	case v.Kind() == "array" && expr.IsScalar(v.Type.Items):
		items, err := join(v, " ")
		return expr.Concat(expr.Text("["), items, expr.Text("]")), err
	case v.Kind() == "array" || v.Kind() == "object":
		return nil, fmt.Errorf("it prints an %s in Go's own notation; use json.marshal instead", v.Kind())
	}
	return v.ToString(), nil
}

func remove(text *expr.Value, pattern string) *expr.Value {
	return text.Then(expr.String, "regex.replace("+text.CEL()+", "+expr.Quote(pattern)+`, "")`)
}

func join(list *expr.Value, separator string) (*expr.Value, error) {
	items := list.Operand()
	switch {
	case list.Kind() != "" && list.Kind() != "array":
		return nil, fmt.Errorf("it joins a list, and gets a value of type %s", list.Kind())
	case list.Type == nil || list.Type.Items == nil || list.Type.Items.Type != "string":
		items += ".map(e, string(e))"
	}
	return list.Then(expr.String, items+".join("+expr.Quote(separator)+")"), nil
}

func encode(v *expr.Value, conversion source.Node) (*expr.Value, error) {
	how := conversion.Text()
	asJSON := v.Then(expr.String, "json.marshal("+v.CEL()+")")
	if how == "ToJson" {
		return asJSON, nil
	}
	if digest, ok := map[string]string{
		"ToSha1":    `"%%x".format([hash.sha1(%s)])`,
		"ToSha256":  `"%%x".format([hash.sha256(%s)])`,
		"ToSha512":  `"%%x".format([hash.sha512(%s)])`,
		"ToAdler32": `string(hash.adler32(%s))`,
	}[how]; ok {
		switch v.Kind() {
		case "string":
		case "":
			v = v.Bind(expr.String, "type(v) == string ? string(v) : json.marshal(v)")
		default:
			v = asJSON
		}
		return v.Then(expr.String, fmt.Sprintf(digest, v.CEL())), nil
	}
	text, err := asText(v)
	if err != nil {
		return nil, err
	}
	code, ok := map[string]string{
		"ToUpper":    text.Operand() + ".upperAscii()",
		"ToLower":    text.Operand() + ".lowerAscii()",
		"ToBase64":   "base64.encode(bytes(" + text.CEL() + "))",
		"FromBase64": "string(base64.decode(" + text.CEL() + "))",
	}[how]
	if !ok {
		return nil, fmt.Errorf("the string conversion %q is unknown", how)
	}
	if how == "ToUpper" || how == "ToLower" {
		conversion.Note("%s now changes only the letters A to Z", how)
	}
	return text.Then(expr.String, code), nil
}

func extract(text *expr.Value, config source.Node) (*expr.Value, error) {
	config.Only("match", "group")
	pattern := config.Get("match").Text()
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	group, isInt := config.Get("group").Value().(int64)
	if config.Get("group").Exists() && !isInt || group < 0 || group > int64(re.NumSubexp()) {
		return nil, errors.New("the regular expression has no such group")
	}
	quoted := expr.Quote(onlyGroup(pattern, int(group)))
	// Without a match both forms fail, as Crossplane does.
	if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil && (group == 0 || fillsGroup(tree, int(group))) {
		return text.Then(expr.String, "regex.extract("+text.CEL()+", "+quoted+").value()"), nil
	}
	// regex.extract does not tell an empty group from no match.
	return text.Bind(expr.String, fmt.Sprintf(`regex.extract(v, %[1]s).or(v.matches(%[1]s) ? optional.of("") : optional.none()).value()`, quoted)), nil
}

// fillsGroup says whether every match is sure to have a character in the group.
func fillsGroup(re *syntax.Regexp, group int) bool {
	if re.Op == syntax.OpCapture && re.Cap == group {
		return takesCharacter(re)
	}
	return isAlwaysEntered(re) && slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return fillsGroup(sub, group) })
}

func takesCharacter(re *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}, re.Op) ||
		isAlwaysEntered(re) && slices.ContainsFunc(re.Sub, takesCharacter)
}

// isAlwaysEntered says whether a match goes through each part of the pattern.
func isAlwaysEntered(re *syntax.Regexp) bool {
	return re.Op == syntax.OpConcat || re.Op == syntax.OpCapture || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Min > 0
}

// token finds, in a regular expression, what opens a group and what only seems to.
var token = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\??`)

// onlyGroup makes all groups but one non-capturing, since regex.extract allows no more.
func onlyGroup(pattern string, group int) string {
	count := 0
	return token.ReplaceAllStringFunc(pattern, func(found string) string {
		if !strings.HasPrefix(found, "(") || found == "(?" {
			return found
		}
		if count++; count == group {
			return found
		}
		return "(?:"
	})
}
