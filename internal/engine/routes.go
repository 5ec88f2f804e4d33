package engine

import (
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
)

// Several Secrets may lead to one cluster, each with rights of its own. The walk uses the one that a
// resource names. Pruning and deletion have no resource to ask, so the record says which Secret each
// child and patch goes through. The first Secret on record for a cluster has all that no other lists.

// childRoute and patchRoute return what stands for a child or a patch in record.Cluster.Objects.
func childRoute(id graph.Identity) string {
	return apply.Digest(id.String() + "/" + id.Namespace + "/" + id.Name)[:8]
}

func (p *pass) patchRoute(manager, target string) string {
	return apply.Digest(manager + "/" + p.hashedTarget(target))[:8]
}

// routeOf returns the index of the entry that an object in a cluster goes through, or -1.
func routeOf(clusters []record.Cluster, uid, route string) int {
	first := -1
	for n, recorded := range clusters {
		if recorded.UID != uid {
			continue
		}
		if _, isListed := slices.BinarySearch(recorded.Objects, route); isListed {
			return n
		}
		if first < 0 {
			first = n
		}
	}
	return first
}

// is reports whether an entry of the record is about this cluster and this Secret.
func (c *cluster) is(recorded record.Cluster) bool {
	if c.owner.Namespace != "" {
		recorded.Secret.Namespace = c.owner.Namespace
	}
	return recorded.UID == c.uid && recorded.Secret == c.ref
}

// reachedAs returns the cluster of an entry, or nil if its Secret has not led there in this pass.
func (p *pass) reachedAs(recorded record.Cluster) *cluster {
	all := p.clusters()
	if at := slices.IndexFunc(all, func(c *cluster) bool { return c.is(recorded) }); at >= 0 {
		return all[at]
	}
	return nil
}

// through returns the cluster as the Secret on record for an object reaches it, or nil.
func (p *pass) through(uid, route string) *cluster {
	clusters := p.record.current().Clusters
	if at := routeOf(clusters, uid, route); at >= 0 {
		return p.reachedAs(clusters[at])
	}
	return p.clusterWithUID(uid)
}

// addTo puts the cluster and its Secret on record, with a kind of child unless that is empty, and with what goes through them.
func (c *cluster) addTo(r *record.Record, kind string, routes ...string) {
	at := slices.IndexFunc(r.Clusters, c.is)
	if at < 0 {
		if at = slices.IndexFunc(r.Clusters, func(recorded record.Cluster) bool { return recorded.UID > c.uid }); at < 0 {
			at = len(r.Clusters)
		}
		r.Clusters = slices.Insert(r.Clusters, at, record.Cluster{UID: c.uid, Secret: c.ref, Hub: c.hub})
	}
	if kind != "" {
		r.Clusters[at].Kinds = record.With(r.Clusters[at].Kinds, kind)
	}
	for _, route := range routes {
		if from := routeOf(r.Clusters, c.uid, route); from != at {
			r.Clusters[from].Objects = slices.DeleteFunc(slices.Clone(r.Clusters[from].Objects), func(other string) bool { return other == route })
		}
		if routeOf(r.Clusters, c.uid, route) != at {
			r.Clusters[at].Objects = record.With(r.Clusters[at].Objects, route)
		}
	}
}

// addChildTo is addTo for a child. It notes all items of a collection at once, so that they cost one write.
func (c *cluster) addChildTo(r *record.Record, child graph.Child) {
	routes := []string{childRoute(child.Identity())}
	if at := routeOf(r.Clusters, c.uid, routes[0]); at >= 0 && !c.is(r.Clusters[at]) {
		for _, sibling := range child.Siblings {
			if sibling.Cluster == child.Cluster {
				routes = append(routes, childRoute(sibling))
			}
		}
	}
	c.addTo(r, child.Kind.GroupKind().String(), routes...)
}

// hasOtherSecret reports whether the pass has reached a cluster through another Secret too.
func (p *pass) hasOtherSecret(c *cluster) bool {
	return slices.ContainsFunc(p.clusters(), func(other *cluster) bool { return other != c && other.uid == c.uid })
}

// onceEach keeps one member for an object that several Secrets show: that of the Secret which it goes through.
func (p *pass) onceEach(members []member) []member {
	if len(p.clusters()) <= 2 {
		return members
	}
	taken := map[objectKey]bool{}
	return slices.DeleteFunc(members, func(m member) bool {
		if !p.hasOtherSecret(m.cluster) {
			return false
		}
		c := p.through(m.cluster.uid, childRoute(m.Identity()))
		if c != nil && slices.Contains(c.kindsOn(p.record.current()), m.Kind.GroupKind()) {
			return c != m.cluster
		}
		wasTaken := taken[m.key()]
		taken[m.key()] = true
		return wasTaken
	})
}

