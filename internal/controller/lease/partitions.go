package lease

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Name returns the Lease of one partition of a shard. The first partition of the
// shard without a name has kro's, so that the two never run at once.
func Name(shard string, index int) string {
	name := "controller.kro.run"
	if shard != "" {
		name += "-" + shard
	}
	if index > 0 {
		name += "." + strconv.Itoa(index)
	}
	return name
}

// The holder of a Lease says in its identity how many partitions it takes the shard to have.
var countInIdentity = regexp.MustCompile(`_of-([0-9]+)$`)

func (e Election) identity() string {
	if e.Count < 2 {
		return e.Identity
	}
	return fmt.Sprintf("%s_of-%d", e.Identity, e.Count)
}

func countOf(identity string) int {
	count := 1
	if match := countInIdentity.FindStringSubmatch(identity); match != nil {
		count, _ = strconv.Atoi(match[1])
	}
	return count
}

// leasesOf returns the Leases of all partitions that a shard has or had.
func (e Election) leasesOf(ctx context.Context, shard string) ([]coordinationv1.Lease, error) {
	list, err := e.Client.Leases(e.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(lease coordinationv1.Lease) bool {
		index, _ := strconv.Atoi(strings.TrimPrefix(lease.Name, Name(shard, 0)+"."))
		return lease.Name != Name(shard, index)
	}), nil
}

// Renewed returns a value that changes whenever a Lease of a shard is renewed.
func (e Election) Renewed(ctx context.Context, shard string) (string, error) {
	leases, err := e.leasesOf(ctx, shard)
	var versions []string
	for _, lease := range leases {
		versions = append(versions, lease.ResourceVersion)
	}
	return strings.Join(versions, " "), err
}

// awaitOtherCounts returns once no process divides the shard in another way, as the
// old ones do while --shard-count changes. Each process looks only after it has taken
// its own Lease, so of two that disagree at least one sees the other.
func (e Election) awaitOtherCounts(ctx context.Context) error {
	firstSeen, logged := map[string]time.Time{}, ""
	for {
		leases, err := e.leasesOf(ctx, e.Shard)
		waitsFor, seen := "", map[string]time.Time{}
		if err != nil {
			waitsFor = err.Error()
		}
		for _, lease := range leases {
			holder := ptr.Deref(lease.Spec.HolderIdentity, "")
			if holder == "" || countOf(holder) == max(e.Count, 1) {
				continue
			}
			since, known := firstSeen[lease.ResourceVersion]
			if !known {
				since = time.Now()
			}
			seen[lease.ResourceVersion] = since
			// One that has expired is freed, so that the next start need not wait for it again.
			if time.Since(since) < time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second || e.free(ctx, &lease) != nil {
				waitsFor = fmt.Sprintf("%s holds Lease %s with --shard-count=%d", holder, lease.Name, countOf(holder))
			}
		}
		if waitsFor == "" {
			return nil
		}
		if waitsFor != logged {
			e.Log.Warn("not serving until every process is known to have the same --shard-count", "because", waitsFor)
		}
		firstSeen, logged = seen, waitsFor
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(e.RetryPeriod):
		}
	}
}
