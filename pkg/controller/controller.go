// Package controller runs Weft's controller.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/controller/conversion"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/graph"
	"example.com/weft/internal/controller/instance"
	"example.com/weft/internal/controller/lease"
	"example.com/weft/internal/controller/metrics"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/remote"
	"example.com/weft/internal/target/live"
	"example.com/weft/internal/version"
	"example.com/weft/pkg/api"
)

// Run runs the controller until ctx ends, and logs to logs, as does client-go
// from then on. It returns an error if it cannot start, or loses its Lease.
func Run(ctx context.Context, cluster clientcmd.ClientConfig, options *Options, logs io.Writer) (err error) {
	if err := options.Validate(); err != nil {
		return err
	}
	p := &process{Options: options, log: options.logger(logs, slog.LevelDebug), metrics: metrics.New()}
	// client-go's debug output is long, and at its end quotes whole objects.
	klog.SetSlogLogger(options.logger(logs, slog.LevelInfo))
	options.noticeIgnored(p.log)

	// Informers, events and probes outlive ctx, so that the passes under way can finish.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	go keepMemoryLow(life)
	if err := p.serveHTTP(life); err != nil {
		return err
	}
	defer func() {
		if p.held != nil {
			err = errors.Join(err, p.held.Release())
		}
	}()
	starting := context.AfterFunc(ctx, end)
	err = p.start(life, cluster)
	if p.webhook != nil {
		defer p.webhook.Stop()
	}
	if !starting() {
		return nil
	}
	if err != nil {
		return err
	}
	p.ready.Store(true)
	return p.run(ctx, life)
}

// process is a running controller.
type process struct {
	*Options
	log     *slog.Logger
	metrics *metrics.Metrics
	ready   atomic.Bool

	election lease.Election
	// held is nil until the process has a Lease.
	held        *lease.Held
	owners      *owners.Reconciler
	definitions *definition.Controller
	webhook     *conversion.Webhook
	storage     conversion.Storage
}

