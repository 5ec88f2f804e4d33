package controller

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcPercent is half of Go's default. Most of the heap is cached text, which costs the collector little.
const gcPercent = 50

// keepMemoryLow returns what a burst of work has left to the system, until ctx
// ends. Go collects as it allocates, so an idle process would hold that for minutes.
func keepMemoryLow(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	const idleBelow, burstFrom = 1 << 20, 16 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastRelease uint64
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atLastTick < idleBelow && now-atLastRelease > burstFrom {
			debug.FreeOSMemory()
			atLastRelease = now
		}
		atLastTick = now
	}
}
