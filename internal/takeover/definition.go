package takeover

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// InheritedRevision reports whether kro may have served instances from a
// revision. The first revision counts, since kro before v0.9 issued none.
func InheritedRevision(number int64, versionLabel string) bool {
	return number == 1 || kube.WrittenByKro(versionLabel)
}

// DefinitionServedByKro returns the uid of the definition for which kro wrote a
// generated CRD, given the CRD's labels. It is empty once Weft has written the CRD.
func DefinitionServedByKro(crdLabels map[string]string) types.UID {
	if !kube.WrittenByKro(crdLabels[api.LabelVersion]) {
		return ""
	}
	return types.UID(crdLabels[api.LabelDefinitionID])
}

// MayBeHashed reports whether a definition's name is too long for a label. kro v0.10 then writes a hash, which is not ours.
func MayBeHashed(name string) bool { return kube.LabelValue(name) != name }

// WithoutDefinitionOwner returns a generated CRD's owner references without the
// one to its definition, which kro v0.10 writes. With it, deleting the definition
// would let the garbage collector delete the CRD, and so every instance.
func WithoutDefinitionOwner(owners []metav1.OwnerReference) (rest []metav1.OwnerReference, found bool) {
	// The result is never nil, so that a merge patch made from it empties the list.
	rest = slices.DeleteFunc(append([]metav1.OwnerReference{}, owners...), func(owner metav1.OwnerReference) bool {
		return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == api.GroupVersion.WithKind(api.DefinitionKind).GroupKind()
	})
	return rest, len(rest) < len(owners)
}

// WithStatusOf returns the live CRD with only the status schema of the wanted one.
// kro issues revisions whose CRD it then refuses as breaking. Such a CRD keeps
// its spec, but still needs the status fields that Weft writes.
func WithStatusOf(live, want *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	next := live.DeepCopy()
	for _, version := range next.Spec.Versions {
		version.Schema.OpenAPIV3Schema.Properties["status"] = want.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"]
	}
	return next
}
