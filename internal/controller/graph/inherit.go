package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// inherit tells the engine of the objects and patches that kro made for the Graph.
// They have none of our labels, so only the lists in the status lead to them.
func (p *pass) inherit(ctx context.Context, owner *engine.Owner) error {
	if p.inherited == nil && p.Unsaved() == nil && takeover.IsKrosInventory(p.Object(), p.before) {
		self := apply.NewOwner(owner.Kind.GroupVersionKind, owner.Object)
		found := &api.GraphStatus{Record: record.Notes{Patches: patchesOf(p.before.Contributions, self)}.StatusCopy()}
		for _, listed := range p.before.ManagedResources {
			live, err := p.get(ctx, listed)
			if err != nil {
				return fmt.Errorf("%s: cannot read %s %s, which kro made: %w", listed.NodeID, listed.Kind, listed.Name, apply.Plain(err))
			}
			// Anybody who may write the status may list anything. The field manager is the proof.
			if live != nil && live.Applier() == self.Manager() {
				found.Resources = append(found.Resources, api.ResourceStatus{
					ID: listed.NodeID, APIVersion: listed.APIVersion, Kind: listed.Kind, Namespace: live.Namespace, Name: live.Name,
					UIDs: string(record.NewToken("", live.Namespace, live.Name, live.UID)),
				})
			}
		}
		p.inherited = found
	}
	if p.inherited != nil {
		status := *p.inherited
		if owner.Status != nil {
			status = *owner.Status
			status.Resources = slices.Concat(status.Resources, p.inherited.Resources)
		}
		owner.Status = &status
	}
	return nil
}

// get returns nil for an object that is gone, or that an entry cannot name.
func (p *pass) get(ctx context.Context, listed api.ManagedResource) (*kube.Object, error) {
	kind, err := p.Catalog.Kind(ctx, schema.FromAPIVersionAndKind(listed.APIVersion, listed.Kind).GroupKind().WithVersion(""))
	if errors.Is(err, graph.ErrUnknownKind) || err == nil && !kube.IsObjectName(kind.Namespaced, listed.Namespace, listed.Name) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	live, err := p.Client.Get(ctx, kube.Ref{Resource: kind.Resource(), Namespace: listed.Namespace, Name: listed.Name})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// patchesOf returns those of the contributions whose field managers are the Graph's own.
func patchesOf(contributions []api.Contribution, self apply.Owner) (patches []record.Patch) {
	for _, c := range contributions {
		if !strings.HasPrefix(c.FieldManager, self.PatchPrefix()) {
			continue
		}
		patch := record.Patch{Manager: c.FieldManager, APIVersion: c.APIVersion, Kind: c.Kind, Status: c.Subresource == "status"}
		at := slices.IndexFunc(patches, patch.IsLike)
		if at < 0 {
			at, patches = len(patches), append(patches, patch)
		}
		patches[at].Targets = record.With(patches[at].Targets, c.Namespace+"/"+c.Name)
	}
	return patches
}
