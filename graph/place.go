package graph

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/suggest"
)

// CodeUnknownKind is the Code for a kind that is not installed. It is only a
// warning for a resource under includeWhen or in a variant.
const CodeUnknownKind = "unknown-kind"

// The other codes of diagnostics.
const (
	CodeCRD          = "invalid-crd"
	CodeCycle        = "cycle"
	CodeDuplicate    = "duplicate"
	CodeExpression   = "expression"
	CodeInvalid      = "invalid-value"
	CodeKindLookup   = "kind-lookup"
	CodeLimit        = "limit"
	CodeMisplaced    = "misplaced"
	CodeMissing      = "missing-field"
	CodeReserved     = "reserved"
	CodeSchema       = "schema"
	CodeType         = "type-mismatch"
	CodeUnknownField = "unknown-field"
	CodeUnknownName  = "unknown-name"

	CodeIgnoredState   = "ignored-state"
	CodeNotText        = "not-text"
	CodeOldSpelling    = "old-spelling"
	CodeRequired       = "required-field"
	CodeSecretInStatus = "secret-in-status"
	CodeSelectorScope  = "selector-scope"
	CodeUnguarded      = "unguarded-alternative"
	CodeUnusedField    = "unused-field"
	CodeWeakSecret     = "weak-secret"
)

// sortDiagnostics puts errors first, and then goes by place in the definition.
func sortDiagnostics(list []Diagnostic) {
	rank := func(d Diagnostic) int {
		section := 0
		if len(d.Path) > 1 {
			section = slices.Index([]string{"resources", "variants"}, d.Path[1].Name) + 1
		}
		if d.Warning {
			return section + 3
		}
		return section
	}
	slices.SortStableFunc(list, func(a, b Diagnostic) int {
		return cmp.Or(
			cmp.Compare(rank(a), rank(b)),
			slices.CompareFunc(a.Path, b.Path, func(a, b Step) int {
				return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Index, b.Index))
			}),
			cmp.Compare(a.Offset, b.Offset),
			cmp.Compare(a.Message, b.Message),
		)
	})
}

// Report collects the diagnostics of one document. A front end and Compile write to the same one.
type Report struct {
	// Accepted says that the document was accepted before, by kro or by an earlier
	// release. It then has to go on serving, so Refusef only warns.
	Accepted bool

	list []Diagnostic
}

// Root returns the place of the whole document.
func (r *Report) Root() Place { return Place{report: r} }

// Len counts the diagnostics so far.
func (r *Report) Len() int { return len(r.list) }

// Failed reports whether any diagnostic is more than a warning.
func (r *Report) Failed() bool { return r.failedSince(0) }

func (r *Report) failedSince(count int) bool {
	return slices.ContainsFunc(r.list[count:], func(d Diagnostic) bool { return !d.Warning })
}

// Diagnostics returns all that was reported, in a stable order.
func (r *Report) Diagnostics() []Diagnostic {
	sortDiagnostics(r.list)
	return r.list
}

// Place is a spot in a document, at which mistakes can be reported.
type Place struct {
	report            *Report
	variant, resource string
	path              FieldPath
	// base counts the steps of path that a walk's messages leave out.
	base        int
	key         bool
	offset, end int
	suggestion  string
	// overlooked says that kro lets a mismatch pass here.
	overlooked bool
	// lenient turns errors into warnings.
	lenient bool
}

// Base makes a walk's messages name the fields below this place from here on.
func (p Place) Base() Place {
	p.base = len(p.path)
	return p
}

// relative names the place as the owner of an instance would.
func (p Place) relative() FieldPath {
	path := p.path[p.base:]
	if len(path) > 1 && path[0].Name == "template" {
		return path[1:]
	}
	return path
}

// Lenient makes every mistake at or below this place a warning.
func (p Place) Lenient() Place {
	p.lenient = true
	return p
}

// Field leads into a mapping.
func (p Place) Field(names ...string) Place {
	p.path = slices.Clip(p.path)
	for _, name := range names {
		p.path = append(p.path, Step{Name: name})
	}
	return p
}

// Item leads into a list.
func (p Place) Item(index int) Place {
	p.path = append(slices.Clip(p.path), Step{Index: index})
	return p
}

// AsKey points at the key, and not at its value.
func (p Place) AsKey() Place {
	p.key = true
	return p
}

// token matches a name, a number, a string, an operator, or else one character.
var token = regexp.MustCompile(`^(?:\w+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=!<>&|]{1,2}|(?s:.))`)

// from points at the token that starts at an offset of the place's text.
func (p Place) from(text string, offset int) Place {
	p.offset = offset
	if offset < len(text) {
		p.end = offset + len(token.FindString(text[offset:]))
	}
	return p
}

// Span points at the bytes of the place's text from offset to end. An end of 0 is that of the text.
func (p Place) Span(offset, end int) Place {
	p.offset, p.end = offset, end
	return p
}

// to moves the end of the place, if that is known.
func (p Place) to(end int) Place {
	p.end = cmp.Or(end, p.end)
	return p
}

// Suggesting adds the name that was probably meant.
func (p Place) Suggesting(name string) Place {
	p.suggestion = name
	return p
}

// Errorf reports a mistake.
func (p Place) Errorf(code, format string, args ...any) {
	p.add(false, code, fmt.Sprintf(format, args...))
}

// Refusef reports a mistake that kro or an earlier release let pass. It is a warning in an accepted document.
func (p Place) Refusef(code, format string, args ...any) {
	p.add(p.report.Accepted, code, fmt.Sprintf(format, args...))
}

// Warnf reports a likely mistake.
func (p Place) Warnf(code, format string, args ...any) {
	p.add(true, code, fmt.Sprintf(format, args...))
}

// mismatchf reports a value that its field does not take. Where kro overlooks
// that, definitions in use have it in parts that no instance needs, so it only warns.
func (p Place) mismatchf(code, format string, args ...any) {
	if p.overlooked {
		format += "; the API server will refuse it"
	}
	p.add(p.overlooked, code, fmt.Sprintf(format, args...))
}

// closest finds the name that was probably meant. Each search reads all names,
// so it gives up in a flood of mistakes.
func (p Place) closest(name string, known []string) string {
	const flood = 200
	if p.report.Len() > flood {
		return ""
	}
	return suggest.Closest(name, known)
}

func (p Place) add(warning bool, code, message string) {
	p.report.list = append(p.report.list, Diagnostic{
		Warning: warning || p.lenient, Code: code, Variant: p.variant, Resource: p.resource,
		Path: p.path, Key: p.key, Offset: p.offset, End: p.end, Message: message, Suggestion: p.suggestion,
	})
}

// Listed joins names for a message, and cuts a long list short.
func Listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
