package versions

import (
	"bytes"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// layout remembers how the fields of a YAML document were written. An encoder
// keeps comments, but would reflow every list and drop every blank line, and
// the pull request that converts a repository should show only what changed.
type layout struct {
	// texts is by the key of each field of a block mapping that is not in a list.
	texts map[*yamlv3.Node]fieldText
	// tail has the lines after the document's last field.
	tail []string
	// step is the number of spaces by which the document indents.
	step int
}

// fieldText is the text of one field, without the indentation of its key.
type fieldText struct {
	field
	// lead has the comments and blank lines above the field, and body its own lines.
	lead, body []string
}

func newLayout(lines []string, root *yamlv3.Node) *layout {
	l := &layout{texts: map[*yamlv3.Node]fieldText{}, step: 2}
	if name := fieldOf(fieldOf(root, "metadata").value, "name").key; name != nil && name.Line > fieldOf(root, "metadata").key.Line {
		l.step = min(max(name.Column-fieldOf(root, "metadata").key.Column, 2), 8)
	}
	if isBlock(root) {
		l.tail = lines[l.read(lines, root, 0, len(lines)):]
	}
	return l
}

func isBlock(node *yamlv3.Node) bool {
	return node.Kind == yamlv3.MappingNode && node.Style&yamlv3.FlowStyle == 0 && len(node.Content) > 0
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// read records the fields of a block mapping that stands in lines[start:end]. It returns where the last of them ends.
func (l *layout) read(lines []string, mapping *yamlv3.Node, start, end int) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		first, last, indent := key.Line-1, end, key.Column-1
		if i+2 < len(mapping.Content) {
			last = mapping.Content[i+2].Line - 1
		}
		// The blank lines and comments at the end belong to the next field, unless they are indented as this one's.
		for ; last > first+1; last-- {
			if text := strings.TrimSpace(lines[last-1]); text != "" && (text[0] != '#' || indentOf(lines[last-1]) > indent) {
				break
			}
		}
		l.texts[key] = fieldText{field: field{key, value}, lead: shifted(lines[start:first], -indent), body: shifted(lines[first:last], -indent)}
		if isBlock(value) {
			l.read(lines, value, first+1, last)
		}
		start = last
	}
	return start
}

// shifted indents lines, or with a negative count takes away as much of their indentation as it can.
func shifted(lines []string, count int) []string {
	out := slices.Clone(lines)
	for i, line := range out {
		if count < 0 {
			out[i] = line[min(-count, indentOf(line)):]
		} else if line != "" {
			out[i] = strings.Repeat(" ", count) + line
		}
	}
	return out
}

// render writes a document's root.
func (l *layout) render(root *yamlv3.Node) ([]string, error) {
	if !isBlock(root) {
		return l.encode(root)
	}
	lines, err := l.renderFields(root)
	return append(lines, l.tail...), err
}

func (l *layout) renderFields(mapping *yamlv3.Node) (out []string, err error) {
	for i := 0; i < len(mapping.Content) && err == nil; i += 2 {
		var body []string
		body, err = l.renderField(field{mapping.Content[i], mapping.Content[i+1]})
		out = slices.Concat(out, l.texts[mapping.Content[i]].lead, body)
	}
	return out, err
}

func (l *layout) renderField(f field) ([]string, error) {
	// The comments above a key are in its lead, and those below it in the next one's.
	key := *f.key
	old, known := l.texts[f.key]
	if known {
		key.HeadComment, key.FootComment = "", ""
	}
	pair := func(value *yamlv3.Node) ([]string, error) {
		return l.encode(&yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{&key, value}})
	}
	switch {
	case known && f.value == old.value && f.key == old.key:
		return old.body, nil
	case known && f.value == old.value && f.key.Style == 0 && strings.HasPrefix(old.body[0], old.key.Value+":"):
		return append([]string{f.key.Value + old.body[0][len(old.key.Value):]}, old.body[1:]...), nil
	case !isBlock(f.value):
		return pair(f.value)
	}
	// An empty null leaves the line of the key alone.
	header, err := pair(&yamlv3.Node{Kind: yamlv3.ScalarNode, Tag: "!!null"})
	if err != nil {
		return nil, err
	}
	inner, err := l.renderFields(f.value)
	if !known && len(inner) > 0 && inner[0] == "" {
		// The blank line above a field that has moved into a new object goes above that object.
		header, inner = append([]string{""}, header...), inner[1:]
	}
	return append(header, shifted(inner, l.step)...), err
}

func (l *layout) encode(node *yamlv3.Node) ([]string, error) {
	var out bytes.Buffer
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(l.step)
	err := encoder.Encode(node)
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n"), err
}
