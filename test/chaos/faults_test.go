package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/weft/test/internal/harness"
)

// faults does harm to one controller and its API server.
type faults struct {
	*trial
	controller *harness.Controller
	random     *rand.Rand
	// holds has, for each step to come, the watches to release then.
	holds map[int][]func()
}

// spoilRequests fails or delays about one write in six, and one other request in twelve, from now on.
func (f *faults) spoilRequests(random *rand.Rand) {
	var mu sync.Mutex
	f.controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		mu.Lock()
		defer mu.Unlock()
		switch n := random.IntN(36); {
		case n == 0:
			return harness.Fault{Status: http.StatusTooManyRequests}
		case n == 1:
			return harness.Fault{Status: http.StatusInternalServerError}
		case n == 2:
			return harness.Fault{Delay: time.Duration(1+random.IntN(500)) * time.Millisecond}
		case n == 3 && harness.Writes(r):
			return harness.Fault{Status: http.StatusConflict}
		case n == 3 && r.Verb == "watch":
			return harness.Fault{Status: http.StatusGone}
		case n < 6 && harness.Writes(r):
			return harness.Fault{LoseResponse: true}
		default:
			return harness.Fault{}
		}
	})
}

// failOnce fails the first write that passes each of the filters, and returns what counts those that are still to come.
func (f *faults) failOnce(filters []harness.Filter) (left func() int) {
	kinds := []harness.Fault{{Status: http.StatusInternalServerError}, {Status: http.StatusTooManyRequests}, {Status: http.StatusConflict}, {LoseResponse: true}}
	var mu sync.Mutex
	f.controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		mu.Lock()
		defer mu.Unlock()
		at := slices.IndexFunc(filters, func(passes harness.Filter) bool { return harness.Writes(r) && passes(r) })
		if at < 0 {
			return harness.Fault{}
		}
		filters = slices.Delete(filters, at, at+1)
		return kinds[len(filters)%len(kinds)]
	})
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(filters)
	}
}

// spoilWatches now and then delays, cuts or expires the watches of one kind.
func (f *faults) spoilWatches(step int) {
	for _, release := range f.holds[step] {
		release()
	}
	delete(f.holds, step)
	proxy := f.controller.Proxy
	kinds := []string{"apps", "apps", "graphs", "parts", "parts", "disks", "configmaps", "configmaps", "secrets", "graphrevisions", "resourcegraphdefinitions", "customresourcedefinitions"}
	kind := harness.Resource(kinds[f.random.IntN(len(kinds))])
	switch f.random.IntN(20) {
	case 0:
		f.counts.add("fault: watch cut", proxy.CutWatches(kind))
	case 1:
		f.counts.add("fault: watch expired", proxy.ExpireWatches(kind))
	case 2, 3:
		until := step + 3 + f.random.IntN(15)
		f.holds[until] = append(f.holds[until], proxy.HoldWatches(kind))
		f.counts.add("fault: watch delayed", len(proxy.Watches(kind)))
	}
}

// kill does not wait for the next process, so a later fault may meet it while it starts.
func (f *faults) kill(meanwhile func()) {
	f.env.Must(f.controller.Err())
	f.controller.Kill()
	f.counts.add(kills, 1)
	// The checks allow no write of a dead process to overtake those of its successor.
	f.env.Until("the last writes of the killed controller", func() error {
		if len(f.controller.Proxy.Requests(harness.Writes, func(r harness.Request) bool { return r.End.IsZero() })) > 0 {
			return errors.New("some are under way")
		}
		return nil
	})
	meanwhile()
	f.env.Must(f.controller.Launch())
}

func (f *faults) restartAPIServer() {
	down := time.Now()
	f.env.Cluster.KillAPIServer()
	f.env.Must(f.env.Cluster.StartAPIServer(f.Context()))
	f.counts.add("fault: API server killed", 1)
	// A controller that cannot start gives up after half a minute, and leaves the rest to its kubelet.
	if time.Since(down) > 20*time.Second {
		f.controller.Kill()
		f.env.Must(f.controller.Launch())
	}
}

// stop ends the faults. It leaves the controller running, since a restart would make up for any event that it lost.
func (f *faults) stop() {
	f.controller.Proxy.SetHook(nil)
	for _, releases := range f.holds {
		for _, release := range releases {
			release()
		}
	}
}

// countRequests counts the faults that requests have met.
func (c counts) countRequests(requests []harness.Request) {
	for _, r := range requests {
		switch {
		case r.Fault.Status != 0:
			c.add(fmt.Sprint("fault: ", r.Fault.Status), 1)
		case r.Fault.Delay > 0:
			c.add("fault: request delayed", 1)
		case r.Fault.LoseResponse && r.Status/100 == 2:
			c.add("fault: response lost", 1)
		}
	}
}

const (
	kills     = "controller killed"
	lastEdits = "move: last edit, with one write failed"
)

// counts says how often each thing has happened.
type counts map[string]int

func (c counts) add(what string, n int) { c[what] += n }

func (c counts) faults() (total int) {
	for what, n := range c {
		if strings.HasPrefix(what, "fault: ") {
			total += n
		}
	}
	return total
}
