package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/redact"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// known is what the owner's status says of its children. It is how a child is
// still recognised after kubectl replace or a webhook has taken its labels.
type known struct{ resources []api.ResourceStatus }

func readKnown(status *api.GraphStatus) known {
	if status == nil {
		return known{}
	}
	return known{status.Resources}
}

func (k known) entry(id string) api.ResourceStatus {
	if at := slices.IndexFunc(k.resources, func(entry api.ResourceStatus) bool { return entry.ID == id }); at >= 0 {
		return k.resources[at]
	}
	return api.ResourceStatus{}
}

// idOf returns the resource that an object was a child of, or "".
func (k known) idOf(uid types.UID) string {
	hash := record.UIDHash(uid)
	for _, entry := range k.resources {
		if slices.ContainsFunc(record.Tokens(entry.UIDs), func(token record.Token) bool { return token.UID() == hash }) {
			return entry.ID
		}
	}
	return ""
}

// has reports whether an object is a known child that no other owner has taken since.
func (k known) has(owner apply.Owner, m apply.Member) bool {
	set := m.Label(api.LabelPartOf)
	untaken := owner.Applied(m.Identity(), m.Object) || apply.NeverApplied(m.Object) && (set == "" || set == owner.ID || !m.Claimed)
	return untaken && k.idOf(m.UID) != ""
}

// kinds returns those that had children in the owner's own cluster.
func (k known) kinds() (kinds []schema.GroupKind) {
	for _, entry := range k.resources {
		if entry.UIDs != "" && entry.Cluster == "" {
			kinds = append(kinds, kindOf(entry).GroupKind())
		}
	}
	return kinds
}

func kindOf(entry api.ResourceStatus) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind)
}

func (k known) readyAt() map[string]string {
	var readyAt map[string]string
	for _, entry := range k.resources {
		if entry.ReadyAt != "" {
			if readyAt == nil {
				readyAt = map[string]string{}
			}
			readyAt[entry.ID] = entry.ReadyAt
		}
	}
	return readyAt
}

// findStrays asks the server about the known children that no cache
// shows. They are gone, or else have lost their labels. walked may be nil.
func (p *pass) findStrays(ctx context.Context, walked *walked) error {
	accounted := map[string]bool{}
	for _, m := range p.members() {
		accounted[m.Kind.Kind+m.key().nameHash()] = true
	}
	if walked != nil {
		for key, visit := range walked.visits {
			accounted[key.Kind+key.nameHash()] = accounted[key.Kind+key.nameHash()] || visit.lost
		}
	}
	for _, entry := range p.known.resources {
		if !slices.ContainsFunc(record.Tokens(entry.UIDs), func(token record.Token) bool { return !accounted[entry.Kind+token.Name()] }) {
			continue
		}
		for _, c := range p.clustersOf(entry) {
			if err := p.findStraysOf(ctx, c, entry, walked); err != nil {
				p.journal.retry(err)
				return fmt.Errorf("%s: cannot look for a child that has lost its labels: %w", entry.ID, apply.Plain(err))
			}
		}
	}
	return nil
}

// clustersOf returns those in which the children of a status entry may be. A collection over several names none.
func (p *pass) clustersOf(entry api.ResourceStatus) []*cluster {
	r := p.record.current()
	resource := p.resource(entry.ID, r.Variant)
	// While a cluster is out of reach, its own children are among those that are missing.
	allReached := len(p.unreached()) == 0
	return slices.DeleteFunc(p.clusters(), func(c *cluster) bool {
		if c.isHome() {
			return entry.Cluster != "" || entry.Count != nil && resource != nil && resource.Remote
		}
		if entry.Cluster != c.ref.Name && slices.ContainsFunc(r.Clusters, func(other record.Cluster) bool { return other.UID == c.uid && other.Secret.Name == entry.Cluster }) {
			return true // that Secret has the rights to look
		}
		return !allReached || entry.Cluster == "" && entry.Count == nil || !slices.Contains(c.kindsOn(r), kindOf(entry).GroupKind())
	})
}

func (p *pass) findStraysOf(ctx context.Context, c *cluster, entry api.ResourceStatus, walked *walked) error {
	kind, err := c.target.Kind(ctx, kindOf(entry).GroupKind().WithVersion(""))
	if errors.Is(err, graph.ErrUnknownKind) {
		return nil
	}
	if err != nil {
		return err
	}
	ref := kube.Ref{Resource: kind.Resource(), Namespace: p.owner.Object.Namespace}
	if entry.Namespace != "" {
		ref.Namespace = entry.Namespace
	}
	var candidates []*kube.Object
	if single := entry.Name != "" && entry.Name != redact.Mask && len(record.Tokens(entry.UIDs)) == 1; single {
		if ref.Name = entry.Name; !kind.Namespaced {
			ref.Namespace = ""
		}
		var object *kube.Object
		if object, err = c.controller.Get(ctx, ref); err == nil {
			candidates = append(candidates, object)
		}
	} else {
		if !kind.Namespaced || p.isSpread(c) {
			ref.Namespace = ""
		}
		candidates, err = c.controller.List(ctx, ref, api.LabelPartOf+"!="+c.owner.ID)
	}
	for _, object := range candidates {
		m := apply.Member{Kind: kind, Object: object}
		if !p.known.has(c.owner, m) || c.isHome() && !p.isPlausibleStray(m) {
			continue
		}
		// What is laid over a cache causes no event there, so news that the walk has not seen needs a pass of its own.
		if walked != nil && walked.hasOtherVersion(c.key(m.Identity()), object) {
			p.journal.requeueAt(p.now)
		}
		if c.saw(kind, object); !c.isLabelled(object) {
			c.keepStray(kind, object)
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// isSpread reports whether the owner has children outside its namespace. For another cluster no record says so, and the children that are left have to.
func (p *pass) isSpread(c *cluster) bool {
	if c.isHome() {
		return p.record.current().Inventory.Spread()
	}
	return slices.ContainsFunc(c.members(c.owner.Made), func(m apply.Member) bool { return m.Namespace != "" && m.Namespace != p.owner.Object.Namespace })
}

// isPlausibleStray keeps a forged status from borrowing Weft's rights. An object with no trace of
// ours is believed to be a child only where the owner's writer could have had one made anyway.
func (p *pass) isPlausibleStray(m apply.Member) bool {
	namespace := p.owner.Object.Namespace
	if hasTrace(p.home.owner, m) || p.home.owner.Account != "" {
		return true
	}
	return (namespace == "" || m.Namespace == namespace) && slices.ContainsFunc(p.resources, func(r graph.Resource) bool {
		return r.Role == graph.RoleTemplate && r.Kind.GroupKind() == m.Kind.GroupKind()
	})
}

// hasTrace reports whether an object itself still shows that it was applied for an owner.
func hasTrace(owner apply.Owner, m apply.Member) bool {
	return owner.Applied(m.Identity(), m.Object) || m.Applier() == owner.Manager()
}
