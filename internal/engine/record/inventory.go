package record

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// The annotations in which an instance, as an ApplySet parent, lists where its children may be.
const (
	annotationKinds      = "applyset.kubernetes.io/contains-group-kinds"
	annotationNamespaces = "applyset.kubernetes.io/additional-namespaces"
	annotationHash       = "internal.kro.run/applyset-inventory-hash"
)

// Inventory lists the kinds of an instance's children, and their namespaces
// other than its own. It is stored as kro stores it.
type Inventory struct {
	kinds, namespaces []string
}

// ReadInventory returns an instance's inventory. It is not intact if it is
// missing or somebody has edited it, and may then lack kinds.
func ReadInventory(instance *kube.Object, id string) (inventory Inventory, intact bool) {
	kinds, namespaces := instance.Annotation(annotationKinds), instance.Annotation(annotationNamespaces)
	inventory = Inventory{kinds: Split(kinds), namespaces: Split(namespaces)}
	// kro v0.7 listed the instance's own namespace.
	inventory.namespaces = slices.DeleteFunc(inventory.namespaces, func(namespace string) bool { return namespace == instance.Namespace })
	hash := instance.Annotation(annotationHash)
	// Up to v0.9.3 kro wrote no hash.
	return inventory, hash == inventoryHash(id, kinds, namespaces) || hash == "" && kinds != "" && takeover.KroVersion(instance) != ""
}

func inventoryHash(id, kinds, namespaces string) string {
	return "sha256:" + apply.Digest(id+"\x00"+kinds+"\x00"+namespaces)
}

// Kinds returns the listed kinds.
func (i Inventory) Kinds() []schema.GroupKind {
	kinds := make([]schema.GroupKind, len(i.kinds))
	for n, kind := range i.kinds {
		kinds[n] = schema.ParseGroupKind(kind)
	}
	return kinds
}

// Spread reports whether there may be children outside the instance's namespace.
func (i Inventory) Spread() bool { return len(i.namespaces) > 0 }

// Lists reports whether a kind is listed.
func (i Inventory) Lists(kind schema.GroupKind) bool { return slices.Contains(i.kinds, kind.String()) }

// With returns the inventory widened to a child of the owner, and whether that changed it.
func (i Inventory) With(owner apply.Owner, kind schema.GroupKind, namespace string) (Inventory, bool) {
	wider := Inventory{kinds: With(i.kinds, kind.String()), namespaces: i.namespaces}
	if namespace != "" && namespace != owner.Namespace {
		wider.namespaces = With(i.namespaces, namespace)
	}
	return wider, !wider.Equal(i)
}

// Union returns an inventory that lists what either of two does.
func (i Inventory) Union(other Inventory) Inventory {
	for _, kind := range other.kinds {
		i.kinds = With(i.kinds, kind)
	}
	for _, namespace := range other.namespaces {
		i.namespaces = With(i.namespaces, namespace)
	}
	return i
}

// Equal reports whether two inventories list the same.
func (i Inventory) Equal(other Inventory) bool {
	return slices.Equal(i.kinds, other.kinds) && slices.Equal(i.namespaces, other.namespaces)
}

// Annotations returns the inventory as it is stored. kro deletes an instance
// only if its tooling starts with "kro/".
func (i Inventory) Annotations(id, versionLabel string) map[string]string {
	kinds, namespaces := strings.Join(i.kinds, ","), strings.Join(i.namespaces, ",")
	return map[string]string{
		annotationKinds:       kinds,
		annotationNamespaces:  namespaces,
		annotationHash:        inventoryHash(id, kinds, namespaces),
		api.AnnotationTooling: "kro/" + toolingVersion(versionLabel),
	}
}

// toolingVersion gives the semantic version that the ApplySet specification asks
// for. Ours ends in +weft, which tells it from one of kro's.
func toolingVersion(versionLabel string) string {
	if kube.WrittenByKro(versionLabel) {
		return versionLabel
	}
	semantic, err := version.ParseSemantic(strings.TrimPrefix(versionLabel, "weft-"))
	if err != nil {
		return "v0.0.0" + takeover.OwnTooling
	}
	return "v" + semantic.String() + takeover.OwnTooling
}

// Clone returns an inventory that shares no memory with the object that this one was read from.
func (i Inventory) Clone() Inventory {
	return Inventory{kinds: Split(strings.Clone(strings.Join(i.kinds, ","))), namespaces: Split(strings.Clone(strings.Join(i.namespaces, ",")))}
}
