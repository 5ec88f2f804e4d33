package cel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/decls"

	"example.com/weft/cel/internal/scan"
)

// This file answers an editor's questions, which are about text that is often unfinished.

// Span is the source of one expression within a string, without its delimiters.
type Span struct {
	Start, End int
}

// Spans returns the expressions that Compile would find in text.
func (s *Scope) Spans(text string) (spans []Span) {
	// A string that cannot be split has no expressions to offer.
	pieces, _ := scan.Split(text, scan.Syntax{
		Brace: s.delimiters != Angle, Angle: s.delimiters != Brace, InScope: s.has, Plausible: s.plausible,
	})
	for _, piece := range pieces {
		if piece.Expression {
			spans = append(spans, Span{piece.Offset, piece.Offset + len(piece.Text)})
		}
	}
	return spans
}

// ExpressionStart returns where the expression around an offset starts, even if
// it is not closed yet. It reports false in plain text.
func (s *Scope) ExpressionStart(text string, offset int) (start int, ok bool) {
	plain := 0
	for _, span := range s.Spans(text) {
		if span.Start <= offset && offset <= span.End {
			return span.Start, true
		}
		if span.End < offset {
			plain = span.End
		}
	}
	before, opening := text[plain:offset], -1
	if s.delimiters != Angle {
		opening = strings.LastIndex(before, "${")
	}
	if angle := strings.LastIndex(before, "$<"); s.delimiters != Brace && angle > opening {
		// A $< that is closed, or on an earlier line, belongs to make or the like.
		if !strings.ContainsAny(before[angle:], "\n") && !strings.Contains(strings.ReplaceAll(before[angle:], " >", ""), ">") {
			opening = angle
		}
	}
	return plain + opening + 2, opening >= 0
}

// TypeOf returns the type of an expression's source. It is nil if the source has
// a mistake. A part of a variable has the very Schema that the variable's has there.
func (s *Scope) TypeOf(source string) *Schema {
	lang, err := s.language()
	if err != nil {
		return nil
	}
	c := checker{scope: s, language: lang, text: "${" + source + "}"}
	return c.compile([]scan.Piece{{Text: source, Offset: len("${"), Expression: true}}).result
}

// TypeName is the name that messages give the type: string, list(int), dyn.
func (s *Schema) TypeName() string { return typeName(s) }

// Unwrapped returns the type that an optional holds, or else the type itself.
func (s *Schema) Unwrapped() *Schema {
	value, _ := unwrapOptional(s)
	return value
}

// Signature is one way to call a function or a macro.
type Signature struct {
	// Name has the function's library in front, as in hash.md5.
	Name string
	// Text is such as string.split(string) -> list(string).
	Text string
}

// Functions lists what can be called without a receiver, by name.
func (s *Scope) Functions() []Signature {
	return s.signatures(func(overload *decls.OverloadDecl) bool { return !overload.IsMemberFunction() }, func(string) bool { return true }, false)
}

// Methods lists what can be called on a value of a type, by name.
func (s *Scope) Methods(receiver *Schema) []Signature {
	k := kindOf(receiver)
	return s.signatures(func(overload *decls.OverloadDecl) bool {
		return overload.IsMemberFunction() && new(joiner).accepts(overload.ArgTypes()[0], receiver, typeArguments{})
	}, func(macro string) bool {
		if strings.HasPrefix(macro, "opt") {
			return k == kindOptional || k.unknown()
		}
		return k == kindList || k == kindMap && macro != "sortBy" || k.unknown()
	}, true)
}

// libraryMacros are written like methods, but on the name of a library.
var libraryMacros = map[string]string{"bind": "cel.bind", "greatest": "math.greatest", "least": "math.least"}

func (s *Scope) signatures(suits func(*decls.OverloadDecl) bool, macroSuits func(string) bool, member bool) (all []Signature) {
	lang, err := s.language()
	if err != nil {
		return nil
	}
	for name, function := range lang.functions {
		if isOperator(name) {
			continue
		}
		for _, overload := range function.Overloads {
			if suits(overload) {
				all = append(all, Signature{name, describeOverload(name, overload)})
			}
		}
	}
	for _, macro := range lang.macros {
		name := cmp.Or(libraryMacros[macro.Function()], macro.Function())
		if isMethod := macro.IsReceiverStyle() && name == macro.Function(); isMethod == member && macroSuits(name) {
			all = append(all, Signature{name, name + "(…)"})
		}
	}
	slices.SortFunc(all, func(a, b Signature) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Text, b.Text)) })
	return slices.Compact(all)
}

// isOperator is true of the functions behind operators and macros, whose names nobody can write.
func isOperator(name string) bool {
	return strings.ContainsAny(name, "@!<>=&|+-*/%[") || name[0] == '_' || name == "in"
}

func describeOverload(name string, overload *decls.OverloadDecl) string {
	var args []string
	for _, arg := range overload.ArgTypes() {
		args = append(args, typeName(fromDeclared(arg, nil)))
	}
	if overload.IsMemberFunction() {
		name, args = args[0]+"."+name, args[1:]
	}
	return fmt.Sprintf("%s(%s) -> %s", name, strings.Join(args, ", "), typeName(fromDeclared(overload.ResultType(), nil)))
}
