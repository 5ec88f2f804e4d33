package lsp

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
)

// occurrence is one place where a word is written.
type occurrence struct {
	file     *file
	document *source.Document
	scalar   source.Scalar
	offset   int
	word     string
	where    textRange
}

// occurrences finds a word in the keys and values of a file, but not within a longer word.
func (f *file) occurrences(word string) iter.Seq[occurrence] {
	return func(yield func(occurrence) bool) {
		pattern := regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + `\b`)
		for _, d := range f.documents() {
			for _, scalar := range d.Scalars() {
				if !strings.Contains(scalar.Text, word) {
					continue
				}
				for _, at := range pattern.FindAllStringIndex(scalar.Text, -1) {
					where := f.rangeOf(d.PositionIn(scalar.Path, scalar.Key, at[0], at[1]))
					// The first of two equal keys has no position of its own.
					if f.textIn(where) == word && !yield(occurrence{f, d, scalar, at[0], word, where}) {
						return
					}
				}
			}
		}
	}
}

func (q *query) meaningOf(o occurrence) meaning {
	return q.view(o.document).meaningAt(o.scalar, o.offset, o.word)
}

var (
	nameBefore, nameAfter = regexp.MustCompile(`\w*$`), regexp.MustCompile(`^\w*`)
	keyBefore, keyAfter   = regexp.MustCompile(`[\w./-]*$`), regexp.MustCompile(`^[\w./-]*`)
)

// wordAt explains the word under the cursor: a key such as my-field if it is one, or else a plain name.
func (q *query) wordAt(f *file, at position) (occurrence, meaning) {
	before, after := f.cut(at)
	for _, word := range slices.Compact([]string{keyBefore.FindString(before) + keyAfter.FindString(after), nameBefore.FindString(before) + nameAfter.FindString(after)}) {
		if word == "" {
			continue
		}
		for o := range f.occurrences(word) {
			if !o.where.holds(at) {
				continue
			}
			if found := q.meaningOf(o); found.summary != "" {
				return o, found
			}
		}
	}
	return occurrence{}, meaning{}
}

var markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>&#|~]")

func (q *query) hover(f *file, at position) *hoverResult {
	o, found := q.wordAt(f, at)
	if found.summary == "" {
		return nil
	}
	// Descriptions come from files, and must stay text.
	text := "```\n" + strings.ReplaceAll(found.summary, "```", "'''") + "\n```\n" + markdownSpecial.ReplaceAllString(found.description, `\$0`)
	return &hoverResult{Contents: markup{Kind: "markdown", Value: strings.TrimSpace(text)}, Range: o.where}
}

func (q *query) definition(f *file, at position) []location {
	o, found := q.wordAt(f, at)
	if found.declared.document == nil {
		return []location{}
	}
	return []location{q.locate(found.declared, o.word)}
}

func (q *query) locate(s symbol, name string) location {
	f := q.workspace.files[s.document.File()]
	return location{URI: f.uri, Range: f.rangeOf(s.document.PositionIn(s.path, s.key, 0, len(name)))}
}

// filesThatMayUse returns the files in which a name may stand for a symbol. A
// field of a spec is also used by the kind's instances, and by definitions that make one.
func (q *query) filesThatMayUse(s symbol, name string) []*file {
	return slices.DeleteFunc(slices.Clone(q.workspace.sorted()), func(f *file) bool {
		elsewhere := inSimpleSchema(s.path) && strings.Contains(f.text, name) && strings.Contains(f.text, definedBy(s.document).Kind)
		return f.path != s.document.File() && !elsewhere
	})
}

func (q *query) uses(s symbol, name string) []location {
	found := []location{}
	for _, f := range q.filesThatMayUse(s, name) {
		for o := range f.occurrences(name) {
			// What an anchor holds is met again at each alias.
			if at := (location{f.uri, o.where}); q.meaningOf(o).declared.is(s) && !slices.Contains(found, at) {
				found = append(found, at)
			}
		}
	}
	return found
}

func (q *query) references(f *file, at position, withDeclaration bool) []location {
	o, found := q.wordAt(f, at)
	if found.declared.document == nil {
		return []location{}
	}
	declaration := q.locate(found.declared, o.word)
	return slices.DeleteFunc(q.uses(found.declared, o.word), func(use location) bool { return !withDeclaration && use == declaration })
}

var errNotRenamable = errors.New("only an id, an iterator, a named type, or a field of a spec or a def can be renamed")

func (q *query) prepareRename(f *file, at position) (textRange, error) {
	o, found := q.wordAt(f, at)
	if found.declared.document == nil {
		return textRange{}, errNotRenamable
	}
	return o.where, nil
}

// rename refuses an edit that might miss a use, or that would leave a file worse than it is.
func (q *query) rename(f *file, at position, name string) (*workspaceEdit, error) {
	o, found := q.wordAt(f, at)
	if found.declared.document == nil {
		return nil, errNotRenamable
	}
	if !celName.MatchString(name) {
		return nil, fmt.Errorf("%q is not a name; use letters and digits, and start with a letter", name)
	}
	for _, f := range q.filesThatMayUse(found.declared, o.word) {
		if _, problems := f.parse(); diagnostic.Err(problems) != nil {
			return nil, fmt.Errorf("a use of %s might be missed; first mend %w", o.word, diagnostic.Err(problems))
		}
	}
	edit := &workspaceEdit{Changes: map[string][]textEdit{}}
	for _, use := range q.uses(found.declared, o.word) {
		edit.Changes[use.URI] = append(edit.Changes[use.URI], textEdit{Range: use.Range, NewText: name})
	}
	after := q.workspace
	for uri, edits := range edit.Changes {
		after = after.with(openFile(uri, 0, q.workspace.files[pathOf(uri)].edited(edits)))
	}
	for _, f := range q.workspace.sorted() {
		if edit.Changes[f.uri] == nil {
			continue
		}
		if problem, isNew := firstNewProblem(q.workspace.check(f), after.check(after.files[f.path])); isNew {
			return nil, fmt.Errorf("renaming %s to %s would cause this: %w", o.word, name, problem)
		}
	}
	return edit, nil
}

// firstNewProblem compares by line and code, since messages and columns change with the name.
func firstNewProblem(before, after []diagnostic.Diagnostic) (diagnostic.Diagnostic, bool) {
	for _, problem := range after {
		matters := !problem.Warning || problem.Code == source.CodeDuplicateKey || problem.Code == project.CodeRetyped
		if matters && !slices.ContainsFunc(before, func(old diagnostic.Diagnostic) bool { return old.Line == problem.Line && old.Code == problem.Code }) {
			return problem, true
		}
	}
	return diagnostic.Diagnostic{}, false
}

// edited returns the file's text after edits that each stay within one line.
func (f *file) edited(edits []textEdit) string {
	lines := slices.Clone(f.lines())
	// From right to left, so that no edit moves the next.
	for _, edit := range slices.SortedFunc(slices.Values(edits), func(a, b textEdit) int { return b.Range.Start.Character - a.Range.Start.Character }) {
		before, _ := f.cut(edit.Range.Start)
		through, _ := f.cut(edit.Range.End)
		line := edit.Range.Start.Line
		lines[line] = before + edit.NewText + lines[line][len(through):]
	}
	return strings.Join(lines, "\n")
}
