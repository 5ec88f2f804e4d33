package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Text returns a constant string.
func Text(text string) *Value {
	return &Value{cel: Quote(text), Type: String, parts: []Part{{Text: text}}}
}

// Constant returns the text of a constant string.
func (v *Value) Constant() (string, bool) {
	if len(v.parts) == 1 && v.parts[0].CEL == "" {
		return v.parts[0].Text, true
	}
	return "", false
}

// Concat returns the pieces, each a scalar, as one string. It exists when they all do.
func Concat(pieces ...*Value) *Value {
	var parts []Part
	var terms, args []string
	var format strings.Builder
	for _, piece := range pieces {
		text, constant := piece.Constant()
		switch {
		case constant && text == "":
			continue
		case constant:
			format.WriteString(strings.ReplaceAll(text, "%", "%%"))
		default:
			format.WriteString("%s")
			args = append(args, piece.cel)
		}
		if piece.parts == nil {
			parts = append(parts, Part{CEL: piece.cel})
			terms = append(terms, piece.ToString().Operand())
		} else {
			parts = append(parts, piece.parts...)
			terms = append(terms, piece.cel)
		}
	}
	if len(terms) == 0 {
		return derive(String, `""`, pieces...)
	}
	v := derive(String, strings.Join(terms, " + "), pieces...)
	if len(parts) > 1 || parts[0].CEL == "" {
		v.parts = parts
	}
	if strings.Contains(format.String(), "\n") {
		// A policy document stays legible only if it keeps its lines.
		v.cel = quoteLines(format.String()) + ".format([" + strings.Join(args, ", ") + "])"
	}
	return v
}

// ToString returns a scalar as a string.
func (v *Value) ToString() *Value {
	switch v.Kind() {
	case "string":
		return v
	case "number":
		// string() would write a million as 1e+06.
		return v.Then(String, "json.marshal("+v.cel+")")
	}
	return v.Then(String, "string("+v.cel+")")
}

// ToInt returns a number or a numeric string as an integer.
func (v *Value) ToInt() *Value {
	if v.Kind() == "integer" {
		return v
	}
	return v.Then(Int, "int("+v.cel+")")
}

// ToDouble returns a number or a numeric string as a float.
func (v *Value) ToDouble() *Value {
	if v.Kind() == "number" {
		return v
	}
	if _, err := strconv.Atoi(v.cel); err == nil {
		return v.Then(Double, v.cel+".0")
	}
	return v.Then(Double, "double("+v.cel+")")
}

// Replace returns v with each of its pieces that is spelt like old read from shared instead.
func (v *Value) Replace(old string, shared *Value) *Value {
	next := *v
	next.parts = slices.Clone(v.parts)
	for i, part := range next.parts {
		if part.CEL == old {
			next.parts[i].CEL = shared.cel
		}
	}
	return &next
}

// Quote returns a CEL string literal.
func Quote(text string) string {
	if strings.Contains(text, `\`) && strconv.CanBackquote(text) && !strings.Contains(text, `"`) && !strings.HasSuffix(text, `\`) {
		return `r"` + text + `"`
	}
	return strconv.Quote(text)
}

func quoteLines(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '"' {
			b.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRune(r)
		b.WriteString(quoted[1 : len(quoted)-1])
	}
	return "'''" + b.String() + "'''"
}

var stringLiteral = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

// outermost returns CEL without its strings and whatever is in brackets.
func outermost(code string) string {
	var b strings.Builder
	depth := 0
	for _, r := range stringLiteral.ReplaceAllString(code, "") {
		switch {
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func operand(code string) string {
	if strings.ContainsAny(outermost(code), " !-") {
		return "(" + code + ")"
	}
	return code
}

// branch returns CEL in a form that can stand between ? and :.
func branch(code string) string {
	if strings.Contains(outermost(code), " ? ") {
		return "(" + code + ")"
	}
	return code
}

var selectionOrCall = regexp.MustCompile(`[a-zA-Z][.(]`)

// InAngles returns CEL between $< and >, which a bare > would close and
// which is mere text around a constant.
func InAngles(code string) string {
	switch {
	case !selectionOrCall.MatchString(stringLiteral.ReplaceAllString(code, "")):
		code = "dyn(" + code + ")"
	case strings.Contains(outermost(code), ">"):
		code = "(" + code + ")"
	}
	return "$<" + code + ">"
}
