package ha

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

// leaderAndStandby returns once the leader serves three instances and the standby watches them.
func leaderAndStandby(e *harness.Env, lease []string) (leader, standby *harness.Controller) {
	leader = elect(e, e.Namespace, lease)
	definePairs(e, e.Namespace)
	for _, name := range []string{"a", "b", "c"} {
		e.Ready(pair(e, name, "one"))
	}
	standby = elect(e, e.Namespace, lease)
	awaitWatch(e, standby, "pairs")
	awaitWatch(e, standby, "configmaps")
	return leader, standby
}

func TestStandbyTakesOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lease []string
		end   func(*harness.Controller) error
	}{
		"a clean stop releases the Lease": {endlessLease, (*harness.Controller).Stop},
		"after a kill the Lease expires":  {shortLease, func(c *harness.Controller) error { c.Kill(); return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := cluster.Test(t)
			leader, standby := leaderAndStandby(e, c.lease)
			e.Ready(pair(e, "b", "two"))
			e.Quiet()
			assert.Empty(t, standby.Proxy.Requests(harness.Writes), "a standby writes nothing")

			ended := time.Now()
			e.Must(c.end(leader))
			e.Ready(pair(e, "a", "two"))
			t.Logf("a change was served %s after the leader was ended", time.Since(ended).Round(time.Millisecond))
			e.Eventually(e.ConfigMap("a-second"), `data: {value: two}`)
			e.Quiet()

			var written []string
			for _, r := range standby.Proxy.Requests(harness.Writes, harness.Work) {
				written = append(written, r.Name)
			}
			assert.Subset(t, []string{"a", "a-first", "a-second"}, written, "only the changed instance is written")
			assert.Empty(t, standby.Proxy.Requests(harness.Since(ended), harness.Verb("get", "list", "watch"), func(r harness.Request) bool {
				return r.Resource == "pairs" || r.Resource == "configmaps"
			}), "the caches were warm")
		})
	}
}

// The standby has seen the instance from its creation, but none of its children.
func TestStaleStandbyLeaksNothing(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	leader, standby := leaderAndStandby(e, endlessLease)
	e.Quiet()
	defer standby.Proxy.HoldWatches(harness.Resource("configmaps"))()
	leader.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource == "pairs" {
			return harness.Fault{Delay: 300 * time.Millisecond} // so that the standby sees it without a finalizer
		}
		return harness.Fault{}
	})
	late := pair(e, "late", "one")
	e.Ready(late)

	// If the standby led first, it would apply the children again, and so learn of them.
	elected := make(chan struct{})
	standby.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if harness.Writes(r) {
			<-elected
		}
		return harness.Fault{}
	})
	e.Must(leader.Stop())
	e.Delete(late)
	e.Stays(late, `metadata: {finalizers: [kro.run/finalizer]}`)
	close(elected)
	e.Gone(late)
	assert.Nil(t, e.Get(e.ConfigMap("late-first")))
	assert.Nil(t, e.Get(e.ConfigMap("late-second")))
}

func TestLeaderWithoutLeaseStops(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	leader := elect(e, e.Namespace, append([]string{"--graceful-shutdown-timeout=1h"}, endlessLease...))
	definePairs(e, e.Namespace)
	// The pass hangs for as long as the test lasts, so the leader must give it up.
	leader.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Name == "a-first" {
			return harness.Fault{Delay: time.Hour}
		}
		return harness.Fault{}
	})
	pair(e, "a", "one")
	e.Until("a pass to be under way", func() error {
		if len(e.Requests(harness.Named("a-first"))) == 0 {
			return errors.New("none is")
		}
		return nil
	})

	e.Controller = nil // Its end is no crash.
	taken := time.Now()
	e.Patch(leaseOf(e, e.Namespace), `spec: {holderIdentity: another}`)
	e.Until("the leader to exit", func() error {
		if leader.Err() == nil {
			return errors.New("it runs")
		}
		return nil
	})
	t.Logf("the leader had exited %s after its Lease was taken", time.Since(taken).Round(time.Millisecond))
	assert.ErrorContains(t, leader.Err(), "exit status 1")
	assert.ErrorContains(t, leader.Err(), "lost the Lease")
	leader.Kill()

	assert.Empty(t, writes(e, leader, harness.Since(taken)), "not even the status of the pass that was cut short")
	assert.Nil(t, e.Get(e.ConfigMap("a-first")))
	e.Eventually(leaseOf(e, e.Namespace), `spec: {holderIdentity: another}`)
}

func TestLeaderThatCannotRenewStops(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	leader := e.NewController("--leader-elect", "--leader-election-namespace="+e.Namespace, "--shard="+e.Namespace,
		"--leader-election-lease-duration=1h", "--leader-election-renew-deadline=2s", "--leader-election-retry-period=500ms")
	e.Controller = nil // Its end is no crash.
	// It gets the Lease, and no answer about it from then on.
	var taken atomic.Bool
	leader.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource == "leases" && taken.Load() {
			return harness.Fault{Delay: time.Hour}
		}
		taken.CompareAndSwap(false, r.Resource == "leases" && r.Verb == "create")
		return harness.Fault{}
	})
	e.Must(leader.Launch())
	e.Until("the leader to exit", func() error {
		if leader.Err() == nil {
			return errors.New("it runs")
		}
		return nil
	})
	assert.ErrorContains(t, leader.Err(), "lost the Lease")
	leader.Kill()
}
