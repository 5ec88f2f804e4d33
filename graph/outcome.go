package graph

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/pkg/api"
)

// Instance is the input of a walk.
type Instance struct {
	// Object is the whole instance. The walk does not change it.
	Object map[string]any
	// Variant is the one that an earlier walk chose, if any.
	Variant string
	// Now is the value of time.now().
	Now time.Time
	// ReadyAt has, by resource id, the Result.ReadyAt of the last walk.
	ReadyAt map[string]string
	// Readiness and CrossNamespace hold where the program states none. Left empty, they are Reported and Deny.
	Readiness      api.Readiness
	CrossNamespace api.CrossNamespace
	// StatedCrossNamespace, if set, takes the place of what the program states. An old revision must not bring back what the definition has given up.
	StatedCrossNamespace *api.CrossNamespace
	// Sensitive has the fields of Object that an outer instance fills from a Secret.
	Sensitive []FieldPath
	// Deleting asks for the walk that runs the resources with runOn: Delete. The
	// Outcome's state is then theirs alone, and no other resource's readiness holds them back.
	Deleting bool
	// Started has the objects that hooks have made in this deletion. Only their ids, kinds, names and counts are set.
	Started []Child
	// Kinds looks up a kind that is computed, or that only another cluster may serve.
	// It is called like a Cluster's methods, and its errors are as theirs and a Catalog's.
	Kinds func(context.Context, ClusterRef, schema.GroupVersionKind) (Kind, error)
	// Admit, if set, is asked before the walk's expressions use much memory. If it
	// says no, they fail as at a limit. It lets many walks share a bounded process.
	// Leave is called once for each yes, before the walk next waits for a call or returns.
	// Admit may then be asked again. Without Leave, one yes holds for the whole walk.
	Admit func() bool
	Leave func()
}

// Outcome is what one walk found.
type Outcome struct {
	// State is ACTIVE, IN_PROGRESS or ERROR.
	State api.InstanceState
	// Message is the root cause of any other state than ACTIVE. It starts with
	// the resource id or the status field, where there is one.
	Message string
	// Reason goes with Message. It is empty unless the cause has a reason of its own.
	Reason string
	// RequeueAt is the next moment at which the clock alone may change the outcome, if there is one.
	RequeueAt time.Time
	// DeleteWhen identifies the program's deleteWhen, if it has one. Expired says that it holds for certain.
	DeleteWhen string
	Expired    bool
	// Variant is the one in use. It is empty if the definition has no variants, or none could be chosen.
	Variant string
	// Resources has the common resources and those of Variant, in order, without defs.
	Resources []Result
	// Undecided lists the kinds of which the walk could not name every wanted
	// object. An object of such a kind may be wanted though no Result lists it.
	Undecided []schema.GroupKind
	// AllUndecided says that of every kind, because a computed one is not known.
	AllUndecided bool

	// Status has the author's status fields, without conditions.
	Status map[string]any
	// Conditions are the author's, without generation and, unless forwarded, time.
	Conditions []api.Condition
	// OwnConditions says that Conditions replace the built-in ones.
	// Otherwise they are forwarded from children, and stand beside them.
	OwnConditions bool
	// ConditionsIncomplete says that an entry was pending or failed, so earlier conditions stay.
	ConditionsIncomplete bool
	// ClashingConditions has the types that were built twice. No earlier condition of such a type may stay.
	ClashingConditions []string
}

// Result is what became of one resource id.
type Result struct {
	api.ResourceStatus
	// External is set for an externalRef.
	External bool
	// Patch is set for a patch, whose Wanted are its targets. Hook is as in Child.
	Patch, Hook bool
	// Reason goes with Message, as in Outcome.
	Reason string
	// Wanted names the objects that the resource stands for, as far as they are
	// known. Names are rendered even when the rest of a template cannot be.
	Wanted []Identity
	// Prune says that this id's other objects may go now: it is excluded for
	// certain, or all that it wants is applied and its dependents have followed.
	Prune bool
}
