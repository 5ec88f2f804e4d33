// Package revision is the GraphRevision: an accepted spec of a definition,
// stored so that it keeps serving whatever is done to the definition later.
//
// +groupName=internal.kro.run
// +versionName=v1alpha1
package revision

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/pkg/api"
)

// GraphRevision is one accepted spec of a ResourceGraphDefinition.
//
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=gr
// +kubebuilder:selectablefield:JSONPath=`.spec.snapshot.name`
// +kubebuilder:printcolumn:name="RGD",type=string,priority=1,JSONPath=`.spec.snapshot.name`
// +kubebuilder:printcolumn:name="REVISION",type=integer,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name="HASH",type=string,priority=1,JSONPath=`.metadata.labels.kro\.run/graph-revision-hash`
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type GraphRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
	Spec Spec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status Status `json:"status,omitzero"`
}

// Spec is the number and the content of a revision.
type Spec struct {
	// Revision counts up from 1 for each definition.
	// +kubebuilder:validation:Minimum=1
	Revision int64 `json:"revision"`
	// Snapshot is the definition as it was accepted.
	Snapshot Snapshot `json:"snapshot"`
}

// Snapshot is a definition as it was accepted.
type Snapshot struct {
	// Name of the definition.
	Name string `json:"name"`
	// Generation of the definition.
	Generation int64 `json:"generation,omitempty"`
	// Spec of the definition, without its rollout.
	Spec api.DefinitionSpec `json:"spec"`
	// ImportedTypes has each of the schema's imports as it then was, in OpenAPI.
	ImportedTypes map[string]runtime.RawExtension `json:"importedTypes,omitempty"`
}

// Status says whether the revision compiles.
type Status struct {
	// ObservedGeneration is the generation that this status speaks of. It is 0 until the controller has seen one.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions say whether the revision compiles.
	Conditions []api.Condition `json:"conditions,omitempty"`
	// TopologicalOrder lists the resource ids in the order they are applied.
	TopologicalOrder []string `json:"topologicalOrder,omitempty"`
	// Resources lists the resources that have dependencies.
	Resources []api.Dependent `json:"resources,omitempty"`
}
