package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/wait"
)

var (
	graphs       = collection{"kro.run/v1alpha1", "Graph", "graphs", "default"}
	roleBindings = collection{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", ""}
)

// The targets of the phases with Graphs. A run that misses one fails.
const (
	requestsPerGraph = 7
	requestsPerMatch = 3
	// graphsRSS is in MB, and holds for up to 1,000 Graphs.
	graphsRSS = 150
	matches   = 500
)

// bundle has four objects, and reads what the server gave two of them. No two Graphs have the same spec, so none share a program.
const bundle = `{"apiVersion": "kro.run/v1alpha1", "kind": "Graph", "metadata": {"name": %[1]q}, "spec": {"nodes": [
{"id": "account", "template": {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": %[1]q}}},
{"id": "config", "template": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %[1]q}, "data": {"account": "${account.metadata.uid}"}}},
{"id": "worker", "template": {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": %[1]q}, "spec": {"schedule": "@daily", "jobTemplate": {"spec": {"template": {
  "metadata": {"labels": {"app": %[1]q}, "annotations": {"config": "${config.metadata.uid}"}},
  "spec": {"serviceAccountName": "${account.metadata.name}", "restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}}}}}}},
{"id": "service", "template": {"apiVersion": "v1", "kind": "Service", "metadata": {"name": %[1]q}, "spec": {"clusterIP": "None", "selector": {"app": %[1]q}}}}]}}`

const decoratorGraph = `{"apiVersion": "kro.run/v1alpha1", "kind": "Graph", "metadata": {"name": "decorator"}, "spec": {"nodes": [
{"id": "spaces", "ref": {"apiVersion": "v1", "kind": "Namespace", "metadata": {"selector": {"matchLabels": {"decorated": "true"}}}}},
{"id": "notes", "forEach": [{"space": "${spaces}"}], "template": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note", "namespace": "${space.metadata.name}"}}}]}}`

func (b *bench) empowerDefaultAccount(ctx context.Context) error {
	return b.apply(ctx, roleBindings, roleBindings.object("graphs", fields{
		"roleRef":  fields{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": []any{fields{"kind": "ServiceAccount", "name": "default", "namespace": "default"}},
	}))
}

// graphs makes Graphs of four objects, disturbs them, restarts the controller, and deletes them.
func (b *bench) graphs(ctx context.Context) error {
	if err := b.empowerDefaultAccount(ctx); err != nil {
		return err
	}
	live, names := b.mirror(ctx, graphs, nil), numbered("graph", b.instances)
	// A first Graph pays for what is done once in a process: looking up each kind, and listing it.
	if err := b.applyJSON(ctx, graphs, "first", fmt.Appendf(nil, bundle, "first")); err != nil {
		return err
	}
	if err := live.until(ctx, readyAt(1), "first"); err != nil {
		return err
	}
	var missed error
	for _, step := range []struct {
		name  string
		work  func() error
		meets func(result) bool
	}{
		{"graphs", func() error {
			err := each(names, func(name string) error { return b.applyJSON(ctx, graphs, name, fmt.Appendf(nil, bundle, name)) })
			if err != nil {
				return err
			}
			return live.until(ctx, func(g gjson.Result) bool { return readyAt(1)(g) && g.Get("status.managedResources.3.uid").Exists() }, names...)
		}, func(r result) bool { return r.requests <= requestsPerGraph && (r.rss < graphsRSS || len(names) > 1000) }},
		{"graphs noise", func() error {
			return each(names, func(name string) error {
				return b.merge(ctx, configMaps.path(name), `{"metadata": {"annotations": {"noise": "1"}}}`)
			})
		}, func(r result) bool { return r.requests == 0 }},
		{"graphs restart", func() error {
			b.controller.Kill()
			return errors.Join(b.controller.Start(), b.awaitActiveGraphs(ctx, len(names)+1))
		}, func(r result) bool { return r.writes == 0 }},
		{"graphs delete", func() error {
			if err := each(names, func(name string) error { return b.remove(ctx, graphs, name) }); err != nil {
				return err
			}
			return live.until(ctx, absent, names...)
		}, func(result) bool { return true }},
	} {
		if err := b.timed(ctx, step.name, len(names), func() (time.Duration, error) { return 0, step.work() }); err != nil {
			return err
		}
		missed = errors.Join(missed, b.checkTarget(step.meets))
	}
	return missed
}

// awaitActiveGraphs goes by the metrics, since a pass that finds nothing to do leaves no other trace.
func (b *bench) awaitActiveGraphs(ctx context.Context, count int) error {
	want := fmt.Sprintf("weft_instances{gvr=\"kro.run/v1alpha1/graphs\",state=\"ACTIVE\"} %d\n", count)
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		metrics, err := b.controller.Metrics()
		return len(b.controller.Command) > 0 || strings.Contains(metrics, want), err
	})
}

// checkTarget judges the last result, if it is Weft's.
func (b *bench) checkTarget(meets func(result) bool) error {
	if last := b.results[len(b.results)-1]; len(b.controller.Command) == 0 && !meets(last) {
		return fmt.Errorf("%s misses its target", last.phase)
	}
	return nil
}

// decorator gives each of 500 namespaces a ConfigMap, and then one more namespace.
func (b *bench) decorator(ctx context.Context) error {
	match := func(name string) error {
		return b.apply(ctx, namespaces, namespaces.object(name, fields{"metadata": fields{"labels": fields{"decorated": "true"}}}))
	}
	if err := errors.Join(b.empowerDefaultAccount(ctx), each(numbered("space", matches), match)); err != nil {
		return err
	}
	live := b.mirror(ctx, graphs, nil)
	step := func(name string, count int, work func() error) error {
		return b.timed(ctx, name, 1, func() (time.Duration, error) {
			if err := work(); err != nil {
				return 0, err
			}
			last := fmt.Sprintf("status.managedResources.%d", count-1)
			return 0, live.until(ctx, func(g gjson.Result) bool {
				return readyAt(1)(g) && g.Get(last).Exists() && g.Get("status.managedResources.#.uid|#").Int() == int64(count)
			}, "decorator")
		})
	}
	if err := step("decorator", matches, func() error { return b.applyJSON(ctx, graphs, "decorator", []byte(decoratorGraph)) }); err != nil {
		return err
	}
	// This name sorts first, so that every other item moves.
	if err := step("one more match", matches+1, func() error { return match("first") }); err != nil {
		return err
	}
	return b.checkTarget(func(r result) bool { return r.requests <= requestsPerMatch })
}
