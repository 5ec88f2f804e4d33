package lease

import (
	"context"
	"errors"
	"sync"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// choice lets a process that competes for several Leases take only one.
type choice struct {
	mu    sync.Mutex
	taken *guardedLock
}

// guardedLock adds two rules to client-go's lock. It writes only while its process
// holds no other Lease. And it tells at once when a Lease that was ours shows
// another holder, where the elector alone would lead on until its renew deadline.
type guardedLock struct {
	resourcelock.Interface
	choice *choice
	lost   func()
	// missed is called whenever the Lease turns out to be another's.
	missed func()
}

var errHoldsAnother = errors.New("this process holds another Lease")

func (g *guardedLock) isTaken() bool {
	g.choice.mu.Lock()
	defer g.choice.mu.Unlock()
	return g.choice.taken == g
}

func (g *guardedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := g.Interface.Get(ctx)
	switch {
	case err != nil || record.HolderIdentity == g.Identity():
	case g.isTaken():
		g.lost()
	case record.HolderIdentity != "":
		g.missed()
	}
	return record, raw, err
}

func (g *guardedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return g.write(func() error { return g.Interface.Create(ctx, record) })
}

func (g *guardedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return g.write(func() error { return g.Interface.Update(ctx, record) })
}

func (g *guardedLock) write(send func() error) error {
	g.choice.mu.Lock()
	defer g.choice.mu.Unlock()
	if g.choice.taken != nil && g.choice.taken != g {
		return errHoldsAnother
	}
	err := send()
	if err == nil {
		g.choice.taken = g
	} else {
		g.missed()
	}
	return err
}
