package cel

import (
	"regexp"
	"regexp/syntax"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"example.com/weft/cel/internal/library"
)

// pattern is a constant regular expression. It is compiled with the expression,
// so a call pays only for matching.
type pattern struct {
	compiled *regexp.Regexp
	shape    patternShape
}

// patterns are those of a Scope and its children.
type patterns struct {
	mu     sync.Mutex
	byText map[string]*pattern
	spent  int64
}

// patternAllowance bounds, in units of cost, the memory that one Scope keeps in
// compiled patterns. Those beyond it are compiled, and paid for, at every call.
const patternAllowance = 500_000

// compile returns nil for a pattern that is beyond the allowance or not valid.
func (p *patterns) compile(text string) *pattern {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, ok := p.byText[text]; ok {
		return known
	}
	p.byText[text] = nil
	if !p.spend(parseCost(text)) {
		return nil
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil || !p.spend(instructions(tree)*instructionCost) {
		return nil
	}
	if compiled, err := regexp.Compile(text); err == nil {
		p.byText[text] = &pattern{compiled: compiled, shape: shapeOf(tree)}
	}
	return p.byText[text]
}

func (p *patterns) spend(cost int64) bool {
	if cost > patternAllowance-p.spent {
		return false
	}
	p.spent += cost
	return true
}

// precompile makes a call with a constant pattern use the compiled one.
func (c *checker) precompile(in invocation, out checked) {
	function := library.PatternFunctions[in.function.Name]
	call, isCall := out.node.(*callNode)
	if function == nil || !isCall {
		return
	}
	text, constant := stringLiteral(in.args[1])
	if !constant {
		return
	}
	p := c.scope.patterns.compile(text)
	if p == nil {
		return
	}
	// The checker has let dyn arguments through, and the binding that would refuse the wrong ones is not used.
	var declared []*types.Type
	for _, overload := range in.function.Overloads {
		if len(overload.ArgTypes()) == len(in.args) {
			declared = overload.ArgTypes()
		}
	}
	call.metered = func(m *meter, args []ref.Val) ref.Val {
		for i, arg := range args {
			if !declared[i].IsAssignableRuntimeType(arg) {
				return types.NoSuchOverloadErr()
			}
		}
		m.chargeMatching(call.name, p.shape, args)
		return function(p.compiled, args)
	}
}
