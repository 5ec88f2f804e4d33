package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// result is the cost of one phase. requests and writes are for each unit of it.
type result struct {
	phase            string
	wall, cpu        time.Duration
	requests, writes float64
	// reviews are the access reviews of the whole phase.
	reviews int
	// rss is in MB, at the end of the phase.
	rss float64
	// timeOnly says that nothing but wall was measured.
	timeOnly bool
}

// quiet is how long a controller must send nothing to be done. kro polls every three seconds.
const quiet = 4 * time.Second

// meter is what a controller had used when a phase began.
type meter struct {
	*bench
	offset int64
	pid    int
	cpu    time.Duration
}

func (b *bench) startMeter(ctx context.Context) (*meter, error) {
	m := &meter{bench: b}
	if b.controller == nil {
		return m, nil
	}
	var err error
	if m.offset, err = b.settle(ctx); err != nil {
		return nil, err
	}
	m.pid = b.controller.PID()
	m.cpu, _, err = usage(m.pid)
	return m, err
}

func (m *meter) read(ctx context.Context, r *result, units int) error {
	if m.controller == nil {
		return nil
	}
	// The work may have had no effect yet, so the quiet that came before it does not count.
	time.Sleep(quiet)
	if _, err := m.settle(ctx); err != nil {
		return err
	}
	sent, err := countRequests(m.cluster.AuditLog, m.offset)
	if err != nil {
		return err
	}
	r.requests, r.writes, r.reviews = float64(sent.requests)/float64(units), float64(sent.writes)/float64(units), sent.reviews
	if r.cpu, r.rss, err = usage(m.controller.PID()); m.controller.PID() == m.pid {
		r.cpu -= m.cpu
	}
	return err
}

// settle waits until the controller is quiet, and returns the length of the audit log.
func (b *bench) settle(ctx context.Context) (int64, error) {
	for {
		before, err := os.Stat(b.cluster.AuditLog)
		if err != nil {
			return 0, err
		}
		select {
		case <-time.After(time.Until(before.ModTime().Add(quiet))):
		case <-ctx.Done():
			return 0, fmt.Errorf("waiting for requests to stop: %w", ctx.Err())
		}
		if sent, err := countRequests(b.cluster.AuditLog, before.Size()); sent == (counts{}) || err != nil {
			return before.Size(), err
		}
	}
}

// counts has writes among the requests, and reviews beside them.
type counts struct{ requests, writes, reviews int }

// countRequests reads an audit log from an offset on.
func countRequests(path string, offset int64) (sent counts, err error) {
	log, err := os.Open(path)
	if err != nil {
		return sent, err
	}
	defer log.Close()
	if _, err := log.Seek(offset, io.SeekStart); err != nil {
		return sent, err
	}
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		event := gjson.GetManyBytes(lines.Bytes(), "verb", "objectRef.resource")
		switch verb, resource := event[0].Str, event[1].Str; {
		case verb == "" || verb == "watch" || resource == "leases":
		case resource == "selfsubjectaccessreviews" || resource == "selfsubjectreviews":
			sent.reviews++
		case verb == "get" || verb == "list":
			sent.requests++
		default:
			sent.requests++
			sent.writes++
		}
	}
	return sent, lines.Err()
}

// usage returns a process's CPU time, and its RSS in MB.
func usage(pid int) (time.Duration, float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, err
	}
	// The program's name comes before, and may hold anything. The numbers are those of proc(5).
	after := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(after[number-3], 10, 64) // The kernel wrote it.
		return value
	}
	const tick = 10 * time.Millisecond
	return time.Duration(field(14)+field(15)) * tick, float64(field(24)*int64(os.Getpagesize())) / (1 << 20), nil
}
