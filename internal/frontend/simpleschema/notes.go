package simpleschema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A CRD has no keyword for a deprecated or a sensitive field, so each is a
// paragraph of the description. That way kubectl explain shows it, and it
// travels with a type that another definition imports.
const (
	deprecatedPrefix = "Deprecated: "
	sensitiveNote    = "Sensitive: Weft masks this value."
)

// notes is a description, taken apart.
type notes struct {
	text, deprecation string
	sensitive         bool
}

func readNotes(description string) notes {
	var n notes
	n.describe(description)
	return n
}

// describe replaces the text, and keeps the notes that it does not restate.
func (n *notes) describe(description string) {
	var rest []string
	for paragraph := range strings.SplitSeq(description, "\n\n") {
		if advice, found := strings.CutPrefix(paragraph, deprecatedPrefix); found {
			n.deprecation = advice
		} else if paragraph == sensitiveNote {
			n.sensitive = true
		} else {
			rest = append(rest, paragraph)
		}
	}
	n.text = strings.Join(rest, "\n\n")
}

func (n *notes) deprecate(advice string) {
	switch advice = cmp.Or(oneLine(advice), "true"); advice {
	case "false":
		n.deprecation = ""
	case "true":
		n.deprecation = "do not use it any more"
	default:
		n.deprecation = advice
	}
}

func (n *notes) String() string {
	var paragraphs []string
	if n.text != "" {
		paragraphs = append(paragraphs, n.text)
	}
	if n.deprecation != "" {
		paragraphs = append(paragraphs, deprecatedPrefix+n.deprecation)
	}
	if n.sensitive {
		paragraphs = append(paragraphs, sensitiveNote)
	}
	return strings.Join(paragraphs, "\n\n")
}

// Deprecation returns the advice of a field that is marked deprecated, or else "".
func Deprecation(field *apiextensionsv1.JSONSchemaProps) string {
	return readNotes(field.Description).deprecation
}

// IsSensitive reports whether a field is marked sensitive=true.
func IsSensitive(field *apiextensionsv1.JSONSchemaProps) bool {
	return strings.Contains(field.Description, sensitiveNote)
}

// SensitivePaths returns the paths, below schema, of the fields that are marked
// sensitive=true, in order. The step "*" is every item of a list or value of a map.
func SensitivePaths(schema *apiextensionsv1.JSONSchemaProps) [][]string {
	if schema == nil {
		return nil
	}
	if IsSensitive(schema) {
		return [][]string{{}}
	}
	var paths [][]string
	descend := func(step string, below *apiextensionsv1.JSONSchemaProps) {
		for _, path := range SensitivePaths(below) {
			paths = append(paths, append([]string{step}, path...))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		descend(name, new(schema.Properties[name]))
	}
	descend("*", Element(schema))
	return paths
}

// Element returns the schema of a list's items or of a map's values, or nil.
func Element(schema *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	switch {
	case schema.Items != nil:
		return schema.Items.Schema
	case schema.AdditionalProperties != nil:
		return schema.AdditionalProperties.Schema
	}
	return nil
}
