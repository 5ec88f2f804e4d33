package jsonschema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf16"
)

const commonEscape = `\\[dDwWsStnrf\\^$.*+?()\[\]{}|/]`

var (
	// commonSyntax matches patterns made only of what Go and JavaScript share.
	commonSyntax = regexp.MustCompile(`^(?:[^\\\[\]{}]|\\[bB]|` + commonEscape + `|\{\d+(?:,\d*)?\}|\[\^?(?:[^\\\[\]]|\\-|` + commonEscape + `)+\])*$`)
	// goOnly matches what JavaScript refuses even so: flags, a range that starts
	// at a class, a repeated anchor, and a "]" that opens a negated class.
	goOnly = regexp.MustCompile(`\(\?[^:]|\\[dDwWsS]-[^\]]|(?:[$^]|\\[bB])[*+?{]|\[\^\]`)
)

// portablePattern spells a Go pattern so that JavaScript, with its u flag, reads
// it alike. Editors and forms give up on a whole schema over one pattern that
// they cannot compile. It returns "" if there is no such spelling.
func portablePattern(pattern string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	if commonSyntax.MatchString(pattern) && !goOnly.MatchString(pattern) {
		return pattern
	}
	var s speller
	s.spell(re)
	if s.failed {
		return ""
	}
	return s.String()
}

type speller struct {
	strings.Builder
	failed bool
}

var fixedSpellings = map[syntax.Op]string{
	syntax.OpNoMatch:        `[^\s\S]`,
	syntax.OpEmptyMatch:     `(?:)`,
	syntax.OpAnyChar:        `[\s\S]`,
	syntax.OpAnyCharNotNL:   `[^\n]`,
	syntax.OpBeginText:      `^`,
	syntax.OpEndText:        `$`,
	syntax.OpWordBoundary:   `\b`,
	syntax.OpNoWordBoundary: `\B`,
}

func (s *speller) spell(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			s.literal(r, re.Flags&syntax.FoldCase != 0)
		}
	case syntax.OpCharClass:
		s.class(re.Rune)
	case syntax.OpCapture:
		s.spell(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	case syntax.OpAlternate:
		s.group(re.Sub...)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		s.repeat(re)
	default:
		// Only the anchors of multi-line mode have no spelling.
		spelling, ok := fixedSpellings[re.Op]
		s.WriteString(spelling)
		s.failed = s.failed || !ok
	}
}

func (s *speller) group(alternatives ...*syntax.Regexp) {
	s.WriteString("(?:")
	for i, re := range alternatives {
		if i > 0 {
			s.WriteByte('|')
		}
		s.spell(re)
	}
	s.WriteByte(')')
}

func (s *speller) repeat(re *syntax.Regexp) {
	if sub := re.Sub[0]; sub.Op == syntax.OpCharClass || sub.Op == syntax.OpLiteral && len(sub.Rune) == 1 {
		s.spell(sub)
	} else {
		s.group(sub)
	}
	switch {
	case re.Op != syntax.OpRepeat:
		s.WriteString(map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op])
	case re.Max < 0:
		fmt.Fprintf(s, "{%d,}", re.Min)
	default:
		fmt.Fprintf(s, "{%d,%d}", re.Min, re.Max)
	}
}

func (s *speller) literal(r rune, anyCase bool) {
	if !anyCase || unicode.SimpleFold(r) == r {
		s.char(r)
		return
	}
	s.WriteByte('[')
	s.char(r)
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		s.char(other)
	}
	s.WriteByte(']')
}

// class writes ranges, which are pairs of first and last.
func (s *speller) class(ranges []rune) {
	if len(ranges) == 0 {
		s.WriteString(fixedSpellings[syntax.OpNoMatch])
		return
	}
	s.WriteByte('[')
	if last := len(ranges) - 1; last > 1 && ranges[0] == 0 && ranges[last] == unicode.MaxRune {
		s.WriteByte('^')
		var gaps []rune
		for i := 1; i < last; i += 2 {
			gaps = append(gaps, ranges[i]+1, ranges[i+1]-1)
		}
		ranges = gaps
	}
	for i := 0; i < len(ranges); i += 2 {
		s.member(ranges[i])
		if ranges[i+1] > ranges[i] {
			s.WriteByte('-')
			s.member(ranges[i+1])
		}
	}
	s.WriteByte(']')
}

// member writes r within a class, the one place where JavaScript lets "-" be escaped.
func (s *speller) member(r rune) {
	if r == '-' {
		s.WriteByte('\\')
	}
	s.char(r)
}

func (s *speller) char(r rune) {
	switch {
	case utf16.IsSurrogate(r):
		s.failed = true
	case strings.ContainsRune(`\^$.*+?()[]{}|`, r):
		s.WriteString(`\` + string(r))
	case r <= unicode.MaxLatin1 && !unicode.IsPrint(r):
		fmt.Fprintf(s, `\x%02x`, r)
	default:
		s.WriteRune(r)
	}
}
