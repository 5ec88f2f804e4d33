package graph

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// The status lists a Graph's objects and patches for people, and for kro, should
// it come back. The engine goes by its record and by the marks on each object.
// So the lists leave out what is in other clusters, and names made from a Secret.

// mostListed is the limit of the CRD on managedResources.
const mostListed = 5000

func identityOf(entry api.ManagedResource) graph.Identity {
	return graph.Identity{GroupKind: schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind).GroupKind(), Namespace: entry.Namespace, Name: entry.Name}
}

func entryOf(child graph.Child) api.ManagedResource {
	return api.ManagedResource{NodeID: child.ID, APIVersion: child.Kind.GroupVersion().String(), Kind: child.Kind.Kind, Namespace: child.Namespace, Name: child.Name}
}

// inOrder sorts entries as they are applied, and keeps the first for each object.
func inOrder(entries []api.ManagedResource, program *graph.Program) []api.ManagedResource {
	place, secret, seen := map[string]int{}, map[string]bool{}, map[graph.Identity]bool{}
	for n, resource := range program.Resources() {
		place[resource.ID], secret[resource.ID] = n+1, resource.SecretName
	}
	entries = slices.DeleteFunc(entries, func(entry api.ManagedResource) bool {
		identity := identityOf(entry)
		repeated := seen[identity]
		seen[identity] = true
		return repeated || secret[entry.NodeID]
	})
	slices.SortStableFunc(entries, func(a, b api.ManagedResource) int {
		return cmp.Or(place[a.NodeID]-place[b.NodeID], strings.Compare(a.NodeID, b.NodeID), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return entries[:min(len(entries), mostListed)]
}

// managedResourcesOf returns the list after a walk. A pass that failed may not have seen all, so it takes out only what it removed.
func managedResourcesOf(result engine.Result, failed bool, before []api.ManagedResource, program *graph.Program) []api.ManagedResource {
	var entries []api.ManagedResource
	for _, m := range result.Members {
		if m.Cluster == (graph.ClusterRef{}) && !apply.HasSecretName(m.Object) {
			entries = append(entries, api.ManagedResource{
				NodeID: m.ID, APIVersion: m.Kind.GroupVersion().String(), Kind: m.Kind.Kind, Namespace: m.Namespace, Name: m.Name, UID: m.UID,
			})
		}
	}
	if failed {
		rendered, isRemoved := map[graph.Identity]bool{}, removedBy(result)
		for _, child := range result.Children {
			rendered[child.Identity()] = true
		}
		for _, entry := range before {
			if entry.UID == "" && rendered[identityOf(entry)] || entry.UID != "" && !isRemoved(entry) {
				entries = append(entries, entry)
			}
		}
	}
	return inOrder(entries, program)
}

// removedBy picks the entries whose objects a pass has deleted or released.
func removedBy(result engine.Result) func(api.ManagedResource) bool {
	removed := map[types.UID]bool{}
	for _, change := range result.Changes {
		if change.When == engine.Done && (change.Action == engine.Delete || change.Action == engine.Release) {
			removed[change.Before.UID] = true
		}
	}
	return func(entry api.ManagedResource) bool { return removed[entry.UID] }
}

// contributionsOf lists the targets of the recorded patches. The program may be nil.
func contributionsOf(r record.Record, owner apply.Owner, program *graph.Program) (contributions []api.Contribution) {
	secret := map[string]bool{}
	if program != nil {
		for _, resource := range program.Resources() {
			if resource.SecretName {
				secret[owner.PatchManager(resource.ID)] = true
			}
		}
	}
	for _, patch := range r.Patches {
		if patch.Cluster != "" || secret[patch.Manager] {
			continue
		}
		for _, target := range patch.Targets {
			if record.IsHashed(target) {
				continue
			}
			entry := api.Contribution{APIVersion: patch.APIVersion, Kind: patch.Kind, FieldManager: patch.Manager}
			if entry.Namespace, entry.Name, _ = strings.Cut(target, "/"); patch.Status {
				entry.Subresource = "status"
			}
			contributions = append(contributions, entry)
		}
	}
	return contributions
}

// intend returns the engine.Owner.Intend that lists objects before they are first written.
//
// The first one brings all that can be named already, so that most Graphs need one
// such write. When a served Graph grows, and that has cost a write of its record,
// the record stands in for the list until the end of the pass.
func (p *pass) intend(owner engine.Owner) func(context.Context, graph.Child, record.Record) error {
	self, served := apply.NewOwner(owner.Kind.GroupVersionKind, owner.Object), len(p.before.Nodes) > 0
	var foreseen sync.Once
	// listed is read and written only within EditStatus.
	var listed map[graph.Identity]bool
	return func(ctx context.Context, child graph.Child, r record.Record) error {
		if child.Cluster != (graph.ClusterRef{}) || served && (child.Patch || p.HasRecorded()) {
			return nil
		}
		return p.EditStatus(ctx, func(object *kube.Object) map[string]any {
			if listed == nil {
				listed = map[graph.Identity]bool{}
				for _, entry := range p.before.ManagedResources {
					listed[identityOf(entry)] = true
				}
			}
			if listed[child.Identity()] {
				return nil
			}
			var intended []api.ManagedResource
			if listed[child.Identity()] = true; !child.Patch {
				intended = append(intended, entryOf(child))
			}
			for _, sibling := range child.Siblings {
				if listed[sibling] = true; !child.Patch && sibling.GroupKind == child.Kind.GroupKind() && sibling.Cluster == child.Cluster {
					entry := entryOf(child)
					entry.Namespace, entry.Name = sibling.Namespace, sibling.Name
					intended = append(intended, entry)
				}
			}
			foreseen.Do(func() { intended = append(intended, p.foresee(ctx, owner)...) })
			for _, entry := range intended {
				listed[identityOf(entry)] = true
			}
			before := report.StatusOfGraph(object)
			status := before
			status.ManagedResources = inOrder(slices.Concat(before.ManagedResources, intended), p.compiled.Program)
			status.Contributions = contributionsOf(r, self, p.compiled.Program)
			if len(status.ManagedResources) == len(before.ManagedResources) && slices.Equal(status.Contributions, before.Contributions) {
				return nil
			}
			return fieldsOf(status)
		})
	}
}

// foresee names the objects that the templates stand for, as far as the caches tell.
func (p *pass) foresee(ctx context.Context, owner engine.Owner) (entries []api.ManagedResource) {
	// The pass that asks may hold the one slot for costly expressions, so this walk does without those.
	owner.Admit, owner.Leave, owner.Memory = func() bool { return false }, nil, nil
	observed, _ := engine.Observe(ctx, p.compiled.Program, owner, p.Targets, time.Now()) // what it misses is listed when its turn comes
	if observed.Outcome == nil {
		return nil
	}
	for _, result := range observed.Outcome.Resources {
		for _, wanted := range result.Wanted {
			entry := api.ManagedResource{NodeID: result.ID, APIVersion: result.APIVersion, Kind: result.Kind, Namespace: wanted.Namespace, Name: wanted.Name}
			if !result.External && !result.Patch && !result.Hook && identityOf(entry) == wanted {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
