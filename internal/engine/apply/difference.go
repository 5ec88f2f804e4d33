package apply

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Difference is one field that a write changes. A value is nil where the field is absent.
type Difference struct {
	Path          graph.FieldPath
	Before, After any
}

// Differences compares two states of a child, but for status and for what the
// server and Weft keep for themselves.
func Differences(before, after *kube.Object) ([]Difference, error) {
	var sides [2]map[string]any
	for n, object := range []*kube.Object{before, after} {
		if err := object.Decode(&sides[n]); err != nil {
			return nil, err
		}
		delete(sides[n], "status")
		metadata := mapAt(sides[n], "metadata")
		for _, field := range untrackedMetadata {
			delete(metadata, field)
		}
		for _, field := range []string{"labels", "annotations"} {
			values := map[string]any{}
			maps.Copy(values, mapAt(metadata, field))
			maps.DeleteFunc(values, func(key string, _ any) bool { return isRecord(key) })
			metadata[field] = values
		}
	}
	return compare(nil, sides[0], sides[1]), nil
}

// conversionPrefix starts the annotations that carry spec values from one version of a kind to another.
const conversionPrefix = "conversion.weft.kro.run/"

func isRecord(key string) bool {
	return key == annotationWave || key == annotationNodePath || strings.HasPrefix(key, kube.InternalPrefix) || strings.HasPrefix(key, conversionPrefix) || key != api.LabelManagedBy && slices.Contains(ownershipLabels, key)
}

func compare(path graph.FieldPath, before, after any) []Difference {
	path = slices.Clip(path)
	var differences []Difference
	beforeObject, wasObject := before.(map[string]any)
	afterObject, isObject := after.(map[string]any)
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	switch {
	case wasObject && isObject:
		both := maps.Clone(beforeObject)
		maps.Copy(both, afterObject)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			differences = append(differences, compare(append(path, graph.Step{Name: key}), beforeObject[key], afterObject[key])...)
		}
	case wasList && isList && len(beforeList) == len(afterList):
		for n := range beforeList {
			differences = append(differences, compare(append(path, graph.Step{Index: n}), beforeList[n], afterList[n])...)
		}
	case !reflect.DeepEqual(before, after):
		differences = append(differences, Difference{Path: path, Before: before, After: after})
	}
	return differences
}
