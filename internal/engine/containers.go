package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Deleting a Namespace or a CRD deletes what is in it, which may be another owner's data. The
// check goes by what the cluster stores, so it holds across shards and right after a restart.

const parallelLists = 32

// holdsKeptChildren reports whether a Namespace or CRD holds a child of any owner whose policy is Orphan or Protect.
func (p *pass) holdsKeptChildren(ctx context.Context, container member) (bool, error) {
	c := container.cluster
	var places []kube.Ref
	// A released child has lost its labels. In a Namespace it has left a mark instead.
	selector := api.LabelPartOf
	if container.Kind.GroupKind() == apply.CRDKind {
		plural, group, _ := strings.Cut(container.Name, ".")
		version := gjson.Get(container.JSON(), "spec.versions.#(served==true).name").Str
		places, selector = []kube.Ref{{Resource: schema.GroupVersionResource{Group: group, Version: version, Resource: plural}}}, ""
	} else {
		kinds, err := p.kindsIn(ctx, container)
		if err != nil {
			return false, err
		}
		for _, kind := range kinds {
			places = append(places, kube.Ref{Resource: kind.Resource(), Namespace: container.Name})
		}
	}
	for _, place := range places {
		objects, err := c.controller.List(ctx, place, selector)
		if err != nil && !apierrors.IsNotFound(err) {
			return false, fmt.Errorf("cannot check what %s holds: %w", container, apply.Plain(err))
		}
		if slices.ContainsFunc(objects, func(object *kube.Object) bool {
			held := apply.Member{Object: object}
			return !held.Deleting && (apply.MustOutlastCollector(held.RecordedPolicy()) || held.MarkedOrphaned())
		}) {
			return true, nil
		}
	}
	return false, nil
}

// kindsIn returns the kinds of which owners may have children in a Namespace, by their inventories.
func (p *pass) kindsIn(ctx context.Context, namespace member) (kinds []graph.Kind, err error) {
	definitions, err := p.home.read(ctx, rgdKind, Watch{})
	if err != nil {
		return nil, err
	}
	ownerKinds := []schema.GroupKind{apply.GraphKind}
	for _, definition := range definitions {
		ownerKinds = append(ownerKinds, definedKind(gjson.Get(definition.JSON(), "spec")))
	}
	// Each kind may have to be looked up and listed first. One after another, hundreds would take minutes on a busy server.
	owners := make([][]apply.Member, len(ownerKinds))
	var group errgroup.Group
	group.SetLimit(parallelLists)
	for n, kind := range ownerKinds {
		group.Go(func() (err error) {
			owners[n], err = p.home.allOf(ctx, kind)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c, listed := namespace.cluster, map[schema.GroupKind]bool{}
	for _, owner := range slices.Concat(owners...) {
		// Most owners have nothing to do with it, which is quicker seen in their text.
		if c.isHome() && !strings.Contains(owner.JSON(), namespace.Name) || !c.isHome() && !strings.Contains(owner.JSON(), c.uid) {
			continue
		}
		r := record.Read(apply.NewOwner(owner.Kind.GroupVersionKind, owner.Object), owner.Object, nil)
		for _, groupKind := range c.kindsOn(r) {
			listed[groupKind] = true
		}
	}
	for groupKind := range listed {
		if kind, err := c.target.Kind(ctx, groupKind.WithVersion("")); err == nil && kind.Namespaced {
			kinds = append(kinds, kind)
		} else if err != nil && !errors.Is(err, graph.ErrUnknownKind) {
			return nil, err
		}
	}
	return kinds, nil
}
