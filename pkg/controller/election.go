package controller

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/lease"
)

// Each partition has annotations on a revision, and all must fit.
const maxShardCount = 32

func (o *Options) validateElection() error {
	last := definition.Shards{Own: o.shard, Partition: dynamiccontroller.Partition{Index: o.shardCount - 1, Count: o.shardCount}}
	switch {
	case o.shardCount > maxShardCount:
		return fmt.Errorf("--shard-count is %d; give at most %d, and divide further with --shard", o.shardCount, maxShardCount)
	case o.shardCount > 1 && !o.leaderElect:
		return fmt.Errorf("--shard-count=%d needs --leader-elect, since the replicas divide the work by their Leases", o.shardCount)
	case o.shardCount > 1 && len(last.ChildLabel()) > validation.LabelValueMaxLength:
		return fmt.Errorf("--shard is too long to stand in a label beside a partition; give at most %d characters", validation.LabelValueMaxLength-len(last.ChildLabel())+len(o.shard))
	case o.leaderElect:
		return o.timing.Validate()
	default:
		return nil
	}
}

func (p *process) prepareElection(cluster clientcmd.ClientConfig, config *rest.Config) error {
	// A request that hangs must leave time for another before the renew deadline.
	config = rest.CopyConfig(config)
	config.Timeout = max(p.timing.RenewDeadline/2, time.Second)
	leases, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return err
	}
	namespace, _, err := cluster.Namespace()
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // it only helps people to find the leader
	p.election = lease.Election{
		Timing: p.timing, Client: leases, Log: p.log, Shard: p.shard, Count: p.shardCount,
		Namespace: cmp.Or(p.leaseNamespace, namespace), Identity: host + "_" + string(uuid.NewUUID()),
	}
	return nil
}

// choosePartition returns what this process serves. Of a divided shard that follows
// from the Lease which it gets, so it waits for one before it caches any instance.
func (p *process) choosePartition(ctx context.Context) (shards definition.Shards, err error) {
	shards = definition.Shards{Own: p.shard, Renewed: p.election.Renewed, Grace: p.timing.Duration}
	if p.shardCount == 1 {
		return shards, nil
	}
	// A rolling update ends the old holders only once the new processes are ready.
	p.ready.Store(true)
	if p.held, err = p.election.Acquire(ctx); err != nil {
		return shards, err
	}
	shards.Partition = dynamiccontroller.Partition{Index: p.held.Index, Count: p.shardCount}
	p.log.Info("took a partition", "partition", shards.Partition.String())
	return shards, nil
}

// isStandby reports whether the process fills its caches while another may still be writing.
func (p *process) isStandby() bool { return p.leaderElect && p.held == nil }
