package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Two deletions can harm other instances: that of an instance which they read, and
// that of a Namespace or CRD which holds their data. Both checks go by what the
// cluster stores, so they hold across shards and right after a restart.

// instancesOf returns the instances of a definition.
func (c *cluster) instancesOf(ctx context.Context, definition *kube.Object) ([]apply.Member, error) {
	names := gjson.GetMany(definition.JSON(), "spec.schema.group", "spec.schema.kind")
	return c.allOf(ctx, schema.GroupKind{Group: names[0].Str, Kind: names[1].Str})
}

// allOf returns all objects of a kind, or none if it is not served.
func (c *cluster) allOf(ctx context.Context, groupKind schema.GroupKind) ([]apply.Member, error) {
	kind, err := c.target.Kind(ctx, groupKind.WithVersion(""))
	if errors.Is(err, graph.ErrUnknownKind) {
		return nil, nil
	}
	if err != nil {
		c.journal.retry(err)
		return nil, err
	}
	objects, err := c.read(ctx, kind, Watch{})
	members := make([]apply.Member, len(objects))
	for n, object := range objects {
		members[n] = apply.Member{Kind: kind, Object: object}
	}
	return members, err
}

// checkReaders returns a wait while another live instance or a Graph names the owner in a reference.
func (p *pass) checkReaders(ctx context.Context) error {
	definitions, err := p.home.read(ctx, rgdKind, Watch{})
	if err != nil {
		return err
	}
	var readers []string
	consider := func(other apply.Member, ids []string) error {
		reads, err := p.isReader(ctx, other, ids)
		if reads {
			readers = append(readers, other.Kind.Kind+" "+strings.TrimPrefix(other.Namespace+"/"+other.Name, "/"))
		}
		return p.retryIfDenied(err)
	}
	// A controller without rights to Graphs serves none.
	graphs, err := p.home.allOf(ctx, apply.GraphKind)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	for _, g := range graphs {
		if err := consider(g, p.refIDs(g.Object)); err != nil {
			return err
		}
	}
	for _, definition := range definitions {
		ids := p.referenceIDs(definition)
		if len(ids) == 0 {
			continue
		}
		instances, err := p.home.instancesOf(ctx, definition)
		if err != nil {
			return err
		}
		for _, instance := range instances {
			if err := consider(instance, ids); err != nil {
				return err
			}
		}
	}
	if len(readers) == 0 {
		return nil
	}
	slices.Sort(readers)
	if len(readers) > 5 {
		readers = append(readers[:5], fmt.Sprintf("and %d more", len(readers)-5))
	}
	self := p.owner.Object
	return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("this %s has data, and is still read by %s; change or delete those, or confirm with: %s",
		p.owner.Kind.Kind, strings.Join(readers, ", "), p.owner.annotateCommand(api.AnnotationConfirmDelete, fmt.Sprintf("%s/%s@%s", p.owner.Kind.Kind, self.Name, self.UID)))}
}

// mayHaveReaders reports whether any definition has a reference to the owner's kind, or that cannot be told.
func (p *pass) mayHaveReaders(ctx context.Context) bool {
	definitions, err := p.home.read(ctx, rgdKind, Watch{})
	return err != nil || slices.ContainsFunc(definitions, func(definition *kube.Object) bool { return len(p.referenceIDs(definition)) > 0 })
}

// referenceIDs returns the ids under which a definition reads objects of the owner's kind.
func (p *pass) referenceIDs(definition *kube.Object) (ids []string) {
	if !strings.Contains(definition.JSON(), `"externalRef"`) {
		return nil
	}
	lists := append(gjson.Get(definition.JSON(), "spec.variants.#.resources").Array(), gjson.Get(definition.JSON(), "spec.resources"))
	for _, list := range lists {
		for _, resource := range list.Array() {
			if p.isOfOwnKind(resource.Get("externalRef")) {
				ids = append(ids, resource.Get("id").Str)
			}
		}
	}
	return ids
}

// refIDs is referenceIDs for a Graph. It leaves out a node that has failed, or a Graph could hold up what its account may not even read.
func (p *pass) refIDs(g *kube.Object) (ids []string) {
	var search func(nodes gjson.Result, path string)
	search = func(nodes gjson.Result, path string) {
		for _, node := range nodes.Array() {
			id := path + node.Get("id").Str
			if p.isOfOwnKind(node.Get("ref")) && readKnown(report.GraphOf(g)).entry(id).State != api.ResourceFailed {
				ids = append(ids, id)
			}
			search(node.Get("graph.nodes"), id+"/")
		}
	}
	search(gjson.Get(g.JSON(), "spec.nodes"), "")
	return ids
}

func (p *pass) isOfOwnKind(reference gjson.Result) bool {
	return schema.FromAPIVersionAndKind(reference.Get("apiVersion").Str, reference.Get("kind").Str).GroupKind() == p.owner.Kind.GroupKind()
}

// isReader passes over the owner's own descendants, and over readers that are being deleted or are nested in one that is.
func (p *pass) isReader(ctx context.Context, instance apply.Member, ids []string) (bool, error) {
	self := p.owner.Object
	if len(ids) == 0 || instance.Deleting || !strings.Contains(instance.JSON(), `"`+self.Name+`"`) {
		return false, nil
	}
	if !slices.ContainsFunc(report.Resources(instance.Object), func(entry api.ResourceStatus) bool {
		sameNamespace := self.Namespace == "" || entry.Namespace == self.Namespace || entry.Namespace == "" && instance.Namespace == self.Namespace
		return slices.Contains(ids, entry.ID) && entry.Name == self.Name && sameNamespace && entry.Cluster == "" && entry.State != api.ResourceExcluded
	}) {
		return false, nil
	}
	ancestors, err := p.home.ancestorsOf(ctx, instance.Object)
	return !slices.ContainsFunc(ancestors, func(outer apply.Member) bool { return outer.Deleting }), err
}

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
	owners, err := p.home.allOf(ctx, apply.GraphKind)
	if err != nil {
		return nil, err
	}
	for _, definition := range definitions {
		instances, err := p.home.instancesOf(ctx, definition)
		if err != nil {
			return nil, err
		}
		owners = append(owners, instances...)
	}
	c, listed := namespace.cluster, map[schema.GroupKind]bool{}
	for _, owner := range owners {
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
