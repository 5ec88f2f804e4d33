package output

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/pkg/api"
)

const commentWidth = 100

// Delimiters returns the setting under which the least of the text in n needs
// an escape. It is empty when the default will do.
func (n *Node) Delimiters() api.Delimiters {
	switch {
	case n.hasText("$<"):
		return api.DelimitersBrace
	case n.hasText("${"):
		return api.DelimitersAngle
	}
	return ""
}

func (n *Node) hasText(opener string) bool {
	return slices.ContainsFunc(joinText(n.parts), func(p expr.Part) bool { return strings.Contains(p.Text, opener) }) ||
		n.template && slices.ContainsFunc(n.keys, func(key string) bool { return strings.Contains(key, opener) }) ||
		slices.ContainsFunc(n.children, func(child *Node) bool { return child.hasText(opener) })
}

// joinText joins neighbouring texts, which may spell an opener between them.
func joinText(parts []expr.Part) []expr.Part {
	var joined []expr.Part
	for _, p := range parts {
		if last := len(joined) - 1; last >= 0 && p.CEL == "" && joined[last].CEL == "" {
			joined[last].Text += p.Text
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// Encode returns the node as a YAML document.
func (n *Node) Encode(delimiters api.Delimiters) ([]byte, error) {
	root := n.yaml(delimiters)
	root.HeadComment = comment(n.comments)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

func (n *Node) yaml(delimiters api.Delimiters) *yaml.Node {
	y := &yaml.Node{Kind: yaml.SequenceNode}
	switch n.shape {
	case expr.Leaf:
		if n.scalar == nil {
			return scalar(spell(n.parts, delimiters))
		}
		return scalar(n.scalar)
	case expr.Mapping:
		y.Kind = yaml.MappingNode
	}
	if n.flow {
		y.Style = yaml.FlowStyle
	}
	for i, child := range n.children {
		value := child.yaml(delimiters)
		if n.shape == expr.List {
			value.HeadComment = comment(child.comments)
			y.Content = append(y.Content, value)
			continue
		}
		key := scalar(n.keys[i])
		if n.template {
			key = scalar(spell([]expr.Part{{Text: n.keys[i]}}, delimiters))
		}
		key.HeadComment = comment(child.comments)
		y.Content = append(y.Content, key, value)
	}
	return y
}

func spell(parts []expr.Part, delimiters api.Delimiters) string {
	var b strings.Builder
	for _, p := range joinText(parts) {
		switch {
		case delimiters == api.DelimitersAngle && p.CEL != "":
			b.WriteString(expr.InAngles(p.CEL))
		case delimiters == api.DelimitersAngle:
			b.WriteString(p.Text)
		case p.CEL != "":
			b.WriteString("${" + p.CEL + "}")
		default:
			b.WriteString(strings.ReplaceAll(p.Text, "${", `${"${"}`))
		}
	}
	return b.String()
}

func scalar(value any) *yaml.Node {
	if text, isText := value.(string); isText {
		return source.TextNode(text)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

// comment wraps each text. It splits at every kind of space, so that none can end the comment.
func comment(texts []string) string {
	var lines []string
	for _, text := range texts {
		line := "#"
		for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
			if len(line) > 1 && len(line)+len(word) >= commentWidth {
				lines, line = append(lines, line), "#"
			}
			line += " " + word
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
