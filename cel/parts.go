package cel

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// A Read ends where a list begins, so it cannot tell pods.map(p, p.metadata.name)
// from pods.map(p, p.spec). This file follows values further: through indexes, the
// variables of macros, and the lists that macros build. Whatever it does not follow
// counts as used whole, so a result never depends on anything outside its Parts.

// AnyItem in a Part's path is each item of a list, or each entry of a map.
const AnyItem = "*"

// Part is a part of a variable on which the result of an expression may depend.
type Part struct {
	Variable string
	Path     []string
	// Revealed is set for a use inside reveal().
	Revealed bool
	// Counted says that only the number of its items matters.
	Counted bool
	// Passed says that it goes into the result unchanged, within Depth nested lists.
	Passed bool
	Depth  int
}

// Item returns the part that matters to somebody who reads a path from one item of the result.
func (p Part) Item(path []string) Part {
	if p.Passed {
		p = p.item()
		for _, name := range path {
			p = p.field(name)
		}
	}
	return p
}

func (p Part) item() Part {
	if p.Depth == 0 {
		return p.field(AnyItem)
	}
	p.Depth--
	return p
}

func (p Part) field(name string) Part {
	// An escaped name such as __namespace__ stands for a field that only the schema knows.
	if strings.Contains(name, "__") {
		name = AnyItem
	}
	if p.Depth == 0 {
		p.Path = append(slices.Clip(p.Path), name)
	}
	return p
}

// maxFollowed bounds the parts that one value may be. Each cel.bind could double them.
const maxFollowed = 16

// partFinder walks one syntax tree. For each subexpression it gives the parts that its value may be.
type partFinder struct {
	used     []Part
	locals   []boundParts
	revealed bool
}

type boundParts struct {
	name  string
	parts []Part
}

// partsOf returns the parts of one expression. whole says that its value is the result, and not a piece of a text.
func partsOf(e ast.Expr, whole bool) []Part {
	f := &partFinder{}
	for _, part := range f.follow(e) {
		part.Passed = whole
		f.used = append(f.used, part)
	}
	return f.used
}

func (f *partFinder) use(parts []Part) {
	for _, part := range parts {
		part.Revealed = f.revealed
		f.used = append(f.used, part)
	}
}

func (f *partFinder) useAll(all ...ast.Expr) {
	for _, e := range all {
		f.use(f.follow(e))
	}
}

// count notes that the length of a value matters. That of a list which the expression
// builds follows from the conditions and the ranges that went into it, which are noted already.
func (f *partFinder) count(parts []Part) {
	for _, part := range parts {
		if part.Counted = true; part.Depth == 0 {
			f.use([]Part{part})
		}
	}
}

func (f *partFinder) follow(e ast.Expr) (parts []Part) {
	switch e.Kind() {
	case ast.IdentKind:
		for _, local := range slices.Backward(f.locals) {
			if local.name == e.AsIdent() {
				return local.parts
			}
		}
		return []Part{{Variable: strings.TrimPrefix(e.AsIdent(), ".")}}
	case ast.SelectKind:
		s := e.AsSelect()
		if parts = fieldOf(f.follow(s.Operand()), s.FieldName()); s.IsTestOnly() {
			f.use(parts)
			return nil
		}
	case ast.ListKind:
		list := e.AsList()
		for i, item := range list.Elements() {
			within := f.follow(item)
			if list.IsOptional(int32(i)) {
				f.use(within)
				continue
			}
			parts = append(parts, mapParts(within, func(p Part) Part { p.Depth++; return p })...)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			f.useAll(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.CallKind:
		parts = f.followCall(e.AsCall())
	case ast.ComprehensionKind:
		parts = f.followLoop(e.AsComprehension())
	default:
	}
	if len(parts) > maxFollowed {
		f.use(parts)
		return nil
	}
	return parts
}

func (f *partFinder) followCall(call ast.CallExpr) []Part {
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	if len(args) == 0 {
		return nil
	}
	switch call.FunctionName() {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		operand := f.follow(args[0])
		if name, named := args[1].AsLiteral().(types.String); named {
			return fieldOf(operand, string(name))
		}
		f.useAll(args[1])
		return mapParts(operand, Part.item)
	case operators.Conditional:
		f.useAll(args[0])
		return slices.Concat(f.follow(args[1]), f.follow(args[2]))
	case operators.Add:
		return slices.Concat(f.follow(args[0]), f.follow(args[1]))
	case "slice", "reverse", "@sortByAssociatedKeys", "dyn":
		f.useAll(args[1:]...)
		return f.follow(args[0])
	case "first", "last":
		f.useAll(args[1:]...)
		return mapParts(f.follow(args[0]), Part.item)
	case "size":
		f.useAll(args[1:]...)
		f.count(f.follow(args[0]))
	case FuncReveal:
		outer := f.revealed
		f.revealed = true
		f.useAll(args...)
		f.revealed = outer
	default:
		f.useAll(args...)
	}
	return nil
}

// followLoop follows what every macro expands to. One look at the step is enough,
// since no macro does more with its accumulator than test it, add to it or hand it on.
func (f *partFinder) followLoop(loop ast.ComprehensionExpr) []Part {
	over, initial, outer := f.follow(loop.IterRange()), f.follow(loop.AccuInit()), len(f.locals)
	defer func() { f.locals = f.locals[:outer] }()
	f.count(over)
	items := mapParts(over, Part.item)
	f.locals = append(f.locals, boundParts{loop.AccuVar(), initial}, boundParts{loop.IterVar(), items}, boundParts{loop.IterVar2(), items})
	f.useAll(loop.LoopCondition())
	accumulated := f.follow(loop.LoopStep())
	f.locals = append(f.locals[:outer], boundParts{loop.AccuVar(), accumulated})
	return f.follow(loop.Result())
}

func fieldOf(parts []Part, name string) []Part {
	return mapParts(parts, func(p Part) Part { return p.field(name) })
}

func mapParts(parts []Part, change func(Part) Part) []Part {
	changed := make([]Part, len(parts))
	for i, part := range parts {
		changed[i] = change(part)
	}
	return changed
}
