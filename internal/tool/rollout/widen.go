package rollout

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/pkg/api"
)

// widener widens an earlier schema until it holds all that instances may have stored since.
type widener struct {
	// types has the named types of both schemas.
	types map[string]any
	// kept has the path of each part that is not as it was.
	kept []string
}

// widen returns the earlier schema with those parts of the current one that cannot go, and their paths.
func widen(earlier, current api.Schema) (api.Schema, []string) {
	k := widener{types: fieldsOf(earlier.Types)}
	maps.Copy(k.types, fieldsOf(current.Types))
	earlier.Spec = k.mergeRaw("schema.spec", earlier.Spec, current.Spec)
	earlier.Types = k.mergeRaw("schema.types", earlier.Types, current.Types)
	earlier.AdditionalVersions = slices.Clone(earlier.AdditionalVersions)
	for _, version := range current.AdditionalVersions {
		if !serves(earlier, version.Name) {
			earlier.AdditionalVersions = append(earlier.AdditionalVersions, version)
			k.kept = append(k.kept, "version "+version.Name)
		}
	}
	k.keepVersions(&earlier, current)
	if earlier.Scale == nil && current.Scale != nil {
		earlier.Scale, k.kept = current.Scale, append(k.kept, "schema.scale")
	}
	return earlier, k.kept
}

func fieldsOf(raw runtime.RawExtension) map[string]any {
	var fields map[string]any
	if utiljson.Unmarshal(raw.Raw, &fields) != nil || fields == nil {
		return map[string]any{}
	}
	return fields
}

func (k *widener) mergeRaw(path string, earlier, current runtime.RawExtension) runtime.RawExtension {
	fields, before := fieldsOf(earlier), len(k.kept)
	if k.merge(path, fields, fieldsOf(current)); len(k.kept) == before {
		return earlier
	}
	data, _ := json.Marshal(fields) // they came from JSON
	return runtime.RawExtension{Raw: data}
}

func (k *widener) merge(path string, earlier, current map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		was, existed := earlier[name]
		wasFields, wasObject := was.(map[string]any)
		fields, isObject := current[name].(map[string]any)
		switch {
		case wasObject && isObject:
			k.merge(path+"."+name, wasFields, fields)
		case !existed || k.narrows(current[name], was):
			earlier[name], k.kept = current[name], append(k.kept, path+"."+name)
		}
	}
}

// narrows reports whether a declaration refuses values that the current one allows.
func (k *widener) narrows(current, earlier any) bool {
	if reflect.DeepEqual(current, earlier) {
		return false
	}
	crd := func(declaration any) *apiextensionsv1.CustomResourceDefinition {
		schema, _ := simpleschema.Parse(map[string]any{"field": declaration}, k.types, 0) // both were accepted once
		return &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Served: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema}}},
		}}
	}
	return len(crdcompat.Breaking(crd(current), crd(earlier))) > 0
}
