package api

import "k8s.io/apimachinery/pkg/runtime"

// DefinitionSpec is the API and its resources.
type DefinitionSpec struct {
	// Schema is the API that developers see.
	Schema Schema `json:"schema"`
	// Resources are what each instance is made of, in any order.
	Resources []Resource `json:"resources,omitempty"`
	// Variants are alternative implementations. An instance gets the first one
	// whose condition holds, and keeps it.
	Variants []Variant `json:"variants,omitempty"`
	// Delimiters says which spellings open an expression. The default is Both.
	Delimiters Delimiters `json:"delimiters,omitempty"`
	// Readiness says when a resource without readyWhen is ready. The default is Reported.
	Readiness Readiness `json:"readiness,omitempty"`
	// DeletionPolicy is the default for all resources: Delete, Confirm, Protect,
	// Orphan, or an expression over schema.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// ServiceAccountName is the account, in the instance's namespace, whose rights
	// are used to read and write resources. A cluster-scoped kind writes namespace/name.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// CrossNamespace says whether an instance's input may steer reads and writes
	// into other namespaces when there is no service account. The default is Deny.
	CrossNamespace CrossNamespace `json:"crossNamespace,omitempty"`
	// OwnerReferences gives each child that can have one a controller reference
	// to its instance. Orphan children never get one.
	OwnerReferences bool `json:"ownerReferences,omitempty"`
	// MetadataPropagation names the labels and annotations that children take
	// from their instance.
	MetadataPropagation *MetadataPropagation `json:"metadataPropagation,omitempty"`
	// DeleteWhen has Weft delete an instance as soon as all its entries are true.
	DeleteWhen []string `json:"deleteWhen,omitempty"`
	// Rollout brings a new revision to instances step by step. Without it, all
	// follow at once.
	Rollout *Rollout `json:"rollout,omitempty"`
}

// Delimiters says which spellings open an expression.
// +kubebuilder:validation:Enum=Both;Angle;Brace
type Delimiters string

// The spellings: Angle is $<expr> and Brace is ${expr}.
const (
	DelimitersBoth  Delimiters = "Both"
	DelimitersAngle Delimiters = "Angle"
	DelimitersBrace Delimiters = "Brace"
)

// Readiness says when a resource without readyWhen is ready.
// +kubebuilder:validation:Enum=Reported;Exists;Healthy
type Readiness string

// The kinds of readiness.
const (
	ReadinessReported Readiness = "Reported"
	ReadinessExists   Readiness = "Exists"
	ReadinessHealthy  Readiness = "Healthy"
)

// Variant is one implementation of an API.
type Variant struct {
	// Name is recorded on the instances that get this variant.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// When is an expression over schema, common references and defs. Without it
	// the variant always applies.
	When string `json:"when,omitempty"`
	// Resources are added to the common ones. Their ids are private to the variant.
	Resources []Resource `json:"resources,omitempty"`
	// Status adds fields to the schema's status.
	Status runtime.RawExtension `json:"status,omitzero"`
}

// MetadataPropagation names the keys that children take from their instance.
type MetadataPropagation struct {
	// Labels are label keys.
	Labels []string `json:"labels,omitempty"`
	// Annotations are annotation keys.
	Annotations []string `json:"annotations,omitempty"`
}

// CrossNamespace says whether an instance's input may steer reads and writes into other namespaces.
// +kubebuilder:validation:Enum=Deny;Allow
type CrossNamespace string

// The values of CrossNamespace.
const (
	CrossNamespaceDeny  CrossNamespace = "Deny"
	CrossNamespaceAllow CrossNamespace = "Allow"
)
