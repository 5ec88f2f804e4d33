package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AnnotationRolloutNow on a definition names one revision whose rollout does not wait for a window.
const AnnotationRolloutNow = "weft.kro.run/rollout-now"

// What a definition's conditions say of its rollout.
const (
	// ConditionReconciling is there only while a rollout is moving instances. It makes kstatus say InProgress.
	ConditionReconciling = "Reconciling"
	ReasonRollingOut     = "RollingOut"
	ReasonRolloutHalted  = "RolloutHalted"
)

// Rollout brings a new revision to instances step by step.
type Rollout struct {
	// MaxInFlight is how many instances may be moved and not yet Ready: a count
	// or a percentage, rounded down but at least 1. The default is 10%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a count from 1 to 1000000, or a percentage from 1% to 100%"
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`
	// ProgressDeadline is how long an instance may take to be Ready again before
	// the rollout halts. The default is 10m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a positive duration, such as 90s or 10m"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`
	// Stages go one after the other. Instances that match none go last.
	Stages []Stage `json:"stages,omitempty"`
	// Paused stops more instances from being moved.
	Paused bool `json:"paused,omitempty"`
	// Windows are the times in which instances are moved. Without any, every time is.
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitempty"`
}

// Window is a recurring time in which a rollout may move instances.
type Window struct {
	// Cron says when it opens: minute, hour, day of the month, month and day of the week.
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron"`
	// Duration is how long it stays open.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a positive duration, such as 30m or 3h"
	Duration metav1.Duration `json:"duration"`
	// TimeZone is the IANA name of the zone in which Cron is read. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// Stage is a set of instances that finishes before the next starts.
type Stage struct {
	// Selector picks instances by their labels.
	Selector metav1.LabelSelector `json:"selector"`
}

// RolloutState is Progressing, Waiting, Paused, Halted or Complete.
type RolloutState string

// The states of a rollout.
const (
	RolloutProgressing RolloutState = "Progressing"
	RolloutWaiting     RolloutState = "Waiting"
	RolloutPaused      RolloutState = "Paused"
	RolloutHalted      RolloutState = "Halted"
	RolloutComplete    RolloutState = "Complete"
)

// RolloutStatus is the progress of the newest revision.
type RolloutStatus struct {
	// State is Progressing, Waiting, Paused, Halted or Complete.
	State RolloutState `json:"state"`
	// Revision is the one being rolled out.
	Revision int64 `json:"revision"`
	// CompleteRevision is the last one that reached all instances. New instances start on it.
	CompleteRevision int64 `json:"completeRevision"`
	// Total counts all instances.
	Total int32 `json:"total"`
	// Updated counts the instances that are on Revision.
	Updated int32 `json:"updated"`
	// Ready counts the updated instances that are Ready.
	Ready int32 `json:"ready"`
	// InFlight counts the instances that count against maxInFlight.
	InFlight int32 `json:"inFlight"`
	// Pinned counts the instances that a pin keeps out of the rollout.
	Pinned int32 `json:"pinned"`
	// Message gives the cause of the state.
	Message string `json:"message,omitempty"`
	// NextWindow is when the next window opens, while the state is Waiting.
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// Failures are the first few instances that halt the rollout.
	Failures []RolloutFailure `json:"failures,omitempty"`
}

// RolloutFailure is an instance that halts a rollout.
type RolloutFailure struct {
	// Namespace of the instance.
	Namespace string `json:"namespace,omitempty"`
	// Name of the instance.
	Name string `json:"name"`
	// Message says why it is not Ready.
	Message string `json:"message,omitempty"`
}
