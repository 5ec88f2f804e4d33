// Bench measures Weft's controller from the outside, on a new control plane,
// beside the time that the API server alone needs and, if asked, beside
// another controller of the same API. It needs Linux.
//
//	make bench N=1000
//	make bench N=1 ONLY=catalog
//	make bench N=10000 ONLY=timers
//	make bench N=1000 ONLY=graphs,decorator
//	make bench PEER='kro --client-qps=5000' PEER_CRDS=kro/helm/crds ONLY=update,delete
//
// Requests are counted from the API server's audit log, without watches and
// Leases, and with access reviews apart. Times compare only within one run, on a machine that does nothing else.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// options are the same for every subject.
type options struct {
	instances, flood int
	phases           []phase
	patience         time.Duration
}

// subject is what is measured. Weft has no command.
type subject struct {
	name    string
	command []string
	// crds is a folder of CRDs to install first.
	crds string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	n := flag.String("n", cmp.Or(os.Getenv("N"), "1000"), "the number of instances ($N); flood and bystanders make five times as many, up to 5,000")
	only := flag.String("only", os.Getenv("ONLY"), "the phases to run beside create, with commas ($ONLY); all but catalog, graphs, decorator and timers by default")
	peer := flag.String("peer", os.Getenv("PEER"), "another controller's program and flags, with spaces between them ($PEER)")
	peerCRDs := flag.String("peer-crds", os.Getenv("PEER_CRDS"), "a folder with the peer's CRDs, if it does not install them ($PEER_CRDS)")
	patience := flag.Duration("patience", 30*time.Minute, "how long one phase may take")
	flag.Parse()
	count, err := strconv.Atoi(*n)
	if err != nil || count < 1 {
		return fmt.Errorf("the number of instances is %q; give 1 or more", *n)
	}
	o := options{instances: count, flood: min(5*count, 5000), patience: *patience}
	if o.phases, err = choosePhases(*only); err != nil {
		return err
	}

	var report report
	if o.phases[0].name == "create" {
		if report.floor, err = measureFloor(ctx, o); err != nil {
			return fmt.Errorf("the floor: %w", err)
		}
	}
	report.weft, err = measure(ctx, subject{name: "weft"}, o)
	if command := strings.Fields(*peer); err == nil && len(command) > 0 {
		report.peer, err = measure(ctx, subject{name: "peer", command: command, crds: *peerCRDs}, o)
	}
	// What was measured before a failure is still worth having.
	return errors.Join(err, report.write(os.Stdout))
}

func choosePhases(only string) ([]phase, error) {
	if only == "" {
		return phases, nil
	}
	// These take minutes, and their memory is best read with nothing else served.
	all := append(slices.Clone(phases), phase{"catalog", (*bench).catalog}, phase{"graphs", (*bench).graphs}, phase{"decorator", (*bench).decorator}, phase{"timers", (*bench).timers})
	var known []string
	for _, p := range all {
		known = append(known, p.name)
	}
	names := strings.Split(only, ",")
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains([]string{"graphs", "decorator", "timers"}, name) }) {
		names = append(names, "create")
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no phase %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(p phase) bool { return !slices.Contains(names, p.name) }), nil
}
