package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition is one aspect of an object's state. Unlike metav1.Condition it
// may lack a reason and a message, as those that authors build often do.
type Condition struct {
	// Type names the aspect.
	Type string `json:"type"`
	// Status is True, False or Unknown.
	Status metav1.ConditionStatus `json:"status"`
	// Reason is the cause, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is the cause, for people.
	// It is written even when it is empty, so that an expression can always read it.
	// +optional
	Message string `json:"message"`
	// ObservedGeneration is the generation that the condition speaks of.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastTransitionTime is when Status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// ConditionReady sums up the other conditions of a definition, a revision or an instance.
const ConditionReady = "Ready"

// The condition types of a definition.
const (
	ConditionGraphAccepted     = "GraphAccepted"
	ConditionRevisionsResolved = "GraphRevisionsResolved"
	ConditionKindReady         = "KindReady"
	ConditionControllerReady   = "ControllerReady"
	// ConditionDeleting is there only while a deleted definition waits for its instances.
	ConditionDeleting = "Deleting"
)

// The condition types of an instance.
const (
	ConditionInstanceManaged = "InstanceManaged"
	ConditionGraphResolved   = "GraphResolved"
	ConditionResourcesReady  = "ResourcesReady"
	// ConditionStalled is there only while the state is ERROR. It makes kstatus say Failed.
	ConditionStalled = "Stalled"
)

// The reasons of conditions.
const (
	ReasonReady               = "Ready"
	ReasonAwaiting            = "AwaitingReconciliation"
	ReasonValid               = "Valid"
	ReasonInvalidGraph        = "InvalidResourceGraph"
	ReasonResolved            = "Resolved"
	ReasonFailed              = "Failed"
	ReasonRunning             = "Running"
	ReasonFailedToStart       = "FailedToStart"
	ReasonWaitingForInstances = "WaitingForInstances"
	ReasonManaged             = "Managed"
	ReasonManagementFailed    = "ManagementFailed"
	ReasonResolutionFailed    = "ResolutionFailed"
	ReasonAllResourcesReady   = "AllResourcesReady"
	ReasonNotReady            = "NotReady"
	ReasonSuspended           = "ReconciliationSuspended"
	ReasonUnderDeletion       = "UnderDeletion"
)

// The reasons that say what exactly keeps an instance or a Graph from being Ready.
const (
	ReasonResourceDeleting     = "ResourceDeleting"
	ReasonResourceFailed       = "ResourceFailed"
	ReasonReadyTimeout         = "ReadyTimeout"
	ReasonDeletionUnconfirmed  = "DeletionUnconfirmed"
	ReasonAwaitingRestore      = "AwaitingRestore"
	ReasonSecretLost           = "SecretLost"
	ReasonNamespaceNotAllowed  = "NamespaceNotAllowed"
	ReasonFieldManagerConflict = "FieldManagerConflict"
	ReasonClusterUnreachable   = "ClusterUnreachable"
	ReasonKubeconfigRefused    = "KubeconfigRefused"
)
