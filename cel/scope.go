package cel

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"

	"example.com/weft/cel/internal/library"
	"example.com/weft/cel/internal/scan"
)

// Delimiters says which spellings enclose an expression. The zero value means Both.
type Delimiters string

// The choices of spelling.
const (
	Both  Delimiters = "Both"
	Angle Delimiters = "Angle" // only $<…>
	Brace Delimiters = "Brace" // only ${…}
)

// Scope is a set of typed variables to compile against. Calls of Compile may
// run side by side, but not beside Declare.
type Scope struct {
	parent    *Scope
	variables map[string]*Schema

	delimiters Delimiters
	limits     *Limits
	allowance  *allowance
	language   func() (*language, error)
	patterns   *patterns
	// verbatim remembers, for each *Schema that was read, whether it has a Verbatim field.
	verbatim *sync.Map
}

type language struct {
	parser    *parser.Parser
	macros    []parser.Macro
	functions map[string]*library.Function
}

// NewScope returns a scope without variables.
func NewScope(d Delimiters, l Limits) *Scope {
	l = l.withDefaults()
	return &Scope{
		variables: map[string]*Schema{}, delimiters: d, limits: &l, allowance: newAllowance(l), verbatim: &sync.Map{},
		patterns: &patterns{byText: map[string]*pattern{}},
		language: sync.OnceValues(func() (*language, error) { return newLanguage(l) }),
	}
}

func newLanguage(l Limits) (*language, error) {
	lib, err := library.Load()
	if err != nil {
		return nil, err
	}
	p, err := parser.NewParser(
		parser.Macros(lib.Macros...), parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true),
		parser.EnableHiddenAccumulatorName(true), parser.MaxRecursionDepth(l.Depth),
		parser.ExpressionSizeCodePointLimit(l.Length), parser.ErrorReportingLimit(1), parser.ErrorRecoveryLimit(1),
	)
	if err != nil {
		return nil, fmt.Errorf("setting up the CEL parser: %w", err)
	}
	return &language{parser: p, macros: lib.Macros, functions: lib.Functions}, nil
}

// Child returns a scope that sees the variables of s, also those declared
// later, and may add to or shadow them.
func (s *Scope) Child() *Scope {
	child := *s
	child.parent, child.variables = s, map[string]*Schema{}
	return &child
}

// Declare adds a variable, or replaces its type. A nil schema allows any value.
func (s *Scope) Declare(name string, schema *Schema) {
	s.variables[name] = schema
}

func (s *Scope) lookup(name string) (*Schema, bool) {
	for ; s != nil; s = s.parent {
		if schema, ok := s.variables[name]; ok {
			return schema, true
		}
	}
	return nil, false
}

func (s *Scope) has(name string) bool {
	_, ok := s.lookup(name)
	return ok
}

// Compile compiles a whole string: one expression, or text with expressions in
// it. For plain text it returns nil and no problems. With problems, the
// Expression cannot be evaluated, but still tells what it reads and calls.
func (s *Scope) Compile(text string) (*Expression, []Problem) {
	pieces, err := scan.Split(text, scan.Syntax{
		Brace: s.delimiters != Angle, Angle: s.delimiters != Brace, InScope: s.has, Plausible: s.plausible,
	})
	// By then a $<…> may have been taken for text only because it could not be parsed.
	if s.allowance.exhausted() && (pieces != nil || s.delimiters != Brace && strings.Contains(text, "$<")) {
		return &Expression{text: text}, []Problem{s.allowance.problem()}
	}
	if err == nil && pieces == nil {
		return nil, nil
	}
	var lang *language
	if err == nil {
		lang, err = s.language()
	}
	if err != nil {
		return &Expression{text: text}, []Problem{problemAt(0, "%v", err)}
	}
	c := checker{scope: s, language: lang, text: text}
	return c.compile(pieces), c.problems
}

// plausible reports whether the inside of $<…> is meant as an expression.
func (s *Scope) plausible(source string) bool {
	lang, err := s.language()
	if err != nil || len(source) > s.limits.Length || !s.allowance.spend(scan.Weight(source)) {
		return false
	}
	tree, errs := lang.parser.Parse(common.NewTextSource(source))
	if len(errs.GetErrors()) > 0 {
		return false
	}
	found := false
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.IdentKind:
			found = found || s.has(e.AsIdent())
		case ast.SelectKind, ast.ComprehensionKind:
			found = true
		case ast.CallKind:
			name := e.AsCall().FunctionName()
			_, operator := operators.FindReverse(name)
			found = found || name == operators.OptSelect || !operator
		default:
		}
	}))
	return found
}
