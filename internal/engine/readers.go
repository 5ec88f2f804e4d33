package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

// An instance with data is not taken down while others read it. The check goes by
// what the cluster stores, so it holds across shards and right after a restart.

// checkReaders returns a wait while another live instance or a Graph names the owner in a reference.
func (p *pass) checkReaders(ctx context.Context) error {
	readers, err := p.readers(ctx)
	if len(readers) == 0 {
		return err
	}
	slices.Sort(readers)
	if len(readers) > 5 {
		readers = append(readers[:5], fmt.Sprintf("and %d more", len(readers)-5))
	}
	self := p.owner.Object
	return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf("this %s has data, and is still read by %s; change or delete those, or confirm with: %s",
		p.owner.Kind.Kind, strings.Join(readers, ", "), p.owner.annotateCommand(api.AnnotationConfirmDelete, fmt.Sprintf("%s/%s@%s", p.owner.Kind.Kind, self.Name, self.UID)))}
}

// readers describes the owners that hold up the deletion. The owner's own
// descendants do not, nor do readers that are being deleted or are nested in one that is.
func (p *pass) readers(ctx context.Context) (readers []string, err error) {
	references, err := p.referencesToOwnKind(ctx)
	if err != nil {
		return nil, err
	}
	// A controller without rights to Graphs serves none.
	candidates, err := p.home.allOf(ctx, apply.GraphKind)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for kind := range references {
		instances, err := p.home.allOf(ctx, kind)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, instances...)
	}
	for _, other := range candidates {
		if other.Deleting || !p.isNamedBy(other, references[other.Kind.GroupKind()]) {
			continue
		}
		ancestors, err := p.home.ancestorsOf(ctx, other.Object)
		if err != nil {
			return nil, p.retryIfDenied(err)
		}
		if !slices.ContainsFunc(ancestors, func(outer apply.Member) bool { return outer.Deleting }) {
			readers = append(readers, other.Kind.Kind+" "+strings.TrimPrefix(other.Namespace+"/"+other.Name, "/"))
		}
	}
	return readers, nil
}

// mayHaveReaders reports whether any definition has a reference to the owner's kind, or that cannot be told.
func (p *pass) mayHaveReaders(ctx context.Context) bool {
	references, err := p.referencesToOwnKind(ctx)
	return err != nil || len(references) > 0
}

// referencesToOwnKind returns, for each kind of instance, the ids under which it may read objects of the owner's kind.
// Revisions count as well as definitions, since a pin, a rollout or a refused edit keeps an instance on an earlier spec.
func (p *pass) referencesToOwnKind(ctx context.Context) (map[schema.GroupKind][]string, error) {
	references := map[schema.GroupKind][]string{}
	for kind, path := range map[graph.Kind]string{rgdKind: "spec", revisionKind: "spec.snapshot.spec"} {
		objects, err := p.home.read(ctx, kind, Watch{})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			// Most have no reference at all, which is quicker seen in their text.
			if !strings.Contains(object.JSON(), `"externalRef"`) {
				continue
			}
			spec := gjson.Get(object.JSON(), path)
			for _, resource := range slices.Concat(spec.Get("resources").Array(), spec.Get("variants.#.resources|@flatten").Array()) {
				if p.isOwnKind(resource.Get("externalRef.apiVersion").Str, resource.Get("externalRef.kind").Str) {
					references[definedKind(spec)] = append(references[definedKind(spec)], resource.Get("id").Str)
				}
			}
		}
	}
	return references, nil
}

// definedKind returns the kind of the instances that a definition's spec is for.
func definedKind(spec gjson.Result) schema.GroupKind {
	return schema.GroupKind{Group: spec.Get("schema.group").Str, Kind: spec.Get("schema.kind").Str}
}

func (p *pass) isOwnKind(apiVersion, kind string) bool {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind() == p.owner.Kind.GroupKind()
}

// isNamedBy reports whether another owner's status shows a reference to this one. For an instance, ids are those that may be one.
func (p *pass) isNamedBy(other apply.Member, ids []string) bool {
	self, isGraph := p.owner.Object, other.Kind.GroupKind() == apply.GraphKind
	if !strings.Contains(other.JSON(), `"`+self.Name+`"`) {
		return false
	}
	if isGraph {
		ids = refIDs(gjson.Get(other.JSON(), "spec.nodes"), "")
	}
	return slices.ContainsFunc(report.Resources(other.Object), func(entry api.ResourceStatus) bool {
		// In another revision the id may be a template's, and only that has uids.
		isReference := slices.Contains(ids, entry.ID) && entry.UIDs == ""
		// A failed node does not count, or a Graph could hold up what its account may not even read.
		inUse := entry.State != api.ResourceExcluded && (!isGraph || entry.State != api.ResourceFailed)
		sameNamespace := self.Namespace == "" || entry.Namespace == self.Namespace || entry.Namespace == "" && other.Namespace == self.Namespace
		return isReference && inUse && p.isOwnKind(entry.APIVersion, entry.Kind) && entry.Name == self.Name && sameNamespace && entry.Cluster == ""
	})
}

// refIDs returns the ids of a Graph's ref nodes. Their kinds may be computed, so only the status can tell those.
func refIDs(nodes gjson.Result, path string) (ids []string) {
	for _, node := range nodes.Array() {
		id := path + node.Get("id").Str
		if node.Get("ref").Exists() {
			ids = append(ids, id)
		}
		ids = append(ids, refIDs(node.Get("graph.nodes"), id+"/")...)
	}
	return ids
}
