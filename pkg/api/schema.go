package api

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Schema is the API that developers see.
type Schema struct {
	// Kind is the name of the new kind.
	// +kubebuilder:validation:Pattern=`^[A-Z][a-zA-Z0-9]{0,62}$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="kind is immutable"
	Kind string `json:"kind"`
	// APIVersion is the version alone, such as v1alpha1. It is the version that is
	// stored and that templates read. When it changes, list the old one under previousVersions.
	// +kubebuilder:validation:Pattern=`^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$`
	APIVersion string `json:"apiVersion"`
	// Group is the API group of the new kind.
	// +kubebuilder:default=kro.run
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="group is immutable"
	Group string `json:"group,omitempty"`
	// Scope says whether instances live in a namespace.
	// +kubebuilder:default=Namespaced
	// +kubebuilder:validation:Enum=Namespaced;Cluster
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="scope is immutable"
	Scope apiextensionsv1.ResourceScope `json:"scope,omitempty"`
	// Plural overrides the plural that is derived from the kind.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Plural string `json:"plural,omitempty"`
	// Description says what the kind is for, in kubectl explain.
	Description string `json:"description,omitempty"`
	// Spec declares the fields of an instance's spec, in SimpleSchema.
	Spec runtime.RawExtension `json:"spec,omitzero"`
	// Types declares named types that spec may use.
	Types runtime.RawExtension `json:"types,omitzero"`
	// Imports declares named types that are taken from other kinds.
	Imports map[string]Import `json:"imports,omitempty"`
	// Validations are rules over the whole spec, which the API server checks.
	Validations []Validation `json:"validations,omitempty"`
	// Status declares the fields of an instance's status, as expressions.
	Status runtime.RawExtension `json:"status,omitzero"`
	// AdditionalPrinterColumns replace the columns of kubectl get.
	AdditionalPrinterColumns []apiextensionsv1.CustomResourceColumnDefinition `json:"additionalPrinterColumns,omitempty"`
	// ShortNames are other names by which kubectl knows the kind.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	ShortNames []string `json:"shortNames,omitempty"`
	// Categories are the groups of kinds, such as all, that this one belongs to.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Categories []string `json:"categories,omitempty"`
	// Metadata is copied to the generated CRD.
	Metadata *CRDMetadata `json:"metadata,omitempty"`
	// AdditionalVersions are served with the same schema.
	// +listType=map
	// +listMapKey=name
	AdditionalVersions []Version `json:"additionalVersions,omitempty"`
	// PreviousVersions are still served, and converted to and from the current one.
	// +listType=map
	// +listMapKey=apiVersion
	// +kubebuilder:validation:MaxItems=16
	PreviousVersions []PreviousVersion `json:"previousVersions,omitempty"`
	// Scale turns on the scale subresource, for kubectl scale and autoscalers.
	Scale *apiextensionsv1.CustomResourceSubresourceScale `json:"scale,omitempty"`
}

// CRDMetadata is copied to the generated CRD.
type CRDMetadata struct {
	// Labels of the CRD.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations of the CRD.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Version is one more version under which a kind is served.
type Version struct {
	// Name is the version, such as v1.
	// +kubebuilder:validation:Pattern=`^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$`
	Name string `json:"name"`
	// Deprecated makes the API server warn clients that use this version.
	Deprecated bool `json:"deprecated,omitempty"`
}

// PreviousVersion is an older form of a kind. Fields that have the same path
// and type in both forms carry over by themselves. Paths start below spec.
type PreviousVersion struct {
	// APIVersion is the version alone, such as v1alpha1.
	// +kubebuilder:validation:Pattern=`^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$`
	APIVersion string `json:"apiVersion"`
	// Deprecated makes the API server warn clients that use this version.
	Deprecated bool `json:"deprecated,omitempty"`
	// Spec declares this version's fields, in SimpleSchema. The default is the current spec.
	Spec runtime.RawExtension `json:"spec,omitzero"`
	// Renamed maps a path of this version to its path in the current one. It works both ways.
	Renamed map[string]string `json:"renamed,omitempty"`
	// Dropped lists the fields of this version that the current one has no use for.
	Dropped []string `json:"dropped,omitempty"`
	// ToCurrent computes fields of the current version. In its expressions, self is the object in this version.
	ToCurrent runtime.RawExtension `json:"toCurrent,omitzero"`
	// FromCurrent computes fields of this version. In its expressions, self is the object in the current version.
	FromCurrent runtime.RawExtension `json:"fromCurrent,omitzero"`
}

// Import names the type of a field of another kind.
type Import struct {
	// APIVersion is the other kind's group and version, such as apps/v1.
	APIVersion string `json:"apiVersion"`
	// Kind is the other kind.
	Kind string `json:"kind"`
	// Path leads to the field, with [*] for the items of a list or the values of a map.
	Path string `json:"path"`

	// Frozen is the type as OpenAPI, if a revision has recorded it. The other kind is then not consulted.
	Frozen []byte `json:"-"`
}

// Validation is a rule over an instance's spec.
type Validation struct {
	// Rule is CEL, without ${ }, in which self is the spec.
	// +kubebuilder:validation:MinLength=1
	Rule string `json:"rule"`
	// Message is shown when the rule does not hold. The default shows the rule.
	Message string `json:"message,omitempty"`
}
