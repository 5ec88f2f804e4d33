// Package findings prints the problems found in files: for people, as JSON, and as SARIF.
package findings

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
)

// Palette colours text for a terminal. The zero value leaves it plain.
type Palette bool

func (p Palette) paint(code, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bad marks an error.
func (p Palette) Bad(text string) string { return p.paint("1;31", text) }

// Good marks a success.
func (p Palette) Good(text string) string { return p.paint("32", text) }

func severity(problem diagnostic.Diagnostic) string {
	if problem.Warning {
		return "warning"
	}
	return "error"
}

// Text prints each problem as a compiler does, with its source line and a caret.
func Text(w io.Writer, problems []diagnostic.Diagnostic, colours Palette) {
	for _, problem := range problems {
		mark := colours.Bad
		if problem.Warning {
			mark = func(text string) string { return colours.paint("1;33", text) }
		}
		fmt.Fprintf(w, "%s: %s %s [%s]\n", colours.paint("1", source.Printable(problem.Position.String())),
			mark(severity(problem)+":"), source.Printable(problem.Cause()), problem.Code)
		number := strconv.Itoa(problem.Line)
		gutter := strings.Repeat(" ", len(number))
		if problem.Line > 0 && problem.Source != "" {
			line, caret := excerpt(problem.Source, problem.Column)
			fmt.Fprintf(w, "  %s | %s\n  %s | %s%s\n", number, line, gutter, strings.Repeat(" ", caret), mark("^"))
		}
		if remedy := problem.Remedy(); remedy != "" {
			fmt.Fprintf(w, "  %s = %s\n", gutter, colours.paint("36", source.Printable(remedy)))
		}
	}
}

// excerpt returns the part of a line around a column, and the cells that precede the column in it.
func excerpt(whole string, column int) (line string, caret int) {
	const reach = 70
	runes := []rune(whole)
	at := min(max(column-1, 0), len(runes))
	start := max(0, min(at-reach, len(runes)-2*reach))
	end := min(len(runes), start+2*reach)
	before, after := string(runes[start:at]), string(runes[at:end])
	if start > 0 {
		before = "..." + before
	}
	if end < len(runes) {
		after += "..."
	}
	for _, r := range before {
		if caret++; width.LookupRune(r).Kind() == width.EastAsianWide || width.LookupRune(r).Kind() == width.EastAsianFullwidth {
			caret++
		}
	}
	return source.Printable(before + after), caret
}

// Count gives "1 error" or "2 errors".
func Count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
