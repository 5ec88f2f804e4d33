package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// Chunk is the text of one document, not parsed yet. It may be empty, or a List of several objects.
type Chunk struct {
	file *file
	// start is the offset of text in the file.
	start int
	text  string
	json  bool

	once      sync.Once
	documents []*Document
	problems  []diagnostic.Diagnostic
}

// File is the path of the chunk's file.
func (c *Chunk) File() string { return c.file.name }

var simpleValue = regexp.MustCompile(`^ +["']?([\w./-]+)["']?\s*(?: #.*\s*)?$`)

// Peek returns the name-like string under keys, without parsing, which for a
// folder of CRDs would take most of a command's time. It returns "" if there is
// none, or if the chunk's layout is too unusual to tell.
func (c *Chunk) Peek(keys ...string) string {
	if c.json {
		return gjson.Get(c.text, strings.Join(keys, ".")).Str
	}
	parent, level := -1, -1
	for line := range strings.Lines(c.text) {
		body := strings.TrimLeft(line, " ")
		indent := len(line) - len(body)
		if level >= 0 && indent > level || strings.TrimSpace(body) == "" || body[0] == '#' {
			continue
		}
		if indent <= parent {
			break
		}
		level = indent
		rest, ok := strings.CutPrefix(body, keys[0]+":")
		if !ok {
			continue
		}
		if keys = keys[1:]; len(keys) == 0 {
			if match := simpleValue.FindStringSubmatch(rest); match != nil {
				return match[1]
			}
			break
		}
		parent, level = indent, -1
	}
	return ""
}

// MayHold reports whether the chunk could be an object of a kind, or a List with one, also if it does not parse.
func (c *Chunk) MayHold(kind string) bool {
	if own := c.Peek("kind"); own != "" && !strings.HasSuffix(own, "List") {
		return own == kind
	}
	return strings.Contains(c.text, kind)
}

// Parse returns the chunk's object, or the items of its List. It parses only
// once, so whoever shares a chunk must not change its objects.
func (c *Chunk) Parse() ([]*Document, []diagnostic.Diagnostic) {
	c.once.Do(func() {
		// Problems end up in the logs of CI, where no line of a Secret belongs.
		if c.documents, c.problems = c.parse(); len(c.problems) > 0 && c.MayHold("Secret") {
			diagnostic.DropSource(c.problems)
		}
	})
	return slices.Clone(c.documents), slices.Clone(c.problems)
}

func (c *Chunk) parse() (documents []*Document, problems []diagnostic.Diagnostic) {
	if len(c.text) > maxDocumentBytes && !strings.HasSuffix(c.Peek("kind"), "List") {
		return nil, []diagnostic.Diagnostic{c.tooLarge("the document")}
	}
	roots, err := c.nodes()
	if err != nil {
		return nil, []diagnostic.Diagnostic{c.explain(err, false)}
	}
	for _, root := range roots {
		value, found := c.value(root)
		if problems = append(problems, found...); diagnostic.Err(found) == nil {
			objects, found := (&Document{file: c.file, root: root}).objects(value, nil)
			documents, problems = append(documents, objects...), append(problems, found...)
		}
	}
	return documents, problems
}

// value converts a document as kubectl does, which differs from the YAML decoder in what is a boolean.
func (c *Chunk) value(root *node) (value any, problems []diagnostic.Diagnostic) {
	if limit := max(maxDocumentBytes, 2*len(c.text)); root.size > limit {
		return nil, []diagnostic.Diagnostic{c.tooLarge("with its aliases expanded, the document")}
	}
	if problems = c.file.checkKeys(root, true, nil); diagnostic.Err(problems) != nil {
		return nil, problems
	}
	data, err := []byte(c.file.text[root.documentStart:root.documentEnd]), error(nil)
	if !c.json {
		data, err = yaml.YAMLToJSON(data)
	}
	if err == nil {
		err = utiljson.Unmarshal(data, &value)
	}
	if err != nil {
		return nil, []diagnostic.Diagnostic{c.explain(err, true)}
	}
	return value, problems
}

// objects returns the document, or the items of the list that it is. list is the List that holds it, if any.
func (d *Document) objects(value any, list *Document) (documents []*Document, problems []diagnostic.Diagnostic) {
	items, _ := value.([]any)
	var path fieldpath.Path
	d.Object, _ = value.(map[string]any)
	switch {
	case d.Kind() == "List", strings.HasSuffix(d.Kind(), "List") && d.Object["items"] != nil && d.Name() == "":
		items, _ = d.Object["items"].([]any)
		path = fieldpath.Of("items")
	case d.Object != nil:
		// The API server leaves the kind out of the items of a typed list.
		if list != nil && list.Kind() != "List" && list.Kind() != "" && d.Kind() == "" {
			d.Object["apiVersion"], d.Object["kind"] = list.APIVersion(), strings.TrimSuffix(list.Kind(), "List")
		}
		return []*Document{d}, nil
	case d.root.kind == yamlv3.SequenceNode && fieldpath.Of(0, "kind").In(value) != nil:
	case value == nil || d.file.inFolder:
		return nil, nil
	default:
		return nil, []diagnostic.Diagnostic{d.Problem(nil, "syntax", "the document is not an object", "a manifest starts with apiVersion and kind")}
	}
	for i, item := range items {
		objects, found := d.Within(path.With(i)).objects(item, d)
		documents, problems = append(documents, objects...), append(problems, found...)
	}
	return documents, problems
}

func (c *Chunk) tooLarge(what string) diagnostic.Diagnostic {
	return c.file.problem(c.start, "too-large", fmt.Sprintf("%s is larger than the limit of %d MiB", what, maxDocumentBytes>>20),
		"an API server would not store it; make it smaller")
}
