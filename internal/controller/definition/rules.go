package definition

import (
	"fmt"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/instance"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// This file has the rules that the controller shares with weft diff and weft
// rollout, which foretell what it will do. Those for the CRD are in crd.go.

// Serving returns what tells which revision serves an instance. Its revisions have no compilers.
func Serving(rgd *api.ResourceGraphDefinition, history revision.History) *instance.Definition {
	serving := &instance.Definition{Name: rgd.Name, UID: rgd.UID, Revisions: map[int64]instance.Revision{}, Complete: history.Complete()}
	serving.Confirmed, serving.Gradual = rgd.Annotations[api.AnnotationConfirmDelete], rgd.Spec.Rollout != nil
	for _, r := range history {
		serving.Revisions[r.Number] = instance.Revision{
			Number: r.Number, Hash: r.Hash, Account: r.Account, CrossNamespace: r.CrossNamespace,
			Inherited: takeover.InheritedRevision(r.Number, r.Object.Label(api.LabelVersion)),
		}
	}
	return serving
}

// Compile compiles a spec. One that was accepted before must go on serving, so it
// is not held to the rules that have become stricter since.
func Compile(rgd *api.ResourceGraphDefinition, acceptedBefore bool, kinds graph.Catalog, limits graph.Limits) (*frontend.Definition, []graph.Diagnostic) {
	if acceptedBefore {
		return frontend.CompileRevision(rgd, kinds, limits)
	}
	return frontend.CompileDefinition(rgd, kinds, limits)
}

// CheckKind refuses a spec that would make a second CRD, beside the one that has the instances.
func CheckKind(next *api.ResourceGraphDefinition, accepted graph.Kind) error {
	switch want := frontend.InstanceKind(next); {
	case want.GroupKind() != accepted.GroupKind() || want.Namespaced != accepted.Namespaced:
		return fmt.Errorf("the kind, group and scope of spec.schema cannot change: the cluster's definition makes %s of %s; use another name for a new kind",
			accepted.Kind, accepted.GroupVersion())
	case want.Plural != accepted.Plural:
		return fmt.Errorf("spec.schema.plural cannot change from %s to %s, because the instances are stored under it; change it back", accepted.Plural, want.Plural)
	default:
		return nil
	}
}