func (o *Options) logger(logs io.Writer, lowest slog.Level) *slog.Logger {
	level, _ := o.level()
	level = max(level, lowest)
	if o.logEncoder == "json" {
		return slog.New(slog.NewJSONHandler(logs, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(logs, &slog.HandlerOptions{Level: level}))
}

func (p *process) restConfig(cluster clientcmd.ClientConfig) (*rest.Config, error) {
	config, err := cluster.ClientConfig()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.UserAgent = "weft/" + version.Version
	config.QPS, config.Burst = cmp.Or(p.qps, -1), p.burst
	// A warning may quote a value from a Secret.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(p.metrics.CountRequests)
	return config, nil
}

// start connects the parts, and returns once the definitions are known.
func (p *process) start(ctx context.Context, cluster clientcmd.ClientConfig) error {
	config, err := p.restConfig(cluster)
	if err != nil {
		return err
	}
	p.log.Info("starting", "version", version.Version, "server", config.Host, "shard", p.shard)
	if err := p.startConversion(ctx, cluster, config); err != nil {
		return err
	}
	client, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	client = client.Behind(make(kube.Gate, p.requestsInFlight))
	informers := client.Informers(ctx, api.LabelPartOf)
	p.metrics.Gauge("dynamic_controller_watch_count", "Informers for instances, children and references.", informers.Len)
	if err := p.prepareElection(cluster, config); err != nil {
		return err
	}
	events, err := eventRecorder(ctx, config)
	if err != nil {
		return err
	}
	var kinds *catalog.Catalog
	var hasPolicy bool
	err = p.persist(ctx, func() (err error) {
		err = checkCluster(ctx, config)
		if err == nil && p.installCRDs {
			err = installCRDs(ctx, client, p.servesGraphs(), p.log)
		}
		if err == nil {
			hasPolicy, err = ensurePolicy(ctx, client, p.installCRDs, p.log)
		}
		if err == nil {
			kinds, err = catalog.New(ctx, config, client)
		}
		return err
	})
	if err != nil {
		return err
	}

	shards, err := p.choosePartition(ctx)
	if err != nil {
		return err
	}
	home := live.NewCluster(client, kinds, informers)
	hosts, _ := remote.ParseHosts(p.clusterHosts) // Validate has checked them.
	home.Remotes = live.NewRemotes(ctx, hosts, p.log)
	p.metrics.Gauge("weft_cluster_connections", "Connections to other clusters.", home.Remotes.Len)
	p.metrics.Clusters(home.Remotes.Reachable)
	p.owners = owners.New(owners.Config{
		Cluster: home, Settings: p.engineSettings(shards.ChildLabel(), hasPolicy),
		Partition: shards.Partition, MessageLength: p.messageLength,
		Queue: p.queue(p.instanceWorkers), RequestsPerNamespace: max(p.requestsInFlight/4, 1),
		ConditionEvents: p.conditionEvents(), Standby: p.isStandby(), Events: events, Metrics: p.metrics, Log: p.log,
	})
	if p.servesGraphs() {
		graph.Serve(graph.Config{
			Owners: p.owners, Client: client, Catalog: kinds, Shards: shards,
			Limits: p.limits, MessageLength: p.messageLength, Metrics: p.metrics, Log: p.log,
		})
	}
	return p.persist(ctx, func() (err error) {
		p.definitions, err = definition.New(ctx, definition.Config{
			Client: client, Catalog: kinds, Instances: &instance.Reconciler{Owners: p.owners, DefaultAccount: p.defaultAccount},
			Webhook: p.webhook, Storage: p.storage, Queue: p.queue(p.definitionWorkers),
			Limits: p.limits, MaxRevisions: p.maxRevisions, MessageLength: p.messageLength, DeleteCRDs: p.deleteCRDs,
			Standby: p.isStandby(), Shards: shards,
			Events: events, Metrics: p.metrics, Log: p.log,
		})
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%w; install Weft's CRDs, or leave out --install-crds=false", err)
		}
		return err
	})
}

// startPatience is how long the controller tries to start against a server that fails.
const startPatience = 30 * time.Second

// persist repeats a step of the start for as long as its failure may pass.
func (p *process) persist(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(startPatience)
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 2*time.Second) {
		err := step()
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) || needsAPerson(err) {
			return err
		}
		p.log.Warn("cannot start yet", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

func needsAPerson(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || errors.Is(err, errOldCluster)
}

func (p *process) queue(workers int) dynamiccontroller.QueueOptions {
	return dynamiccontroller.QueueOptions{Workers: workers, MinDelay: p.minDelay, MaxDelay: p.maxDelay}
}

func eventRecorder(ctx context.Context, config *rest.Config) (record.EventRecorder, error) {
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})
	return broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: "weft"}), nil
}

// run works until ctx ends and the passes under way have, or until the Lease is lost.
func (p *process) run(ctx, life context.Context) error {
	work, abort := context.WithCancel(life)
	defer abort()
	taking, stopTaking := context.WithCancel(work)
	defer context.AfterFunc(ctx, func() {
		p.log.Info("stopping")
		stopTaking()
		time.AfterFunc(p.shutdownTimeout, abort)
	})()
	var workers sync.WaitGroup
	lead := func() {
		p.log.Info("serving")
		p.metrics.Leader.Set(1)
		p.owners.Lead()
		p.definitions.Lead()
	}
	if p.held != nil {
		context.AfterFunc(p.held.Context(), abort)
	}
	standby := p.isStandby()
	if !standby {
		lead()
	}
	workers.Go(func() { p.owners.Run(taking, work) })
	workers.Go(func() { p.definitions.Run(taking, work) })

	defer workers.Wait()

	if standby {
		held, err := p.election.Acquire(ctx)
		if err != nil {
			abort()
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		p.held = held
		context.AfterFunc(held.Context(), abort)
		lead()
	}
	return nil
}
