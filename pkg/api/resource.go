package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Resource is one node of the graph: an object to apply, an object to read,
// fields for somebody else's object, or named values.
//
// +kubebuilder:validation:XValidation:rule="(has(self.template) ? 1 : 0) + (has(self.externalRef) ? 1 : 0) + (has(self.patch) ? 1 : 0) + (has(self.def) ? 1 : 0) == 1",message="give exactly one of template, externalRef, patch and def"
type Resource struct {
	// ID is the name by which expressions refer to the resource.
	ID string `json:"id"`

	CommonFields `json:",inline"`

	// ExternalRef reads objects that something else manages.
	ExternalRef *ExternalRef `json:"externalRef,omitempty"`
	// Patch adds fields to an object that something else manages. It waits for that
	// object, never creates or deletes it, and takes its fields back in the end.
	Patch runtime.RawExtension `json:"patch,omitzero"`
	// ReadyWhen must all be true before dependents are created or changed.
	ReadyWhen []string `json:"readyWhen,omitempty"`
	// IncludeWhen must all be true for the resource to exist.
	IncludeWhen []string `json:"includeWhen,omitempty"`
	// ForEach makes one object for each combination of the lists' items.
	ForEach []Dimension `json:"forEach,omitempty"`
	// DeletionPolicy is Delete, Confirm, Protect, Orphan, or an expression over schema.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// RunOn, set to Delete, makes the object only when the instance is deleted.
	// Nothing else goes until it is ready.
	RunOn RunOn `json:"runOn,omitempty"`
}

// CommonFields are those that mean exactly the same in a Resource and in a Graph's Node.
type CommonFields struct {
	// Template is the object to apply. Its strings may hold expressions.
	Template runtime.RawExtension `json:"template,omitzero"`
	// Def names values for other expressions to read. It makes no object.
	Def runtime.RawExtension `json:"def,omitzero"`
	// DependsOn lists ids that must be ready first, though no data is read from them.
	DependsOn []string `json:"dependsOn,omitempty"`
	// AdoptionPolicy says whether an existing object may be taken over.
	AdoptionPolicy AdoptionPolicy `json:"adoptionPolicy,omitempty"`
	// UpdatePolicy says how a change reaches an existing object. The default is Apply.
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`
	// IgnoreFields are set at creation, and then neither changed nor removed.
	IgnoreFields []string `json:"ignoreFields,omitempty"`
	// FailedWhen says what a failure looks like. One entry that holds is enough.
	FailedWhen []FailureRule `json:"failedWhen,omitempty"`
	// ReadyTimeout is how long a new or changed object may take to become ready, such as 20m.
	ReadyTimeout string `json:"readyTimeout,omitempty"`
	// Cluster puts the objects in another cluster.
	Cluster *Cluster `json:"cluster,omitempty"`
}

// FailureRule is one way in which a resource can fail.
type FailureRule struct {
	// Condition is an expression over the resource itself.
	Condition string `json:"condition"`
	// Message says what is wrong. It may hold expressions.
	Message string `json:"message,omitempty"`
}

// RunOn says when a resource is made.
// +kubebuilder:validation:Enum=Delete
type RunOn string

// RunOnDelete makes a resource when its instance is deleted.
const RunOnDelete RunOn = "Delete"

// Cluster says how to reach another cluster.
type Cluster struct {
	// KubeconfigSecret holds the address and the credentials.
	KubeconfigSecret KubeconfigSecret `json:"kubeconfigSecret"`
}

// KubeconfigSecret names the key of a Secret. Its fields may hold expressions.
type KubeconfigSecret struct {
	// Name of the Secret.
	Name string `json:"name"`
	// Namespace is stated only by a cluster-scoped kind. Any other uses its own.
	Namespace string `json:"namespace,omitempty"`
	// Key has the kubeconfig. It may be left out.
	Key string `json:"key,omitempty"`
}

// Dimension maps one iterator name to the expression that gives its list.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Dimension map[string]string

// ExternalRef reads objects that something else manages.
//
// +kubebuilder:validation:XValidation:rule="has(self.metadata) != has(self.name)",message="give metadata, with a name or a selector"
type ExternalRef struct {
	// APIVersion of the objects.
	APIVersion string `json:"apiVersion"`
	// Kind of the objects.
	Kind string `json:"kind"`
	// Metadata picks the objects.
	Metadata *ExternalMetadata `json:"metadata,omitempty"`
	// Name is refused in a new revision. Write metadata.name.
	Name string `json:"name,omitempty"`
	// Namespace is refused in a new revision. Write metadata.namespace.
	Namespace string `json:"namespace,omitempty"`
}

// ExternalMetadata picks one object by name, or a list of them by labels.
//
// +kubebuilder:validation:XValidation:rule="(has(self.name) && size(self.name) > 0) != has(self.selector)",message="give exactly one of name and selector"
type ExternalMetadata struct {
	// Name of the one object.
	Name string `json:"name,omitempty"`
	// Namespace to look in.
	Namespace string `json:"namespace,omitempty"`
	// Selector picks any number of objects.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// DeletionPolicy says what becomes of a child that is no longer wanted.
type DeletionPolicy string

// The deletion policies.
const (
	DeletionDelete  DeletionPolicy = "Delete"
	DeletionConfirm DeletionPolicy = "Confirm"
	DeletionProtect DeletionPolicy = "Protect"
	DeletionOrphan  DeletionPolicy = "Orphan"
)

// AdoptionPolicy says whether an existing object may be taken over.
// +kubebuilder:validation:Enum=Never;IfUnowned
type AdoptionPolicy string

// The adoption policies.
const (
	AdoptNever     AdoptionPolicy = "Never"
	AdoptIfUnowned AdoptionPolicy = "IfUnowned"
)

// UpdatePolicy says how a change reaches an existing object.
// +kubebuilder:validation:Enum=Apply;CreateOnly;Replace
type UpdatePolicy string

// The update policies.
const (
	UpdateApply      UpdatePolicy = "Apply"
	UpdateCreateOnly UpdatePolicy = "CreateOnly"
	UpdateReplace    UpdatePolicy = "Replace"
)
