package graph

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/pkg/api"
)

// Cluster is all that a walk knows of the world. The controller implements it
// with an API server, and the offline commands with files. Its methods are
// called concurrently. An error fails the resource, and its text is shown to
// the instance's owner after the resource id.
type Cluster interface {
	// Apply brings one child up to date as far as Child.Hold allows.
	Apply(context.Context, Child) (Observed, error)
	// Read returns the objects that a reference picks, sorted by namespace and
	// name. It returns none, and no error, for a name that does not exist.
	Read(context.Context, Reference) ([]map[string]any, error)
}

// Identity names an object, whichever version it is read in.
type Identity struct {
	Cluster ClusterRef
	schema.GroupKind
	Namespace, Name string
}

// ClusterRef names the key of the Secret that holds another cluster's kubeconfig.
// The zero value is the owner's own cluster. Key is empty if the author gave none.
type ClusterRef struct {
	Namespace, Name, Key string
}

// Failure is an error of a Cluster whose reason shows in the owner's conditions.
type Failure struct {
	Reason, Message string
}

func (f *Failure) Error() string { return f.Message }

// Wait is what a Cluster returns, in place of an error, when a call has to wait
// for something. The resource then waits, and what it stands for is not known.
type Wait struct {
	Reason, Message string
}

func (w *Wait) Error() string { return w.Message }

// Child is one rendered object.
type Child struct {
	// ID is the resource id. Variant is empty for a common resource.
	ID, Variant string
	Kind        Kind
	Cluster     ClusterRef
	// Namespace is empty for a cluster-scoped kind.
	Namespace, Name string
	// Object is the rendered template with its namespace filled in, propagated
	// metadata added, and a Secret's stringData folded into data. It lacks
	// Weft's labels and the keys in Passwords. Nobody may change it.
	Object map[string]any
	// Passwords maps the keys of a Secret that random.password fills to their lengths.
	Passwords map[string]int
	// Seeded has the keys of a Secret whose values come from random.seededString.
	Seeded []string
	// Index and Count place an item in its collection. Count is 0 without forEach.
	Index, Count int
	// Siblings names every item of the collection, this one too. Nobody may change it.
	Siblings []Identity
	// Wave orders deletion: higher waves go first.
	Wave int
	// Hold is set while a dependency is not ready. The child must then be neither
	// created nor changed, but may be repaired if it renders as it last did.
	Hold bool

	// Patch says that Object holds fields for somebody else's object. They are
	// for its status subresource if Object has the key status.
	Patch bool
	// Hook is set for a resource with runOn: Delete.
	Hook bool
	// Steered says that a value which the author did not fix has led into another
	// namespace, or has picked the object to patch there, or the Namespace to patch.
	Steered bool

	// Deletion and Adoption are empty when the author stated none.
	Deletion api.DeletionPolicy
	Adoption api.AdoptionPolicy
	Update   api.UpdatePolicy
	Ignore   []FieldPath
	// OwnerReference asks for a controller reference to the instance, where one is possible.
	OwnerReference bool
	// Sensitive is set for a Secret, and for an object that may hold a secret value.
	Sensitive bool
	// SensitiveFields leads to each value in Object that is, or whose keys are, computed from a Secret's data,
	// or from an input that is as secret. For a nested instance they become its Instance.Sensitive.
	SensitiveFields []FieldPath
	// MaskedFields is what a diff or a message must not show: SensitiveFields, and the
	// values that are computed from an input which also goes into a Secret.
	MaskedFields []FieldPath
}

// Identity returns the name under which the child is stored.
func (c Child) Identity() Identity {
	return Identity{Cluster: c.Cluster, GroupKind: c.Kind.GroupKind(), Namespace: c.Namespace, Name: c.Name}
}

// Observed is a child as it is after Cluster.Apply.
type Observed struct {
	// Object is the live object, or nil if there is none. Nobody may change it.
	Object map[string]any
	// Behind is set when the live object is not yet as rendered.
	Behind bool
	// Why says what a child that is Behind waits for, unless Child.Hold is the cause.
	Why string
	// Reason goes with Why into the owner's conditions. It is empty for an ordinary wait.
	Reason string
	// Rendering is a hash of what the child was rendered as, which is safe to show.
	Rendering string
	// Since is when the live object was last changed to match a rendering.
	Since time.Time
}

// Reference picks objects that something else manages.
type Reference struct {
	ID      string
	Kind    Kind
	Cluster ClusterRef
	// Namespace is empty for a cluster-scoped kind, and to look in all namespaces.
	Namespace string
	// One of Name and Selector is set.
	Name     string
	Selector labels.Selector
	// Steered says that a value which the author did not fix has led into another
	// namespace, or has picked the Secret to read there.
	Steered bool
}
