package transform

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/source"
)

// directive finds a verb of Go's fmt: flags, width, precision, argument and letter.
var directive = regexp.MustCompile(`(?s)%([-+# 0]*)(\d{0,3})(\.\d{0,3})?(?:\[(\d+)\])?(.|$)`)

// Format returns what Go's fmt.Sprintf makes of the arguments, with the format at the node.
func Format(at source.Node, args ...*expr.Value) (*expr.Value, error) {
	format := at.Text()
	var pieces []*expr.Value
	next, end, indexed := 0, 0, false
	for _, span := range directive.FindAllStringIndex(format, -1) {
		pieces = append(pieces, expr.Text(format[end:span[0]]))
		end = span[1]
		found := directive.FindStringSubmatch(format[span[0]:end])
		if found[5] == "%" {
			pieces = append(pieces, expr.Text("%"))
			continue
		}
		if n, err := strconv.Atoi(found[4]); err == nil {
			next, indexed = n-1, true
		}
		if next < 0 || next >= len(args) {
			return nil, fmt.Errorf("%s in its format has no argument; write %%%% for a percent sign", found[0])
		}
		f := verb{text: found[0], flags: found[1], width: found[2], precision: found[3], letter: found[5]}
		piece, err := f.print(args[next])
		if err != nil {
			return nil, err
		}
		f.noteDifference(at, args[next].Kind())
		pieces = append(pieces, piece)
		next++
	}
	if next < len(args) && !indexed {
		return nil, fmt.Errorf("its format uses %d of %d arguments, so Crossplane appends %%!(EXTRA ...)", next, len(args))
	}
	pieces = append(pieces, expr.Text(format[end:]))
	// An argument that is not printed still has to exist.
	return expr.Concat(pieces...).Needing(args...), nil
}

// verb is one directive. Its precision has the dot in it.
type verb struct{ text, flags, width, precision, letter string }

func (f verb) isOneOf(letters string) bool { return strings.ContainsAny(f.letter, letters) }

// lettersFor has the verbs under which Go prints each type. A whole number is an int or a float, depending on the Composition's mode.
var lettersFor = map[string]string{"string": "svqxX", "boolean": "tv", "integer": "dvfFxXob", "number": "dvfFxXob"}

func (f verb) noteDifference(at source.Node, kind string) {
	switch letters, known := lettersFor[kind]; {
	case known && !f.isOneOf(letters):
		at.Note("Crossplane prints %%!%s(…) for %s of a value of type %s, and the result has just the value", f.letter, f.text, kind)
	case kind == "number" && f.letter == "v":
		at.Note(exponentNote)
	case f.letter == "q":
		at.Note(`for %s, Crossplane escapes every character that cannot be printed, and the result only \a, \b, \f, \n, \r, \t and \v`, f.text)
	}
}

const exponentNote = "Crossplane prints a float of a million or more with an exponent, and the result has all of its digits"

func (f verb) print(v *expr.Value) (*expr.Value, error) {
	if strings.ContainsAny(f.flags, "+# ") {
		return nil, fmt.Errorf("the flags of %s have no counterpart in CEL", f.text)
	}
	signed := isNumber(v) || v.Kind() == "" && f.isOneOf("dfF")
	v, err := f.spell(v)
	if err != nil || f.width == "" {
		return v, err
	}
	width, _ := strconv.Atoi(f.width) // directive allows only digits
	padding := func(fill, text string) string {
		return fmt.Sprintf("%q.substring(math.least(size(%s), %d))", strings.Repeat(fill, width), text, width)
	}
	switch text := v.ToString(); {
	case strings.Contains(f.flags, "-"):
		return expr.Concat(text, text.Then(expr.String, padding(" ", text.CEL()))), nil
	case f.flags == "":
		return expr.Concat(text.Then(expr.String, padding(" ", text.CEL())), text), nil
	case signed:
		// The zeros go between the sign and the digits.
		return text.Bind(expr.String, fmt.Sprintf(`v.startsWith("-") ? "-" + %[1]s + v.substring(1) : %[1]s + v`, padding("0", "v"))), nil
	default:
		return expr.Concat(text.Then(expr.String, padding("0", text.CEL())), text), nil
	}
}

func isNumber(v *expr.Value) bool { return v.Kind() == "integer" || v.Kind() == "number" }

func (f verb) spell(v *expr.Value) (*expr.Value, error) {
	formatted := func(spec string, arg *expr.Value) (*expr.Value, error) {
		return v.Then(expr.String, `"%`+spec+`".format([`+arg.CEL()+"])"), nil
	}
	digits := cmp.Or(strings.TrimPrefix(f.precision, "."), "0")
	switch {
	case !f.isOneOf("dfFxXobsvtq"), f.letter == "q" && isNumber(v):
		return nil, fmt.Errorf("%s in its format has no counterpart in CEL", f.text)
	case v.Kind() == "array" && (f.width != "" || f.precision != "" || f.letter != "v" && f.letter != "s"):
		return nil, fmt.Errorf("%s applies to each item of a list, which has no counterpart in CEL", f.text)
	case (f.letter == "f" || f.letter == "F") && f.precision == "":
		return formatted("f", v.ToDouble())
	case f.letter == "f" || f.letter == "F":
		return formatted("."+digits+"f", v.ToDouble())
	case f.precision != "" && (isNumber(v) || f.letter != "s" && f.letter != "v"):
		return nil, fmt.Errorf("the precision of %s has no counterpart in CEL", f.text)
	case f.letter == "d":
		return v.ToInt(), nil
	case f.isOneOf("xXob") && v.Kind() == "number":
		return formatted(f.letter, v.ToInt())
	case f.isOneOf("xXob"):
		return formatted(f.letter, v)
	}
	text, err := asText(v)
	switch {
	case f.precision != "" && digits == "0":
		return expr.Text(""), nil
	case err != nil:
		return nil, err
	case f.letter == "q":
		return text.Then(expr.String, "strings.quote("+text.CEL()+")"), nil
	case f.precision != "":
		return text.Then(expr.String, fmt.Sprintf("%s.substring(0, math.least(size(%s), %s))", text.Operand(), text.CEL(), digits)), nil
	case v.Kind() == "array" || v.Kind() == "number":
		return text, nil
	}
	return v, nil
}
