package cel

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types/ref"
)

const (
	regexStepsPerUnit = 4
	// instructionCost is for compiling one instruction of a pattern's program.
	instructionCost = 16
)

// patternShape is what the cost of running a pattern depends on.
type patternShape struct {
	// width is the most instructions that can be under way at one position of a text.
	width      int64
	readsAhead bool
}

func shapeOf(tree *syntax.Regexp) patternShape {
	anchored := tree.Op == syntax.OpConcat && tree.Sub[0].Op == syntax.OpBeginText
	return patternShape{width: width(tree, anchored), readsAhead: readsAhead(tree, false)}
}

// priceRegex is for a call whose pattern has to be compiled first.
func priceRegex(function string) price {
	return func(m *meter, args []ref.Val) {
		text := textOf(args[1])
		m.charge(parseCost(text))
		if tree, err := syntax.Parse(text, syntax.Perl); err == nil {
			m.chargeEach(instructions(tree), instructionCost)
			m.chargeMatching(function, shapeOf(tree), args)
		}
	}
}

// chargeMatching charges for running a compiled pattern.
func (m *meter) chargeMatching(function string, shape patternShape, args []ref.Val) {
	const setUpCost = 12
	length := lengthOf(args[0])
	m.charge(setUpCost)
	m.chargeEach(shape.width, 1+length/regexStepsPerUnit)
	if function != "findAll" && function != "regex.extractAll" && function != "regex.replace" {
		return
	}
	// These may find a match at every position, and replace each.
	if shape.readsAhead {
		m.chargeEach(length, length/(2*regexStepsPerUnit))
	}
	m.chargeEach(length, entryCost)
	if len(args) > 2 {
		replacement := textOf(args[2])
		escapes := int64(strings.Count(replacement, `\`))
		m.charge(int64(len(replacement)))
		m.chargeEach(length+1, int64(len(replacement))/bytesPerUnit)
		m.chargeEach(escapes, 2*length/bytesPerUnit)
	}
}

// parseCost can be known before a pattern is parsed.
func parseCost(pattern string) int64 {
	const classCost, foldCost = 1000, 100_000
	// Unicode classes, and wide ranges without case, expand to long tables.
	cost := int64(len(pattern))*instructionCost + int64(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))*classCost
	wide := strings.Contains(pattern, `\x{`) || strings.ContainsFunc(pattern, func(r rune) bool { return r > math.MaxUint8 })
	if wide && strings.Contains(pattern, "(?") {
		cost += int64(strings.Count(pattern, "-")) * foldCost
	}
	return cost
}

// instructions is about the size of the program that a pattern compiles to.
func instructions(re *syntax.Regexp) int64 {
	size := int64(1)
	if re.Op == syntax.OpLiteral {
		size = int64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= int64(max(re.Min, re.Max, 1))
	}
	return size
}

// width counts the instructions that can be under way at once. A part that is
// pinned starts at only one position of the text. If it repeats one character,
// as in ^[a-z]{1,253}, then only one of its copies is under way at a time.
func width(re *syntax.Regexp, pinned bool) int64 {
	if !pinned {
		return instructions(re)
	}
	switch re.Op {
	case syntax.OpConcat, syntax.OpAlternate, syntax.OpCapture, syntax.OpQuest:
		sum := int64(1)
		for _, sub := range re.Sub {
			sum += width(sub, pinned)
			pinned = pinned && (re.Op != syntax.OpConcat || hasOneLength(sub))
		}
		return sum
	case syntax.OpRepeat:
		if hasOneLength(re.Sub[0]) && re.Sub[0].Op != syntax.OpBeginText {
			return 1 + instructions(re.Sub[0])
		}
	default:
	}
	return instructions(re)
}

// hasOneLength reports whether a part is sure to match the same number of characters each time.
func hasOneLength(re *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpBeginText, syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}, re.Op)
}

// readsAhead reports whether a pattern may read to the end of the text and then
// settle for a short match, as a*b|a does. Finding all its matches is quadratic.
func readsAhead(re *syntax.Regexp, inChoice bool) bool {
	endless := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Max < 0
	choice := endless || re.Op == syntax.OpAlternate || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat
	return endless && inChoice ||
		slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return readsAhead(sub, inChoice || choice) })
}
