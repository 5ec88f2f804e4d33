package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/suggest"
	"example.com/weft/internal/tool/project"
)

// typingPause is how long the text must rest before it is checked, so that completion has the processor meanwhile.
const typingPause = 100 * time.Millisecond

// publishDiagnostics checks the open files after each change, until the connection ends.
func (s *server) publishDiagnostics(ctx context.Context, conn *jsonrpc2.Conn) {
	publish := func(message publishedDiagnostics) {
		// It fails only when the editor has gone, which ends the loop.
		_ = conn.Notify(ctx, "textDocument/publishDiagnostics", message)
	}
	shown := map[string]bool{}
	for pause := (<-chan time.Time)(nil); ; {
		select {
		case <-conn.DisconnectNotify():
			return
		case <-s.changed:
			pause = time.After(typingPause)
			continue
		case <-pause:
		}
		w := s.workspace.Load()
		for uri := range shown {
			if f := w.files[pathOf(uri)]; f == nil || !f.open {
				delete(shown, uri)
				publish(publishedDiagnostics{URI: uri, Diagnostics: []fileDiagnostic{}})
			}
		}
		// A change to a definition or a CRD can mend or break any other file.
		for _, f := range w.openFiles() {
			found, err := s.diagnose(w, f)
			if s.workspace.Load() != w {
				break
			}
			if err == nil {
				shown[f.uri] = true
				publish(publishedDiagnostics{URI: f.uri, Version: f.version, Diagnostics: found})
			}
		}
	}
}

// openFiles starts with the file that was edited last.
func (w *workspace) openFiles() (open []*file) {
	for _, f := range w.sorted() {
		if f.open && f.path == w.edited {
			open = slices.Insert(open, 0, f)
		} else if f.open {
			open = append(open, f)
		}
	}
	return open
}

func (s *server) diagnose(w *workspace, f *file) (found []fileDiagnostic, err error) {
	defer s.survive(&err)
	found = []fileDiagnostic{}
	for _, problem := range w.check(f) {
		found = append(found, f.toEditor(problem))
	}
	// This decodes the CRDs that the file names, so that the first completion need not.
	q := newQuery(w)
	for _, d := range f.documents() {
		q.view(d)
	}
	return found, nil
}

// check gives what weft validate FILE --crds WORKSPACE says of a file. An editor
// sends all YAML, so it leaves alone a file that names none of the workspace's groups.
func (w *workspace) check(f *file) []diagnostic.Diagnostic {
	if !slices.ContainsFunc(w.supplied(), func(k suppliedKind) bool { return strings.Contains(f.text, k.Group+"/v") }) {
		return nil
	}
	var supplied []*source.Chunk
	for _, other := range w.sorted() {
		if other != f && len(other.supplies()) > 0 {
			chunks, _ := other.chunks()
			supplied = append(supplied, chunks...)
		}
	}
	documents, problems := f.parse()
	problems = append(problems, project.FromDocuments(documents, project.Options{Supplied: supplied}).Problems...)
	for i, problem := range problems {
		// An instance cannot be checked whole while its definition is broken, and that deserves a word.
		if problem.File != f.path && !problem.Warning {
			problems[i] = diagnostic.Diagnostic{
				Position: diagnostic.Position{File: f.path}, Warning: true, Code: problem.Code, Message: "a definition that this file needs has an error: " + problem.String(),
			}
		}
	}
	return diagnostic.Sort(slices.DeleteFunc(problems, func(problem diagnostic.Diagnostic) bool { return problem.File != f.path }))
}

func (f *file) toEditor(problem diagnostic.Diagnostic) fileDiagnostic {
	d := fileDiagnostic{
		Range: f.rangeOf(problem.Position), Severity: severityError, Code: problem.Code, Source: "weft",
		Message: strings.TrimSuffix(problem.Cause()+"; "+problem.Remedy(), "; "),
	}
	if problem.Warning {
		d.Severity = severityWarning
	}
	if fix := f.quickFix(problem, d); fix != nil {
		d.Data = fix
	}
	return d
}

// quickFix replaces a misspelt name.
type quickFix struct {
	Range textRange `json:"range"`
	Old   string    `json:"old"`
	New   string    `json:"new"`
}

var (
	// suggested finds the name in a message that has no Suggestion beside it, such as a catalog's about a kind.
	suggested = regexp.MustCompile(`did you mean (?:kind |apiVersion )?"?([\w./-]+)"?\?`)
	plainName = regexp.MustCompile(`\w+`)
	longName  = regexp.MustCompile(`[\w./-]+`)
)

func (f *file) quickFix(problem diagnostic.Diagnostic, shown fileDiagnostic) *quickFix {
	name := problem.Suggestion
	if match := suggested.FindStringSubmatch(shown.Message); name == "" && match != nil {
		name = match[1]
	}
	words := longName
	if plainName.FindString(name) == name && !problem.Key {
		words = plainName
	}
	// The range may be a whole declaration or a quoted value, of which one word is wrong.
	text := f.textIn(shown.Range)
	for _, at := range words.FindAllStringIndex(text, -1) {
		if old := text[at[0]:at[1]]; name != "" && old != name && (suggest.Closest(old, []string{name}) != "" || old == text && problem.Suggestion != "") {
			start := position{shown.Range.Start.Line, shown.Range.Start.Character + width(text[:at[0]])}
			return &quickFix{Range: textRange{start, position{start.Line, start.Character + width(old)}}, Old: old, New: name}
		}
	}
	return nil
}

func quickFixes(f *file, diagnostics []fileDiagnostic) []codeAction {
	actions := []codeAction{}
	for _, d := range diagnostics {
		var fix quickFix
		data, err := json.Marshal(d.Data)
		// The text may have moved since the diagnostic was sent.
		if d.Source != "weft" || err != nil || json.Unmarshal(data, &fix) != nil || fix.Old == "" || f.textIn(fix.Range) != fix.Old {
			continue
		}
		actions = append(actions, codeAction{
			Title: fmt.Sprintf("Change %s to %s", fix.Old, fix.New), Kind: "quickfix", IsPreferred: true, Diagnostics: []fileDiagnostic{d},
			Edit: workspaceEdit{Changes: map[string][]textEdit{f.uri: {{Range: fix.Range, NewText: fix.New}}}},
		})
	}
	return actions
}
