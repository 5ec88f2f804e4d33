package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ResourceGraphDefinition defines a new API, and the resources that each
// instance of that API is made of.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=rgd
// +kubebuilder:printcolumn:name="APIVERSION",type=string,JSONPath=`.spec.schema.apiVersion`
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=`.spec.schema.kind`
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="ROLLOUT",type=string,JSONPath=`.status.rollout.state`
// +kubebuilder:printcolumn:name="WARNINGS",type=integer,JSONPath=`.status.warningCount`
// +kubebuilder:printcolumn:name="TOPOLOGICALORDER",type=string,priority=1,JSONPath=`.status.topologicalOrder`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type ResourceGraphDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the API and its resources.
	Spec DefinitionSpec `json:"spec"`
	// Status says whether the API is served, and if not, why.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status DefinitionStatus `json:"status,omitzero"`
}

// DefinitionStatus says whether the API is served, and if not, why.
type DefinitionStatus struct {
	// ObservedGeneration is the generation that this status speaks of. It is 0 until the controller has seen one.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// State is Active when the current spec is accepted and served.
	State DefinitionState `json:"state,omitempty"`
	// Conditions give the cause of the state.
	Conditions []Condition `json:"conditions,omitempty"`
	// TopologicalOrder lists the resource ids in the order they are applied.
	TopologicalOrder []string `json:"topologicalOrder,omitempty"`
	// Resources lists the resources that have dependencies.
	Resources []Dependent `json:"resources,omitempty"`
	// LastIssuedRevision is the highest revision number so far.
	LastIssuedRevision int64 `json:"lastIssuedRevision,omitempty"`
	// Warnings are likely mistakes that do not stop the definition.
	Warnings []string `json:"warnings,omitempty"`
	// WarningCount is the number of warnings. Only the first 100 are listed.
	WarningCount int32 `json:"warningCount,omitempty"`
	// Rollout is the progress of the newest revision.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// Migration is there while instances may be stored in a previous version.
	Migration *MigrationStatus `json:"migration,omitempty"`
}

// DefinitionState is Active or Inactive.
type DefinitionState string

// The states of a definition.
const (
	DefinitionActive   DefinitionState = "Active"
	DefinitionInactive DefinitionState = "Inactive"
)

// Dependent is a resource and what it depends on.
type Dependent struct {
	// ID is the resource's id.
	ID string `json:"id,omitempty"`
	// Dependencies must be ready before it.
	Dependencies []Dependency `json:"dependencies,omitempty"`
}

// Dependency names a resource that another needs.
type Dependency struct {
	// ID is the needed resource's id.
	ID string `json:"id,omitempty"`
}
