package frontend

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/weft/graph"
)

// validateCRD runs the API server's own checks, on each version that has a schema of its own.
func (c *definitionCompiler) validateCRD(crd *apiextensionsv1.CustomResourceDefinition) {
	at, current := c.root.Field("schema"), crd.Spec.Versions[0]
	for _, err := range refusals(crd, current) {
		place, keyword := placeInCRD(at, err.Field)
		place.Errorf(graph.CodeCRD, "the API server would refuse the CRD: %s%s", keyword, describeFieldError(err))
	}
	for i, version := range crd.Spec.Versions[1+len(c.spec.Schema.AdditionalVersions):] {
		if version.Schema == current.Schema {
			continue
		}
		for _, err := range refusals(crd, version) {
			// All but the spec is as in the current version.
			if strings.Contains(err.Field, "openAPIV3Schema.properties[spec]") {
				place, keyword := placeInCRD(at.Field("previousVersions").Item(i), err.Field)
				place.Errorf(graph.CodeCRD, "the API server would refuse the CRD: %s%s", keyword, describeFieldError(err))
			}
		}
	}
}

// refusals checks a CRD as if it had only one of its versions.
func refusals(crd *apiextensionsv1.CustomResourceDefinition, version apiextensionsv1.CustomResourceDefinitionVersion) field.ErrorList {
	shallow := *crd
	version.Storage = true
	shallow.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
	apiextensionsv1.SetDefaults_CustomResourceDefinition(&shallow)
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&shallow, &internal, nil); err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), nil, err.Error())}
	}
	return validation.ValidateCustomResourceDefinition(context.Background(), &internal)
}

func describeFieldError(err *field.Error) string {
	if _, isText := err.BadValue.(string); isText || err.Detail == "" {
		return err.ErrorBody()
	}
	// Any other value is shown as a Go struct, which helps nobody.
	return strings.TrimPrefix(err.Detail, " in body ")
}

var (
	crdProperty = regexp.MustCompile(`\.properties\[([^\]]*)\]`)
	crdSpecRule = regexp.MustCompile(`openAPIV3Schema\.properties\[spec\]\.x-kubernetes-validations\[(\d+)\]`)
	crdListItem = regexp.MustCompile(`(additionalPrinterColumns|shortNames|categories)(?:\[(\d+)\])?`)
)

// placeInCRD finds the part of the definition that a field of the CRD comes
// from. For a schema it also returns the keyword at fault, to start a message.
func placeInCRD(at graph.Place, path string) (_ graph.Place, keyword string) {
	if match := crdSpecRule.FindStringSubmatch(path); match != nil {
		index, _ := strconv.Atoi(match[1]) // It is all digits.
		return at.Field("validations").Item(index).Field("rule"), ""
	}
	if properties := crdProperty.FindAllStringSubmatchIndex(path, -1); properties != nil {
		for _, match := range properties {
			at = at.Field(path[match[2]:match[3]])
		}
		if rest := path[properties[len(properties)-1][1]:]; rest != "" {
			keyword = rest[1:] + ": "
		}
		return at, keyword
	}
	if match := crdListItem.FindStringSubmatch(path); match != nil {
		at = at.Field(match[1])
		if index, err := strconv.Atoi(match[2]); err == nil {
			at = at.Item(index)
		}
		if _, name, found := strings.Cut(path, "]."); found {
			keyword = name + ": "
		}
		return at, keyword
	}
	if _, name, found := strings.Cut(path, ".scale."); found {
		return at.Field("scale", name), ""
	}
	for _, name := range []string{"labels", "annotations"} {
		if strings.HasPrefix(path, "metadata."+name) {
			return at.Field("metadata", name), ""
		}
	}
	return at, path + ": "
}
