package sample

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// matching returns a text that matches pattern and fits, or else preferred. Each n gives another, where it can.
func matching(pattern, preferred string, n int, fits func(string) bool) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return preferred
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.MatchString(preferred) {
		return preferred
	}
	const mostRepeats = 64
	for i := range mostRepeats + 1 {
		s := speller{repeats: (i + 1) % (mostRepeats + 1), choice: n}
		if s.spell(tree); compiled.MatchString(s.String()) && fits(s.String()) {
			return s.String()
		}
	}
	return preferred
}

type speller struct {
	strings.Builder
	// repeats is how often a repetition is taken, within its bounds.
	repeats, choice int
}

func (s *speller) spell(re *syntax.Regexp) {
	repeat := func(low, high int) {
		count := max(s.repeats, low)
		if high >= 0 {
			count = min(count, high)
		}
		for i := 0; i < count && s.Len() < maxText; i++ {
			s.spell(re.Sub[0])
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		s.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.WriteByte('a')
	case syntax.OpCharClass:
		s.character(re.Rune)
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	case syntax.OpAlternate:
		s.spell(re.Sub[s.choice%len(re.Sub)])
	default:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	}
}

// character picks from pairs of bounds, and prefers a letter or a digit.
func (s *speller) character(ranges []rune) {
	var plain []rune
	for _, r := range "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				plain = append(plain, r)
			}
		}
	}
	if len(plain) > 0 {
		s.WriteRune(plain[s.choice%len(plain)])
	} else if len(ranges) > 0 {
		s.WriteRune(ranges[0])
	}
}
