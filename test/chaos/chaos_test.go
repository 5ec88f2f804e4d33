package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/weft/test/internal/harness"
)

var (
	long = flag.Bool("long", false, "run trials until there have been 2,000 faults and 100 kills, and try every mutant")
	seed = flag.Uint64("seed", 1, "the seed of the first trial")
)

const (
	shortSteps, longSteps = 200, 544
	instances             = 40
	stepTime              = 100 * time.Millisecond
	// These are in steps. The first two are means.
	killEvery, reviseEvery, restartEvery = 16, 25, 200
	// maxRetryDelay replaces the default of minutes, which a trial could not wait for.
	maxRetryDelay = time.Second
)

func TestChaos(t *testing.T) {
	total, steps := counts{}, shortSteps
	if *long {
		steps = longSteps
	}
	for n, more := *seed, true; more; n++ {
		t.Run(fmt.Sprint("seed=", n), func(t *testing.T) {
			h := (&trial{T: t, seed: n, instances: instances, steps: steps, patience: 2 * harness.Timeout, counts: total}).run()
			t.Logf("%d faults and %d kills so far", total.faults(), total[kills])
			for name, check := range invariants {
				if found := check(h); len(found) > 0 {
					t.Errorf("%d violations of %q; the first: %s", len(found), name, explain(h, found[0]))
					for _, v := range found[1:min(len(found), 20)] {
						t.Log(v.Text)
					}
				}
			}
		})
		more = *long && !t.Failed() && total[kills] > 0 && (total.faults() < 2000 || total[kills] < 100)
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%6d %s", total[what], what)
	}
	t.Logf("%d faults and %d kills in all", total.faults(), total[kills])
}

// trial is one storm, on a cluster of its own.
type trial struct {
	*testing.T
	seed             uint64
	instances, steps int
	// focus names moves that are to be made far more often than the others.
	focus []string
	// patience is how long the controller has to converge. Without any, the trial ends with its storm.
	patience time.Duration
	// mutant is the name of the bug that is switched on in program, which then replaces weft.
	mutant, program string
	counts          counts

	env *harness.Env
}

// stream gives each user of chance its own numbers, so that timing does not reorder them.
func (t *trial) stream(n uint64) *rand.Rand { return rand.New(rand.NewPCG(t.seed, n)) }

func (t *trial) run() history {
	// A mutant is not worth the restart that playing back needs after a watch cache.
	t.env = startCluster(t.T, t.mutant == "")
	t.env.Apply(graphAccount + "---" + diskCRD)
	start := t.env.Exists(t.env.Apply(partCRD)).GetResourceVersion()
	controller := t.env.NewController("--dynamic-controller-rate-limiter-max-delay=" + maxRetryDelay.String())
	if t.mutant != "" {
		controller.Command, controller.Env = []string{t.program, "controller"}, []string{mutantVariable + "=" + t.mutant}
	}
	t.env.Must(controller.Start())
	controller.Flags = append(controller.Flags, "--metrics-bind-address=0", "--health-probe-bind-address=0")

	ctx, stopOperator := context.WithCancel(t.Context())
	var operator sync.WaitGroup
	defer operator.Wait()
	defer stopOperator()
	operator.Go(func() { operate(ctx, client(t.env, parts), t.stream(1)) })

	d := newDriver(t)
	d.populate(t.instances)
	f := &faults{trial: t, controller: controller, random: t.stream(3), holds: map[int][]func(){}}
	if t.mutant != "" {
		// So that even on a slow machine there are children to get wrong.
		ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
		defer cancel()
		t.env.Must(controller.Proxy.WaitQuiet(ctx, silence/4))
	}
	if t.steps > 0 {
		t.storm(d, f)
	} else {
		d.mend()
	}
	h, settled := t.settle(d)
	if settled {
		// Every kill has made the controller look at everything again, and so has hidden any retry that it forgot.
		writes, edit := d.planLastEdits()
		left := f.failOnce(writes)
		edit()
		if h, settled = t.settle(d); settled && left() > 0 {
			t.Errorf("%d of the last %d edits met no failure", left(), len(writes))
		}
	}

	controller.Kill()
	stopOperator()
	h.Changes = playBack(t.T, t.env, start, recorded...)
	t.measure(h)
	return h
}

