package standin

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

var (
	reference = regexp.MustCompile(`\$\{([^}]*)\}`)
	fieldPath = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
)

// lookup finds the value at a path.
type lookup func(path []string) (any, bool)

// fieldsOf looks into obj. A number steps into a list.
func fieldsOf(obj map[string]any) lookup {
	return func(path []string) (any, bool) {
		var at any = obj
		for _, step := range path {
			switch v := at.(type) {
			case map[string]any:
				at = v[step]
			case []any:
				i, err := strconv.Atoi(step)
				if err != nil || i < 0 || i >= len(v) {
					return nil, false
				}
				at = v[i]
			default:
				return nil, false
			}
		}
		return at, at != nil
	}
}

// expand copies value with its references filled in. place names it in errors.
func expand(place string, value any, find lookup) (any, error) {
	switch v := value.(type) {
	case map[string]any:
		return expandMap(place, v, find)
	case []any:
		out, errs := make([]any, len(v)), make([]error, len(v))
		for i, item := range v {
			out[i], errs[i] = expand(fmt.Sprintf("%s[%d]", place, i), item, find)
		}
		return out, errors.Join(errs...)
	case string:
		// A reference that stands alone keeps its type.
		if m := reference.FindStringSubmatch(v); m != nil && m[0] == v {
			return resolve(place, m[1], find)
		}
		return expandText(place, v, find)
	default:
		return v, nil
	}
}

func expandMap(place string, fields map[string]any, find lookup) (map[string]any, error) {
	out := make(map[string]any, len(fields))
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value, err := expand(place+"."+key, fields[key], find)
		out[key], errs = value, append(errs, err)
	}
	return out, errors.Join(errs...)
}

func expandText(place, text string, find lookup) (string, error) {
	var errs []error
	out := reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, err := resolve(place, ref[2:len(ref)-1], find)
		switch value.(type) {
		case map[string]any, []any:
			err = fmt.Errorf("%s: %s is a map or a list, which cannot be part of a text; name one of its fields", place, ref)
		}
		errs = append(errs, err)
		return fmt.Sprint(value)
	})
	return out, errors.Join(errs...)
}

func resolve(place, path string, find lookup) (any, error) {
	path = strings.TrimSpace(path)
	if !fieldPath.MatchString(path) {
		return nil, fmt.Errorf("%s: ${%s} is not a field path; write one such as ${metadata.name} or ${spec.ports.0.port}", place, path)
	}
	value, found := find(strings.Split(path, "."))
	if !found {
		return nil, fmt.Errorf("%s: the object has no field %s", place, path)
	}
	switch value.(type) {
	case map[string]any, []any:
		return runtime.DeepCopyJSONValue(value), nil
	}
	return value, nil
}

func (s *Secret) expand(find lookup) (*Secret, error) {
	var errs []error
	text := func(field, value string) string {
		out, err := expandText("spec.secret."+field, value, find)
		errs = append(errs, err)
		return out
	}
	out := &Secret{Name: text("name", s.Name), Namespace: text("namespace", s.Namespace), StringData: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(s.StringData)) {
		out.StringData[key] = text("stringData."+key, s.StringData[key])
	}
	return out, errors.Join(errs...)
}
