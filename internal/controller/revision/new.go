package revision

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

const (
	// LabelHash holds the Hash of a revision's spec.
	LabelHash = "kro.run/graph-revision-hash"
	// AnnotationUnfinished marks a revision that a rollout has not brought to all
	// instances. The last complete revision is the newest one without it.
	AnnotationUnfinished = kube.InternalPrefix + "unfinished"
	// AnnotationInstances on an unfinished revision counts the instances that it
	// has to reach. After a restore it tells whether all of them are back.
	AnnotationInstances = kube.InternalPrefix + "instances"
	// AnnotationRestored marks an unfinished revision that was issued for an earlier definition of the same name, or an earlier CRD.
	AnnotationRestored = kube.InternalPrefix + "restored"
)

// New returns the revision of a definition's current spec.
func New(rgd *api.ResourceGraphDefinition, number int64) *GraphRevision {
	suffix := fmt.Sprintf("-r%05d", number)
	spec := rgd.Spec
	spec.Rollout = nil
	return &GraphRevision{
		TypeMeta: metav1.TypeMeta{APIVersion: api.Revisions.GroupVersion().String(), Kind: api.RevisionKind},
		ObjectMeta: metav1.ObjectMeta{
			Name: kube.Shorten(rgd.Name, validation.DNS1123SubdomainMaxLength-len(suffix)) + suffix,
			Labels: map[string]string{
				api.LabelOwned: "true", api.LabelVersion: kube.VersionLabel(),
				api.LabelDefinitionName: kube.LabelValue(rgd.Name), LabelHash: Hash(spec),
			},
			// A foreground deletion of the definition deletes its revisions first, while instances still need them.
			Finalizers:      []string{api.Finalizer},
			OwnerReferences: OwnedBy(rgd),
		},
		Spec: Spec{Revision: number, Snapshot: Snapshot{Name: rgd.Name, Generation: rgd.Generation, Spec: spec, ImportedTypes: frozenImports(spec)}},
	}
}

// OwnedBy returns the owner references of a definition's revisions.
func OwnedBy(rgd *api.ResourceGraphDefinition) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: api.DefinitionKind, Name: rgd.Name, UID: rgd.UID, Controller: new(true)}}
}

// Definition returns the definition as it was when the revision was issued.
func (r *GraphRevision) Definition() *api.ResourceGraphDefinition {
	types := map[string][]byte{}
	for name, frozen := range r.Spec.Snapshot.ImportedTypes {
		types[name] = frozen.Raw
	}
	return WithImports(&api.ResourceGraphDefinition{ObjectMeta: metav1.ObjectMeta{Name: r.Spec.Snapshot.Name}, Spec: r.Spec.Snapshot.Spec}, types)
}
