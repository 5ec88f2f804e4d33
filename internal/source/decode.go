package source

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// Decode fills the struct that into points to, by its JSON tags. It reports each
// unknown key and each value of the wrong type, and fills in the rest.
func (d *Document) Decode(into any) []diagnostic.Diagnostic {
	c := &shapeCheck{document: d}
	data, err := json.Marshal(c.fit(d.Object, reflect.TypeOf(into), nil))
	if err == nil {
		err = utiljson.Unmarshal(data, into)
	}
	if err != nil {
		c.problems = append(c.problems, d.Problem(nil, "invalid-value", err.Error(), ""))
	}
	return c.problems
}

type shapeCheck struct {
	document *Document
	problems []diagnostic.Diagnostic
}

// fit returns value without the parts that t cannot hold.
func (c *shapeCheck) fit(value any, t reflect.Type, path fieldpath.Path) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || t.Kind() == reflect.Interface {
		return value
	}
	target := reflect.New(t).Interface()
	_, custom := target.(json.Unmarshaler)
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case !custom && isObject && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return c.fitObject(object, t, path)
	case !custom && isList && t.Kind() == reflect.Slice:
		out := make([]any, len(list))
		for i, item := range list {
			out[i] = c.fit(item, t.Elem(), path.With(i))
		}
		return out
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	if err == nil {
		return value
	}
	message, hint := fmt.Sprintf("%s: %v", path, err), ""
	if !custom {
		message = fmt.Sprintf("%s must be %s, not %s", path, describe(t), describe(reflect.TypeOf(value)))
	}
	if t.Kind() == reflect.String && !isObject && !isList {
		hint = "put it in quotes"
	} else if t.Kind() == reflect.Slice && !custom {
		hint = `start each item on a line of its own, with "- "`
	}
	c.problems = append(c.problems, c.document.Problem(path, "invalid-value", message, hint))
	return nil
}

func (c *shapeCheck) fitObject(object map[string]any, t reflect.Type, path fieldpath.Path) map[string]any {
	out, fields := map[string]any{}, jsonFields(t)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		field := fields[key]
		if t.Kind() == reflect.Map {
			field = t.Elem()
		}
		if field == nil && len(c.problems) >= MaxProblems {
			continue
		}
		if field == nil {
			c.problems = append(c.problems, c.document.Locate(diagnostic.UnknownField(path.With(key), slices.Collect(maps.Keys(fields)))))
			continue
		}
		out[key] = c.fit(object[key], field, path.With(key))
	}
	return out
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "an integer"
	}
}
