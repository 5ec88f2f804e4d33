// Package diff works out what applying definitions and instances would do
// to a cluster. It runs the controller's own pass, and all its writes are dry runs.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/tool/project"
	"example.com/weft/pkg/api"
)

const parallelPreviews = 8

// Cluster is where the inputs would be applied.
type Cluster struct {
	Client  kube.Client
	Catalog *catalog.Catalog
	// Defaults and DefaultAccount should be the controller's.
	Defaults       engine.Defaults
	DefaultAccount string
	// Now is the time that expressions see.
	Now     time.Time
	Dynamic dynamic.Interface
	// Namespace is for instances that name none.
	Namespace string
}

// differ holds what one run has read.
type differ struct {
	Cluster
	project *project.Project
	// kinds has an entry for each kind that was looked up, which is nil unless a definition makes it.
	kinds   map[schema.GroupKind]*servedKind
	effects []effect
}

// subject is one instance to preview.
type subject struct {
	kind *servedKind
	// object is as it would be. live is nil for a new one.
	object, live *kube.Object
	// given says that the instance itself changes, or is among the inputs.
	given bool
	// parent is the instance that it is nested in, if that changes it, and id is its resource there.
	parent *subject
	id     string
	// sensitive says that its spec is made from a Secret's values.
	sensitive bool
	// deleted says that its parent would delete it.
	deleted bool
	// edits are the changes to the instance itself.
	edits []apply.Difference

	preview *preview
	// untried is why there is no preview.
	untried effect
}

func (s *subject) identity() graph.Identity {
	return graph.Identity{GroupKind: s.kind.GroupKind(), Namespace: s.object.Namespace, Name: s.object.Name}
}

// Run previews the inputs of a project that has no errors.
func Run(ctx context.Context, cluster Cluster, p *project.Project) (*Result, error) {
	d := &differ{Cluster: cluster, project: p, kinds: map[schema.GroupKind]*servedKind{}}
	subjects := map[graph.Identity]*subject{}
	for _, def := range p.Definitions {
		found, err := d.addDefinition(ctx, def)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			subjects[s.identity()] = s
		}
	}
	add := func(s *subject, err error) error {
		if s != nil {
			subjects[s.identity()] = s
		}
		return err
	}
	for _, input := range p.Instances {
		if err := add(d.addInstance(ctx, input)); err != nil {
			return nil, err
		}
	}
	for _, input := range p.Graphs {
		if err := add(d.addGraph(ctx, input)); err != nil {
			return nil, err
		}
	}

	// Each round follows changes one level down, into nested instances.
	round := slices.Collect(maps.Values(subjects))
	for depth := 0; len(round) > 0 && depth <= graph.DefaultLimits().Depth; depth++ {
		if err := d.previewAll(ctx, round); err != nil {
			return nil, err
		}
		var err error
		if round, err = d.nestedIn(ctx, round); err != nil {
			return nil, err
		}
		for _, s := range round {
			subjects[s.identity()] = s
		}
	}
	for _, s := range subjects {
		if s.preview != nil {
			s.doubtHolds()
		}
		if s.parent != nil {
			noteMoves(s, s.parent)
			noteMoves(s.parent, s)
		}
	}
	for _, s := range subjects {
		effects, err := d.effectsOn(s)
		if err != nil {
			return nil, err
		}
		d.effects = append(d.effects, effects...)
	}
	return &Result{effects: d.effects, instances: len(subjects)}, nil
}

