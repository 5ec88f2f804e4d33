// Package record is what an owner remembers in the cluster between passes.
//
// It must outlive two accidents. A restore from a backup drops an object's
// status, so the record is kept in annotations. kubectl replace drops the
// annotations, so what cannot be found again from the children is also copied
// into the status.
package record

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

const (
	annotationVariant = kube.InternalPrefix + "variant"
	annotationAccount = kube.InternalPrefix + "account"
	annotationShard   = kube.InternalPrefix + "shard"
	annotationNotes   = kube.InternalPrefix + "record"
)

// Record is all that an owner remembers.
type Record struct {
	Inventory Inventory
	// Intact is false if the inventory is missing or has been edited, and may lack kinds.
	Intact bool
	// Shard is the one whose label the children carry.
	Variant, Account, Shard string
	// KroVersion is set while a takeover from kro is under way.
	KroVersion string
	Notes
}

// Notes is the part of a Record that is stored as JSON. For most owners it is empty.
type Notes struct {
	// Of names the owner that made the stateful children: a hash of its name, and one of its uid.
	Of string `json:"of,omitempty"`
	// Stateful has the resource ids that have, or are about to have, a child with data.
	Stateful []string `json:"stateful,omitempty"`
	// Awaited has the ids that had data before a restore, and of which no child has come back.
	Awaited []string `json:"awaited,omitempty"`
	// AwaitedKinds has the kinds that were in the inventory before a restore, and of which no child has come back.
	AwaitedKinds []string `json:"awaitedKinds,omitempty"`
	// Kept has the policies Orphan and Protect, as far as a descendant has them. Only a nested owner keeps this, for the outer one.
	Kept []api.DeletionPolicy `json:"kept,omitempty"`
	// Adopted has the NameHash of each stateful child that existed before it was taken.
	Adopted []string `json:"adopted,omitempty"`
	// Confirmed has, for each entry of a confirm-delete annotation, the UIDHash of each object that it covers.
	Confirmed map[string]string `json:"confirmed,omitempty"`
	// Regenerated has the ids in the regenerate annotation that have had their turn.
	Regenerated []string `json:"regenerated,omitempty"`
	// Jobs has, by NameHash, the Jobs that clear themselves away.
	Jobs     map[string]Job `json:"jobs,omitempty"`
	Patches  []Patch        `json:"patches,omitempty"`
	Clusters []Cluster      `json:"clusters,omitempty"`
	// DeleteWhen identifies the deleteWhen that may delete the owner.
	DeleteWhen string `json:"deleteWhen,omitempty"`
	// Hooks says that the program has resources with runOn: Delete, in case there is no program when they are due.
	Hooks bool `json:"hooks,omitempty"`
	// HooksDone says that the resources with runOn: Delete have run.
	HooksDone bool `json:"hooksDone,omitempty"`
	// Cascade is set for a deleted owner, where no admission policy refuses --cascade=orphan.
	Cascade Cascade `json:"cascade,omitempty"`
}

// Cascade says what the request that deleted an owner asked for its children.
type Cascade string

// It is unknown if no controller saw the deletion begin.
const (
	CascadeDelete  Cascade = "Delete"
	CascadeOrphan  Cascade = "Orphan"
	CascadeUnknown Cascade = "Unknown"
)

// Job is a Job with a time to live.
type Job struct {
	Rendering string `json:"rendering"`
	UID       string `json:"uid"`
	// Status is set once it has finished.
	Status map[string]any `json:"status,omitempty"`
}

