package lsp

import (
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
)

// file is one version of a manifest. It is immutable, and parsed only as far as it is needed.
type file struct {
	path, uri string
	// text has Unix line ends, which leaves every position as the editor has it.
	text string
	// version is the editor's for an open file. modified and size are the disk's for any other.
	open     bool
	version  int
	modified time.Time
	size     int64

	lines  func() []string
	chunks func() ([]*source.Chunk, []diagnostic.Diagnostic)
	// documents are read from the text without its broken lines.
	documents func() []*source.Document
	supplies  func() []suppliedKind
}

func newFile(path, uri string, data []byte) *file {
	// Split reports what cannot be decoded.
	text, _ := source.Text(data)
	f := &file{path: path, uri: uri, text: text}
	f.lines = sync.OnceValue(func() []string { return strings.Split(text, "\n") })
	f.chunks = sync.OnceValues(func() ([]*source.Chunk, []diagnostic.Diagnostic) { return source.Split(path, data) })
	f.documents = sync.OnceValue(f.readableDocuments)
	f.supplies = sync.OnceValue(f.findKinds)
	return f
}

func openFile(uri string, version int, text string) *file {
	f := newFile(pathOf(uri), uri, []byte(text))
	f.open, f.version = true, version
	return f
}

// parse reads the file as weft validate does.
func (f *file) parse() (documents []*source.Document, problems []diagnostic.Diagnostic) {
	chunks, unreadable := f.chunks()
	for _, chunk := range chunks {
		parsed, found := chunk.Parse()
		documents, problems = append(documents, parsed...), append(problems, found...)
	}
	return documents, append(problems, unreadable...)
}

func (f *file) line(index int) string {
	if lines := f.lines(); index >= 0 && index < len(lines) {
		return lines[index]
	}
	return ""
}

// cut returns the two parts of the line at a position.
func (f *file) cut(at position) (before, after string) {
	line, units := f.line(at.Line), 0
	for i, r := range line {
		if units >= at.Character {
			return line[:i], line[i:]
		}
		units += utf16.RuneLen(r)
	}
	return line, ""
}

// rangeOf converts from lines and characters that count from 1.
func (f *file) rangeOf(at diagnostic.Position) textRange {
	convert := func(line, column int) position {
		runes := []rune(f.line(line - 1))
		return position{Line: max(line-1, 0), Character: len(utf16.Encode(runes[:min(max(column-1, 0), len(runes))]))}
	}
	return textRange{Start: convert(at.Line, at.Column), End: convert(at.EndLine, at.EndColumn)}
}

// textIn returns the first line of a range.
func (f *file) textIn(r textRange) string {
	before, rest := f.cut(r.Start)
	if r.End.Line != r.Start.Line {
		return rest
	}
	through, _ := f.cut(r.End)
	return through[min(len(before), len(through)):]
}

// width is the length of a text in UTF-16 code units.
func width(text string) int { return len(utf16.Encode([]rune(text))) }
