package lsp

import (
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
)

const (
	// cursorMark is typed at the cursor, so that the YAML parser itself says in
	// which key or value the cursor is, however that is quoted or folded.
	cursorMark = "weftCursor"
	// maxRepairs bounds the broken lines that are passed over in one file.
	maxRepairs = 8
)

// readableDocuments leaves out the lines that break the YAML. All others keep their positions.
func (f *file) readableDocuments() []*source.Document {
	documents, problems := f.parse()
	lines := slices.Clone(f.lines())
	for range maxRepairs {
		broken := brokenLine(problems, lines)
		if broken < 0 {
			break
		}
		lines[broken] = ""
		documents, problems = source.Parse(f.path, []byte(strings.Join(lines, "\n")))
	}
	return documents
}

// brokenLine returns the index of the first line with an error, or -1.
func brokenLine(problems []diagnostic.Diagnostic, lines []string) int {
	for _, problem := range problems {
		if i := problem.Line - 1; !problem.Warning && i >= 0 && i < len(lines) && lines[i] != "" {
			return i
		}
	}
	return -1
}

// cursor is a place in a key or a value of a document.
type cursor struct {
	document *source.Document
	// Scalar is without the mark, which its Path still has if it is a key.
	source.Scalar
	offset int
}

// documentAround returns the first line of the document that has a line, and the line after its last.
func (f *file) documentAround(line int) (first, end int) {
	isSeparator := func(line string) bool { return strings.HasPrefix(line, "---") }
	first, end = line, line+1
	for first > 0 && !isSeparator(f.line(first)) {
		first--
	}
	for end < len(f.lines()) && !isSeparator(f.line(end)) {
		end++
	}
	return first, end
}

// cursorAt reads the document around a position, as if its line were finished.
func (f *file) cursorAt(at position) (cursor, bool) {
	if at.Line < 0 || at.Line >= len(f.lines()) {
		return cursor{}, false
	}
	first, end := f.documentAround(at.Line)
	lines, own := slices.Clone(f.lines()[first:end]), at.Line-first
	before, after := f.cut(at)
	attempts := finishLine(before + cursorMark + after)
	for range maxRepairs {
		lines[own] = attempts[0]
		documents, problems := source.Parse(f.path, []byte(strings.Join(lines, "\n")))
		switch broken := brokenLine(problems, lines); {
		case broken < 0:
			return findMark(documents)
		case broken != own:
			lines[broken] = ""
		case len(attempts) == 1:
			return cursor{}, false
		default:
			attempts = attempts[1:]
		}
	}
	return cursor{}, false
}

func findMark(documents []*source.Document) (cursor, bool) {
	for _, d := range documents {
		for _, scalar := range d.Scalars() {
			if before, after, found := strings.Cut(scalar.Text, cursorMark); found {
				scalar.Text = before + after
				return cursor{document: d, Scalar: scalar, offset: len(before)}, true
			}
		}
	}
	return cursor{}, false
}

var (
	// lineParts cuts a line after its indentation, dashes and key.
	lineParts = regexp.MustCompile(`^( *(?:- +)*)((?:[\w./-]+|"[^"]*"): +)?(.*)$`)
	bareWord  = regexp.MustCompile(`^[\w./-]+\s*$`)
)

// finishLine returns what a half-typed line may be meant to become, the likeliest first.
func finishLine(line string) (attempts []string) {
	parts := lineParts.FindStringSubmatch(line)
	head, value := parts[1]+parts[2], parts[3]
	if parts[2] == "" && bareWord.MatchString(value) {
		return []string{head + strings.TrimSpace(value) + ":", line}
	}
	for _, attempt := range []string{line, line + closers(value), head + "'" + strings.ReplaceAll(value, "'", "''") + "'"} {
		if _, problems := source.Parse("", []byte("line:\n "+attempt)); diagnostic.Err(problems) == nil {
			attempts = append(attempts, attempt)
		}
	}
	// A line of a longer quoted or bracketed value makes sense only with the others.
	return append(attempts, line)
}

// closers returns the quote and the brackets that a value leaves open.
func closers(value string) string {
	var open []byte
	for i := 0; i < len(value); i++ {
		c, innermost := value[i], byte(0)
		if len(open) > 0 {
			innermost = open[len(open)-1]
		}
		switch opening := strings.IndexByte(`"'[{`, c); {
		case innermost == '"' && c == '\\':
			i++
		case c == innermost && len(open) > 0:
			open = open[:len(open)-1]
		case opening >= 0 && innermost != '"' && innermost != '\'':
			open = append(open, `"']}`[opening])
		}
	}
	slices.Reverse(open)
	return string(open)
}
