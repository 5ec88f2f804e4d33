package apply

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// The annotations that Weft puts on a child.
const (
	annotationWave     = "internal.kro.run/apply-order"
	annotationNodePath = "internal.kro.run/node-path"
	// annotationApplied is "<identity>.<rendering>", two hashes. The first names the
	// object and its owner. The second tells, after a restart too, what was last applied.
	annotationApplied = kube.InternalPrefix + "applied"
	// annotationFields has a short hash of the path of each field that was last applied.
	annotationFields  = kube.InternalPrefix + "fields"
	annotationVariant = kube.InternalPrefix + "of-variant"
	// annotationSecretName marks a child whose name or namespace is computed from a secret value, for when its template is gone.
	annotationSecretName = kube.InternalPrefix + "secret-name"
	// annotationGenerated lists the keys of a Secret whose values Weft made up.
	annotationGenerated = kube.InternalPrefix + "generated"

	// AnnotationPolicy is not api.AnnotationDeletionPolicy, because on a child
	// that is itself an instance that would mean its own children.
	AnnotationPolicy = kube.InternalPrefix + "deletion-policy"
	// AnnotationAdopted marks a child that existed before its owner took it.
	AnnotationAdopted = kube.InternalPrefix + "adopted"
	// AnnotationHoldsOrphans marks a child that a released one needs: its Namespace, its CRD or its password.
	AnnotationHoldsOrphans = kube.InternalPrefix + "holds-orphans"
	// AnnotationOfferedTo lists the ApplySet ids that may take a child which its owner no longer wants.
	AnnotationOfferedTo = kube.InternalPrefix + "offered-to"
	// AnnotationNesting on a nested instance is "<ApplySet id of the outermost> <depth>".
	AnnotationNesting = kube.InternalPrefix + "nesting"
	// AnnotationSensitive on a nested instance lists, as JSON, the fields that are filled from a Secret.
	AnnotationSensitive = kube.InternalPrefix + "sensitive"

	// annotationKroPolicy, set to Orphaned, is kro's spelling of the policy Orphan.
	annotationKroPolicy = "kro.run/deletion-policy"
)

// ownershipLabels are all the labels that we, or any version of kro, put on a child.
var ownershipLabels = []string{
	api.LabelOwned, api.LabelVersion, api.LabelManagedBy, api.LabelPartOf, api.LabelNodeID, api.LabelShard,
	api.LabelInstanceID, api.LabelInstanceName, api.LabelInstanceNamespace,
	api.LabelInstanceGroup, api.LabelInstanceVersion, api.LabelInstanceKind,
	api.LabelCollectionIndex, api.LabelCollectionSize, api.LabelDefinitionID, api.LabelDefinitionName,
}

// instanceLabels are those of them that an instance has in its own right.
var instanceLabels = []string{api.LabelOwned, api.LabelVersion, api.LabelDefinitionID, api.LabelDefinitionName}

// passiveLabels go along with a write, but never cause one.
var passiveLabels = []string{api.LabelVersion, api.LabelInstanceVersion}

// The kinds that get special care.
var (
	SecretKind    = schema.GroupKind{Kind: "Secret"}
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// NeverApplied reports whether Weft has never applied an object, as is so for kro's.
func NeverApplied(live *kube.Object) bool { return live.Annotation(annotationApplied) == "" }

// HasSecretName reports whether an object says that its name must not be shown.
func HasSecretName(live *kube.Object) bool { return live.Annotation(annotationSecretName) != "" }

// View decodes an object for expressions to read. It hides what only Weft
// writes, so that a template that copies labels or annotations renders as under kro.
func View(object *kube.Object) (map[string]any, error) {
	var view map[string]any
	if err := object.Decode(&view); err != nil {
		return nil, err
	}
	return HideMarks(view), nil
}

// HideMarks takes out of a decoded object what View hides, and returns it.
func HideMarks(view map[string]any) map[string]any {
	metadata := mapAt(view, "metadata")
	if labels := mapAt(metadata, "labels"); labels[api.LabelPartOf] != nil {
		delete(labels, api.LabelShard)
	}
	maps.DeleteFunc(mapAt(metadata, "annotations"), func(key string, _ any) bool { return strings.HasPrefix(key, kube.InternalPrefix) })
	return view
}

// Patch turns labels or annotations into their part of a merge patch. An empty value removes its key.
func Patch(values map[string]string) map[string]*string {
	patch := map[string]*string{}
	for key, value := range values {
		if patch[key] = &value; value == "" {
			patch[key] = nil
		}
	}
	return patch
}

// Release returns the change that takes the owner's labels off a member. The
// applied hash stays, so that an owner of the same name can take it back.
func (o Owner) Release(m Member) kube.Metadata {
	change := kube.Metadata{Labels: map[string]*string{}, OwnerReferences: o.OtherOwners(m.Object)}
	for _, key := range ownershipLabels {
		if !m.IsOwner() || !slices.Contains(instanceLabels, key) {
			change.Labels[key] = nil
		}
	}
	if NeverApplied(m.Object) {
		change.Annotations = Patch(map[string]string{annotationApplied: o.identityHash(m.Identity()) + "."})
	}
	return change
}

// withOwnMetadata copies the top level of an object, and that of its metadata.
func withOwnMetadata(object map[string]any) (copied, metadata map[string]any) {
	copied, metadata = maps.Clone(object), map[string]any{}
	maps.Copy(metadata, mapAt(object, "metadata"))
	copied["metadata"] = metadata
	return copied, metadata
}

func mapAt(object map[string]any, key string) map[string]any {
	value, _ := object[key].(map[string]any)
	return value
}
