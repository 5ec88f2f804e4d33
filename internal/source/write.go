package source

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	yamlv3 "go.yaml.in/yaml/v3"

	"example.com/weft/internal/source/fieldpath"
)

// Comments holds a comment for the key at each Path.String().
type Comments map[string]string

// WriteYAML writes one JSON value so that kubectl reads the same value back.
func WriteYAML(w io.Writer, value any, comments Comments) error {
	encoder := yamlv3.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(toNode(value, nil, comments)); err != nil {
		return err
	}
	return encoder.Close()
}

// WriteJSON writes one value, indented.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// leadingKeys go first, since they say what an object is.
var leadingKeys = map[string]int{"apiVersion": -5, "kind": -4, "metadata": -3, "id": -2, "name": -2, "namespace": -1, "schema": -1}

func toNode(value any, path fieldpath.Path, comments Comments) *yamlv3.Node {
	switch value := value.(type) {
	case map[string]any:
		n := &yamlv3.Node{Kind: yamlv3.MappingNode}
		for _, name := range slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			return cmp.Or(cmp.Compare(leadingKeys[a], leadingKeys[b]), cmp.Compare(a, b))
		}) {
			key, path := TextNode(name), append(path, fieldpath.Step{Name: name})
			if len(comments) > 0 {
				key.HeadComment = Printable(comments[path.String()])
			}
			n.Content = append(n.Content, key, toNode(value[name], path, comments))
		}
		return n
	case []any:
		n := &yamlv3.Node{Kind: yamlv3.SequenceNode}
		for i, item := range value {
			n.Content = append(n.Content, toNode(item, append(path, fieldpath.Step{Index: i}), comments))
		}
		return n
	case string:
		return TextNode(value)
	}
	text, _ := json.Marshal(value) // What is left of a JSON value is a number, a boolean or null.
	return &yamlv3.Node{Kind: yamlv3.ScalarNode, Value: string(text)}
}

// oldYAML matches what the encoder leaves unquoted, though YAML 1.1 gives it a meaning.
var oldYAML = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$`)

// TextNode returns a scalar that every reader of YAML takes for this text.
func TextNode(text string) *yamlv3.Node {
	n := &yamlv3.Node{Kind: yamlv3.ScalarNode, Tag: "!!str", Value: text}
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	// The encoder gets the indentation of a block wrong if it starts with white space.
	if odd || oldYAML.MatchString(text) || strings.TrimLeft(text, " \n") != text {
		n.Style = yamlv3.DoubleQuotedStyle
	}
	return n
}

// Printable puts a text on one line, without the characters that steer a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