func (d *differ) previewAll(outer context.Context, subjects []*subject) error {
	trials := make([]trial, len(subjects))
	for n, s := range subjects {
		trials[n], s.untried = d.trialOf(s)
	}
	group, ctx := errgroup.WithContext(outer)
	group.SetLimit(parallelPreviews)
	for n, s := range subjects {
		if trials[n].compiled == nil {
			continue
		}
		group.Go(func() error {
			found, err := d.preview(ctx, trials[n], s)
			if err != nil && ctx.Err() == nil {
				s.untried = effect{section: failures, title: engine.Owner{Object: s.object}.Clean(trials[n].compiled.Program)(err.Error())}
			} else {
				s.preview = found
			}
			if s.preview != nil {
				s.preview.added = d.addedFields(ctx, s)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, s := range subjects {
		if s.kind.restricted && s.preview != nil && lacksRights(s.preview) {
			var err error
			if s.preview, err = d.previewRendered(outer, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// trialOf returns the revision that an instance would end up on, or else why nothing would be done to it.
func (d *differ) trialOf(s *subject) (trial, effect) {
	_, pinned := rollout.Pin(s.object)
	switch {
	case s.object.Deleting:
		return trial{}, effect{section: notes, title: "not affected: being deleted"}
	case report.Suspended(s.object.Annotation(api.AnnotationReconcile)):
		return trial{}, effect{section: notes, title: "not affected while suspended by " + api.AnnotationReconcile}
	case s.kind == graphs:
		t, err := d.graphTrial(s)
		if err != nil {
			return trial{}, effect{section: failures, title: s.clean(err.Error())}
		}
		return t, effect{}
	case pinned && !s.given:
		return trial{}, effect{section: notes, title: "not affected: pinned to revision " + s.object.Annotation(api.AnnotationRevision)}
	}
	// If today's revision is unknown, all old values are masked.
	today, _ := s.kind.servingTrial(cmp.Or(s.live, s.object), d.project.Kinds())
	t := today
	var err error
	edited := s.kind.input
	if edited != nil && !pinned {
		t = trial{compiled: edited.Graph, account: edited.RGD.Spec.ServiceAccountName, inherited: today.inherited && s.kind.unchanged, confirmed: today.confirmed}
	} else if t, err = s.kind.servingTrial(s.object, d.project.Kinds()); err != nil {
		return trial{}, effect{section: failures, title: err.Error()}
	}
	if edited != nil {
		t.newest, t.confirmed = edited.Graph, cmp.Or(edited.RGD.Annotations[api.AnnotationConfirmDelete], t.confirmed)
	}
	if t.earlier = today.compiled; s.live == nil {
		t.earlier = t.compiled
	}
	return t, effect{}
}

// nestedIn returns the instances that the subjects would create, change or delete.
func (d *differ) nestedIn(ctx context.Context, subjects []*subject) (nested []*subject, err error) {
	for _, s := range subjects {
		if s.preview == nil {
			continue
		}
		for _, change := range s.preview.Changes {
			// An instance in another cluster is served by whatever runs there.
			if change.Cluster != (graph.ClusterRef{}) {
				continue
			}
			kind, err := d.kindOf(ctx, change.Kind)
			if err != nil {
				return nil, err
			}
			// An instance that is replaced takes its children with it.
			if kind != nil && (change.Action == engine.Delete || change.Action == engine.Replace) && (change.When == engine.Done || change.When == engine.Later) {
				nested = append(nested, &subject{kind: kind, object: change.Before, live: change.Before, given: true, deleted: true, parent: s, id: change.ID, sensitive: s.sensitive || change.Sensitive})
			}
			if kind == nil || change.When != engine.Done || change.Action != engine.Create && change.Action != engine.Update {
				continue
			}
			if change.Before != nil {
				if differences, err := apply.Differences(change.Before, change.After); err == nil && len(differences) == 0 {
					continue
				}
			}
			nested = append(nested, &subject{kind: kind, object: change.After, live: change.Before, given: true, parent: s, id: change.ID, sensitive: s.sensitive || change.Sensitive})
		}
	}
	return nested, nil
}

func (s *subject) String() string {
	name := s.object.Name
	if s.sensitive {
		name = s.clean(name)
	}
	return fmt.Sprintf("%s %s", s.kind.Kind.Kind, rollout.Name(s.object.Namespace, name))
}
