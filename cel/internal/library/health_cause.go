package library

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// podCount matches kstatus's messages about workloads, such as "Available: 1/3".
var podCount = regexp.MustCompile(`^(Replicas|Labelled|Current|Updated|Available|Ready): (\d+)/(\d+)$`)

var podCountWords = map[string]string{
	"Replicas": "exist", "Labelled": "have its labels", "Current": "are running",
	"Updated": "are up to date", "Available": "are available", "Ready": "are ready",
}

// delay says what an object that is on its way is waiting for. summary is kstatus's message.
func delay(u *unstructured.Unstructured, summary string) string {
	if seen, found, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration"); found && seen != u.GetGeneration() {
		// What the status says is about an earlier spec, and may be what the new one mends.
		return fmt.Sprintf("its controller has seen generation %d, but not yet %d", seen, u.GetGeneration())
	}
	if count := podCount.FindStringSubmatch(summary); count != nil {
		summary = fmt.Sprintf("%s of %s Pods %s", count[2], count[3], podCountWords[count[1]])
	}
	if u.GetDeletionTimestamp() != nil {
		return "it is being deleted"
	}
	if isKind(u, "Pod") {
		return cmp.Or(stuckContainer(u.Object), wordsOf(conditionWith(u.Object, "PodScheduled", "False")), summary)
	}
	return cmp.Or(replicaFailure(u.Object), complaint(u.Object), summary, notReady(u.Object), "it is not ready")
}

// failure says why an object will not become healthy unless somebody acts, or "" if it may.
func failure(u *unstructured.Unstructured) string {
	if stalled := conditionWith(u.Object, "Stalled", "True"); stalled != nil {
		if isStale(u, stalled) {
			return ""
		}
		return cmp.Or(wordsOf(stalled), complaint(u.Object), "it reports that it is stalled")
	}
	state, _ := u.Object["status"].(map[string]any)
	switch {
	case isKind(u, "Job.batch"):
		// FailureTarget comes first, while the Job's Pods are still being stopped.
		for _, conditionType := range []string{"Failed", "FailureTarget"} {
			if failed := conditionWith(u.Object, conditionType, "True"); failed != nil {
				return because("it has failed", wordsOf(failed))
			}
		}
	case isKind(u, "Pod") && state["phase"] == "Failed":
		return because("it has failed", cmp.Or(wordsOf(state), stuckContainer(u.Object)))
	case isKind(u, "Deployment.apps"):
		if progress := conditionOf(u.Object, "Progressing"); progress["reason"] == "ProgressDeadlineExceeded" {
			return because("it has passed its progress deadline", cmp.Or(replicaFailure(u.Object), messageOf(progress)))
		}
	case isKind(u, "CustomResourceDefinition.apiextensions.k8s.io"):
		if refused := conditionWith(u.Object, "NamesAccepted", "False"); refused != nil {
			return because("its names are refused", wordsOf(refused))
		}
	}
	return ""
}

// replicaFailure is how a Deployment or a ReplicaSet tells of a quota or a policy that refuses its Pods.
func replicaFailure(object map[string]any) string {
	refused := conditionWith(object, "ReplicaFailure", "True")
	switch {
	case refused == nil:
		return ""
	case refused["reason"] == "FailedDelete":
		return because("it cannot delete Pods", messageOf(refused))
	}
	return because("it cannot create Pods", messageOf(refused))
}

// stuckContainer names the first container of a Pod that cannot start or that ended with an error.
func stuckContainer(pod map[string]any) string {
	state, _ := pod["status"].(map[string]any)
	initial, _ := state["initContainerStatuses"].([]any)
	main, _ := state["containerStatuses"].([]any)
	for _, item := range slices.Concat(initial, main) {
		container, _ := item.(map[string]any)
		if code, _, _ := unstructured.NestedInt64(container, "state", "terminated", "exitCode"); code != 0 {
			reason, _, _ := unstructured.NestedString(container, "state", "terminated", "reason")
			return because(fmt.Sprintf("the container %v exited with code %d", container["name"], code), reason)
		}
		reason, _, _ := unstructured.NestedString(container, "state", "waiting", "reason")
		if reason != "" && reason != "ContainerCreating" && reason != "PodInitializing" {
			return fmt.Sprintf("the container %v is in %s", container["name"], reason)
		}
	}
	return ""
}

// complaint is what an object says of why it is not ready. Crossplane's managed resources say it in Synced.
func complaint(object map[string]any) string {
	return cmp.Or(messageOf(conditionWith(object, "Ready", "False")), messageOf(conditionWith(object, "Synced", "False")))
}

func notReady(object map[string]any) string {
	if ready := conditionOf(object, "Ready"); ready != nil && ready["status"] != "True" {
		reason, _ := ready["reason"].(string)
		return because(fmt.Sprintf("its Ready condition is %v", ready["status"]), reason)
	}
	return ""
}

func conditionWith(object map[string]any, conditionType, status string) map[string]any {
	if condition := conditionOf(object, conditionType); condition["status"] == status {
		return condition
	}
	return nil
}

func messageOf(condition map[string]any) string {
	message, _ := condition["message"].(string)
	return message
}

// wordsOf is a condition's message or, failing that, its reason.
func wordsOf(condition map[string]any) string {
	reason, _ := condition["reason"].(string)
	return cmp.Or(messageOf(condition), reason)
}

func because(fact, cause string) string {
	if cause == "" {
		return fact
	}
	return fact + ": " + cause
}
