package versions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// separator matches the lines between the documents of a file.
var separator = regexp.MustCompile(`^(---|\.\.\.)\s*(#.*)?$`)

// Rewrite returns a file with its manifests converted. All other documents, and
// the fields that do not change, keep their text. No comment is lost.
func Rewrite(name string, data []byte, conversions []Conversion) ([]byte, error) {
	text, err := source.Text(data)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	var out []string
	for start := 0; start < len(lines); {
		end := start + 1
		for !separator.MatchString(lines[start]) && end < len(lines) && !separator.MatchString(lines[end]) {
			end++
		}
		// A manifest is known by where its apiVersion stands in the document.
		within := map[[2]int]*Conversion{}
		for i, c := range conversions {
			if at := c.Document.Position(fieldpath.Of("apiVersion")); at.Line > start && at.Line <= end {
				within[[2]int{at.Line - start, at.Column}] = &conversions[i]
			}
		}
		part := lines[start:end]
		if len(within) > 0 {
			// The YAML decoder counts these as line breaks, so its positions would not be those of the text.
			if at := slices.IndexFunc(part, func(line string) bool { return strings.ContainsAny(line, "\u0085\u2028\u2029") }); at >= 0 {
				return nil, fmt.Errorf("%s:%d has an invisible line separator; remove it, or write it as an escape in double quotes", name, start+at+1)
			}
			if part, err = rewriteDocument(part, within); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, start+1, err)
			}
		}
		out, start = append(out, part...), end
	}

	result := []byte(strings.Join(out, "\n") + "\n")
	if err := verify(name, data, result, conversions); err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte("\r\n")) {
		result = bytes.ReplaceAll(result, []byte("\n"), []byte("\r\n"))
	}
	if mark := []byte("\ufeff"); bytes.HasPrefix(data, mark) {
		result = append(mark, result...)
	}
	return result, nil
}

// verify reads the new text back, since YAML has many ways to tie one field to another.
func verify(name string, before, after []byte, conversions []Conversion) error {
	old, _ := source.Parse(name, before)
	documents, problems := source.Parse(name, after)
	same := diagnostic.Err(problems) == nil && slices.EqualFunc(old, documents, func(was, now *source.Document) bool {
		want := was.Object
		for _, c := range conversions {
			if reflect.DeepEqual(c.Document.Object, want) {
				want = c.To
				break
			}
		}
		return encode(want) == encode(now.Object)
	})
	if !same {
		return fmt.Errorf("%s cannot be rewritten as it is laid out; write out its anchors and merge keys, remove duplicate keys, and put --- between its objects, or convert it by hand", name)
	}
	return nil
}

func encode(value any) string {
	data, _ := json.Marshal(value) // It came from JSON.
	return string(data)
}

func rewriteDocument(lines []string, conversions map[[2]int]*Conversion) ([]string, error) {
	var document yamlv3.Node
	text := strings.Join(lines, "\n") + "\n"
	if err := yamlv3.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	l := newLayout(lines, root)
	converted := l.convertWithin(root, conversions)
	if json.Valid([]byte(text)) {
		var out bytes.Buffer
		err := json.Indent(&out, appendJSON(nil, converted), "", strings.Repeat(" ", l.step))
		return strings.Split(out.String(), "\n"), err
	}
	out, err := l.render(converted)
	// A comment whose field has gone may still say something that somebody needs.
	kept := strings.Join(out, "\n")
	for _, comment := range commentsOf(&document) {
		if !strings.Contains(kept, comment) {
			out = append(out, comment)
		}
	}
	return out, err
}

func commentsOf(node *yamlv3.Node) (comments []string) {
	for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
		if line = strings.TrimSpace(line); line != "" {
			comments = append(comments, line)
		}
	}
	for _, child := range node.Content {
		comments = append(comments, commentsOf(child)...)
	}
	return comments
}

// appendJSON writes a node as JSON, with its keys in their order.
func appendJSON(out []byte, node *yamlv3.Node) []byte {
	if node.Kind == yamlv3.ScalarNode {
		if node.ShortTag() == "!!str" {
			return append(out, encode(node.Value)...)
		}
		return append(out, node.Value...)
	}
	brackets := map[bool]string{true: "{}", false: "[]"}[node.Kind == yamlv3.MappingNode]
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 1 {
			out = append(out, ':')
		} else if i > 0 {
			out = append(out, ',')
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

// field is a key and its value in a mapping. Both are nil if there is none.
type field struct{ key, value *yamlv3.Node }

func fieldOf(mapping *yamlv3.Node, name string) field {
	for i := 0; mapping != nil && mapping.Kind == yamlv3.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return field{mapping.Content[i], mapping.Content[i+1]}
		}
	}
	return field{}
}