func (t *trial) storm(d *driver, f *faults) {
	f.spoilRequests(t.stream(4))
	defer f.stop()
	defer d.restoreAll()
	// Each kill, revision and restart has a step of its own choosing, but their number is fixed.
	schedule := t.stream(5)
	killAt, reviseAt, restartAt := schedule.Perm(t.steps), schedule.Perm(t.steps), schedule.Perm(t.steps)
	if slices.Contains(t.focus, "roll out") {
		// Only instances that were Ready count as in flight, and few are once the storm is under way.
		reviseAt[0] = 0
	}
	mendAt := max(t.steps-50, t.steps*3/4)
	pace := time.NewTicker(stepTime)
	defer pace.Stop()
	for step := range t.steps {
		d.step()
		if step == mendAt {
			d.mend()
		} else if step < mendAt && reviseAt[step] < t.steps/reviseEvery {
			d.revise()
		}
		<-pace.C
		f.spoilWatches(step)
		// A mutant needs time to do its harm, and not kills.
		if killAt[step] < t.steps/killEvery && t.mutant == "" {
			f.kill(d.loseSome)
		}
		if restartAt[step] < t.steps/restartEvery {
			f.restartAPIServer()
		}
	}
}

// settle waits until the cluster has converged or patience has run out.
func (t *trial) settle(d *driver) (h history, settled bool) {
	proxy := t.env.Controller.Proxy
	h = d.told
	h.Release = d.definition.release
	for deadline := time.Now().Add(t.patience); ; time.Sleep(silence / 4) {
		t.env.Must(t.env.Controller.Err())
		h.End = time.Now()
		h.Requests = proxy.Requests()
		if !h.End.Before(deadline) {
			return h, false
		}
		// Listing is slow, so it waits for the silence.
		if len(proxy.Requests(harness.Work, harness.Since(h.End.Add(-silence)))) > 0 {
			continue
		}
		h.Changes = snapshot(t.env, recorded...)
		// A snapshot cannot tell a vanished App from any other that is gone, so leaks are left to the playback.
		if len(checkConvergence(h)) == 0 && len(proxy.Requests(harness.Work, harness.Since(h.End))) == 0 {
			return h, true
		}
	}
}

// measure counts what the checks have had to judge.
func (t *trial) measure(h history) {
	t.counts.add("requests", len(h.Requests))
	t.counts.countRequests(h.Requests)
	for w, c := range h.replay() {
		switch {
		case w.writes(c.Child) && c.Child.role() == backup:
			t.counts.add("checked: hook written", 1)
		case h.deletes(w, c.Child) && c.Child.role() == disk && !w.app(c.Child.Owner).Deleting:
			t.counts.add("checked: data pruned", 1)
		case c.Board != nil && c.Board.Note != w.boards[c.Board.App].Note:
			t.counts.add("checked: patch changed", 1)
		case w.writes(c.Child):
			t.counts.add("checked: child written", 1)
		case h.deletes(w, c.Child):
			t.counts.add("checked: child deleted", 1)
		case c.App == nil:
		case c.App.vanished():
			t.counts.add("checked: instance vanished", 1)
		case c.App.Gone && c.App.Deleting && !h.Dismissed[c.App.UID]:
			t.counts.add("checked: instance expired", 1)
		case c.App.Gone:
			t.counts.add("checked: instance gone", 1)
		case c.App.Assigned > w.assigned(c.App.UID):
			t.counts.add("checked: instance moved", 1)
		case c.App.ReadyFor > w.app(c.App.UID).ReadyFor:
			t.counts.add("checked: Ready reported", 1)
		}
	}
}

// explain adds what happened to the App before.
func explain(h history, v violation) string {
	var lines []string
	for _, c := range h.Changes {
		if (v.At == 0 || c.At <= v.At) && c.concerns(v.App) {
			lines = append(lines, c.String())
		}
	}
	lines = lines[max(0, len(lines)-40):]
	for _, r := range h.Requests {
		if v.App != "" && (r.Name == v.App || strings.HasPrefix(r.Name, v.App+"-")) {
			lines = append(lines, fmt.Sprintf("%s %+v %s", r, r.Fault, gjson.GetBytes(r.Response, "metadata.resourceVersion")))
		}
	}
	return v.Text + "\n" + strings.Join(lines, "\n")
}
