package conversion

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"example.com/weft/internal/kube/openapi"
)

// Schema is the spec of one version, to check objects against. It is safe for concurrent use.
type Schema struct {
	version *version
	// validators are built on first use, since compiling the rules is slow.
	validators func() (validation.SchemaValidator, *cel.Validator)
}

// NewSchema prepares the schema of a spec.
func NewSchema(spec *apiextensionsv1.JSONSchemaProps) *Schema {
	s := &Schema{version: newVersion("", spec)}
	s.validators = sync.OnceValues(func() (validation.SchemaValidator, *cel.Validator) {
		// None of this can fail for a CRD that has been validated.
		var internal apiextensions.JSONSchemaProps
		_ = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(spec, &internal, nil)
		validator, _, _ := validation.NewSchemaValidator(&internal)
		return validator, cel.NewValidator(new(s.version.defaults.Properties["spec"]), false, celconfig.PerCallLimit)
	})
	return s
}

// SpecOf returns the schema of the spec in one version of a CRD, or nil.
func SpecOf(crd *apiextensionsv1.CustomResourceDefinition, name string) *apiextensionsv1.JSONSchemaProps {
	if root := openapi.RootOf(crd, name); root != nil {
		return new(root.Properties["spec"])
	}
	return nil
}

// Default returns a copy of a spec as the API server would default it.
func (s *Schema) Default(spec any) any { return s.version.defaulted(spec) }

// Keeps reports whether it has every field of another schema, with the same type and no new default.
func (s *Schema) Keeps(other *Schema) bool { return s.version.shape.keeps(other.version.shape) }

// Check returns the reasons for which an API server would refuse a defaulted
// spec in a new object. They quote no value, since it may be sensitive.
func (s *Schema) Check(spec any) []string {
	if spec == nil {
		spec = map[string]any{}
	}
	if s.version.defaults == nil {
		return []string{"spec: its schema is not structural"}
	}
	at := field.NewPath("spec")
	validator, rules := s.validators()
	errs := validation.ValidateCustomResource(at, spec, validator)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.version.defaults, map[string]any{"spec": spec})...)
	// Rules assume that the schema holds.
	if len(errs) == 0 && rules != nil {
		errs, _ = rules.Validate(context.Background(), at, new(s.version.defaults.Properties["spec"]), spec, nil, celconfig.RuntimeCELCostBudget)
	}
	reasons := make([]string, len(errs))
	for i, err := range errs {
		detail := err.Detail
		if _, rest, found := strings.Cut(detail, " in body "); found {
			detail, _, _ = strings.Cut(rest, `: "`)
		}
		if detail == "" {
			detail = strings.ToLower(err.Type.String())
		}
		reasons[i] = err.Field + ": " + detail
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
