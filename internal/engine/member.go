package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
)

// member is one of the owner's live children.
type member struct {
	apply.Member
	cluster *cluster
	// id is the resource that it was made from. It is empty if kro v0.7 made it.
	id string
}

// objectKey names an object, whichever Secret leads to its cluster.
type objectKey struct {
	cluster string
	graph.Identity
	// manager is set where the key stands for one patch's fields on the object.
	manager string
}

func (k objectKey) withManager(manager string) objectKey {
	k.manager = manager
	return k
}

func (c *cluster) key(id graph.Identity) objectKey {
	id.Cluster = graph.ClusterRef{}
	return objectKey{cluster: c.uid, Identity: id}
}

func (k objectKey) nameHash() string { return record.NameHash(k.cluster, k.Namespace, k.Name) }

func (m member) key() objectKey { return m.cluster.key(m.Identity()) }

func (m member) token() record.Token {
	return record.NewToken(m.cluster.uid, m.Namespace, m.Name, m.UID)
}

// subject is what a message about the member starts with.
func (m member) subject() string { return cmp.Or(m.id, m.Kind.Kind) }

func (m member) ref() kube.Ref { return kube.RefTo(m.Kind.Resource(), m.Object) }

func (m member) contains(other member) bool {
	return m.cluster.isSameAs(other.cluster) && m.Contains(other.Member)
}

func (m member) containsAny(others []member) bool {
	return m.IsContainer() && slices.ContainsFunc(others, m.contains)
}

func (m member) change(action Action, when When) Change {
	return Change{Action: action, When: when, ID: m.id, Kind: m.Kind, Cluster: m.cluster.ref, Before: m.Object}
}

func (p *pass) member(c *cluster, m apply.Member) member {
	id := m.NodeID()
	if id == "" {
		id = p.known.idOf(m.UID)
	} else if p.resource(id, m.Variant()) == nil {
		// The label may hold a long id in a shortened form.
		if at := slices.IndexFunc(p.resources, func(r graph.Resource) bool { return c.owner.NodeLabel(r.ID) == id }); at >= 0 {
			id = p.resources[at].ID
		}
	}
	return member{Member: m, cluster: c, id: id}
}

// resource returns what the program has under an id, among the common resources and those of a variant, or nil.
func (p *pass) resource(id, variant string) *graph.Resource {
	for n := range p.resources {
		if r := &p.resources[n]; r.ID == id && (r.Variant == "" || r.Variant == variant) {
			return r
		}
	}
	return nil
}

// members returns the owner's children in all clusters, as far as the caches show them, in a stable order.
func (p *pass) members() []member {
	var members []member
	for _, c := range p.clusters() {
		for _, m := range c.members(func(m apply.Member) bool { return c.owner.Made(m) || p.known.has(c.owner, m) }) {
			// An earlier release let an owner adopt itself, and its deletion must not wait for that child.
			if m.UID != p.owner.Object.UID {
				members = append(members, p.member(c, m))
			}
		}
	}
	members = p.onceEach(members)
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(strings.Compare(a.Kind.Kind, b.Kind.Kind), strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.cluster.uid, b.cluster.uid))
	})
	return members
}

// wave returns a member's place in the order of deletion. Higher waves go first.
func (p *pass) wave(m member) int {
	if wave := m.Wave(); wave > 0 {
		return wave
	}
	return takeover.Wave(p.resources, m.Kind, m.id)
}

// dependsOn reports whether one member needs another. Where the program no
// longer has both, only the waves that they were applied in can tell.
func (p *pass) dependsOn(dependent, dependency member) bool {
	from := p.resource(dependent.id, dependent.Variant())
	if from == nil || p.resource(dependency.id, dependency.Variant()) == nil {
		return dependency.Wave() < dependent.Wave()
	}
	return p.reads(from, dependency.id)
}

// reads reports whether a resource depends on the one with an id, directly or not.
func (p *pass) reads(from *graph.Resource, dependency string) bool {
	seen := map[string]bool{}
	for pending := slices.Clone(from.Dependencies); len(pending) > 0; pending = pending[1:] {
		if id := pending[0].ID; !seen[id] {
			seen[id] = true
			if next := p.resource(id, from.Variant); next != nil {
				pending = append(pending, next.Dependencies...)
			}
		}
	}
	return seen[dependency]
}

// patchMetadata changes a member's metadata, unless the member has changed since it was seen.
func (p *pass) patchMetadata(ctx context.Context, m member, change kube.Metadata) (*kube.Object, error) {
	patched, err := m.cluster.client.PatchMetadata(ctx, m.Kind.Resource(), m.Object, m.cluster.owner.Manager(), change)
	if err != nil {
		p.owner.Memory.noteFailedWrite(err)
		return nil, apply.Refusal("label", m.ref(), m.Kind, err)
	}
	m.cluster.saw(m.Kind, patched)
	return patched, nil
}

func (p *pass) annotate(ctx context.Context, m member, key, value string) error {
	if m.Annotation(key) == value {
		return nil
	}
	_, err := p.patchMetadata(ctx, m, kube.Metadata{Annotations: apply.Patch(map[string]string{key: value})})
	return err
}
