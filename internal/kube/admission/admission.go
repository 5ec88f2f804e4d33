// Package admission does to a custom object what an API server does before it
// stores one, with the server's own code: it prunes, defaults and validates.
package admission

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// refuse returns one reason for which an API server would refuse an object. The message names the field.
func refuse(path fieldpath.Path, message, hint string) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{Code: "invalid-value", Path: path, Message: message, NamesField: true, Hint: hint}
}

// Validator admits the objects of one version of a CRD. It is safe for concurrent use.
type Validator struct {
	// CRD is what it was made from. Nobody may change it.
	CRD *apiextensionsv1.CustomResourceDefinition

	structural *structuralschema.Structural
	schema     validation.SchemaValidator
	rules      *cel.Validator
	namespaced bool
	ownStatus  bool
}

// New returns the Validator for one version of a CRD.
func New(crd *apiextensionsv1.CustomResourceDefinition, version string) (*Validator, error) {
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	if i < 0 || crd.Spec.Versions[i].Schema == nil || crd.Spec.Versions[i].Schema.OpenAPIV3Schema == nil {
		return nil, fmt.Errorf("CRD %s has no schema for version %s", crd.Name, version)
	}
	served := crd.Spec.Versions[i]
	v := &Validator{
		CRD:        crd,
		namespaced: crd.Spec.Scope != apiextensionsv1.ClusterScoped,
		ownStatus:  served.Subresources != nil && served.Subresources.Status != nil,
	}
	props := &apiextensions.JSONSchemaProps{}
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(served.Schema.OpenAPIV3Schema, props, nil)
	if err == nil {
		v.structural, err = structuralschema.NewStructural(props)
	}
	if err == nil {
		v.schema, _, err = validation.NewSchemaValidator(props)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema of CRD %s: %w", crd.Name, err)
	}
	v.rules = cel.NewValidator(v.structural, true, celconfig.PerCallLimit)
	return v, nil
}