// convertWithin returns a node with the manifests in it converted, or the same node if it has none. A List has several.
func (l *layout) convertWithin(node *yamlv3.Node, conversions map[[2]int]*Conversion) *yamlv3.Node {
	if version := fieldOf(node, "apiVersion").value; version != nil {
		if c := conversions[[2]int{version.Line, version.Column}]; c != nil {
			b := builder{layout: l, root: node, conversion: c}
			return b.value(c.To, nil)
		}
	}
	changed := *node
	changed.Content = slices.Clone(node.Content)
	for i, child := range node.Content {
		changed.Content[i] = l.convertWithin(child, conversions)
	}
	if slices.Equal(changed.Content, node.Content) {
		return node
	}
	return &changed
}

// builder makes the nodes of a converted manifest from those of the old one, wherever it can.
type builder struct {
	*layout
	root       *yamlv3.Node
	conversion *Conversion
}

// origin returns the old field that a path of the new manifest comes from, and its value.
func (b *builder) origin(path fieldpath.Path) (from field, value any) {
	names, indexes := make([]string, len(path)), []int(nil)
	for i, step := range path {
		if names[i] = step.Name; step.Name == "" {
			names[i], indexes = "*", append(indexes, step.Index)
		}
	}
	if len(names) > 1 && names[0] == "spec" {
		below := b.conversion.origin(names[1:])
		if below == nil {
			return field{}, nil
		}
		names = append([]string{"spec"}, below...)
	}
	from, value = field{value: b.root}, b.conversion.Document.Object
	for _, name := range names {
		items, isList := value.([]any)
		if isList && len(indexes) > 0 && indexes[0] < len(items) && from.value != nil && from.value.Kind == yamlv3.SequenceNode {
			from, value, indexes = field{value: from.value.Content[indexes[0]]}, items[indexes[0]], indexes[1:]
		} else {
			from, value = fieldOf(from.value, name), fieldpath.Of(name).In(value)
		}
	}
	return from, value
}

func (b *builder) value(value any, path fieldpath.Path) *yamlv3.Node {
	from, was := b.origin(path)
	if from.value != nil && reflect.DeepEqual(was, value) {
		return from.value
	}
	node := &yamlv3.Node{}
	switch value := value.(type) {
	case map[string]any:
		node.Kind, node.Content = yamlv3.MappingNode, b.fields(value, path)
	case []any:
		node.Kind = yamlv3.SequenceNode
		for i, item := range value {
			node.Content = append(node.Content, b.value(item, path.With(i)))
		}
	default:
		_ = node.Encode(value) // Any scalar of JSON can be encoded.
	}
	if old := from.value; old != nil {
		node.HeadComment, node.LineComment, node.FootComment, node.Line = old.HeadComment, old.LineComment, old.FootComment, old.Line
		if old.Kind == node.Kind && (node.Kind != yamlv3.ScalarNode || old.Tag == node.Tag && old.Style&yamlv3.DoubleQuotedStyle != 0) {
			node.Style = old.Style
		}
	}
	if node.Line == 0 && len(node.Content) > 0 {
		node.Line, node.Column = node.Content[0].Line, node.Content[0].Column
	}
	return node
}

// fields returns the keys and values of a mapping in the order in which their origins stood. New ones come last.
func (b *builder) fields(object map[string]any, path fieldpath.Path) (content []*yamlv3.Node) {
	var fields []field
	for _, name := range slices.Sorted(maps.Keys(object)) {
		f := field{key: &yamlv3.Node{}, value: b.value(object[name], path.With(name))}
		_ = f.key.Encode(name) // Any text can be encoded.
		f.key.Line, f.key.Column = f.value.Line, f.value.Column
		if from, _ := b.origin(path.With(name)); from.key != nil && from.key.Value == name {
			f.key = from.key
		} else if from.key != nil {
			f.key.Line, f.key.Column = from.key.Line, from.key.Column
			f.key.HeadComment, f.key.LineComment, f.key.FootComment = from.key.HeadComment, from.key.LineComment, from.key.FootComment
			if text, known := b.texts[from.key]; known {
				b.texts[f.key] = text
			}
		}
		fields = append(fields, f)
	}
	slices.SortStableFunc(fields, func(a, b field) int {
		return cmp.Or(cmp.Compare(uint(a.key.Line-1), uint(b.key.Line-1)), cmp.Compare(a.key.Column, b.key.Column))
	})
	for _, f := range fields {
		content = append(content, f.key, f.value)
	}
	return content
}
