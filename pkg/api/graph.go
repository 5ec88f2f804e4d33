package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// GraphKind is the kind of a Graph.
const GraphKind = "Graph"

// Graphs is the resource of Graphs.
var Graphs = GroupVersion.WithResource("graphs")

// GraphFinalizer holds back the deletion of a Graph until Weft has cleaned up.
const GraphFinalizer = "kro.run/graph-finalizer"

// The condition types of a Graph, beside Ready.
const (
	ConditionAccepted           = "Accepted"
	ConditionResourcesConverged = "ResourcesConverged"
)

// The reasons of a Graph's conditions.
const (
	ReasonCompiled            = "Compiled"
	ReasonGraphInvalid        = "InvalidGraph"
	ReasonApplied             = "Applied"
	ReasonWaitingForReadiness = "WaitingForReadiness"
	ReasonDataPending         = "DataPending"
	ReasonApplyFailed         = "ApplyFailed"
	ReasonPruneFailed         = "PruneFailed"
	ReasonReleaseFailed       = "ReleaseFailed"
	ReasonDeleteFailed        = "DeleteFailed"
)

// Graph is a set of resources that read each other, with no API of its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type Graph struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the nodes, and the account that applies them.
	Spec GraphSpec `json:"spec"`
	// Status says what was applied, and what is not ready.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status GraphObjectStatus `json:"status,omitzero"`
}

// GraphSpec is the nodes, and the account that applies them.
type GraphSpec struct {
	// Nodes may come in any order.
	// +kubebuilder:validation:MinItems=1
	// +listType=map
	// +listMapKey=id
	Nodes []Node `json:"nodes"`
	// ServiceAccountName is the account, in the Graph's namespace, whose rights are
	// used to read and write. The default is the account named default.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// ReadyGates makes a node's readyWhen hold back its readers.
	ReadyGates bool `json:"readyGates,omitempty"`
}

// Node is one id of a Graph.
//
// +kubebuilder:validation:XValidation:rule="(has(self.template) ? 1 : 0) + (has(self.ref) ? 1 : 0) + (has(self.patch) ? 1 : 0) + (has(self.def) ? 1 : 0) + (has(self.graph) ? 1 : 0) == 1",message="give exactly one of template, ref, patch, def and graph"
type Node struct {
	// ID is the name by which expressions refer to the node.
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9]*$`
	ID string `json:"id"`

	CommonFields `json:",inline"`

	// Ref reads objects that something else manages.
	Ref *Ref `json:"ref,omitempty"`
	// Patch adds fields to an object that something else manages.
	Patch runtime.RawExtension `json:"patch,omitzero"`
	// Graph holds further nodes, under the key nodes, in a scope of their own.
	Graph runtime.RawExtension `json:"graph,omitzero"`
	// ReadyWhen must all be true for the Graph to be Ready.
	ReadyWhen []string `json:"readyWhen,omitempty"`
	// IncludeWhen must all be true for the node and its readers to exist.
	IncludeWhen []string `json:"includeWhen,omitempty"`
	// ForEach repeats the node for each combination of the lists' items.
	ForEach []Dimension `json:"forEach,omitempty"`
	// DeletionPolicy is Delete, Confirm, Protect or Orphan.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// RunOn, set to Delete, makes the object only when the Graph is deleted.
	RunOn RunOn `json:"runOn,omitempty"`
}

// Ref reads objects that something else manages.
type Ref struct {
	// APIVersion of the objects.
	APIVersion string `json:"apiVersion"`
	// Kind of the objects.
	Kind string `json:"kind"`
	// Metadata picks the objects.
	Metadata ExternalMetadata `json:"metadata"`
}

// GraphObjectStatus is the status of a Graph. GraphStatus is a part of an instance's.
type GraphObjectStatus struct {
	// ObservedGeneration is the generation that the status speaks of.
	// It is written even as 0, because a status without it would pass for that of a Graph that is ready.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Conditions say whether the Graph is accepted and converged.
	Conditions []Condition `json:"conditions,omitempty"`
	// ManagedResources are the objects that templates made, in the order they are applied.
	// +kubebuilder:validation:MaxItems=5000
	ManagedResources []ManagedResource `json:"managedResources,omitempty"`
	// Contributions are the objects that patches added fields to.
	Contributions []Contribution `json:"contributions,omitempty"`
	// AppliedServiceAccount is the user that last wrote, and that will clean up.
	AppliedServiceAccount string `json:"appliedServiceAccount,omitempty"`
	// Nodes shows the state of each node.
	Nodes []ResourceStatus `json:"nodes,omitempty"`
	// Record is a copy of what Weft keeps in an annotation, which kubectl replace drops.
	Record string `json:"record,omitempty"`
}

// ManagedResource is an object that a Graph made, or is about to.
type ManagedResource struct {
	// NodeID is the node's path: its id after those of the graphs around it, with slashes.
	NodeID     string `json:"nodeID"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// UID is empty until the object is made.
	UID types.UID `json:"uid,omitempty"`
}

// Contribution is an object that a patch adds fields to.
type Contribution struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Subresource is status, or empty for the object itself.
	Subresource string `json:"subresource,omitempty"`
	// FieldManager owns the fields.
	FieldManager string `json:"fieldManager"`
}
