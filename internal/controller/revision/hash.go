package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/pkg/api"
)

// These give the keys the order in which kro hashes them. Our additions come
// last and only when set, so a definition without any has kro's hash.
type (
	hashedSpec struct {
		Schema    hashedSchema     `json:"schema"`
		Resources []hashedResource `json:"resources,omitempty"`
		Variants  []hashedVariant  `json:"variants,omitempty"`
		Additions any              `json:"additions,omitempty"`
	}
	hashedSchema struct {
		Kind       string                                           `json:"kind"`
		APIVersion string                                           `json:"apiVersion"`
		Group      string                                           `json:"group"`
		Spec       any                                              `json:"spec"`
		Types      any                                              `json:"types"`
		Status     any                                              `json:"status"`
		Scope      apiextensionsv1.ResourceScope                    `json:"scope"`
		Columns    []apiextensionsv1.CustomResourceColumnDefinition `json:"additionalPrinterColumns,omitempty"`
		ShortNames []string                                         `json:"shortNames,omitempty"`
		Categories []string                                         `json:"categories,omitempty"`
		Metadata   *api.CRDMetadata                                 `json:"metadata,omitempty"`
		Additions  any                                              `json:"additions,omitempty"`
	}
	hashedResource struct {
		ID          string           `json:"id"`
		Template    any              `json:"template"`
		ExternalRef *api.ExternalRef `json:"externalRef,omitempty"`
		ReadyWhen   []string         `json:"readyWhen,omitempty"`
		IncludeWhen []string         `json:"includeWhen,omitempty"`
		ForEach     []api.Dimension  `json:"forEach,omitempty"`
		Additions   any              `json:"additions,omitempty"`
	}
	hashedVariant struct {
		Name      string           `json:"name"`
		When      string           `json:"when"`
		Resources []hashedResource `json:"resources"`
		Status    any              `json:"status"`
	}
)

// Hash identifies what a spec does to instances. It ignores the order of
// resources, and the rollout, which is read live.
func Hash(spec api.DefinitionSpec) string {
	schema := spec.Schema
	hashed := hashedSpec{
		Schema: hashedSchema{
			Kind: schema.Kind, APIVersion: schema.APIVersion, Group: cmp.Or(schema.Group, api.GroupVersion.Group),
			Spec: canonical(schema.Spec), Types: canonical(schema.Types), Status: canonical(schema.Status),
			Scope:   cmp.Or(schema.Scope, apiextensionsv1.NamespaceScoped),
			Columns: schema.AdditionalPrinterColumns, ShortNames: schema.ShortNames, Categories: schema.Categories, Metadata: schema.Metadata,
			Additions: fieldsBeyond(schema, "kind apiVersion group spec types status scope additionalPrinterColumns shortNames categories metadata"),
		},
		Resources: hashedResources(spec.Resources),
		Additions: fieldsBeyond(spec, "schema resources variants rollout"),
	}
	for _, variant := range spec.Variants {
		hashed.Variants = append(hashed.Variants, hashedVariant{variant.Name, variant.When, hashedResources(variant.Resources), canonical(variant.Status)})
	}
	data, _ := json.Marshal(hashed) // all came from JSON
	sum := fnv.New64a()
	sum.Write(data)
	return fmt.Sprintf("%016x", sum.Sum64())
}

func hashedResources(resources []api.Resource) []hashedResource {
	var hashed []hashedResource
	for _, r := range resources {
		hashed = append(hashed, hashedResource{
			ID: r.ID, Template: canonical(r.Template), ExternalRef: r.ExternalRef, ForEach: r.ForEach,
			ReadyWhen: slices.Sorted(slices.Values(r.ReadyWhen)), IncludeWhen: slices.Sorted(slices.Values(r.IncludeWhen)),
			Additions: fieldsBeyond(r, "id template externalRef readyWhen includeWhen forEach"),
		})
	}
	slices.SortStableFunc(hashed, func(a, b hashedResource) int { return strings.Compare(a.ID, b.ID) })
	return hashed
}

// canonical decodes free-form JSON, so that encoding it again sorts its keys.
func canonical(raw runtime.RawExtension) any {
	var value any
	_ = utiljson.Unmarshal(raw.Raw, &value) // absent, it stays nil
	return value
}

// fieldsBeyond returns the fields of a struct that are set and not named, or nil.
// A field that is added to the API is thus hashed without anyone remembering to.
func fieldsBeyond(value any, names string) any {
	data, _ := json.Marshal(value)
	fields, _ := canonical(runtime.RawExtension{Raw: data}).(map[string]any)
	for name := range strings.FieldsSeq(names) {
		delete(fields, name)
	}
	if len(fields) == 0 {
		return nil
	}
	return fields
}

// Behaviour is the Hash of a spec without the fields of an instance's spec. An
// undo keeps newer fields, and is known by this as a return to an earlier revision.
func Behaviour(spec api.DefinitionSpec) string {
	spec.Schema.Spec.Raw, spec.Schema.Types.Raw, spec.Schema.Imports, spec.Schema.PreviousVersions = nil, nil, nil, nil
	return Hash(spec)
}
