// Package apply holds what can be said of one child without asking a server:
// the manifest that is sent for it, whose a live object is, whether that object
// has drifted from its rendering, and what a refusal means. It does no I/O.
package apply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Owner is an instance or a Graph, as far as its children need to know it.
type Owner struct {
	schema.GroupVersionKind
	Namespace, Name string
	UID             types.UID
	// ID is the ApplySet id. It leaves out the uid, so a restored instance keeps its children.
	ID string
	// Shard is the controller's. Account is the user that children are written as.
	Shard, Account string
}

// NewOwner returns the Owner for an object of a kind.
func NewOwner(kind schema.GroupVersionKind, object *kube.Object) Owner {
	return Owner{
		GroupVersionKind: kind, Namespace: object.Namespace, Name: object.Name, UID: object.UID,
		ID: SetID(kind.GroupKind(), object.Namespace, object.Name),
	}
}

// SetID returns the ApplySet id of an owner.
func SetID(kind schema.GroupKind, namespace, name string) string {
	return "applyset-" + Digest(name+"."+namespace+"."+kind.Kind+"."+kind.Group) + "-v1"
}

// Digest returns a hash that fits into a label value when it is cut short.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func hexDigest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

// GraphKind is the kind of a Graph.
var GraphKind = schema.GroupKind{Group: api.GroupVersion.Group, Kind: "Graph"}

// IsGraph reports whether the owner is a Graph. Its field managers and node ids are then as kro's Graph has them.
func (o Owner) IsGraph() bool { return o.GroupKind() == GraphKind }

// Manager returns the field manager that applies the owner's children.
func (o Owner) Manager() string {
	if o.IsGraph() {
		return kube.GraphManagerPrefix + hexDigest(string(o.UID), 12)
	}
	return kube.ChildManager
}

// PatchPrefix starts the field managers of all the owner's patches.
func (o Owner) PatchPrefix() string {
	if o.IsGraph() {
		return kube.GraphPatchPrefix + hexDigest(string(o.UID), 12) + "."
	}
	return kube.InstancePatchPrefix + hexDigest(o.ID, 12) + "."
}

// MayWithdraw reports whether the owner may take back the fields of a manager that its record names. A restored
// Graph has a new uid, and so new managers. It acts as its account, which could remove those fields anyway.
func (o Owner) MayWithdraw(manager string) bool {
	return strings.HasPrefix(manager, o.PatchPrefix()) || o.IsGraph() && strings.HasPrefix(manager, kube.GraphPatchPrefix)
}

// PatchManager returns the field manager of the patch with a resource id.
func (o Owner) PatchManager(id string) string {
	if o.IsGraph() {
		id = string(o.UID) + "/" + id
	}
	return o.PatchPrefix() + hexDigest(id, 12)
}

// NodeLabel returns a resource id as it stands in a child's label.
func (o Owner) NodeLabel(id string) string {
	switch {
	case !o.IsGraph():
		return kube.LabelValue(id)
	case len(id) > validation.LabelValueMaxLength:
		return "h-" + hexDigest(id, 40)
	default:
		return strings.ReplaceAll(id, "/", ".")
	}
}

// identityHash binds an object's name to its owner. That exposes a copy, and outlives a release.
func (o Owner) identityHash(id graph.Identity) string {
	return Digest(strings.Join([]string{o.ID, id.Group, id.Kind, id.Namespace, id.Name}, "/"))[:12]
}

// Applied reports whether an object says that it was applied for this owner under this name.
func (o Owner) Applied(id graph.Identity, live *kube.Object) bool {
	return strings.HasPrefix(live.Annotation(annotationApplied), o.identityHash(id)+".")
}

// Made reports whether a member is the owner's by its own marks. The label alone
// is no proof, since labels get copied. Either the applied hash names this very
// object, which survives a restore, or kro's field manager set the label.
func (o Owner) Made(m Member) bool {
	return m.Label(api.LabelPartOf) == o.ID && (o.Applied(m.Identity(), m.Object) || m.Claimed && NeverApplied(m.Object))
}

// Obstacle returns an *OwnedError unless the marks on a live object say that it is the owner's to write.
func (o Owner) Obstacle(child graph.Child, live *kube.Object) *OwnedError {
	switch set := live.Label(api.LabelPartOf); {
	case set == o.ID:
	case o.Applied(child.Identity(), live) && (set == "" || !live.Claimed):
		// We released it, or somebody has changed its label.
	case set == "" && live.Applier() == o.Manager() && (o.IsGraph() || live.Label(api.LabelInstanceID) == string(o.UID)):
	default:
		return &OwnedError{kind: child.Kind, live: live, namespace: o.Namespace, forGraph: o.IsGraph(), ofNamesake: o.isNamedOn(live)}
	}
	return nil
}

// isNamedOn reports whether an object's labels give the owner's kind and name.
func (o Owner) isNamedOn(live *kube.Object) bool {
	return live.Label(api.LabelInstanceGroup) == kube.LabelValue(o.Group) && live.Label(api.LabelInstanceKind) == o.Kind &&
		live.Label(api.LabelInstanceNamespace) == o.Namespace && live.Label(api.LabelInstanceName) == kube.LabelValue(o.Name)
}

// IsOffered reports whether the owner of a live object has offered it to this one.
func (o Owner) IsOffered(live *kube.Object) bool {
	return slices.Contains(strings.Fields(live.Annotation(AnnotationOfferedTo)), o.ID)
}
