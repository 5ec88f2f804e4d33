package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// A cluster that cannot be reached is never taken for empty. It stays on record, and holds
// the owner's deletion, until it answers, somebody gives it up, or the owner's namespace goes.

// terminationPatience is how long a namespace that is being deleted waits for a cluster that cannot be reached.
const terminationPatience = 5 * time.Minute

// openRemotes opens the caches of each cluster on record. It returns why some children cannot be seen, if so.
func (p *pass) openRemotes(ctx context.Context) (hidden error) {
	r := p.record.current()
	for _, recorded := range r.Clusters {
		// Whoever may edit the owner may edit its record, so that cannot name another namespace's Secret.
		recorded.Secret.Namespace = cmp.Or(p.owner.Object.Namespace, recorded.Secret.Namespace)
		err := p.openRemote(ctx, r, recorded)
		if err == nil || p.journal.isIncomplete() {
			continue
		}
		switch deadline := p.giveUpAt(ctx); {
		case p.owner.names(api.AnnotationAbandonCluster, recorded.Secret.Name):
			p.abandon(recorded, "the annotation "+api.AnnotationAbandonCluster+" names it")
		case deadline.IsZero():
			hidden = cmp.Or(hidden, unreachable("%v; to give up what is there: %s", err, p.abandonCommand(recorded.Secret)))
		case p.now.Before(deadline):
			p.journal.requeueAt(deadline)
			hidden = cmp.Or(hidden, unreachable("%v; the namespace is being deleted, so what is there is given up at %s, or at once with: %s",
				err, deadline.UTC().Format(time.RFC3339), p.abandonCommand(recorded.Secret)))
		default:
			p.abandon(recorded, fmt.Sprintf("the namespace is being deleted, and %v", err))
		}
	}
	return hidden
}

func (p *pass) openRemote(ctx context.Context, r record.Record, recorded record.Cluster) error {
	c, err := p.connect(ctx, recorded.Secret)
	if err != nil {
		return err
	}
	if c.uid != recorded.UID {
		return fmt.Errorf("the Secret %s now leads to another cluster than the one that has children", recorded.Secret.Name)
	}
	var kinds []schema.GroupVersionKind
	for _, groupKind := range c.kindsOn(r) {
		// As at home, the program's version comes first, so that the walk needs no second watch.
		for _, resource := range p.resources {
			if resource.Remote && resource.Role == graph.RoleTemplate && resource.Kind.GroupKind() == groupKind {
				kinds = append(kinds, resource.Kind.GroupVersionKind)
			}
		}
		kinds = append(kinds, groupKind.WithVersion(""))
	}
	err = c.openKinds(ctx, kinds)
	for _, cache := range c.openCaches() {
		err = cmp.Or(err, c.await(ctx, cache.kind, cache))
	}
	return err
}

// kubeconfig reads a kubeconfig Secret, or returns nil. A namespace's deletion takes the Secret and
// the account's rights in any order, so there, and nowhere else, the last one that was read serves.
func (p *pass) kubeconfig(ctx context.Context, ref graph.ClusterRef) (*kube.Object, error) {
	memory := p.owner.Memory
	found, err := p.readAsAccount(ctx, p.home, secretKind, watchOne(secretKind, ref.Namespace, ref.Name))
	if len(found) > 0 {
		memory.update(func() {
			if memory.kubeconfigs == nil {
				memory.kubeconfigs = map[graph.ClusterRef]*kube.Object{}
			}
			memory.kubeconfigs[ref] = found[0]
		})
		return found[0], nil
	}
	if last := p.lastKubeconfig(ref); last != nil && !p.terminatingSince(ctx).IsZero() {
		return last, nil
	}
	return nil, err
}

func (p *pass) lastKubeconfig(ref graph.ClusterRef) *kube.Object {
	return locked(p.owner.Memory, func() *kube.Object { return p.owner.Memory.kubeconfigs[ref] })
}

func (p *pass) forgetUnusedKubeconfigs() {
	p.remotes.mu.Lock()
	defer p.remotes.mu.Unlock()
	memory := p.owner.Memory
	memory.update(func() {
		maps.DeleteFunc(memory.kubeconfigs, func(ref graph.ClusterRef, _ *kube.Object) bool { return p.remotes.attempts[ref] == nil })
	})
}

// giveUpAt returns when a cluster will have held up the deletion of the owner's namespace for long enough, or the zero time.
func (p *pass) giveUpAt(ctx context.Context) time.Time {
	if p.owner.isDeleted() {
		if since := p.terminatingSince(ctx); !since.IsZero() {
			return since.Add(terminationPatience)
		}
	}
	return time.Time{}
}

func unreachable(format string, args ...any) error {
	return &graph.Wait{Reason: api.ReasonClusterUnreachable, Message: fmt.Sprintf(format, args...)}
}

// abandonCommand returns the command that gives up a cluster, beside those that are given up already.
func (p *pass) abandonCommand(ref graph.ClusterRef) string {
	value := ref.Name
	if earlier := p.owner.Object.Annotation(api.AnnotationAbandonCluster); earlier != "" {
		value = strings.Join(record.With(record.Split(earlier), ref.Name), ",")
	}
	return p.owner.annotateCommand(api.AnnotationAbandonCluster, value)
}

// abandon takes a cluster off the record, with whatever the owner has there. Where another Secret still leads there, that one takes over.
func (p *pass) abandon(recorded record.Cluster, because string) {
	p.record.edit(func(r *record.Record) {
		r.Clusters = slices.DeleteFunc(r.Clusters, func(other record.Cluster) bool {
			return other.UID == recorded.UID && other.Secret.Name == recorded.Secret.Name
		})
		if !slices.ContainsFunc(r.Clusters, func(other record.Cluster) bool { return other.UID == recorded.UID }) {
			r.Patches = slices.DeleteFunc(r.Patches, func(patch record.Patch) bool { return patch.Cluster == recorded.UID })
		}
	})
	p.journal.event(Event{Warning: true, Reason: "ClusterAbandoned", Message: fmt.Sprintf(
		"gave up the objects labelled %s=%s in the cluster that Secret %s led to, because %s", api.LabelPartOf, p.remoteSet(recorded.Hub), recorded.Secret.Name, because)})
}

// unreached returns the clusters on record that the pass has not reached.
func (p *pass) unreached() []record.Cluster {
	return slices.DeleteFunc(slices.Clone(p.record.current().Clusters), func(recorded record.Cluster) bool { return p.reachedAs(recorded) != nil })
}

// mayServeUnreached reports whether a member may be needed by children in a cluster that the pass
// has not reached. It may be that cluster's credentials, or the very object that the cluster is made from.
func (p *pass) mayServeUnreached(m member) bool {
	unreached := p.unreached()
	switch {
	case len(unreached) == 0:
		return false
	case m.Kind.GroupKind() == apply.SecretKind && slices.ContainsFunc(unreached, func(recorded record.Cluster) bool { return recorded.Secret.Name == m.Name }):
		return true
	case p.resource(m.id, m.Variant()) == nil:
		return true
	}
	return slices.ContainsFunc(p.resources, func(resource graph.Resource) bool { return resource.Remote && p.reads(&resource, m.id) })
}
