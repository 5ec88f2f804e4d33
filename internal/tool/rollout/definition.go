// Package rollout watches and edits the rollout of a definition from outside the
// controller: its progress, its history, pausing, and going back. Where it
// foretells what the controller will do, it calls the controller's own rules.
package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/suggest"
	"example.com/weft/pkg/api"
)

// ErrNoDefinition says that the cluster has no definition of a name.
var ErrNoDefinition = errors.New("the cluster has no ResourceGraphDefinition")

// Get reads a definition.
func Get(ctx context.Context, client kube.Client, name string) (*api.ResourceGraphDefinition, error) {
	object, err := client.Get(ctx, kube.Ref{Resource: api.Definitions, Name: name})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w %q%s", ErrNoDefinition, name, hint(ctx, client, name))
	}
	if err != nil {
		return nil, err
	}
	rgd := &api.ResourceGraphDefinition{}
	return rgd, object.Decode(rgd)
}

func hint(ctx context.Context, client kube.Client, name string) string {
	objects, _ := client.List(ctx, kube.Ref{Resource: api.Definitions}, "") // without them there is just no hint
	var names []string
	for _, object := range objects {
		if strings.EqualFold(gjson.Get(object.JSON(), "spec.schema.kind").Str, name) {
			return fmt.Sprintf("; that kind is defined by %q", object.Name)
		}
		names = append(names, object.Name)
	}
	if near := suggest.Closest(name, names); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return "; kubectl get rgd lists those that it has"
}

// Definition is a definition in a cluster, with its revisions.
type Definition struct {
	RGD       *api.ResourceGraphDefinition
	Revisions revision.History
}

// Load reads a definition and its revisions.
func Load(ctx context.Context, client kube.Client, name string) (*Definition, error) {
	rgd, err := Get(ctx, client, name)
	if err != nil {
		return nil, err
	}
	revisions, err := listRevisions(ctx, client)
	if err != nil {
		return nil, err
	}
	return &Definition{RGD: rgd, Revisions: revision.HistoryOf(rgd, revisions)}, nil
}

// AcceptedDefinitions returns a List of all definitions, each as it was last accepted.
func AcceptedDefinitions(ctx context.Context, client kube.Client) ([]byte, error) {
	objects, err := client.List(ctx, kube.Ref{Resource: api.Definitions}, "")
	if err != nil {
		return nil, fmt.Errorf("listing definitions: %w", err)
	}
	revisions, err := listRevisions(ctx, client)
	if err != nil {
		return nil, err
	}
	items := []*api.ResourceGraphDefinition{}
	for _, object := range objects {
		rgd := &api.ResourceGraphDefinition{}
		if err := object.Decode(rgd); err != nil {
			return nil, err
		}
		d := Definition{RGD: rgd, Revisions: revision.HistoryOf(rgd, revisions)}
		rgd.Spec = d.Accepted().Spec
		items = append(items, rgd)
	}
	return json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}

func listRevisions(ctx context.Context, client kube.Client) ([]revision.Stored, error) {
	objects, err := client.List(ctx, kube.Ref{Resource: api.Revisions}, "")
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("listing revisions: %w", err)
	}
	revisions := make([]revision.Stored, len(objects))
	for n, object := range objects {
		if revisions[n], err = revision.Read(object); err != nil {
			return nil, err
		}
	}
	return revisions, nil
}

// Accepted returns the definition as it was last accepted. Without revisions that is the live one.
func (d *Definition) Accepted() *api.ResourceGraphDefinition {
	if len(d.Revisions) > 0 {
		return d.Revisions.Newest().Definition()
	}
	return d.RGD
}

// IsAccepted reports whether a spec is the one that was last accepted, and so would be no new revision.
func (d *Definition) IsAccepted(spec api.DefinitionSpec) bool {
	return revision.Hash(spec) == revision.Hash(d.Accepted().Spec)
}

// Serves is IsAccepted, but for a definition without revisions it also asks that it is Active, as under a kro that stores none.
func (d *Definition) Serves(spec api.DefinitionSpec) bool {
	return d.IsAccepted(spec) && (len(d.Revisions) > 0 || d.RGD.Status.State == api.DefinitionActive)
}

// Revision finds a revision by its number.
func (d *Definition) Revision(number int64) (revision.Stored, error) {
	if r, found := d.Revisions.Find(number); found {
		return r, nil
	}
	var numbers []string
	for _, r := range d.Revisions {
		numbers = append(numbers, fmt.Sprint(r.Number))
	}
	return revision.Stored{}, fmt.Errorf("%s has no revision %d; it has %s", d.RGD.Name, number, cmp.Or(strings.Join(numbers, ", "), "none"))
}

// Tolerance returns the breaking changes that the controller would let through if the definition became next.
func (d *Definition) Tolerance(next *api.ResourceGraphDefinition) definition.Tolerance {
	return definition.ToleranceFor(next, d.Revisions, len(d.Revisions) == 0 && d.IsAccepted(next.Spec))
}

// Instances lists the objects of a definition's kind, in all namespaces.
func Instances(ctx context.Context, client kube.Client, rgd *api.ResourceGraphDefinition) ([]*kube.Object, error) {
	objects, err := client.List(ctx, kube.Ref{Resource: frontend.InstanceKind(rgd).Resource()}, "")
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("listing the instances of %s: %w", rgd.Name, err)
	}
	return objects, nil
}

// CRD reads the CRD of a kind. It is nil if there is none.
func CRD(ctx context.Context, client kube.Client, kind graph.Kind) (*apiextensionsv1.CustomResourceDefinition, error) {
	object, err := client.Get(ctx, kube.Ref{Resource: catalog.CRDs, Name: kind.Plural + "." + kind.Group})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, object.Decode(crd)
}