// followSecrets records the Secret through which the walk has reached each object. The one
// on record may have been renamed, and a deletion has nothing else to go by.
func (p *pass) followSecrets(walked *walked) {
	p.forgetUnusedKubeconfigs()
	shared := map[graph.ClusterRef]*cluster{}
	for _, c := range p.clusters()[1:] {
		if p.hasOtherSecret(c) || slices.ContainsFunc(p.record.current().Clusters, func(recorded record.Cluster) bool { return recorded.UID == c.uid && !c.is(recorded) }) {
			shared[c.ref] = c
		}
	}
	if len(shared) == 0 {
		return
	}
	p.record.edit(func(r *record.Record) {
		for _, v := range walked.visits {
			if c := shared[v.child.Cluster]; c != nil && v.version != "" {
				c.addTo(r, v.child.Kind.GroupKind().String(), childRoute(v.child.Identity()))
			}
		}
		for key, v := range walked.patches {
			if c := shared[v.child.Cluster]; c != nil && v.current {
				c.addTo(r, "", p.patchRoute(key.manager, key.Namespace+"/"+key.Name))
			}
		}
	})
	for _, recorded := range p.record.current().Clusters {
		if heir := p.heirOf(recorded, walked); heir != nil {
			p.record.edit(func(r *record.Record) { heir.inherit(r, recorded) })
			// The old Secret may have kept children out of sight, and our own write starts no pass.
			p.journal.requeueAt(p.now)
		}
	}
}

// heirOf returns what takes the place of a Secret that no resource uses any more, or nil.
// As long as that Secret works, it is kept for whatever was written through it.
func (p *pass) heirOf(recorded record.Cluster, walked *walked) (heir *cluster) {
	old := p.reachedAs(recorded)
	for _, result := range walked.Resources {
		for _, wanted := range result.Wanted {
			switch c := p.reached(wanted.Cluster); {
			case result.External:
			case c == old && wanted.Cluster == recorded.Secret:
				return nil
			case c != nil && c != old && c.uid == recorded.UID && heir == nil:
				heir = c
			}
		}
	}
	if heir != nil && old != nil && (p.owner.Memory.isUnsure() || p.isInUse(old)) {
		return nil
	}
	return heir
}

// isInUse reports whether a child or a patch goes through a cluster's Secret.
func (p *pass) isInUse(c *cluster) bool {
	return slices.ContainsFunc(p.members(), func(m member) bool { return m.cluster == c }) ||
		slices.ContainsFunc(p.record.current().Patches, func(patch record.Patch) bool {
			return slices.ContainsFunc(patch.Targets, func(target string) bool { return p.through(patch.Cluster, p.patchRoute(patch.Manager, target)) == c })
		})
}

// inherit takes an entry off the record, and has all that went through its Secret go through this one.
func (c *cluster) inherit(r *record.Record, old record.Cluster) {
	c.addTo(r, "", old.Objects...)
	from := slices.IndexFunc(r.Clusters, func(recorded record.Cluster) bool { return recorded.UID == old.UID && recorded.Secret == old.Secret })
	to := slices.IndexFunc(r.Clusters, c.is)
	if from < 0 || from == to {
		return
	}
	for _, kind := range old.Kinds {
		c.addTo(r, kind)
	}
	if from == routeOf(r.Clusters, c.uid, "") {
		// The first entry has all that is not listed, so the heir needs its place.
		r.Clusters[from], from = r.Clusters[to], to
	}
	r.Clusters = slices.Delete(r.Clusters, from, from+1)
}

// shrinkClusters leaves on record only the clusters, Secrets and kinds that are in use.
func (p *pass) shrinkClusters(r *record.Record, members []member) {
	if len(r.Clusters) == 0 && len(p.clusters()) == 1 {
		return
	}
	before := r.Clusters
	r.Clusters = nil
	for _, m := range members {
		if !m.cluster.isHome() {
			m.cluster.addTo(r, m.Kind.GroupKind().String(), childRoute(m.Identity()))
		}
	}
	for _, patch := range r.Patches {
		for _, target := range patch.Targets {
			c, route := p.clusterWithUID(patch.Cluster), p.patchRoute(patch.Manager, target)
			if at := routeOf(before, patch.Cluster, route); at >= 0 {
				c = p.reachedAs(before[at])
			}
			if c != nil && !c.isHome() {
				c.addTo(r, "", route)
			}
		}
	}
}

func compareClusters(a, b *cluster) int {
	return strings.Compare(a.uid+"/"+a.ref.Namespace+"/"+a.ref.Name+"/"+a.ref.Key, b.uid+"/"+b.ref.Namespace+"/"+b.ref.Name+"/"+b.ref.Key)
}
