package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// MustOutlastCollector reports whether a child with a policy may have no owner
// reference to its owner, since the garbage collector would not ask before it deletes.
func MustOutlastCollector(policy api.DeletionPolicy) bool {
	return policy == api.DeletionOrphan || policy == api.DeletionProtect
}

// withOwnerReferences returns a rendering with the references to the owner that it should have.
func (o Owner) withOwnerReferences(child graph.Child, policy api.DeletionPolicy) map[string]any {
	written, _ := mapAt(child.Object, "metadata")["ownerReferences"].([]any)
	var others []any
	controlled := false
	for _, item := range written {
		reference, _ := item.(map[string]any)
		controlled = controlled || reference["controller"] == true
		if reference["uid"] != string(o.UID) {
			others = append(others, item)
		}
	}
	// In another cluster the owner does not exist, so the child would be collected at once.
	forbidden := MustOutlastCollector(policy) || child.Cluster != graph.ClusterRef{}
	switch refers := len(others) < len(written); {
	case forbidden && refers:
		written = others
	case !forbidden && !refers && child.OwnerReference && (o.Namespace == "" || o.Namespace == child.Namespace):
		written = append(slices.Clip(written), map[string]any{
			"apiVersion": o.GroupVersion().String(), "kind": o.Kind, "name": o.Name, "uid": string(o.UID), "controller": !controlled,
		})
	default:
		return child.Object
	}
	content, metadata := withOwnMetadata(child.Object)
	if metadata["ownerReferences"] = written; len(written) == 0 {
		delete(metadata, "ownerReferences")
	}
	return content
}

func (o Owner) isReference(reference metav1.OwnerReference) bool { return reference.UID == o.UID }

// claimedReferences returns the owner references that a live object should have once it is claimed, or nil if it has them.
func (o Owner) claimedReferences(live *kube.Object, wanted []metav1.OwnerReference) *[]metav1.OwnerReference {
	all, former := kube.OwnerReferences(live), types.UID(live.Label(api.LabelInstanceID))
	isFormer := func(reference metav1.OwnerReference) bool { return reference.UID == former }
	references := slices.Clone(all)
	// The garbage collector would delete the object along with the owner that it has moved from.
	if former != o.UID && !slices.ContainsFunc(wanted, isFormer) {
		references = slices.DeleteFunc(references, isFormer)
	}
	at := slices.IndexFunc(wanted, o.isReference)
	if at >= 0 && !slices.ContainsFunc(references, o.isReference) && metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: references}) == nil {
		return new(append(references, wanted[at]))
	}
	if len(references) == len(all) {
		return nil
	}
	return &references
}

// WithoutFormerOwner returns the owner references of another owner's child without the one to that owner. It returns nil
// if there is none, or if it was applied, so that our apply removes it. A CreateOnly child gets its reference by a patch.
func (d *Desired) WithoutFormerOwner(live *kube.Object) *[]metav1.OwnerReference {
	set, former := live.Label(api.LabelPartOf), live.Label(api.LabelInstanceID)
	if set == "" || set == d.owner.ID || strings.Contains(live.AppliedFields(), former) {
		return nil
	}
	return Owner{UID: types.UID(former)}.OtherOwners(live)
}

// OtherOwners returns an object's owner references without the owner, or nil if that is not among them.
func (o Owner) OtherOwners(live *kube.Object) *[]metav1.OwnerReference {
	all := kube.OwnerReferences(live)
	others := slices.DeleteFunc(slices.Clone(all), o.isReference)
	if len(others) == len(all) {
		return nil
	}
	return &others
}
