package library

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// builtInGroups are the API server's own groups that have a dot in their name.
// The suffix k8s.io does not tell: the Gateway API, for one, consists of CRDs.
var builtInGroups = []string{
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io",
	"coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io",
	"resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "storagemigration.k8s.io",
}

// State is how far an object is from being healthy.
type State string

// The states of an object.
const (
	Ready State = "Ready"
	// Progressing may become Ready by itself, as even a Pod in a crash loop may.
	Progressing State = "Progressing"
	// Failed stays so until somebody acts.
	Failed State = "Failed"
)

// Health is the verdict on an object.
type Health struct {
	State State
	// Cause says why the object is not Ready, in words that can follow its name and a colon.
	Cause string
	// Silent marks a custom resource that is Progressing only because it has
	// reported nothing. It may be of a kind that never does.
	Silent bool
}

// HealthOf judges an object. It starts from kstatus, which is too lenient in
// some cases, and calls others failed that still may heal.
func HealthOf(object map[string]any) (health Health) {
	// kstatus asserts the types of some fields without looking.
	defer func() {
		if recover() != nil {
			health = Health{State: Progressing, Cause: "its status cannot be read"}
		}
	}()
	u := &unstructured.Unstructured{Object: object}
	result, err := status.Compute(u)
	if err != nil {
		return Health{State: Progressing, Cause: "its status cannot be read: " + err.Error()}
	}
	// For an object that is being deleted or whose status is out of date, kstatus gives neither of these.
	if result.Status == status.FailedStatus || result.Status == status.CurrentStatus {
		if cause := failure(u); cause != "" {
			return Health{State: Failed, Cause: cause}
		}
	}
	if result.Status != status.CurrentStatus {
		return Health{State: Progressing, Cause: delay(u, result.Message)}
	}
	return overlooked(u)
}

// overlooked finds what kstatus calls Current, but nothing should be built on.
func overlooked(u *unstructured.Unstructured) Health {
	group := u.GroupVersionKind().Group
	state, _ := u.Object["status"].(map[string]any)
	switch ready := conditionOf(u.Object, "Ready"); {
	case isKind(u, "Job.batch") && conditionWith(u.Object, "Complete", "True") == nil:
		return Health{State: Progressing, Cause: "it has not completed"}
	case !strings.Contains(group, ".") || slices.Contains(builtInGroups, group):
	case !reportsAnything(state):
		return Health{State: Progressing, Cause: "it has reported no status yet", Silent: true}
	case isStale(u, ready):
		return Health{State: Progressing, Cause: fmt.Sprintf(
			"its Ready condition is about generation %v, not %d", ready["observedGeneration"], u.GetGeneration())}
	}
	return Health{State: Ready}
}

func isKind(u *unstructured.Unstructured, groupKind string) bool {
	return u.GroupVersionKind().GroupKind().String() == groupKind
}

// isStale reports whether a condition is about an earlier generation of its object.
func isStale(u *unstructured.Unstructured, condition map[string]any) bool {
	seen, _ := condition["observedGeneration"].(int64)
	return seen > 0 && seen < u.GetGeneration()
}

func reportsAnything(state map[string]any) bool {
	for name, value := range state {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			if len(value) > 0 {
				return true
			}
		case []any:
			if len(value) > 0 {
				return true
			}
		default:
			if name != "observedGeneration" {
				return true
			}
		}
	}
	return false
}