// Patch lists the objects that one field manager may have fields on.
type Patch struct {
	Manager    string `json:"manager"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Cluster is the uid of another cluster.
	Cluster string `json:"cluster,omitempty"`
	Status  bool   `json:"status,omitempty"`
	// Targets are sorted, and written NAMESPACE/NAME. The namespace may be empty, and the name may be hashed: see IsHashed.
	Targets []string `json:"targets"`
}

// IsLike reports whether two entries differ in nothing but their targets.
func (p Patch) IsLike(other Patch) bool {
	return p.Manager == other.Manager && p.APIVersion == other.APIVersion && p.Kind == other.Kind && p.Cluster == other.Cluster && p.Status == other.Status
}

// Cluster is another cluster in which the owner may have children or patches. It has an entry for each Secret that is used to reach it.
type Cluster struct {
	// UID is that of its kube-system namespace.
	UID    string           `json:"uid"`
	Secret graph.ClusterRef `json:"secret"`
	// Hub is the uid of the cluster that the owner was in when it first wrote there.
	Hub   string   `json:"hub"`
	Kinds []string `json:"kinds,omitempty"`
	// Objects has a sorted hash for each child and patch that goes through this Secret. The
	// first entry of a cluster needs none, since it has all that no other lists.
	Objects []string `json:"objects,omitempty"`
}

// Read returns an owner's record. status is what it last reported, or nil.
func Read(owner apply.Owner, object *kube.Object, status *api.GraphStatus) Record {
	r := Record{Variant: object.Annotation(annotationVariant), Account: object.Annotation(annotationAccount), Shard: object.Annotation(annotationShard)}
	r.Inventory, r.Intact = ReadInventory(object, owner.ID)
	r.Notes = decode(object.Annotation(annotationNotes))
	if !strings.HasPrefix(r.Of, nameOf(owner)) {
		// The annotation is missing, or came along when another owner was copied.
		r.Notes = Notes{}
		if status != nil && !r.Intact {
			r.Notes = decode(status.Record)
		}
		r.Of = Of(owner)
	}
	if status != nil {
		r.Variant = cmp.Or(r.Variant, status.Variant)
	}
	return r
}

// decode gives empty notes for a text that somebody has broken. The children tell most of it again.
func decode(text string) (notes Notes) {
	if text != "" && json.Unmarshal([]byte(text), &notes) != nil {
		return Notes{}
	}
	return notes
}

func nameOf(owner apply.Owner) string { return apply.Digest(owner.ID)[:6] }

// Of returns the value of Notes.Of for an owner that has not been restored.
func Of(owner apply.Owner) string { return nameOf(owner) + UIDHash(owner.UID) }

// ShardOf returns Record.Shard, without reading the rest.
func ShardOf(object *kube.Object) string { return object.Annotation(annotationShard) }

// StatefulIDs returns Notes.Stateful of an owner, without reading the rest.
func StatefulIDs(object *kube.Object) []string {
	return decode(object.Annotation(annotationNotes)).Stateful
}

// Keeps reports whether a nested owner's record says that a descendant has a policy.
func Keeps(object *kube.Object, policy api.DeletionPolicy) bool {
	return slices.Contains(decode(object.Annotation(annotationNotes)).Kept, policy)
}

// Annotations returns the record as it is stored. An empty value must be absent or empty.
func (r Record) Annotations(setID, versionLabel string) map[string]string {
	annotations := r.Inventory.Annotations(setID, versionLabel)
	annotations[annotationVariant], annotations[annotationAccount], annotations[annotationShard] = r.Variant, r.Account, r.Shard
	annotations[annotationNotes] = ""
	if len(r.Stateful)+len(r.Kept) > 0 || r.StatusCopy() != "" {
		annotations[annotationNotes] = r.encode()
	}
	return annotations
}

// IsOptional reports whether an annotation of the record may be left out when it is empty.
func IsOptional(key string) bool { return strings.HasPrefix(key, kube.InternalPrefix) }

// StatusCopy returns what is kept in the status too, or "".
func (n Notes) StatusCopy() string {
	n.Of, n.Stateful, n.Kept = "", nil, nil
	if text := n.encode(); text != "{}" {
		return text
	}
	return ""
}

func (n Notes) encode() string {
	data, _ := json.Marshal(n) // all came from JSON
	return string(data)
}

// Clone returns a record that can be changed without changing this one.
func (r Record) Clone() Record {
	r.Stateful, r.Adopted, r.Regenerated = slices.Clone(r.Stateful), slices.Clone(r.Adopted), slices.Clone(r.Regenerated)
	r.Awaited, r.Confirmed, r.Jobs = slices.Clone(r.Awaited), maps.Clone(r.Confirmed), maps.Clone(r.Jobs)
	r.AwaitedKinds, r.Patches, r.Clusters = slices.Clone(r.AwaitedKinds), slices.Clone(r.Patches), slices.Clone(r.Clusters)
	return r
}

// With returns a sorted list that has an item. It never changes the list that it is given.
func With(sorted []string, item string) []string {
	at, found := slices.BinarySearch(sorted, item)
	if found {
		return sorted
	}
	return slices.Insert(slices.Clip(sorted), at, item)
}

// Split reads a list that a person has written into an annotation.
func Split(list string) []string {
	items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
	slices.Sort(items)
	return slices.Compact(items)
}
