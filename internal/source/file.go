package source

import (
	"bufio"
	"encoding/json"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"example.com/weft/internal/source/diagnostic"
)

// file is a text in UTF-8 with Unix line ends.
type file struct {
	name            string
	stdin, inFolder bool
	text            string
	// lines has the offset of each line.
	lines func() []int
}

// A byte order mark starts a line where files were joined with cat.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// Text decodes a file as kubectl does, and gives it Unix line ends. With an
// error, it returns the text before the first byte that is not UTF-8.
func Text(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	return lineEnds.Replace(string(decoded)), err
}

// split cuts a file into its documents.
func (f *file) split(data []byte) ([]*Chunk, []diagnostic.Diagnostic) {
	if len(data) > MaxFileBytes {
		return nil, []diagnostic.Diagnostic{{
			Position: diagnostic.Position{File: f.name}, Code: "too-large",
			Message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileBytes>>20), Hint: "split it",
		}}
	}
	text, err := Text(data)
	// kubectl ends the last line too, and so a block scalar there keeps its newline.
	f.text = strings.TrimSuffix(text, "\n") + "\n"
	f.lines = sync.OnceValue(func() []int { return lineOffsets(f.text, "\n") })
	if err != nil {
		return nil, []diagnostic.Diagnostic{f.problem(len(text), "encoding", "the text here is not UTF-8", saveAsUTF8)}
	}
	if chunks := f.jsonChunks(); chunks != nil {
		return chunks, nil
	}
	return f.yamlChunks(), nil
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// jsonChunks returns nil unless the whole file is a series of JSON values.
func (f *file) jsonChunks() (chunks []*Chunk) {
	if !jsonStart.MatchString(f.text) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(f.text))
	for strings.TrimSpace(f.text[decoder.InputOffset():]) != "" {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return nil
		}
		chunks = append(chunks, &Chunk{file: f, start: int(decoder.InputOffset()) - len(raw), text: string(raw), json: true})
	}
	return chunks
}

// yamlChunks cuts with kubectl's own reader, so a mistake in one document leaves the others readable.
func (f *file) yamlChunks() (chunks []*Chunk) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(f.text)))
	for start := 0; start < len(f.text); {
		part, err := reader.Read()
		if err != nil {
			// The reader takes nothing but a comment after ---. The YAML decoder does.
			return append(chunks, &Chunk{file: f, start: start, text: f.text[start:]})
		}
		end := start + len(part)
		chunks = append(chunks, &Chunk{file: f, start: start, text: f.text[start:end]})
		start = end + strings.IndexByte(f.text[end:], '\n') + 1
	}
	return chunks
}

// lineOffsets returns where each line starts, if the characters in breaks end a line.
func lineOffsets(text, breaks string) []int {
	offsets := []int{0}
	for i, r := range text {
		if (r == '\n' || r >= utf8.RuneSelf) && strings.ContainsRune(breaks, r) {
			offsets = append(offsets, i+utf8.RuneLen(r))
		}
	}
	return offsets
}

// between returns the position of the bytes from start up to end.
func (f *file) between(start, end int) diagnostic.Position {
	place := func(offset int) (line, column int) {
		line = sort.SearchInts(f.lines(), offset+1)
		return line, utf8.RuneCountInString(f.text[f.lines()[line-1]:offset]) + 1
	}
	at := diagnostic.Position{File: f.name}
	at.Line, at.Column = place(min(start, len(f.text)-1))
	at.EndLine, at.EndColumn = place(min(max(start, end), len(f.text)-1))
	at.Source, _, _ = strings.Cut(f.text[f.lines()[at.Line-1]:], "\n")
	return at
}

// problem returns an error that runs from an offset to the end of its line.
func (f *file) problem(offset int, code, message, hint string) diagnostic.Diagnostic {
	at := f.between(offset, offset+strings.IndexByte(f.text[offset:], '\n'))
	return diagnostic.Diagnostic{Position: at, Code: code, Message: message, Hint: hint}
}
