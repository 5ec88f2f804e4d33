package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// DefinedKinds returns the kinds that the cluster's definitions make.
func (r Reader) DefinedKinds(ctx context.Context) (found []*meta.RESTMapping, err error) {
	definitions, err := r.Client.List(ctx, kube.Ref{Resource: api.Definitions}, "")
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("you may not list the cluster's definitions, so name a kind, as in: weft status webapp")
	}
	for _, definition := range definitions {
		declared := gjson.Get(definition.JSON(), "spec.schema")
		// A definition that was never accepted has no kind, and so no instances.
		kind, err := r.Mapper.RESTMapping(schema.GroupKind{Group: cmp.Or(declared.Get("group").Str, api.GroupVersion.Group), Kind: declared.Get("kind").Str})
		if err == nil && !slices.ContainsFunc(found, func(other *meta.RESTMapping) bool { return other.Resource == kind.Resource }) {
			found = append(found, kind)
		}
	}
	return found, err
}

// severity puts first the instances that most need somebody.
var severity = []api.ResourceState{api.ResourceFailed, api.ResourceDeleting, api.ResourceWaiting, Pending, api.ResourceReady}

// List has a row for each instance of some kinds in a namespace, or in all if that is empty.
// Its verdict is Good if all are Ready, and Bad if one has failed.
func (r Reader) List(ctx context.Context, of []*meta.RESTMapping, namespace string, onlyNotReady bool) (Report, error) {
	var all []*Tree
	for _, kind := range of {
		gvk := kind.GroupVersionKind
		objects, err := r.Client.List(ctx, refTo(kind, namespace, ""), "")
		if r.isForeign(ctx, kind, objects...) {
			// Among all kinds, this is one that a refused definition names.
			if len(of) > 1 {
				continue
			}
			return Report{}, fmt.Errorf("no definition makes the kind %s; kubectl get %s lists its objects", gvk.Kind, kind.Resource.Resource)
		}
		if err != nil {
			return Report{}, err
		}
		for _, object := range objects {
			all = append(all, &Tree{Kind: gvk.Kind, Object: object, Summary: Summarize(object)})
		}
	}
	slices.SortStableFunc(all, func(a, b *Tree) int {
		return cmp.Or(cmp.Compare(slices.Index(severity, a.State), slices.Index(severity, b.State)), cmp.Compare(a.name(), b.name()))
	})
	found, ready := Report{Verdict: Good}, 0
	rows := []row{{"INSTANCE", "STATE", "REVISION", "CAUSE"}}
	for _, instance := range all {
		if instance.State == api.ResourceReady {
			ready++
		} else if found.Verdict != Bad {
			found.Verdict = instance.verdict()
		}
		revision := ""
		if instance.Graph.Revision != 0 {
			revision = fmt.Sprint(instance.Graph.Revision)
		}
		if instance.State != api.ResourceReady || !onlyNotReady {
			rows = append(rows, row{instance.name(), string(instance.State), revision, instance.Cause})
		}
	}
	if len(rows) > 1 {
		found.Lines = append(table(rows), "")
	}
	total := fmt.Sprintf("%d of %d Ready", ready, len(all))
	if len(all) == 0 && namespace != "" {
		total = fmt.Sprintf("No instances in namespace %s; -A looks in all.", namespace)
	} else if len(all) == 0 {
		total = "No instances."
	}
	found.Lines = append(found.Lines, total)
	return found, nil
}
