package cel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"example.com/weft/cel/internal/scan"
)

// checker compiles one string. In a single walk over each syntax tree it
// finds the types, notes what is read, and builds the nodes that evaluate it.
type checker struct {
	scope    *Scope
	language *language
	text     string
	joiner

	// The expression being walked.
	piece   scan.Piece
	tree    *ast.AST
	offsets []int // of each character; cel-go counts those, not bytes
	whole   bool
	locals  []local
	// revealed is set inside reveal().
	revealed bool

	slots    int
	reads    []Read
	parts    []Part
	calls    []Call
	problems []Problem
	// stopped is set at the end of the scope's allowance.
	stopped bool
}

// local is a variable that a macro introduces. Its index is its slot.
type local struct {
	name   string
	schema *Schema
	drift  drift
}

// checked is what is known of a subexpression. Its zero value stands for one
// with a mistake in it, and is dyn so that the mistake causes no others.
type checked struct {
	node     node
	schema   *Schema
	nullable bool
	drift    drift

	// root and path name a selection from a variable, for messages.
	root, path string
	global     bool
	// read is the number, from 1, of the Read that a further selection makes longer.
	read int
}

func (c *checker) compile(pieces []scan.Piece) *Expression {
	c.whole = len(pieces) == 1
	var result checked
	if c.whole {
		result = c.checkPiece(pieces[0])
	} else {
		result = c.checkTemplate(pieces)
	}
	e := &Expression{text: c.text, source: pieces[0].Text, standalone: c.whole, reads: distinctReads(c.reads), calls: c.calls, limits: c.scope.limits}
	slices.SortStableFunc(c.problems, func(a, b Problem) int { return a.Offset - b.Offset })
	if len(c.problems) == 0 {
		e.root, e.result, e.nullable, e.slots = result.node, result.schema, result.nullable, c.slots
		e.parts, e.verbatim = c.parts, c.scope.readsVerbatim(e.reads)
	}
	return e
}

func distinctReads(reads []Read) []Read {
	if len(reads) < 2 {
		return reads
	}
	slices.SortStableFunc(reads, func(a, b Read) int { return a.Offset - b.Offset })
	seen := map[string]bool{}
	return slices.Clone(slices.DeleteFunc(reads, func(r Read) bool {
		key := fmt.Sprintf("%s%q%t", r.Variable, r.Path, r.Revealed)
		repeated := seen[key]
		seen[key] = true
		return repeated
	}))
}

func (c *checker) checkTemplate(pieces []scan.Piece) checked {
	parts := make(templateNode, len(pieces))
	for i, piece := range pieces {
		if !piece.Expression {
			parts[i].node = constantNode{types.String(piece.Text)}
			continue
		}
		if c.full() {
			break
		}
		part := c.checkPiece(piece)
		if k := kindOf(part.schema); !k.unknown() && !k.readsAsText() && !part.schema.keepsText() {
			c.report(problemAt(piece.Offset, "%s is %s, which cannot be part of a text%s",
				brief(piece.Text), typeName(part.schema), conversion(k, kindString)))
		}
		parts[i] = templatePart{part.node, piece.Text}
	}
	return checked{node: parts, schema: stringType}
}

func (c *checker) checkPiece(piece scan.Piece) checked {
	c.piece = piece
	if limit := c.scope.limits.Length; len(piece.Text) > limit {
		return c.report(problemAt(piece.Offset,
			"the expression has %d bytes, which exceeds the length limit of %d; split it, or raise the limit", len(piece.Text), limit).pastLimit("length"))
	}
	if !c.scope.allowance.spend(scan.Weight(piece.Text)) {
		c.report(c.scope.allowance.problem())
		c.stopped = true
		return checked{}
	}
	c.offsets = c.offsets[:0]
	for offset := range piece.Text {
		c.offsets = append(c.offsets, offset)
	}
	source := common.NewTextSource(piece.Text)
	tree, errs := c.language.parser.Parse(source)
	if found := errs.GetErrors(); len(found) > 0 {
		at, _ := source.LocationOffset(found[0].Location)
		return c.reportSyntax(c.byteOffset(at), found[0].Message)
	}
	c.tree = tree
	c.parts = append(c.parts, partsOf(tree.Expr(), c.whole)...)
	return c.check(tree.Expr())
}

func (c *checker) byteOffset(character int32) int {
	character = max(character, 0)
	if int(character) >= len(c.offsets) {
		return c.piece.Offset + len(c.piece.Text)
	}
	return c.piece.Offset + c.offsets[character]
}

func (c *checker) offset(e ast.Expr) int {
	at, _ := c.tree.SourceInfo().GetOffsetRange(e.ID())
	return c.byteOffset(at.Start)
}

// check checks a subexpression whose value may be used in any way, and so must not come from the clock.
func (c *checker) check(e ast.Expr) checked {
	result := c.checkDrifting(e)
	if result.drift != still {
		return c.fail(e, clockRule)
	}
	return result
}

