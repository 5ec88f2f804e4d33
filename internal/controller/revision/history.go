package revision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Stored is a revision in the cluster, with what has been read from its
// immutable spec. The spec itself stays JSON, since it is far larger decoded.
type Stored struct {
	Object *kube.Object

	Number         int64
	Kind           graph.Kind
	Account        string
	CrossNamespace api.CrossNamespace
	CRDMetadata    *api.CRDMetadata
	// Hash goes by the content, since the label of kro's revisions may have been computed otherwise.
	Hash string
	// Behaviour is the hash of the spec without the fields of an instance's spec.
	Behaviour string
	// Order is the order of the resources, which Hash ignores.
	Order string
}

// DefinitionName returns the name of the definition that a revision belongs to.
func DefinitionName(object *kube.Object) string {
	return gjson.Get(object.JSON(), "spec.snapshot.name").Str
}

// Read reads a revision.
func Read(object *kube.Object) (Stored, error) {
	var r GraphRevision
	if err := object.Decode(&r); err != nil {
		return Stored{}, fmt.Errorf("reading GraphRevision %s: %w", object.Name, err)
	}
	spec := r.Spec.Snapshot.Spec
	return Stored{
		Object: object, Number: r.Spec.Revision, Kind: frontend.InstanceKind(r.Definition()),
		Account: spec.ServiceAccountName, CrossNamespace: spec.CrossNamespace, CRDMetadata: spec.Schema.Metadata,
		Hash: Hash(spec), Behaviour: Behaviour(spec), Order: Order(spec),
	}, nil
}

// Order lists the resource ids of a spec as they are written. A new order needs no revision, but does need a new graph.
func Order(spec api.DefinitionSpec) string {
	resources := slices.Clone(spec.Resources)
	for _, variant := range spec.Variants {
		resources = append(resources, variant.Resources...)
	}
	ids := make([]string, len(resources))
	for n, resource := range resources {
		ids[n] = resource.ID
	}
	return strings.Join(ids, " ")
}

// Definition returns the definition as it was when the revision was issued.
func (s Stored) Definition() *api.ResourceGraphDefinition {
	var r GraphRevision
	_ = s.Object.Decode(&r) // Read has decoded the same spec
	return r.Definition()
}

// Unfinished reports whether a rollout has yet to bring the revision to all instances.
func (s Stored) Unfinished() bool { return s.Object.Annotation(AnnotationUnfinished) != "" }

// OwnedBy reports whether the revision was issued for, or adopted by, the definition with that uid.
func (s Stored) OwnedBy(uid types.UID) bool {
	return slices.ContainsFunc(kube.OwnerReferences(s.Object), func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

// History is the revisions of one definition, oldest first. It is empty before a
// spec is accepted, and under kro before v0.9. Its methods leave it unchanged.
type History []Stored

// HistoryOf picks a definition's revisions. Those of an earlier definition of the
// same name count, as after a restore, unless they are being deleted or are for another kind.
func HistoryOf(rgd *api.ResourceGraphDefinition, revisions []Stored) History {
	kind := frontend.InstanceKind(rgd)
	var history History
	for _, r := range revisions {
		sameKind := r.Kind.GroupKind() == kind.GroupKind() && r.Kind.Namespaced == kind.Namespaced
		if sameKind && DefinitionName(r.Object) == rgd.Name && (!r.Object.Deleting || r.OwnedBy(rgd.UID)) {
			history = append(history, r)
		}
	}
	slices.SortFunc(history, byNumber)
	return history
}

func byNumber(a, b Stored) int { return cmp.Compare(a.Number, b.Number) }

// With returns the history with a revision added, or in place of its earlier state.
func (h History) With(r Stored) History {
	next := append(slices.DeleteFunc(slices.Clone(h), func(other Stored) bool { return other.Number == r.Number }), r)
	slices.SortFunc(next, byNumber)
	return next
}

// Newest returns the last accepted revision. Its Number is 0 if there is none.
func (h History) Newest() Stored {
	if len(h) == 0 {
		return Stored{}
	}
	return h[len(h)-1]
}

// Find returns the revision of a number.
func (h History) Find(number int64) (Stored, bool) {
	at := slices.IndexFunc(h, func(r Stored) bool { return r.Number == number })
	if at < 0 {
		return Stored{}, false
	}
	return h[at], true
}

// Complete returns the number of the newest revision that is not being rolled out, or else of the oldest.
func (h History) Complete() int64 {
	var number int64
	for _, r := range h {
		if number == 0 || !r.Unfinished() {
			number = r.Number
		}
	}
	return number
}

// RollingOut reports whether the newest revision has yet to reach all instances.
func (h History) RollingOut() bool { return h.Newest().Number != h.Complete() }
