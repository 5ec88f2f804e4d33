package engine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// kubectl delete --cascade=orphan shows only as a finalizer, which the garbage collector
// takes off a moment later. An admission policy normally refuses that request. Without
// the policy, only a watch that saw the deletion begin can tell what kind it is. So the
// first pass records what was seen, and a deletion that nobody saw begin waits for a person.

// SawDeletionBegin tells of an owner as it was right after the request that deleted it.
func (m *Memory) SawDeletionBegin(owner *kube.Object) {
	m.update(func() {
		if m.cascade = record.CascadeDelete; isOrphaning(owner) {
			m.cascade = record.CascadeOrphan
		}
	})
}

func isOrphaning(owner *kube.Object) bool {
	return owner.Deleting && slices.Contains(kube.Finalizers(owner), metav1.FinalizerOrphanDependents)
}

// checkCascade returns a wait while a deletion may have been meant to spare the children.
func (p *pass) checkCascade(ctx context.Context, members []member) error {
	if p.owner.Object.Annotation(api.AnnotationDeletionPolicy) != "" || p.owner.Vanished || len(members) == 0 {
		return nil
	}
	if p.owner.AdmitsOrphaning && p.record.current().Cascade == "" {
		seen := locked(p.owner.Memory, func() record.Cascade { return p.owner.Memory.cascade })
		if isOrphaning(p.owner.Object) {
			seen = record.CascadeOrphan
		} else if seen == "" {
			seen = record.CascadeUnknown
		}
		p.record.edit(func(r *record.Record) { r.Cascade = seen })
		if err := p.record.save(ctx); err != nil {
			return p.retryIfDenied(err)
		}
	}
	if p.record.current().Cascade != record.CascadeUnknown {
		return nil
	}
	if going, err := p.isNamespaceGoing(ctx); going || err != nil {
		return err
	}
	return &graph.Wait{Reason: api.ReasonDeletionUnconfirmed, Message: fmt.Sprintf(
		"this %s was deleted while no controller was watching, and without Weft's admission policy that may have been with --cascade=orphan; "+
			"to delete its children, or with =Orphan to keep them: %s", p.owner.Kind.Kind, p.owner.annotateCommand(api.AnnotationDeletionPolicy, string(api.DeletionDelete)))}
}