func (c *checker) checkDrifting(e ast.Expr) checked {
	if named, ok := c.checkTypeName(e); ok {
		return named
	}
	switch e.Kind() {
	case ast.LiteralKind:
		return checkLiteral(e.AsLiteral())
	case ast.IdentKind:
		return c.checkName(e)
	case ast.SelectKind:
		s := e.AsSelect()
		return c.checkField(e, c.check(s.Operand()), step{key: types.String(s.FieldName()), test: s.IsTestOnly()})
	case ast.CallKind:
		return c.checkCall(e)
	case ast.ListKind:
		return c.checkList(e.AsList())
	case ast.MapKind:
		return c.checkMap(e.AsMap())
	case ast.ComprehensionKind:
		return c.checkComprehension(e.AsComprehension())
	default:
		return c.fail(e, `objects cannot be built by type name; write a map, such as {"name": "value"}`)
	}
}

func checkLiteral(value ref.Val) checked {
	declared, _ := value.Type().(*types.Type)
	return checked{node: constantNode{value}, schema: fromDeclared(declared, nil)}
}

func (c *checker) local(name string) (slot int, ok bool) {
	for slot, l := range slices.Backward(c.locals) {
		if l.name == name {
			return slot, true
		}
	}
	return 0, false
}

func (c *checker) checkName(e ast.Expr) checked {
	if slot, ok := c.local(e.AsIdent()); ok {
		return checked{node: localNode(slot), schema: c.locals[slot].schema, drift: c.locals[slot].drift, root: e.AsIdent()}
	}
	// A leading dot reaches past the variables of macros.
	name := strings.TrimPrefix(e.AsIdent(), ".")
	schema, ok := c.scope.lookup(name)
	if !ok {
		return c.reportUnknownName(e, name)
	}
	c.reads = append(c.reads, Read{Variable: name, Revealed: c.revealed, Offset: c.offset(e)})
	return checked{node: &variableNode{name: name, schema: schema}, schema: schema, root: name, global: true, read: len(c.reads)}
}

// checkEntry checks an item of a literal, which after a ? must be an optional.
func (c *checker) checkEntry(e ast.Expr, optional bool) checked {
	item := c.check(e)
	if !optional || kindOf(item.schema).unknown() {
		return item
	}
	value, ok := unwrapOptional(item.schema)
	if !ok {
		return c.fail(e, "an entry marked with ? must be an optional, such as a.?b, but this is %s", typeName(value))
	}
	return checked{node: item.node, schema: value}
}

func (c *checker) checkList(list ast.ListExpr) checked {
	items := make(listNode, list.Size())
	for _, i := range list.OptionalIndices() {
		items[i].optional = true
	}
	itemType := nothingType
	for i, e := range list.Elements() {
		item := c.checkEntry(e, items[i].optional)
		items[i].value, itemType = item.node, c.mix(itemType, item.schema)
	}
	return checked{node: items, schema: listOf(itemType)}
}

func (c *checker) checkMap(m ast.MapExpr) checked {
	entries := make(mapNode, m.Size())
	keyType, valueType := nothingType, nothingType
	for i, e := range m.Entries() {
		pair := e.AsMapEntry()
		key, value := c.check(pair.Key()), c.checkEntry(pair.Value(), pair.IsOptional())
		entries[i] = entry{key: key.node, value: value.node, optional: pair.IsOptional()}
		keyType, valueType = c.mix(keyType, key.schema), c.mix(valueType, value.schema)
	}
	return checked{node: entries, schema: mapOf(keyType, valueType)}
}

func (c *checker) declare(name string, schema *Schema) (slot int) {
	c.locals = append(c.locals, local{name: name, schema: schema})
	c.slots = max(c.slots, len(c.locals))
	return len(c.locals) - 1
}

// checkComprehension checks what every macro expands to, cel.bind included.
func (c *checker) checkComprehension(e ast.ComprehensionExpr) checked {
	checkAccumulator := c.check
	if isBinding(e) {
		checkAccumulator = c.checkDrifting
	}
	over, initial := c.check(e.IterRange()), checkAccumulator(e.AccuInit())
	first, second := c.iterationTypes(e, over.schema)
	loop := &loopNode{
		over: over.node, initial: initial.node, pairs: e.HasIterVar2(),
		// An expression cannot name this accumulator, so it is safe to grow in place.
		private: e.AccuVar() == "@result",
		slot:    c.declare(e.AccuVar(), initial.schema),
	}
	c.locals[loop.slot].drift = initial.drift
	c.declare(e.IterVar(), first)
	c.declare(e.IterVar2(), second)
	condition, step := c.check(e.LoopCondition()), checkAccumulator(e.LoopStep())
	c.locals = c.locals[:loop.slot+1]
	c.locals[loop.slot].schema = step.schema
	result := c.check(e.Result())
	c.locals = c.locals[:loop.slot]
	loop.condition, loop.step, loop.result = condition.node, step.node, result.node
	return checked{node: loop, schema: result.schema, nullable: result.nullable}
}

func (c *checker) iterationTypes(e ast.ComprehensionExpr, over *Schema) (first, second *Schema) {
	switch k := kindOf(over); {
	case k == kindList && e.HasIterVar2():
		return intType, over.Items
	case k == kindList:
		return over.Items, nil
	case k.hasFields():
		return entryTypes(over)
	case !k.unknown():
		c.fail(e.IterRange(), "only a list or a map can be iterated over, but this is %s%s", typeName(over), conversion(k, kindList))
	}
	return nil, nil
}
