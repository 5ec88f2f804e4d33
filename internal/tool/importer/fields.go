package importer

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/source/fieldpath"
)

// Field asks for a value of the objects to become a field of the instance's spec.
type Field struct {
	Name string
	// Object is KIND or KIND/NAME. If it is empty, every object that has the path is meant.
	Object string
	Path   fieldpath.Path
}

var (
	fieldFlag = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9_]*)=(?:([a-zA-Z][a-zA-Z0-9]*(?:/[^\[]+)?):)?(.+)$`)
	identity  = regexp.MustCompile(`^(apiVersion|kind|metadata(\.name|\.namespace)?)$`)
)

// ParseField reads NAME=PATH, NAME=KIND:PATH or NAME=KIND/NAME:PATH.
func ParseField(flag string) (Field, error) {
	match := fieldFlag.FindStringSubmatch(flag)
	if match == nil {
		return Field{}, fmt.Errorf("--field %s: write a name of letters and digits, then a path, as in image=Deployment/web:spec.template.spec.containers[0].image", flag)
	}
	path, err := fieldpath.Parse(match[3])
	switch {
	case err != nil:
		return Field{}, fmt.Errorf("--field %s: %w", flag, err)
	case path.HasEvery():
		return Field{}, fmt.Errorf("--field %s: name one item, as [0] or [name=app]; repeat --field %s for others", flag, match[1])
	case identity.MatchString(path.String()):
		return Field{}, fmt.Errorf("--field %s: %s says which object it is; names follow the instance's, which --name sets", flag, path)
	}
	return Field{Name: match[1], Object: match[2], Path: path}, nil
}

func (f Field) selects(r *resource) bool {
	kind, name, named := strings.Cut(f.Object, "/")
	return f.Object == "" || strings.EqualFold(kind, r.kind.Kind) && (!named || name == r.name)
}

func (c *conversion) addFields() error {
	for _, f := range c.Fields {
		if err := c.addField(f); err != nil {
			return fmt.Errorf("--field %s: %w", f.Name, err)
		}
	}
	return nil
}

func (c *conversion) addField(f Field) error {
	if _, chosen := c.values[f.Name]; !chosen && c.schema[f.Name] != nil {
		return fmt.Errorf("a Secret's values have that field already; choose another name")
	}
	var selected, found []string
	for _, r := range c.resources {
		if !f.selects(r) {
			continue
		}
		selected = append(selected, r.String())
		if r.kind == secretKind && f.Path[0].Name != "metadata" && r.document.Value(f.Path) != nil {
			return fmt.Errorf("the values of %s are not written out; they have the field %s", r, r.id)
		}
		value := f.Path.In(r.template)
		if value == nil {
			continue
		}
		found = append(found, r.String())
		switch earlier, chosen := c.values[f.Name]; {
		case someText(value, func(t text) bool { return t[0].expression != "" }):
			return fmt.Errorf("%s of %s overlaps with another field", f.Path, r)
		case c.holdsSecretValue(value) && f.Path[len(f.Path)-1].Name != "image":
			return fmt.Errorf("%s of %s repeats a Secret's value, which is not written out", f.Path, r)
		case chosen && !reflect.DeepEqual(earlier, value):
			return fmt.Errorf("it would have two values, one of them from %s; choose one object, as in %s=%s:%s", r, f.Name, found[0], f.Path)
		}
		c.values[f.Name], c.schema[f.Name] = value, typeOf(value)+" | required=true"
		set(r.template, f.Path, expression("schema.spec."+f.Name))
	}
	if len(selected) == 0 {
		return fmt.Errorf("there is no %s; the objects are %s", f.Object, strings.Trim(fmt.Sprint(c.resources), "[]"))
	}
	if len(found) == 0 {
		return fmt.Errorf("%s is not set in %s", f.Path, strings.Join(selected, ", "))
	}
	return nil
}

// set replaces the value at a path that exists.
func set(object map[string]any, path fieldpath.Path, value any) {
	last := path[len(path)-1:]
	switch parent := path[:len(path)-1].In(object).(type) {
	case map[string]any:
		parent[last[0].Name] = value
	case []any:
		at := last[0].Index
		if last[0].Key != "" {
			at = slices.IndexFunc(parent, func(item any) bool { return last.In([]any{item}) != nil })
		}
		parent[at] = value
	}
}

// typeOf returns a value's type in SimpleSchema.
func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "float"
	case []any:
		if len(value) == 0 {
			return "[]object"
		}
		return "[]" + typeOf(value[0])
	case map[string]any:
		for _, field := range value {
			if _, isText := field.(string); !isText {
				return "object"
			}
		}
		if len(value) > 0 {
			return "map[string]string"
		}
	}
	return "object"
}
