// Package diagnostic has the one type in which Weft tells of a mistake in its input.
//
// A Diagnostic is made in two steps. A checker, such as the compiler or the API
// server's validation, sees only values, so it says where the mistake is by a
// field path and a range of bytes in that field's text. That is enough for a
// condition's message. Whoever read the values from a file then adds the
// Position, which a terminal or an editor needs.
package diagnostic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
)

// Position is a stretch of a file. Lines and columns count from 1, columns in
// characters. They are 0 when the whole file is meant.
type Position struct {
	File         string
	Line, Column int
	// EndLine and EndColumn are just past the last character.
	EndLine, EndColumn int
	// Source is the text of the first line.
	Source string
}

// String gives the start as file:line:column.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Compare orders positions by their start.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Diagnostic is one mistake, or likely mistake.
type Diagnostic struct {
	// Position is zero until the mistake has been located in a file.
	Position
	// Warning is set when the input works all the same.
	Warning bool
	// Code names the sort of mistake. It does not change between releases.
	Code string

	// Variant and Resource are empty outside a variant and outside a resource.
	Variant, Resource string
	// Path starts at the root of the document. For something that is missing,
	// it may lead past what the document has.
	Path fieldpath.Path
	// Key says that the key at Path is meant, and not its value.
	Key bool
	// Offset is the byte of that string at which the mistake starts, and End the
	// byte after it. End is 0 where the mistake runs to the end of the value.
	Offset, End int

	Message string
	// NamesField says that Message names the field itself, so Cause need not.
	NamesField bool
	// Hint is the remedy in words. It may be empty.
	Hint string
	// Suggestion is the name that was probably meant. An editor offers it in
	// place of the text from Offset to End.
	Suggestion string
}

// UnknownField reports the last key of path, which is none of known.
func UnknownField(path fieldpath.Path, known []string) Diagnostic {
	d := Diagnostic{Code: "unknown-field", Path: path, Key: true, Message: fmt.Sprintf("unknown field %q", path), NamesField: true}
	d.Suggestion = suggest.Closest(path[len(path)-1].Name, known)
	if d.Hint = d.Remedy(); d.Hint == "" && len(known) > 0 && len(known) <= 16 {
		d.Hint = "the fields here are " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
	}
	return d
}

// Cause gives the resource, the field and the message.
func (d Diagnostic) Cause() string {
	var out strings.Builder
	path := d.Path
	if d.Resource != "" {
		fmt.Fprintf(&out, "resource %s: ", strings.TrimPrefix(d.Variant+"/"+d.Resource, "/"))
		path = WithinResource(path)
	} else if d.Variant != "" && len(path) > 3 {
		fmt.Fprintf(&out, "variant %s: ", d.Variant)
		path = path[3:]
	}
	if len(path) > 0 && !d.NamesField {
		out.WriteString(path.String() + ": ")
	}
	return out.String() + d.Message
}

// Remedy gives the hint, or else a suggestion that the message does not make already.
func (d Diagnostic) Remedy() string {
	if d.Hint != "" || d.Suggestion == "" || strings.Contains(strings.ToLower(d.Message), "did you mean") {
		return d.Hint
	}
	return fmt.Sprintf("did you mean %q?", d.Suggestion)
}

// String gives the place, the cause and the remedy on one line.
func (d Diagnostic) String() string {
	text := d.Cause()
	if d.File != "" {
		text = d.Position.String() + ": " + text
	}
	if d.Hint != "" {
		return text + "; " + d.Hint
	}
	if remedy := d.Remedy(); remedy != "" {
		return text + " (" + remedy + ")"
	}
	return text
}

// Error is String.
func (d Diagnostic) Error() string { return d.String() }

// WithinResource cuts off the way to a definition's resource or a Graph's node, and into its template.
func WithinResource(path fieldpath.Path) fieldpath.Path {
	at := slices.IndexFunc(path, func(step fieldpath.Step) bool { return step.Name == "resources" || step.Name == "nodes" })
	if at < 0 || at+2 > len(path) {
		return path
	}
	path = path[at+2:]
	for len(path) >= 3 && path[0].Name == "graph" && path[1].Name == "nodes" {
		path = path[3:]
	}
	if len(path) > 1 && path[0].Name == "template" {
		return path[1:]
	}
	return path
}

// Err joins the diagnostics that are not warnings. It is nil if there are none.
func Err(diagnostics []Diagnostic) error {
	var errs []error
	for _, d := range diagnostics {
		if !d.Warning {
			errs = append(errs, d)
		}
	}
	return errors.Join(errs...)
}

// DropSource takes the lines of the input, which may hold a Secret's values, off the diagnostics.
func DropSource(diagnostics []Diagnostic) []Diagnostic {
	for i := range diagnostics {
		diagnostics[i].Source = ""
	}
	return diagnostics
}

// Sort orders diagnostics by their position, and drops repeats.
func Sort(diagnostics []Diagnostic) []Diagnostic {
	slices.SortStableFunc(diagnostics, func(a, b Diagnostic) int {
		if order := a.Compare(b.Position); order != 0 {
			return order
		}
		return cmp.Compare(a.Cause(), b.Cause())
	})
	return slices.CompactFunc(diagnostics, func(a, b Diagnostic) bool {
		return a.Position == b.Position && a.Warning == b.Warning && a.Code == b.Code && a.String() == b.String()
	})
}
