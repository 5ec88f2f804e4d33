package engine

import (
	"context"
	"fmt"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// CRDReads lets the deletions of one kind's owners share their reads of its CRD. A read that finds
// the CRD alive speaks for every owner that was seen to be deleted before the read began.
// The zero value is ready, and it is safe for concurrent use.
type CRDReads struct {
	// Reads are numbered from 1 as they begin. alive is the number of one that found the CRD alive.
	begun, alive atomic.Int64
}

// SawDeletion notes that an owner has a deletionTimestamp. The sooner that is told, the more reads can speak for it.
func (r *CRDReads) SawDeletion(m *Memory) {
	m.firstCRDRead.CompareAndSwap(0, r.begun.Load()+1)
}

func (r *CRDReads) covers(m *Memory) bool {
	r.SawDeletion(m)
	return r.alive.Load() >= m.firstCRDRead.Load()
}

// isKindDeleted reports whether the owner goes only because its CRD does. Nobody has asked for the children to go then.
func (p *pass) isKindDeleted(ctx context.Context, hasData bool) (bool, error) {
	name, reads := apply.CRDName(p.owner.Kind), p.owner.CRDReads
	crd := p.home.target.CRD(name)
	if crd != nil && crd.Deleting {
		return true, nil
	}
	if !hasData && !p.owner.Vanished || reads.covers(p.owner.Memory) {
		return false, nil
	}
	// The watch on CRDs may be behind the one on owners, and data is not staked on that.
	number := reads.begun.Add(1)
	crd, err := p.home.controller.Get(ctx, kube.Ref{Resource: crdKind.Resource(), Name: name})
	switch {
	case err == nil && crd.Deleting, apierrors.IsNotFound(err) && p.owner.Vanished:
		return true, nil
	case err == nil:
		// An earlier read that ends later may overwrite this, which only costs another read.
		reads.alive.Store(number)
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return false, fmt.Errorf("cannot check whether CRD %s is being deleted: %w", name, apply.Plain(err))
	}
	return false, nil
}
