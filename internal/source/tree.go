package source

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/source/fieldpath"
)

// node is a part of a document as it is written. An alias is its anchor's node.
type node struct {
	kind  yamlv3.Kind
	style yamlv3.Style
	value string
	// content has the items of a list, or the keys and values of a mapping in turn.
	content []*node
	// start is an offset in the file. A root also has those of its whole document.
	start, documentStart, documentEnd int
	// size is about that of the node as JSON.
	size int

	// names finds a key in content, as written and as sent. Without it, a mistake
	// at each key of a large mapping would take quadratic time to locate.
	names     map[string]int
	merges    []*node
	namesOnce sync.Once
}

// directive matches %YAML 1.2, which comes before a document's --- and so ends the chunk above it.
var directive = regexp.MustCompile(`\A(?:\s|#.*\n)*%|\n\.\.\.\s+%`)

// nodes returns the root of each document in the chunk.
func (c *Chunk) nodes() (roots []*node, err error) {
	if c.json {
		root, err := c.jsonNode(json.NewDecoder(strings.NewReader(c.text)))
		root.documentStart, root.documentEnd = c.start, c.start+len(c.text)
		return []*node{root}, err
	}
	text := c.text
	if strings.Contains(text, "%YAML") {
		if match := directive.FindStringIndex(text); match != nil {
			text = text[:match[1]-1]
		}
	}
	// YAML also counts three characters of Unicode as line ends.
	builder := treeBuilder{chunk: c, lines: lineOffsets(text, "\n\u0085\u2028\u2029"), anchored: map[*yamlv3.Node]*node{}}
	for decoder := yamlv3.NewDecoder(strings.NewReader(text)); ; {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		start := c.start + builder.lines[document.Line-1]
		if len(roots) > 0 {
			roots[len(roots)-1].documentEnd = start
		}
		root := builder.build(document.Content[0])
		root.documentStart, root.documentEnd = start, c.start+len(text)
		roots = append(roots, root)
	}
}

// treeBuilder turns the decoder's lines and columns into offsets.
type treeBuilder struct {
	chunk    *Chunk
	lines    []int
	anchored map[*yamlv3.Node]*node
	// These are of the node before, so that a long line is not counted again for each node on it.
	line, column, offset int
}

func (b *treeBuilder) build(from *yamlv3.Node) *node {
	if from.Kind == yamlv3.AliasNode {
		if anchor := b.anchored[from.Alias]; anchor != nil {
			return anchor
		}
		return &node{size: math.MaxInt32} // It is inside its own anchor, and so has no end.
	}
	if from.Line != b.line || from.Column < b.column {
		b.line, b.column, b.offset = from.Line, 1, b.lines[min(from.Line, len(b.lines))-1]
	}
	for ; b.column < from.Column; b.column++ {
		_, length := utf8.DecodeRuneInString(b.chunk.text[b.offset:])
		b.offset += length
	}
	n := &node{kind: from.Kind, style: from.Style, value: from.Value, start: b.chunk.start + b.offset, size: len(from.Value) + 3}
	for _, child := range from.Content {
		built := b.build(child)
		n.content, n.size = append(n.content, built), min(n.size+built.size, math.MaxInt32)
	}
	if from.Anchor != "" {
		b.anchored[from] = n
	}
	return n
}

// jsonNode reads the next value. The YAML decoder refuses some JSON, such as an emoji written as two escapes.
func (c *Chunk) jsonNode(decoder *json.Decoder) (*node, error) {
	start := len(c.text) - len(strings.TrimLeft(c.text[decoder.InputOffset():], " \t\n,:"))
	n := &node{kind: yamlv3.ScalarNode, start: c.start + start}
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		n.value, n.style = token, yamlv3.DoubleQuotedStyle
	case json.Delim:
		if n.kind = yamlv3.SequenceNode; token == '{' {
			n.kind = yamlv3.MappingNode
		}
		for decoder.More() {
			child, err := c.jsonNode(decoder)
			if err != nil {
				return n, err
			}
			n.content = append(n.content, child)
		}
		_, err = decoder.Token()
	default:
		// The style keeps a number such as 1.0 from counting as retyped.
		n.value, n.style = c.text[start:max(start, int(decoder.InputOffset()))], yamlv3.TaggedStyle
	}
	return n, err
}

// sent returns a scalar as kubectl sends it: an unquoted "on" becomes "true", and 1.10 becomes 1.1.
func (n *node) sent() string {
	// Only these can change, and the check spares most scalars a run of the parser.
	if n.style != 0 || n.value == "" || len(n.value) > 64 || !mayBeRetyped.MatchString(n.value) {
		return n.value
	}
	data, err := yaml.YAMLToJSON([]byte(n.value))
	if err != nil || !strings.ContainsRune("tf-0123456789", rune(data[0])) {
		return n.value
	}
	return string(data)
}

var mayBeRetyped = regexp.MustCompile(`^(?:[-+.\d]|(?i:y|n|yes|no|on|off|true|false)$)`)

func (n *node) isMerge() bool { return n.value == "<<" && n.style == 0 }

// merged returns the mappings that the value of a merge key names.
func (n *node) merged() []*node {
	if n.kind == yamlv3.SequenceNode {
		return n.content
	}
	return []*node{n}
}

// child returns the key, if there is one, and the value at one step below n.
func (n *node) child(step fieldpath.Step) (key, value *node) {
	if n.kind == yamlv3.SequenceNode && step.Name == "" && step.Index >= 0 && step.Index < len(n.content) {
		return nil, n.content[step.Index]
	}
	if n.kind != yamlv3.MappingNode {
		return nil, nil
	}
	n.namesOnce.Do(n.indexKeys)
	if i, ok := n.names[step.Name]; ok {
		return n.content[i], n.content[i+1]
	}
	for _, mapping := range n.merges {
		if key, value := mapping.child(step); value != nil {
			return key, value
		}
	}
	return nil, nil
}

func (n *node) indexKeys() {
	n.names = map[string]int{}
	for i := 0; i < len(n.content); i += 2 {
		if key := n.content[i]; key.isMerge() {
			n.merges = append(n.merges, n.content[i+1].merged()...)
		} else {
			n.names[key.value], n.names[key.sent()] = i, i
		}
	}
}
