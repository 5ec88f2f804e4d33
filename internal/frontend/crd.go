package frontend

import (
	"encoding/json"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/kube/openapi"
)

// The descriptions are kro's, so that taking over a CRD changes no more than it must.
var defaultColumns = []apiextensionsv1.CustomResourceColumnDefinition{
	{Name: "State", Type: "string", JSONPath: ".status.state", Description: "The state of a ResourceGraphDefinition instance"},
	{Name: "Ready", Type: "string", JSONPath: `.status.conditions[?(@.type=="Ready")].status`, Description: "Whether a ResourceGraphDefinition instance is ready"},
	{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "Age of the resource"},
	// These show with kubectl get -o wide.
	{Name: "Revision", Type: "integer", Priority: 1, JSONPath: ".status.graph.revision", Description: "The revision of the definition that serves the instance"},
	{Name: "Message", Type: "string", Priority: 1, JSONPath: `.status.conditions[?(@.type=="Ready")].message`, Description: "Why the instance is not ready"},
}

// buildCRD gives the kind its schema, and returns the CRD as JSON.
func (c *definitionCompiler) buildCRD(spec apiextensionsv1.JSONSchemaProps, status *cel.Schema) []byte {
	root := c.rootSchema(spec, status)
	c.kind.Schema = openapi.Object(root)
	c.checkScale()

	crd := c.newCRD(root)
	c.addPreviousVersions(crd)
	for _, version := range crd.Spec.Versions {
		c.versions = append(c.versions, version.Name)
	}
	c.validateCRD(crd)
	data, err := json.Marshal(crd)
	if err != nil {
		c.root.Field("schema").Errorf(graph.CodeCRD, "the CRD cannot be written: %v", err)
	}
	c.checkSize(crd, len(data))
	return data
}

func (c *definitionCompiler) rootSchema(spec apiextensionsv1.JSONSchemaProps, status *cel.Schema) *apiextensionsv1.JSONSchemaProps {
	statusProps := toProps(withOwnFields(status))
	if _, defined := status.Properties["observedGeneration"]; !defined {
		// Without it, kstatus takes an instance that has no status yet for finished.
		statusProps.Default = &apiextensionsv1.JSON{Raw: []byte(`{"observedGeneration":0}`)}
	}
	root := &apiextensionsv1.JSONSchemaProps{Type: "object", Description: c.spec.Schema.Description, Properties: map[string]apiextensionsv1.JSONSchemaProps{
		"apiVersion": {Type: "string"},
		"kind":       {Type: "string"},
		"metadata":   {Type: "object"},
		"spec":       spec,
		"status":     statusProps,
	}}
	root.XValidations = specRequirement(&spec, c.needsSpec)
	return root
}

// SpecRule is the rule at the root of a CRD by which an instance must have a spec.
// Listing spec as required would refuse every write to an instance that was
// admitted without one, even the removal of its finalizer.
const SpecRule = "has(self.spec) || (oldSelf.hasValue() && !has(oldSelf.value().spec))"

// specRequirement returns the rules at the root. emptyIsInvalid says that a validation refuses an empty spec.
func specRequirement(spec *apiextensionsv1.JSONSchemaProps, emptyIsInvalid bool) apiextensionsv1.ValidationRules {
	needed := slices.DeleteFunc(slices.Clone(spec.Required), func(name string) bool { return spec.Properties[name].Default != nil })
	message := "it must set " + strings.Join(strings.Fields(graph.Listed(needed)), " ")
	if len(needed) == 0 {
		if !emptyIsInvalid {
			return nil
		}
		message = "an empty spec does not pass the kind's validations"
	}
	return apiextensionsv1.ValidationRules{{
		Rule: SpecRule, OptionalOldSelf: new(true), FieldPath: ".spec", Reason: new(apiextensionsv1.FieldValueRequired), Message: message,
	}}
}

func toProps(s *cel.Schema) apiextensionsv1.JSONSchemaProps {
	if s == nil || s.Type == "" {
		return apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}
	}
	props := apiextensionsv1.JSONSchemaProps{Type: s.Type, Format: s.Format}
	switch {
	case s.Type == "array":
		props.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(toProps(s.Items))}
	case s.Values != nil && len(s.Properties) == 0:
		props.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(toProps(s.Values))}
	case s.Open || s.Values != nil:
		props.XPreserveUnknownFields = new(true)
	}
	if len(s.Properties) > 0 {
		props.Properties = make(map[string]apiextensionsv1.JSONSchemaProps, len(s.Properties))
		for name, property := range s.Properties {
			props.Properties[name] = toProps(property)
		}
	}
	return props
}

func (c *definitionCompiler) newCRD(root *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.CustomResourceDefinition {
	kind, s := c.kind, c.spec.Schema
	stored := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: kind.Version, Served: true, Storage: true,
		Schema:                   &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
		Subresources:             &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}, Scale: s.Scale},
		AdditionalPrinterColumns: defaultColumns,
	}
	if len(s.AdditionalPrinterColumns) > 0 {
		stored.AdditionalPrinterColumns = s.AdditionalPrinterColumns
	}
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: kind.Plural + "." + kind.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group,
			Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: kind.Kind, ListKind: kind.Kind + "List", Singular: strings.ToLower(kind.Kind), Plural: kind.Plural,
				ShortNames: s.ShortNames, Categories: s.Categories,
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{stored},
		},
	}
	if kind.Namespaced {
		crd.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	if s.Metadata != nil {
		crd.Labels, crd.Annotations = s.Metadata.Labels, s.Metadata.Annotations
	}
	for _, additional := range s.AdditionalVersions {
		version := stored
		version.Name, version.Storage, version.Deprecated = additional.Name, false, additional.Deprecated
		crd.Spec.Versions = append(crd.Spec.Versions, version)
	}
	return crd
}

// checkScale checks what the API server does not: that the paths lead to fields.
func (c *definitionCompiler) checkScale() {
	scale := c.spec.Schema.Scale
	if scale == nil {
		return
	}
	check := func(name, text, wanted string) {
		if !strings.HasPrefix(text, ".spec.") && !strings.HasPrefix(text, ".status.") {
			return
		}
		at, names := c.root.Field("schema", "scale", name), strings.Split(text[1:], ".")
		c.used.Add(names)
		// The API server demands a path in status, but scaling works though nothing is there.
		missing := at
		if names[0] == "status" {
			missing = at.Lenient()
		}
		if s, ok := graph.CheckField(names, c.kind.Schema, missing); ok && s != nil && s.Type != "" && s.Type != wanted {
			at.Errorf(graph.CodeType, "%s must be %s, but is %s", text, graph.TypeWords(wanted), graph.TypeWords(s.Type))
		}
	}
	check("specReplicasPath", scale.SpecReplicasPath, "integer")
	check("statusReplicasPath", scale.StatusReplicasPath, "integer")
	if scale.LabelSelectorPath != nil {
		check("labelSelectorPath", *scale.LabelSelectorPath, "string")
	}
}
