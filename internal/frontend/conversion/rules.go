package conversion

import (
	"encoding/json"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

// AnnotationRules on a CRD holds its Rules. With them the CRD alone says how to
// convert, so conversion goes on whatever becomes of the definition.
const AnnotationRules = "internal.weft.kro.run/conversion"

// Rules are what conversion needs beside the schemas of a CRD.
type Rules struct {
	// Current is the version that the others convert to and from.
	Current    string         `json:"current"`
	Delimiters api.Delimiters `json:"delimiters,omitempty"`
	// Previous is as in the definition. Their specs are not read.
	Previous []api.PreviousVersion `json:"previous"`
}

// String encodes the rules for AnnotationRules.
func (r Rules) String() string {
	previous := make([]api.PreviousVersion, len(r.Previous))
	for i, v := range r.Previous {
		previous[i] = api.PreviousVersion{APIVersion: v.APIVersion, Renamed: v.Renamed, Dropped: v.Dropped, ToCurrent: v.ToCurrent, FromCurrent: v.FromCurrent}
	}
	r.Previous = previous
	return canonical(r)
}

// canonical encodes a value with sorted keys, however its free-form parts were spelt.
func canonical(value any) string {
	var decoded any
	_ = json.Unmarshal([]byte(encode(value)), &decoded)
	return encode(decoded)
}

// Digest identifies how the objects of a CRD are converted.
func Digest(crd *apiextensionsv1.CustomResourceDefinition) string {
	specs := map[string]any{}
	for _, v := range crd.Spec.Versions {
		specs[v.Name] = SpecOf(crd, v.Name)
	}
	return digest(crd.Annotations[AnnotationRules] + canonical(specs))
}

// FromCRD returns the Converter of a CRD that has AnnotationRules.
func FromCRD(crd *apiextensionsv1.CustomResourceDefinition, limits graph.Limits) (*Converter, error) {
	var rules Rules
	if err := json.Unmarshal([]byte(crd.Annotations[AnnotationRules]), &rules); err != nil || SpecOf(crd, rules.Current) == nil {
		return nil, fmt.Errorf("CRD %s has no usable annotation %s", crd.Name, AnnotationRules)
	}
	// The rules were accepted once. If an expression no longer compiles, it fails for each object, which loses nothing.
	return Compile(crd, rules, limits, new(graph.Report).Root()), nil
}
