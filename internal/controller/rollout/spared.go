package rollout

import (
	"fmt"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// AnnotationSpared holds an instance's Spared.
const AnnotationSpared = kube.InternalPrefix + "spared"

// Spared names the revision that a rollout had yet to move an instance to when it
// stopped. A definition that comes from Git after a disaster knows nothing of that
// rollout, and makes the same spec its first revision. Only the instance can then tell.
type Spared struct {
	Revision int64
	Hash     string
}

// String returns the value as it is stored.
func (s Spared) String() string { return fmt.Sprintf("%d %s", s.Revision, s.Hash) }

// SparedFrom returns what an instance's annotation says, or the zero Spared.
func SparedFrom(instance *kube.Object) (s Spared) {
	if text := instance.Annotation(AnnotationSpared); text != "" {
		_, _ = fmt.Sscan(text, &s.Revision, &s.Hash) // a broken one names no revision
	}
	return s
}

// UnspareCommand returns the command that takes the annotation off all instances of a kind.
func UnspareCommand(kind graph.Kind) string {
	return fmt.Sprintf("kubectl annotate %s --all --all-namespaces %s-", kind.Resource().GroupResource(), AnnotationSpared)
}
