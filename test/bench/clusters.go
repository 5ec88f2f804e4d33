package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

var (
	outposts = collection{"kro.run/v1alpha1", "Outpost", "outposts", "default"}
	secrets  = collection{"v1", "Secret", "secrets", "default"}
)

// An Outpost has one child, in the cluster that it names or else beside itself.
const outpostDefinition = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: outpost}
spec:
  schema: {apiVersion: v1alpha1, kind: Outpost, spec: {cluster: string}}
  resources:
  - id: here
    includeWhen: ['${schema.spec.cluster == "hub"}']
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}"}}
  - id: there
    includeWhen: ['${schema.spec.cluster != "hub"}']
    cluster: {kubeconfigSecret: {name: "${schema.spec.cluster}"}}
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}"}}
`

// moreClusters is enough for their memory to stand out from the swings of the heap.
const moreClusters = 50

// fleet is one more control plane behind many proxies. To the controller each
// proxy is a cluster, with a connection, a catalog and caches of its own.
type fleet struct {
	*bench
	far       *harness.Cluster
	proxies   map[string]*harness.Proxy
	instances *mirror
}

// clusters measures what other clusters cost, and what one that hangs costs the others.
func (b *bench) clusters(ctx context.Context) error {
	if b.controller.Command != nil {
		return nil // A peer serves only its own cluster.
	}
	f := &fleet{bench: b, far: &harness.Cluster{}, proxies: map[string]*harness.Proxy{}}
	if err := f.far.Start(ctx); err != nil {
		return err
	}
	defer f.far.Stop()
	defer func() {
		for _, proxy := range f.proxies {
			proxy.Close()
		}
	}()
	definition, err := parse(strings.NewReader(outpostDefinition))
	if err != nil {
		return err
	}
	// Memory that earlier phases have freed would hide what the clusters take.
	b.controller.Kill()
	if err := errors.Join(b.controller.Start(), b.activate(ctx, definition...)); err != nil {
		return err
	}
	f.instances = b.mirror(ctx, outposts, nil)
	three, more := numbered("site", 3), numbered("more", moreClusters)
	for _, step := range []func() error{
		func() error { return f.join(ctx, "3 clusters", three) },
		func() error { return f.join(ctx, fmt.Sprint(moreClusters, " more"), more) },
		func() error { return f.leave(ctx, more) },
		func() error { return f.requests(ctx, three[0]) },
		func() error { return f.beside(ctx, "all answer", three, false) },
		func() error { return f.beside(ctx, "one hangs", three, true) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) place(ctx context.Context, name, cluster string) error {
	return f.apply(ctx, outposts, outposts.object(name, fields{"spec": fields{"cluster": cluster}}))
}

// join adds clusters, each with one instance of its own name.
func (f *fleet) join(ctx context.Context, phase string, clusters []string) error {
	for _, name := range clusters {
		proxy, err := harness.NewProxy(f.far.Config(controlplane.Controller))
		if err != nil {
			return err
		}
		f.proxies[name] = proxy
		path := filepath.Join(filepath.Dir(f.cluster.AuditLog), name)
		if err := controlplane.WriteKubeconfig(path, proxy.Config()); err != nil {
			return err
		}
		kubeconfig, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := f.apply(ctx, secrets, secrets.object(name, fields{"stringData": fields{"kubeconfig": string(kubeconfig)}})); err != nil {
			return err
		}
	}
	return f.timed(ctx, phase, len(clusters), func() (time.Duration, error) {
		if err := each(clusters, func(name string) error { return f.place(ctx, name, name) }); err != nil {
			return 0, err
		}
		return 0, f.instances.until(ctx, readyAt(1), clusters...)
	})
}

func (f *fleet) leave(ctx context.Context, clusters []string) error {
	if err := each(clusters, func(name string) error { return f.remove(ctx, outposts, name) }); err != nil {
		return err
	}
	return f.instances.until(ctx, absent, clusters...)
}

// requests gives a row for instances whose child is beside them, and two for those whose child is in another cluster.
func (f *fleet) requests(ctx context.Context, cluster string) error {
	start := time.Now()
	for _, c := range []struct{ phase, cluster string }{{"child at home", "hub"}, {"remote child", cluster}} {
		names := numbered("one-"+c.cluster, f.share())
		err := f.timed(ctx, c.phase, len(names), func() (time.Duration, error) {
			if err := each(names, func(name string) error { return f.place(ctx, name, c.cluster) }); err != nil {
				return 0, err
			}
			return 0, f.instances.until(ctx, readyAt(1), names...)
		})
		if err != nil {
			return err
		}
	}
	there := f.results[len(f.results)-1]
	perInstance := func(filter harness.Filter) float64 {
		return float64(len(f.proxies[cluster].Requests(harness.Since(start), filter))) / float64(f.share())
	}
	there.phase, there.requests, there.writes = "the same, there", perInstance(harness.Work), perInstance(harness.Writes)
	f.record(there)
	return nil
}

// share is the number of instances for each of the hub and three clusters.
func (f *fleet) share() int { return max(f.options.instances/4, 1) }

// beside spreads instances over the hub and the clusters, and times all but those of the last cluster.
func (f *fleet) beside(ctx context.Context, phase string, clusters []string, lastHangs bool) error {
	last := clusters[len(clusters)-1]
	var names, timed []string
	clusterOf := map[string]string{}
	for n := range f.share() {
		for _, cluster := range slices.Concat(clusters, []string{"hub"}) {
			name := fmt.Sprint(strings.ReplaceAll(phase, " ", "-"), "-", cluster, "-", n)
			if names, clusterOf[name] = append(names, name), cluster; cluster != last {
				timed = append(timed, name)
			}
		}
	}
	err := f.timed(ctx, phase, len(names), func() (time.Duration, error) {
		if lastHangs {
			// It goes silent just as the work arrives, so the controller has had no warning.
			f.proxies[last].SetHook(func(harness.Request) harness.Fault { return harness.Fault{Delay: time.Hour} })
		}
		if err := each(names, func(name string) error { return f.place(ctx, name, clusterOf[name]) }); err != nil {
			return 0, err
		}
		return 0, f.instances.until(ctx, readyAt(1), timed...)
	})
	if err != nil {
		return err
	}
	f.proxies[last].SetHook(nil)
	return f.instances.until(ctx, readyAt(1), names...)
}
