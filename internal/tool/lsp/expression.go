package lsp

import (
	"regexp"
	"slices"
	"strings"

	"example.com/weft/cel"
)

// expression is CEL source that need not be finished. The parser gives up on
// such text, so it is read by its tokens, and only finished parts go to the checker.
type expression struct {
	source string
	tokens []token
}

type token struct {
	text   string
	offset int
}

var (
	celToken = regexp.MustCompile(`(?s)//[^\n]*|"""(?:.*?"""|.*)|'''(?:.*?'''|.*)|[bB]?[rR](?:"[^"]*"?|'[^']*'?)|[bB]?"(?:[^"\\]|\\.)*"?|[bB]?'(?:[^'\\]|\\.)*'?|\d+(?:\.\d+)?\w*|\w+|\.\??|\S`)
	celName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func readExpression(source string) *expression {
	e := &expression{source: source}
	for _, at := range celToken.FindAllStringIndex(source, -1) {
		// A comment at the very end stays, so that it is not completed.
		if text := source[at[0]:at[1]]; !strings.HasPrefix(text, "//") || at[1] == len(source) {
			e.tokens = append(e.tokens, token{text, at[0]})
		}
	}
	return e
}

// text returns a token, or "" outside the expression.
func (e *expression) text(i int) string {
	if i < 0 || i >= len(e.tokens) {
		return ""
	}
	return e.tokens[i].text
}

func (e *expression) isName(i int) bool { return celName.MatchString(e.text(i)) && e.text(i) != "in" }

func (e *expression) isDot(i int) bool { return strings.HasPrefix(e.text(i), ".") }

func (e *expression) isString(i int) bool { return strings.ContainsAny(e.text(i), `"'`) }

func (e *expression) opens(i int) bool { return slices.Contains([]string{"(", "[", "{"}, e.text(i)) }

func (e *expression) closes(i int) bool { return slices.Contains([]string{")", "]", "}"}, e.text(i)) }

// enclosing returns the bracket that is open at token i, or -1.
func (e *expression) enclosing(i int) int {
	for depth := 0; i > 0; {
		if i--; e.closes(i) {
			depth++
		} else if e.opens(i) {
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// operand returns the source that the dot or the bracket at token end applies to.
func (e *expression) operand(end int) string {
	start := end
	for start > 0 {
		if start--; e.closes(start) {
			if start = max(e.enclosing(start), 0); e.isName(start-1) || e.closes(start-1) {
				continue
			}
		} else if e.isDot(start - 1) {
			start--
			continue
		}
		break
	}
	return e.source[e.tokens[start].offset:e.tokens[end].offset]
}

var (
	oneVariableMacros = []string{"all", "exists", "exists_one", "map", "filter", "sortBy", "optMap", "optFlatMap"}
	twoVariableMacros = []string{"all", "exists", "exists_one", "existsOne", "transformList", "transformMap", "transformMapEntry"}
)

// locals adds the variables of the macros around token i to a scope, and returns them too.
func (e *expression) locals(i int, outer *cel.Scope) (*cel.Scope, map[string]*cel.Schema) {
	open := e.enclosing(i)
	if open < 0 {
		return outer.Child(), map[string]*cel.Schema{}
	}
	scope, locals := e.locals(open, outer)
	if e.text(open) != "(" || !e.isDot(open-2) || !e.isName(open+1) || e.text(open+2) != "," {
		return scope, locals
	}
	declare := func(at int, t *cel.Schema) {
		scope.Declare(e.text(at), t)
		locals[e.text(at)] = t
	}
	switch macro := e.text(open - 1); {
	case macro == "bind" && i == open+1:
		declare(open+1, nil)
	case macro == "bind":
		// The variable exists only after its value, which is the second argument.
		for end := open + 4; end < i; end++ {
			if e.text(end) == "," && e.enclosing(end) == open {
				declare(open+1, scope.TypeOf(e.source[e.tokens[open+3].offset:e.tokens[end].offset]))
				break
			}
		}
	case slices.Contains(twoVariableMacros, macro) && e.isName(open+3) && e.text(open+4) == ",":
		key, value := entriesOf(scope.TypeOf(e.operand(open - 2)))
		declare(open+1, key)
		declare(open+3, value)
	case slices.Contains(oneVariableMacros, macro):
		over := scope.TypeOf(e.operand(open - 2))
		// With one variable, a map gives its keys and a list its items.
		key, value := entriesOf(over)
		if over != nil && over.Items == nil {
			value = key
		}
		declare(open+1, value)
	}
	return scope, locals
}

func entriesOf(s *cel.Schema) (key, value *cel.Schema) {
	switch {
	case s == nil || s.Type == "":
		return nil, nil
	case s.Items != nil || s.Type == "array":
		return &cel.Schema{Type: "integer"}, s.Items
	}
	return &cel.Schema{Type: "string"}, s.Values
}
