package apply

import (
	"cmp"
	"strconv"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Member is a live object in an owner's ApplySet.
type Member struct {
	Kind graph.Kind
	*kube.Object
}

// Identity returns the name under which the member is stored in its cluster.
func (m Member) Identity() graph.Identity {
	return graph.Identity{GroupKind: m.Kind.GroupKind(), Namespace: m.Namespace, Name: m.Name}
}

// NodeID returns the resource id that the member was last applied for. A long one may be shortened.
func (m Member) NodeID() string {
	return cmp.Or(m.Annotation(annotationNodePath), m.Label(api.LabelNodeID))
}

// Variant returns the variant that the member was last applied for, if any.
func (m Member) Variant() string { return m.Annotation(annotationVariant) }

// RecordedPolicy returns the deletion policy that Weft has written on the member, if any.
func (m Member) RecordedPolicy() api.DeletionPolicy {
	return api.DeletionPolicy(m.Annotation(AnnotationPolicy))
}

// MarkedOrphaned reports whether the member has kro's annotation for objects that must survive.
func (m Member) MarkedOrphaned() bool { return isOrphaned(m.Annotation(annotationKroPolicy)) }

// MarksOrphaned is MarkedOrphaned for a rendering.
func MarksOrphaned(child graph.Child) bool {
	value, _ := mapAt(mapAt(child.Object, "metadata"), "annotations")[annotationKroPolicy].(string)
	return isOrphaned(value)
}

// A near miss was surely meant to keep the object too.
func isOrphaned(value string) bool {
	return strings.EqualFold(value, "Orphaned") || strings.EqualFold(value, "Orphan")
}

// Generated returns the keys of a Secret whose values Weft made up.
func (m Member) Generated() []string { return strings.Fields(m.Annotation(annotationGenerated)) }

// IsOwner reports whether the member is an instance or a Graph that has been served.
func (m Member) IsOwner() bool { return m.Label(api.LabelApplySetID) != "" }

// SetID returns the ApplySet id that the member has if it is an owner.
func (m Member) SetID() string { return SetID(m.Kind.GroupKind(), m.Namespace, m.Name) }

// String returns the member's kind and name.
func (m Member) String() string { return Describe(m.Kind, m.Name) }

// Wave orders deletion. Where it is missing it is 0, the last to go.
func (m Member) Wave() int {
	wave, _ := strconv.Atoi(m.Annotation(annotationWave))
	return max(wave, 0)
}

// IsContainer reports whether deleting the member deletes other objects.
func (m Member) IsContainer() bool {
	return m.Kind.GroupKind() == NamespaceKind || m.Kind.GroupKind() == CRDKind
}

// Contains reports whether deleting the member would delete another too.
func (m Member) Contains(other Member) bool {
	switch m.Kind.GroupKind() {
	case NamespaceKind:
		return m.Name == other.Namespace
	case CRDKind:
		return m.Name == CRDName(other.Kind)
	default:
		return false
	}
}

// CRDName returns the name of the CRD that would define a kind.
func CRDName(kind graph.Kind) string { return kind.Plural + "." + kind.Group }
