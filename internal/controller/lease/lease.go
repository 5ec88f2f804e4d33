// Package lease lets one process write at a time, by client-go's leader election.
//
// A shard has one Lease for each of its partitions, and mostly just one partition.
// A process competes for all of them, and holds the first that it gets.
package lease

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
)

// ErrLost is why the context of a leader ends when its Lease is no longer its own.
var ErrLost = errors.New("lost the Lease, so another process may be writing")

// Timing is how a Lease is held.
type Timing struct {
	// Duration is how long others wait for a leader that has gone silent.
	Duration time.Duration
	// RenewDeadline is how long a leader goes on trying to renew before it stops.
	RenewDeadline time.Duration
	// RetryPeriod is the time between renewals, and between a standby's attempts.
	RetryPeriod time.Duration
}

// Validate refuses a timing under which a leader could still be writing when its successor starts.
func (t Timing) Validate() error {
	switch {
	// A Lease stores whole seconds, and a leader's deadline runs from its next renewal, not from its last.
	case t.Duration.Truncate(time.Second) < t.RenewDeadline+t.RetryPeriod:
		return errors.New("--leader-election-lease-duration, in whole seconds, must be at least the renew deadline plus the retry period, or two processes could write at once")
	case t.RenewDeadline.Seconds() <= leaderelection.JitterFactor*t.RetryPeriod.Seconds():
		return errors.New("--leader-election-renew-deadline must be more than 1.2 times the retry period, or a leader could not renew in time")
	default:
		return nil
	}
}

// Election is one process's part in the election of a shard's leaders.
type Election struct {
	Timing
	Client                     coordinationclient.LeasesGetter
	Namespace, Shard, Identity string
	// Count is the number of partitions.
	Count int
	Log   *slog.Logger
}

// Held is a Lease that this process holds, and renews until it is released or lost.
type Held struct {
	// Index is the partition that the Lease is for.
	Index int

	election Election
	ctx      context.Context
	end      context.CancelCauseFunc
	electors *sync.WaitGroup
}

// Context ends when the Lease is lost.
func (h *Held) Context() context.Context { return h.ctx }

// Acquire waits for a Lease until ctx ends. The Lease outlasts ctx, so that it is renewed while the last passes finish.
func (e Election) Acquire(ctx context.Context) (*Held, error) {
	held := &Held{election: e, electors: &sync.WaitGroup{}}
	held.ctx, held.end = context.WithCancelCause(context.WithoutCancel(ctx))
	chosen, elected := &choice{}, make(chan int, 1)
	var giveUp []context.CancelFunc
	// Each Lease is tried only once the one before it has been missed, so that the lowest free one is taken.
	turn := make(chan struct{})
	close(turn)
	for index := range max(e.Count, 1) {
		own, next := turn, make(chan struct{})
		turn = next
		lock := &guardedLock{choice: chosen, lost: func() { held.end(ErrLost) }, missed: sync.OnceFunc(func() { close(next) })}
		elector, err := e.elector(Name(e.Shard, index), lock, func() { elected <- index })
		if err != nil {
			return nil, errors.Join(err, held.Release())
		}
		running, stop := context.WithCancel(held.ctx)
		giveUp = append(giveUp, stop)
		held.electors.Go(func() {
			select {
			case <-running.Done():
			case <-own:
				elector.Run(running)
			}
		})
	}
	select {
	case held.Index = <-elected:
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), held.Release())
	}
	for index, stop := range giveUp {
		if index != held.Index {
			stop()
		}
	}
	waiting, stopWaiting := context.WithCancel(held.ctx)
	defer stopWaiting()
	defer context.AfterFunc(ctx, stopWaiting)()
	if err := e.awaitOtherCounts(waiting); err != nil {
		return nil, cmp.Or(held.Release(), err)
	}
	return held, nil
}

func (e Election) elector(name string, lock *guardedLock, elected func()) (*leaderelection.LeaderElector, error) {
	lock.Interface = &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name},
		Client:    e.Client, LockConfig: resourcelock.ResourceLockConfig{Identity: e.identity()},
	}
	return leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: e.Duration, RenewDeadline: e.RenewDeadline, RetryPeriod: e.RetryPeriod,
		// ReleaseOnCancel is left off. With it, a leader that has missed its deadline
		// is told so only after it has tried to release, which can take as long again.
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { elected() },
			OnStoppedLeading: func() {
				if lock.isTaken() {
					lock.lost()
				}
			},
			OnNewLeader: func(leader string) {
				if leader != e.identity() && leader != "" {
					e.Log.Info("another process holds a Lease", "lease", e.Namespace+"/"+name, "leader", leader)
				}
			},
		},
	})
}

// Release stops renewing, and frees the Lease for a standby. It returns ErrLost if the Lease was lost before.
func (h *Held) Release() error {
	lost := context.Cause(h.ctx)
	h.end(nil)
	if h.electors.Wait(); lost != nil {
		return lost
	}
	e := h.election
	ctx, cancel := context.WithTimeout(context.WithoutCancel(h.ctx), e.RenewDeadline)
	defer cancel()
	// A renewal that was cancelled may still land.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		leases, err := e.leasesOf(ctx, e.Shard)
		for _, lease := range leases {
			if ptr.Deref(lease.Spec.HolderIdentity, "") == e.identity() {
				err = errors.Join(err, e.free(ctx, &lease))
			}
		}
		return err
	})
	if err != nil {
		e.Log.Warn("cannot release the Lease, so a standby waits for it to expire", "error", err)
	}
	return nil
}

// free takes the holder from a Lease, unless that has changed since it was seen.
func (e Election) free(ctx context.Context, seen *coordinationv1.Lease) error {
	seen.Spec.HolderIdentity = new("")
	_, err := e.Client.Leases(e.Namespace).Update(ctx, seen, metav1.UpdateOptions{})
	return err
}
