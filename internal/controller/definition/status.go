package definition

import (
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

const (
	// A definition's message lists every mistake, so it may be longer than an instance's.
	messageFactor = 8
	maxWarnings   = 100
	// A kind that is missing often comes with the same commit, so the definition
	// that needs it is not Stalled at once. That would fail a GitOps tool's whole step.
	missingKindGrace = 10 * time.Second
)

// findings are all that the status of a definition is computed from.
type findings struct {
	verdict verdict
	// compiled is the compilation of the current spec.
	compiled   compiled
	lastIssued int64
	// newest is the number of the newest revision, or 0.
	newest int64
	// current says that the newest revision is the current spec, and rollingOut that it has not reached all instances.
	current, rollingOut bool
	// broken says why the newest revision no longer compiles.
	broken error
	// unservedCRD names the CRD while the API server does not serve it.
	unservedCRD string
	// serving says that instances have been handed to their reconciler, and listErr why it cannot list them.
	serving bool
	listErr error
	// absent lists the other partitions that have never served the definition.
	absent    []string
	rollout   *api.RolloutStatus
	migration *api.MigrationStatus
	// blockers words what a deleted definition waits for.
	blockers string
}

// statusFor returns a definition's next status, and how soon that changes with time alone, or 0.
func statusFor(rgd *api.ResourceGraphDefinition, found findings, messageLength int, now time.Time) (status api.DefinitionStatus, recheck time.Duration) {
	status = api.DefinitionStatus{
		ObservedGeneration: rgd.Generation, State: api.DefinitionInactive, LastIssuedRevision: found.lastIssued,
		Rollout: found.rollout, Migration: found.migration, WarningCount: int32(len(found.compiled.warnings)),
	}
	for _, warning := range found.compiled.warnings[:min(len(found.compiled.warnings), maxWarnings)] {
		status.Warnings = append(status.Warnings, report.Truncate(warning, messageLength))
	}
	if g := found.compiled.graph; g != nil && found.verdict.invalid == nil {
		status.TopologicalOrder, status.Resources = g.Order(), g.Dependents()
	}

	conditions := []api.Condition{found.graphAccepted(), found.kindReady(), found.revisionsResolved(), found.controllerReady()}
	ready := report.Ready(conditions)
	if ready.Status == metav1.ConditionTrue {
		status.State = api.DefinitionActive
	}
	if found.compiled.lacksKind() && found.verdict.invalid != nil {
		recheck = max(missingKindGrace-invalidFor(rgd, now), 0)
	}
	if recheck == 0 {
		conditions = append(conditions, found.health(ready)...)
	}
	if found.blockers != "" {
		conditions = append(conditions, report.True(api.ConditionDeleting, api.ReasonWaitingForInstances, found.blockers))
		ready = report.False(api.ConditionReady, api.ReasonWaitingForInstances, found.blockers)
	}
	conditions = append(conditions, ready)
	for n := range conditions {
		conditions[n].Message = report.Truncate(conditions[n].Message, messageFactor*messageLength)
	}
	report.Stamp(conditions, rgd.Status.Conditions, rgd.Generation, now)
	status.Conditions = conditions
	return status, recheck
}

// invalidFor returns how long the status has said that the spec does not compile.
func invalidFor(rgd *api.ResourceGraphDefinition, now time.Time) time.Duration {
	if was := report.Find(rgd.Status.Conditions, api.ConditionGraphAccepted); was != nil && was.Status == metav1.ConditionFalse {
		return now.Sub(was.LastTransitionTime.Time)
	}
	return 0
}

// health returns the condition by which kstatus tells Failed and InProgress from
// Current, if there is one. Ready cannot do that: it stays True through a rollout, since the API is served.
func (f findings) health(ready api.Condition) []api.Condition {
	var state api.RolloutState
	if f.rollout != nil && f.rollout.Revision == f.newest {
		state = f.rollout.State
	}
	switch {
	case (f.verdict.invalid != nil || f.verdict.refused != nil) && !f.verdict.passing:
		return []api.Condition{report.True(api.ConditionStalled, ready.Reason, ready.Message)}
	case ready.Status != metav1.ConditionTrue:
		return nil
	case state == api.RolloutHalted:
		return []api.Condition{report.True(api.ConditionStalled, api.ReasonRolloutHalted, f.rollout.Message)}
	case f.rollingOut && state != api.RolloutPaused && state != api.RolloutWaiting:
		return []api.Condition{report.True(api.ConditionReconciling, api.ReasonRollingOut, fmt.Sprintf("revision %d is on its way to the instances", f.newest))}
	default:
		// A rollout that is paused or waits for a window is as it was asked to be.
		return nil
	}
}

func (f findings) graphAccepted() api.Condition {
	if f.verdict.invalid != nil {
		return report.False(api.ConditionGraphAccepted, api.ReasonInvalidGraph, f.verdict.invalid.Error())
	}
	return report.True(api.ConditionGraphAccepted, api.ReasonValid, "")
}

func (f findings) kindReady() api.Condition {
	switch {
	case errors.Is(f.verdict.refused, errVersionInUse):
		return report.False(api.ConditionKindReady, api.ReasonVersionRemovalBlocked, f.verdict.refused.Error())
	case f.verdict.refused != nil:
		return report.False(api.ConditionKindReady, api.ReasonFailed, f.verdict.refused.Error())
	case f.unservedCRD != "":
		return report.Unknown(api.ConditionKindReady, fmt.Sprintf("CRD %s is not served yet", f.unservedCRD))
	default:
		return report.True(api.ConditionKindReady, api.ReasonReady, "")
	}
}

func (f findings) revisionsResolved() api.Condition {
	const resolved = api.ConditionRevisionsResolved
	switch unissued := f.verdict.unissued; {
	case errors.Is(unissued, errAwaitingRevisions):
		return report.False(resolved, api.ReasonAwaitingRestore, unissued.Error())
	case unissued != nil:
		return report.False(resolved, api.ReasonFailed, unissued.Error())
	case f.newest == 0:
		return report.Unknown(resolved, "no spec has been accepted yet")
	case f.broken != nil:
		return report.False(resolved, api.ReasonFailed, fmt.Sprintf("revision %d no longer compiles: %v", f.newest, f.broken))
	case !f.current:
		return report.True(resolved, api.ReasonResolved, fmt.Sprintf("the current spec is not accepted, so revision %d goes on serving", f.newest))
	default:
		return report.True(resolved, api.ReasonResolved, fmt.Sprintf("the current spec is revision %d", f.newest))
	}
}

func (f findings) controllerReady() api.Condition {
	switch {
	case !f.serving:
		return report.Unknown(api.ConditionControllerReady, "instances are not served yet")
	case len(f.absent) > 0:
		return report.Unknown(api.ConditionControllerReady, "no controller serves the instances of partitions "+strings.Join(f.absent, ", ")+" yet; run as many replicas as --shard-count says")
	case f.listErr == nil:
		return report.True(api.ConditionControllerReady, api.ReasonRunning, "")
	case errors.Is(f.listErr, dynamiccontroller.ErrSyncing):
		return report.Unknown(api.ConditionControllerReady, "instances are being listed")
	default:
		return report.False(api.ConditionControllerReady, api.ReasonFailedToStart, fmt.Sprintf("the controller cannot list instances: %v", f.listErr))
	}
}