// Admit returns a pruned and defaulted copy of object, also if it is refused.
// old is the stored object for an update, and nil for a creation.
func (v *Validator) Admit(object, old map[string]any) (map[string]any, []diagnostic.Diagnostic) {
	out := runtime.DeepCopyJSON(object)
	if v.ownStatus {
		delete(out, "status")
	}
	var refusals []diagnostic.Diagnostic
	pruned := pruning.PruneWithOptions(out, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	for _, text := range pruned[:min(len(pruned), source.MaxProblems)] {
		path := fieldpath.Resolve(object, text)
		refusals = append(refusals, diagnostic.UnknownField(path, v.fieldsAt(path[:len(path)-1])))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(out, v.structural)
	defaulting.Default(out, v.structural)
	refusals = append(refusals, Metadata(out, v.namespaced, metavalidation.NameIsDNSSubdomain)...)

	errs := validation.ValidateCustomResource(nil, out, v.schema)
	errs = append(errs, objectmeta.Validate(context.Background(), nil, out, v.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.structural, out)...)
	if v.rules != nil && !slices.ContainsFunc(errs, blocksRules) {
		var before any
		if old != nil {
			before = old
		}
		broken, _ := v.rules.Validate(context.Background(), nil, v.structural, out, before, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	return out, append(refusals, reword(out, errs)...)
}

// blocksRules is true of the errors after which a server runs no CEL rules, since they assume the schema holds.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

var metadataFields = []string{"name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences"}

// Metadata checks the metadata of an object of any kind.
func Metadata(object map[string]any, namespaced bool, checkName metavalidation.ValidateNameFunc) (refusals []diagnostic.Diagnostic) {
	meta, found, strangers, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	switch {
	case err != nil:
		return malformed(object, err)
	case !found:
		return []diagnostic.Diagnostic{refuse(fieldpath.Of("metadata"), "metadata.name is required", "")}
	}
	for _, text := range strangers {
		refusals = append(refusals, diagnostic.UnknownField(fieldpath.Resolve(object, text), metadataFields))
	}
	if !namespaced {
		meta.Namespace = "" // A server drops it without complaint.
	}
	return append(refusals, reword(object, metavalidation.ValidateObjectMeta(meta, namespaced, checkName, field.NewPath("metadata")))...)
}

// malformed finds the values for which metadata cannot be decoded, since err does not say.
func malformed(object map[string]any, err error) (refusals []diagnostic.Diagnostic) {
	paths := []fieldpath.Path{fieldpath.Of("metadata", "name"), fieldpath.Of("metadata", "namespace")}
	for _, name := range []string{"labels", "annotations"} {
		values, _ := fieldpath.Of("metadata", name).In(object).(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			paths = append(paths, fieldpath.Of("metadata", name, key))
		}
	}
	for _, path := range paths {
		if _, isText := path.In(object).(string); !isText && path.In(object) != nil {
			refusals = append(refusals, refuse(path, path.String()+" must be a string", "put it in quotes"))
		}
	}
	if refusals == nil {
		return []diagnostic.Diagnostic{refuse(fieldpath.Of("metadata"), "metadata: "+err.Error(), "")}
	}
	return refusals
}

func (v *Validator) fieldsAt(path fieldpath.Path) []string {
	s := v.structural
	for _, step := range path {
		name, isKey := step.Name, step.Name != ""
		switch property, declared := s.Properties[name]; {
		case isKey && declared:
			s = &property
		case isKey && s.AdditionalProperties != nil && s.AdditionalProperties.Structural != nil:
			s = s.AdditionalProperties.Structural
		case !isKey && s.Items != nil:
			s = s.Items
		default:
			return nil
		}
	}
	return slices.Collect(maps.Keys(s.Properties))
}

var (
	inBody    = regexp.MustCompile(`^.*? in body `)
	wrongType = regexp.MustCompile(`^must be of type (\S+): "(integer|number|boolean|string|object|array|null)"$`)
)

const intOrString = "integer,string"

// withoutEchoes leaves one of the four errors that the server has for a value such as 0.5 in a quantity.
func withoutEchoes(errs field.ErrorList) field.ErrorList {
	kept := slices.Clone(errs)
	for _, cause := range errs {
		if strings.Contains(cause.Detail, "must be of type "+intOrString+":") {
			kept = slices.DeleteFunc(kept, func(err *field.Error) bool {
				return err != cause && (err.Field == cause.Field || strings.HasPrefix(err.Detail, strconv.Quote(cause.Field)+" must validate") || strings.HasSuffix(err.Detail, " in "+cause.Field))
			})
		}
	}
	return kept
}

// reword keeps a server's errors from naming each field twice.
func reword(object map[string]any, errs field.ErrorList) []diagnostic.Diagnostic {
	errs = withoutEchoes(errs)
	refusals := make([]diagnostic.Diagnostic, len(errs))
	for i, err := range errs {
		refusals[i] = refuse(nil, "", "")
		r := &refusals[i]
		name := "the object"
		if err.Field != "<nil>" && err.Field != "" {
			name, r.Path = err.Field, fieldpath.Resolve(object, err.Field)
		}
		detail := inBody.ReplaceAllString(err.Detail, "")
		switch types := wrongType.FindStringSubmatch(detail); {
		case err.Type == field.ErrorTypeRequired:
			r.Message = name + " is required"
		case types != nil:
			r.Message = fmt.Sprintf("%s must be of type %s, not %s", name, types[1], types[2])
			if types[1] == intOrString {
				r.Message = fmt.Sprintf("%s must be an integer or a string, not %s", name, types[2])
			}
			if (types[1] == "string" || types[1] == intOrString) && types[2] != "object" && types[2] != "array" {
				r.Hint = "put it in quotes"
			}
		case detail != err.Detail:
			r.Message = name + " " + detail
		case err.Type == field.ErrorTypeInvalid:
			r.Message = name + ": " + detail
		default:
			r.Message = name + ": " + err.ErrorBody()
		}
	}
	slices.SortStableFunc(refusals, func(a, b diagnostic.Diagnostic) int { return strings.Compare(a.Message, b.Message) })
	return refusals
}
