package rollout

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/findings"
	"example.com/weft/internal/tool/status"
	"example.com/weft/pkg/api"
)

const listedInstances = 10

// Progress says how far the current spec of a definition has come.
func Progress(ctx context.Context, client kube.Client, name string) (status.Report, error) {
	rgd, err := Get(ctx, client, name)
	if err != nil {
		return status.Report{}, err
	}
	if found, accepted := acceptance(rgd); !accepted {
		return found, nil
	}
	if rgd.Spec.Rollout != nil {
		return staged(rgd), nil
	}
	instances, err := Instances(ctx, client, rgd)
	return atOnce(rgd, instances), err
}

func waiting(format string, args ...any) status.Report {
	return status.Report{Lines: []string{fmt.Sprintf(format, args...)}}
}

// acceptance goes only by conditions of the current generation. Older ones, and
// the rollout beside them, speak of the spec before.
func acceptance(rgd *api.ResourceGraphDefinition) (found status.Report, accepted bool) {
	conditions := rgd.Status.Conditions
	if ready := report.Find(conditions, api.ConditionReady); ready == nil || ready.ObservedGeneration < rgd.Generation {
		return waiting("%s: waiting for the controller to see the current spec", rgd.Name), false
	}
	for _, conditionType := range []string{api.ConditionGraphAccepted, api.ConditionKindReady} {
		if c := report.Find(conditions, conditionType); c != nil && c.Status == metav1.ConditionFalse {
			lines := []string{rgd.Name + ": the current spec was refused:"}
			for line := range strings.SplitSeq(c.Message, "\n") {
				lines = append(lines, "  "+line)
			}
			if last := rgd.Status.LastIssuedRevision; last > 0 {
				lines = append(lines, fmt.Sprintf("Revision %d is still the newest. Correct the spec, or run: weft rollout undo %s", last, rgd.Name))
			}
			return status.Report{Lines: lines, Verdict: status.Bad}, false
		}
	}
	if rgd.Status.State != api.DefinitionActive {
		ready := report.Find(conditions, api.ConditionReady)
		if found = waiting("%s is not Active: %s", rgd.Name, ready.Message); ready.Status == metav1.ConditionFalse {
			found.Verdict = status.Bad
		}
		return found, false
	}
	return found, true
}

func staged(rgd *api.ResourceGraphDefinition) status.Report {
	progress, paused := rgd.Status.Rollout, rgd.Spec.Rollout.Paused
	if progress == nil || progress.Revision != rgd.Status.LastIssuedRevision || progress.State == api.RolloutPaused && !paused {
		return waiting("%s: waiting for the controller to start on revision %d", rgd.Name, rgd.Status.LastIssuedRevision)
	}
	subject := fmt.Sprintf("%s: revision %d", rgd.Name, progress.Revision)
	counts := fmt.Sprintf("%d of %s updated, %d Ready", progress.Updated, findings.Count(progress.Total, "instance"), progress.Ready)
	if progress.Pinned > 0 {
		counts += fmt.Sprintf(", %d pinned", progress.Pinned)
	}
	switch progress.State {
	case api.RolloutComplete:
		return status.Report{Lines: []string{subject + " is rolled out: " + counts}, Verdict: status.Good}
	case api.RolloutPaused:
		return waiting("%s is paused: %s; to go on, run: weft rollout resume %s", subject, counts, rgd.Name)
	case api.RolloutWaiting:
		return waiting("%s is waiting: %s; %s; to go on at once, run: weft rollout resume --now %s", subject, counts, progress.Message, rgd.Name)
	case api.RolloutHalted:
		return status.Report{Lines: append([]string{subject + " has halted: " + counts}, halt(rgd)...), Verdict: status.Bad}
	default:
		return waiting("%s, %s: %s, %d in flight", subject, progress.Message, counts, progress.InFlight)
	}
}

func halt(rgd *api.ResourceGraphDefinition) []string {
	progress := rgd.Status.Rollout
	if len(progress.Failures) == 0 {
		return []string{progress.Message}
	}
	// The message goes on with the first failure.
	cause, _, _ := strings.Cut(progress.Message, "; ")
	lines := []string{cause + ":"}
	for _, failure := range progress.Failures {
		lines = append(lines, fmt.Sprintf("  %s: %s", rollout.Name(failure.Namespace, failure.Name), failure.Message))
	}
	return append(lines,
		"The halt lifts by itself if they recover or are deleted. Otherwise apply a corrected definition,",
		fmt.Sprintf("or go back to revision %d with: weft rollout undo %s", progress.CompleteRevision, rgd.Name))
}

// atOnce reports on a definition without spec.rollout, for which the controller keeps no count.
func atOnce(rgd *api.ResourceGraphDefinition, instances []*kube.Object) status.Report {
	target := rgd.Status.LastIssuedRevision
	var ready, behind, apart int
	var failed, unready []string
	for _, object := range instances {
		_, pinned := rollout.Pin(object)
		summary := status.Summarize(object)
		cause := fmt.Sprintf("  %s: %s", rollout.Name(object.Namespace, object.Name), summary.Cause)
		switch {
		case pinned || object.Deleting || report.Suspended(object.Annotation(api.AnnotationReconcile)):
			apart++
		case summary.State == status.Pending || summary.Graph.Revision != 0 && summary.Graph.Revision < target:
			behind++
		case summary.State == api.ResourceReady:
			ready++
		case summary.State == api.ResourceFailed:
			failed = append(failed, cause)
		default:
			unready = append(unready, cause)
		}
	}
	found := waiting("%s: revision %d goes to all at once, as there is no spec.rollout: %d of %s Ready",
		rgd.Name, target, ready, findings.Count(len(instances)-apart, "instance"))
	if apart > 0 {
		found.Lines[0] += fmt.Sprintf(", beside %d pinned, suspended or being deleted", apart)
	}
	switch {
	case behind > 0:
	case len(failed) > 0:
		found.Verdict = status.Bad
		found.Lines = append(found.Lines, fmt.Sprintf("%d failed:", len(failed)))
		found.Lines = append(found.Lines, failed[:min(len(failed), listedInstances)]...)
	case len(unready) > 0:
		found.Lines = append(found.Lines, unready[0])
	default:
		found.Verdict = status.Good
	}
	return found
}
