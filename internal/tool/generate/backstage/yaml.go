package backstage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ordered is an object whose members keep their order. A form shows its fields in that order.
type ordered []member

type member struct {
	key   string
	value any
}

func (o ordered) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		one, err := json.Marshal(map[string]any{m.key: m.value})
		if err != nil {
			return nil, err
		}
		members[i] = one[1 : len(one)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// toYAML writes value's JSON as YAML, in the same order.
func toYAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	node, err := readNode(decoder)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return "", err
	}
	err = encoder.Close()
	return text.String(), err
}

func readNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return textNode(token), nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	case json.Delim:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := readNode(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err := decoder.Token()
		return node, err
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
	}
}

// textNode quotes whatever any version of YAML could take for something else.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case isPlain(text):
	case blockText.MatchString(text):
		node.Style = yaml.LiteralStyle
	default:
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

var (
	plainText = regexp.MustCompile(`^[a-zA-Z]([\w./:, -]*[\w./])?$`)
	// blockText is whole lines of visible characters, of which the first is not indented.
	blockText = regexp.MustCompile(`^\pL([\pL\pM\pN\pP\pS ]*[\pL\pM\pN\pP\pS]\n)+$`)
	yamlWords = []string{"y", "yes", "n", "no", "true", "false", "on", "off", "null"}
)

func isPlain(text string) bool {
	return plainText.MatchString(text) && !strings.Contains(text, ": ") && !slices.Contains(yamlWords, strings.ToLower(text))
}
