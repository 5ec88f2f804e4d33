package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Owner is the instance or Graph that a pass is for, with what its caller knows of it.
type Owner struct {
	Kind   graph.Kind
	Object *kube.Object
	// View is the object as expressions read it. Nobody may change it.
	View map[string]any
	// Status is what the last pass reported of the resources, or nil.
	Status *api.GraphStatus
	// Account is the service account, NAME or NAMESPACE/NAME, as which children are read and written. It may be empty.
	Account string
	// StatedCrossNamespace is as in graph.Instance.
	StatedCrossNamespace *api.CrossNamespace
	// Definition is the name of an instance's definition, and Confirmed the value of its confirm-delete annotation.
	Definition, Confirmed string
	// NextDeleteWhen identifies the deleteWhen of a newer revision that the instance is not on yet, if there is one.
	NextDeleteWhen string
	// DeleteWhenWithdrawn says that there is such a revision, and that it has no deleteWhen.
	DeleteWhenWithdrawn bool
	// KroVersion is set while a takeover must leave the children as kro left them.
	KroVersion string
	// Vanished says that the server has removed the object in spite of its finalizer. Its children are still to be deleted.
	Vanished bool

	// Store keeps the record. It is nil where the caller takes that from the Result.
	Store Store
	// Intend, if set, is called before each write of a child or a patch, once the record has it. Calls may overlap.
	Intend func(context.Context, graph.Child, record.Record) error
	// Memory lasts from one pass to the next. It may be nil.
	Memory *Memory
	// CRDReads is shared by the owners of one kind. It may be nil.
	CRDReads *CRDReads
	Settings
}

// Store writes an owner's record.
type Store interface {
	// Save returns once the record and the finalizer are on the live owner. It
	// sends no request if they are already. Calls never overlap.
	Save(context.Context, record.Record) error
}

// Defaults hold where a program states nothing. The zero value is the safe one.
type Defaults struct {
	Adoption api.AdoptionPolicy
	// Deletion is the policy of stateful objects.
	Deletion       api.DeletionPolicy
	Readiness      api.Readiness
	CrossNamespace api.CrossNamespace
}

// Settings say how passes run.
type Settings struct {
	Defaults
	Shard string
	// Nesting bounds owners that make owners, and Access shares access reviews between passes. Both may be nil.
	Nesting *Nesting
	Access  *Access
	// Admit and Leave are as in graph.Instance.
	Admit func() bool
	Leave func()
	// Passwords says what generated values are made of. Only a cluster in memory has other than random ones.
	Passwords apply.PasswordSource
	// AdmitsOrphaning says that no admission policy is known to refuse the orphaning deletion of an owner.
	AdmitsOrphaning bool
	// Patient reports a failure that is likely to pass as a wait.
	Patient bool
	// Eager applies what would wait for a dependency to become ready. It is for dry runs, in which nothing does.
	Eager bool
}

// Record returns what is stored on the owner.
func (o Owner) Record() record.Record {
	return record.Read(apply.NewOwner(o.Kind.GroupVersionKind, o.Object), o.Object, o.Status)
}

// ChildNamespace returns the namespace that all the owner's children are known to be in, or "".
func (o Owner) ChildNamespace() string {
	if r := o.Record(); r.Intact && !r.Inventory.Spread() || o.isNew() {
		return o.Object.Namespace
	}
	return ""
}

// Clean is Result.Clean for an owner over which no pass has run. The program may be nil.
func (o Owner) Clean(program *graph.Program) func(string) string {
	redactor := &redact.Redactor{}
	o.hideSensitiveFields(redactor, program)
	return redactor.Clean
}

// isDeleted reports whether the owner's children are to go.
func (o Owner) isDeleted() bool { return o.Object.Deleting || o.Vanished }

// isNew is true only for an owner that cannot have children. kubectl replace drops the finalizer, but not the status.
func (o Owner) isNew() bool {
	return !kube.HasOwnerFinalizer(o.Object) && o.Object.Generation <= 1 && o.Status == nil && !gjson.Get(o.Object.JSON(), "status.state").Exists()
}

// ReportsChildren reports whether the last status shows anything that a deletion would have to clean up.
func (o Owner) ReportsChildren() bool {
	return o.Status != nil && (o.Status.Record != "" || slices.ContainsFunc(o.Status.Resources, func(entry api.ResourceStatus) bool { return entry.UIDs != "" }))
}

// account returns the namespace and the name of the service account.
func (o Owner) account() (namespace, name string) {
	if namespace, name, found := strings.Cut(o.Account, "/"); found {
		return namespace, name
	}
	return o.Object.Namespace, o.Account
}

// user returns the name under which the API server knows the account, or "" if there is none.
func (o Owner) user() (string, error) {
	switch namespace, name := o.account(); {
	case o.Account == "":
		return "", nil
	case namespace == "":
		return "", fmt.Errorf("a cluster-scoped instance has no namespace in which to find the service account %s; have the definition set serviceAccountName: NAMESPACE/NAME", name)
	default:
		return serviceaccount.MakeUsername(namespace, name), nil
	}
}

// annotateCommand returns the command that sets an annotation on the owner.
func (o Owner) annotateCommand(key, value string) string {
	namespace := ""
	if o.Object.Namespace != "" {
		namespace = " -n " + o.Object.Namespace
	}
	return fmt.Sprintf("kubectl annotate --overwrite %s %s%s %s=%s", o.Kind.Resource().GroupResource(), o.Object.Name, namespace, key, value)
}

// names reports whether a list in one of the owner's annotations has an item.
func (o Owner) names(annotation, item string) bool {
	return slices.Contains(record.Split(o.Object.Annotation(annotation)), item)
}
