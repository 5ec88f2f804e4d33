package source

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// find returns the deepest nodes that exist on path, and whether that is its end.
func (d *Document) find(path fieldpath.Path) (key, value *node, whole bool) {
	key, value = d.key, d.root
	for _, step := range path {
		nextKey, next := value.child(step)
		if next == nil {
			return key, value, false
		}
		key, value = nextKey, next
	}
	return key, value, true
}

// Position is the place of the scalar at path. For a map or a list it is that of
// its key, and for a path that leads too far, that of the last key that exists.
func (d *Document) Position(path fieldpath.Path) diagnostic.Position {
	return d.PositionIn(path, false, 0, 0)
}

// KeyPosition is the place of the key at path.
func (d *Document) KeyPosition(path fieldpath.Path) diagnostic.Position {
	return d.PositionIn(path, true, 0, 0)
}

// PositionIn is the place of the bytes from offset up to end in the string at
// path, or in its key. An end of 0 is the string's own.
func (d *Document) PositionIn(path fieldpath.Path, inKey bool, offset, end int) diagnostic.Position {
	key, n, whole := d.find(path)
	isEmpty := n.kind == yamlv3.ScalarNode && n.value == "" && n.style == 0
	if key != nil && (inKey || !whole || len(n.content) > 0 || isEmpty) {
		n, whole = key, whole && inKey
	}
	if !whole || offset == 0 && end == 0 || offset < 0 || max(offset, end) > len(n.value) {
		return d.file.position(n)
	}
	if end == 0 {
		end = len(n.value)
	}
	return d.file.between(d.file.offsetIn(n, offset, true), d.file.offsetIn(n, end, false))
}

// Problem returns an error at path.
func (d *Document) Problem(path fieldpath.Path, code, message, hint string) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{Position: d.Position(path), Code: code, Message: message, Hint: hint}
}

// Locate gives a diagnostic about the document's values its position in the file.
func (d *Document) Locate(found diagnostic.Diagnostic) diagnostic.Diagnostic {
	found.Position = d.PositionIn(found.Path, found.Key, found.Offset, found.End)
	return found
}

// position covers a scalar with its quotes, or a list or a mapping up to the end of its first scalar.
func (f *file) position(n *node) diagnostic.Position {
	first := n
	for len(first.content) > 0 {
		first = first.content[0]
	}
	end := f.offsetIn(first, len(first.value), false)
	if first.style&quotedStyles != 0 {
		end += strings.IndexAny(f.text[end:], `"'`) + 1
	}
	return f.between(n.start, end)
}

const quotedStyles = yamlv3.SingleQuotedStyle | yamlv3.DoubleQuotedStyle

// properties matches the anchor and the tag that may come before a scalar.
var properties = regexp.MustCompile(`^(?:[&!]\S*\s+)*`)

// offsetIn finds where a byte of a scalar's value is in the file. Folding and
// indentation change only white space, so it counts all other characters.
func (f *file) offsetIn(n *node, offset int, skipSpace bool) int {
	at := n.start + len(properties.FindString(f.text[n.start:]))
	switch {
	case n.style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) != 0:
		at += strings.IndexByte(f.text[at:], '\n') + 1
	case n.style&quotedStyles != 0:
		at++
	}
	before := utf8.RuneCountInString(strings.Join(strings.Fields(n.value[:offset]), ""))
	for at < len(f.text) && (before > 0 || skipSpace) {
		length, space := sourceCharacter(f.text[at:], n.style)
		if !space {
			if before == 0 {
				break
			}
			before--
		}
		at += length
	}
	return min(at, len(f.text))
}

// escape matches one character in double quotes. JSON writes an emoji as two escapes.
var escape = regexp.MustCompile(`(?s)^\\(?:u[dD][89abAB]..\\u....|x..|u....|U.{8}|.)`)

// spaceEscape matches the escapes of what unicode.IsSpace counts, and an escaped line end.
var spaceEscape = regexp.MustCompile(`^\\(?:[nrtvfNLP_\s]|(?i:(?:x|u00)(?:0[9a-d]|20|85|a0)|u(?:200[0-9a]|202[89f]|3000)))`)

// sourceCharacter measures the first character of a scalar's source, which may be an escape.
func sourceCharacter(text string, style yamlv3.Style) (length int, space bool) {
	switch {
	case style&yamlv3.SingleQuotedStyle != 0 && strings.HasPrefix(text, "''"):
		return 2, false
	case style&yamlv3.DoubleQuotedStyle != 0 && text[0] == '\\':
		return max(len(escape.FindString(text)), 1), spaceEscape.MatchString(text)
	}
	r, length := utf8.DecodeRuneInString(text)
	return length, unicode.IsSpace(r)
}
