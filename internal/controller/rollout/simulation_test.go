package rollout_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/pkg/api"
)

// fleet plays the controller and the instances, with late passes, lost moves and restarts.
type fleet struct {
	random    *rand.Rand
	spec      *api.Rollout
	instances []rollout.Instance
	// sick instances are Ready on no revision.
	sick []bool
	// healthy has the revision on which each instance's children have come up.
	healthy []int64
	now     time.Time
	// shared has the last tally of each process among which the instances are divided.
	shared []*rollout.Tally
}

func newFleet(seed uint64) *fleet {
	random := rand.New(rand.NewPCG(seed, 0))
	canary := metav1.LabelSelector{MatchLabels: map[string]string{"tier": "canary"}}
	f := &fleet{random: random, now: noon, spec: &api.Rollout{MaxInFlight: new(intstr.FromInt32(1 + random.Int32N(5))), Stages: []api.Stage{{Selector: canary}}}}
	for n := range 1 + random.IntN(30) {
		instance := rollout.Instance{Name: fmt.Sprint(n)}
		if random.IntN(4) == 0 {
			instance.Labels = canary.MatchLabels
		}
		// The first is healthy, so that a bad revision always shows.
		f.instances, f.sick, f.healthy = append(f.instances, instance), append(f.sick, n > 0 && random.IntN(6) == 0), append(f.healthy, complete)
	}
	return f
}

func (f *fleet) assigned(n int) int64 { return cmp.Or(f.instances[n].Assignment.Revision, complete) }

func (f *fleet) runPasses() {
	restart := f.random.IntN(20) == 0
	for n := range f.instances {
		if restart {
			f.instances[n].Progress = nil
		}
		if f.random.IntN(4) == 0 {
			continue
		}
		if f.assigned(n) != halted && f.random.IntN(2) == 0 {
			f.healthy[n] = f.assigned(n)
		}
		// Children that have not come up may still show their old, good status.
		up := f.healthy[n] == f.assigned(n)
		stale := !up && f.random.IntN(2) == 0
		f.instances[n].Progress = &rollout.Progress{Revision: f.assigned(n), Ready: !f.sick[n] && (up || stale), Stale: stale}
	}
}

// planOnePartition lets one process plan, which knows of the others only what they last said.
func (f *fleet) planOnePartition(revision int64) rollout.Plan {
	own, count := f.random.IntN(len(f.shared)), len(f.shared)
	to := rollout.Target{Revision: revision, Complete: complete}
	for index, tally := range f.shared {
		if index != own && tally == nil {
			to.Silent = fmt.Sprint(index)
		} else if index != own {
			to.Others = append(to.Others, *tally)
		}
	}
	from := len(f.instances) * own / count
	plan := rollout.Next(f.spec, to, f.instances[from:len(f.instances)*(own+1)/count], f.now)
	f.shared[own] = &plan.Tally
	for n := range plan.Moves {
		plan.Moves[n].Index += from
	}
	return plan
}

// roll runs a rollout until it reaches a state.
func (f *fleet) roll(t *testing.T, revision int64, until api.RolloutState) {
	clear(f.shared)
	for range 5000 {
		f.now = f.now.Add(10 * time.Second / time.Duration(len(f.shared)))
		f.runPasses()
		plan := f.planOnePartition(revision)
		if plan.Status.State == until {
			return
		}
		require.Equal(t, api.RolloutProgressing, plan.Status.State, plan.Status.Message)
		for _, move := range plan.Moves {
			if f.random.IntN(10) == 0 {
				break
			}
			f.checkStage(t, move.Index, revision)
			f.instances[move.Index].Assignment = move.Assignment
		}
		down := 0
		for n := range f.instances {
			if !f.sick[n] && f.healthy[n] != f.assigned(n) {
				down++
			}
		}
		require.LessOrEqual(t, down, f.spec.MaxInFlight.IntValue(), "more instances are down than may be in flight")
	}
	require.FailNow(t, "the rollout never became "+string(until))
}

func (f *fleet) checkStage(t *testing.T, moving int, revision int64) {
	if f.instances[moving].Labels != nil || f.assigned(moving) == halted && !f.sick[moving] {
		return
	}
	for n, instance := range f.instances {
		if instance.Labels != nil && !f.sick[n] {
			require.Equal(t, revision, f.healthy[n], "instance %d moves before canary %d is up", moving, n)
		}
	}
}

func TestABadRevisionAndItsUndoStayWithinMaxInFlight(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFleet(seed)
			f.shared = make([]*rollout.Tally, 1+seed%4)
			f.roll(t, halted, api.RolloutHalted)
			// In the same order, the broken instances would go first by mere luck.
			for n, name := range f.random.Perm(len(f.instances)) {
				f.instances[n].Name = fmt.Sprint(name)
			}
			f.roll(t, target, api.RolloutComplete)
			for n := range f.instances {
				require.EqualValues(t, target, f.assigned(n))
				require.True(t, f.sick[n] || f.healthy[n] == target)
			}
		})
	}
}
