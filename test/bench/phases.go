package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// phase fails unless the controller has really done the work.
type phase struct {
	name string
	run  func(*bench, context.Context) error
}

// phases each start from what the earlier ones have left.
var phases = []phase{
	{"create", (*bench).create}, {"noise", (*bench).noise}, {"update", (*bench).update}, {"restart", (*bench).restart},
	{"drift", (*bench).drift}, {"delete", (*bench).delete}, {"chain", (*bench).chain}, {"fanout", (*bench).fanOut},
	{"rgds", (*bench).rgds}, {"bystanders", (*bench).bystanders}, {"clusters", (*bench).clusters}, {"flood", (*bench).floodOneNamespace},
}

func (b *bench) setImage(ctx context.Context, in collection, name, image string) error {
	return b.apply(ctx, in, in.object(name, fields{"spec": fields{"image": image}}))
}

func (b *bench) publishHost(ctx context.Context, namespace, name string) error {
	return b.merge(ctx, databases.in(namespace).path(name, "status"), fmt.Sprintf(`{"status": {"host": "%s.db"}}`, name))
}

// operate gives each Database of a namespace its host.
func (b *bench) operate(namespace string) {
	slots := make(chan struct{}, clients/2)
	b.mirror(b.life, databases.in(namespace), func(database gjson.Result) {
		go func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			// If this fails, the phase says which instance waits for its host.
			_ = b.publishHost(b.life, namespace, database.Get("metadata.name").Str)
		}()
	})
}

// create makes the instances, and ends when all are Ready.
func (b *bench) create(ctx context.Context) error {
	if err := b.activate(ctx, b.webApp); err != nil {
		return err
	}
	b.operate("default")
	b.apps = b.mirror(b.life, webApps, nil)
	return b.deploy(ctx, "create", "app:1", 1)
}

// update gives every instance a new image.
func (b *bench) update(ctx context.Context) error { return b.deploy(ctx, "update", "app:2", 2) }

func (b *bench) deploy(ctx context.Context, phase, image string, generation int64) error {
	err := b.timed(ctx, phase, len(b.names), func() (time.Duration, error) {
		if err := each(b.names, func(name string) error { return b.setImage(ctx, webApps, name, image) }); err != nil {
			return 0, err
		}
		return 0, b.apps.until(ctx, readyAt(generation), b.names...)
	})
	if err != nil {
		return err
	}
	list, err := b.get(ctx, deployments.path())
	right := 0
	for _, deployment := range gjson.GetBytes(list, "items").ForEach {
		container := deployment.Get("spec.template.spec.containers.0")
		if container.Get("image").Str == image && container.Get("env.0.value").Str == deployment.Get("metadata.name").Str+".db" {
			right++
		}
	}
	if err == nil && right != len(b.names) {
		err = fmt.Errorf("%d instances are Ready, but %d Deployments are right", len(b.names), right)
	}
	return err
}

// noise changes a status field that no expression reads, on every Deployment.
func (b *bench) noise(ctx context.Context) error {
	return b.timed(ctx, "noise", len(b.names), func() (time.Duration, error) {
		err := each(b.names, func(name string) error {
			return b.merge(ctx, deployments.path(name, "status"), `{"status": {"collisionCount": 1}}`)
		})
		return 0, err
	})
}

// restart kills the controller, and ends when the next has served one changed instance.
func (b *bench) restart(ctx context.Context) error {
	name := b.names[len(b.names)-1]
	generation := b.apps.get(name).Get("metadata.generation").Int()
	return b.timed(ctx, "restart", len(b.names), func() (time.Duration, error) {
		b.controller.Kill()
		if err := errors.Join(b.setImage(ctx, webApps, name, "app:3"), b.controller.Launch()); err != nil {
			return 0, err
		}
		return 0, b.apps.until(ctx, readyAt(generation+1), name)
	})
}

// median does something for each name, with a pause between, and returns the middle time.
func median(names []string, pause time.Duration, do func(name string) error) (time.Duration, error) {
	var times []time.Duration
	for _, name := range names {
		start := time.Now()
		if err := do(name); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
		time.Sleep(pause)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// drift deletes a child, and ends when it is back.
func (b *bench) drift(ctx context.Context) error {
	live, names := b.mirror(ctx, services, nil), b.names[:min(len(b.names), 20)]
	if err := live.until(ctx, gjson.Result.Exists, b.names...); err != nil {
		return err
	}
	return b.timed(ctx, "drift", len(names), func() (time.Duration, error) {
		return median(names, 200*time.Millisecond, func(name string) error {
			same := has("metadata.uid", live.get(name).Get("metadata.uid").Str)
			if err := b.remove(ctx, services, name); err != nil {
				return err
			}
			return live.until(ctx, func(service gjson.Result) bool { return service.Exists() && !same(service) }, name)
		})
	})
}

// delete ends when all instances are gone.
func (b *bench) delete(ctx context.Context) error {
	err := b.timed(ctx, "delete", len(b.names), func() (time.Duration, error) {
		if err := each(b.names, func(name string) error { return b.remove(ctx, webApps, name) }); err != nil {
			return 0, err
		}
		return 0, b.apps.until(ctx, absent, b.names...)
	})
	if err != nil {
		return err
	}
	for _, kind := range children {
		list, err := b.get(ctx, kind.path())
		if left := gjson.GetBytes(list, `items.#(metadata.name%"app-*").metadata.name`); err != nil || left.Exists() {
			return cmp.Or(err, fmt.Errorf("the instances are gone, but %s %s is left", kind.kind, left))
		}
	}
	return nil
}

// chain makes one instance whose ten children each read the one before.
func (b *bench) chain(ctx context.Context) error {
	var links []any
	for n, before := 0, "none"; n < 10; n, before = n+1, fmt.Sprintf("${link%d.metadata.uid}", n) {
		link := configMaps.object(fmt.Sprint("${schema.metadata.name}-", n), fields{"data": fields{"before": before}})
		links = append(links, fields{"id": fmt.Sprint("link", n), "template": link.Object})
	}
	schema := fields{"apiVersion": "v1alpha1", "kind": chains.kind, "spec": fields{"note": "string"}}
	if err := b.activate(ctx, definitions.object("chain", fields{"spec": fields{"schema": schema, "resources": links}})); err != nil {
		return err
	}
	live, names := b.mirror(ctx, chains, nil), numbered("chain", 10)
	err := b.timed(ctx, "chain", len(names), func() (time.Duration, error) {
		return median(names, time.Second, func(name string) error {
			if err := b.apply(ctx, chains, chains.object(name, fields{"spec": fields{}})); err != nil {
				return err
			}
			return live.until(ctx, readyAt(1), name)
		})
	})
	return cmp.Or(err, b.exists(ctx, configMaps, "chain-9-9"))
}

func (b *bench) exists(ctx context.Context, in collection, name string) error {
	if _, err := b.get(ctx, in.path(name)); err != nil {
		return fmt.Errorf("the instance is Ready without %s %s: %w", in.kind, name, err)
	}
	return nil
}

// fanOut makes one instance with a collection of 500, and then adds one item.
func (b *bench) fanOut(ctx context.Context) error {
	if err := b.activate(ctx, b.fanout); err != nil {
		return err
	}
	live := b.mirror(ctx, fanouts, nil)
	for n, phase := range []string{"fanout", "fanout+1"} {
		keys := numbered("key", 500+n)
		err := b.timed(ctx, phase, 1, func() (time.Duration, error) {
			if err := b.apply(ctx, fanouts, fanouts.object("fan", fields{"spec": fields{"keys": keys}})); err != nil {
				return 0, err
			}
			return 0, live.until(ctx, readyAt(int64(n+1)), "fan")
		})
		if err = cmp.Or(err, b.exists(ctx, configMaps, "fan-"+keys[len(keys)-1])); err != nil {
			return err
		}
	}
	return nil
}

// rgds adds 50 definitions, and ends when all are Active.
func (b *bench) rgds(ctx context.Context) error {
	var copies []*unstructured.Unstructured
	for n := range 50 {
		rgd := b.webApp.DeepCopy()
		rgd.SetName(fmt.Sprint("copy-", n))
		if err := unstructured.SetNestedField(rgd.Object, fmt.Sprint("Copy", n, "App"), "spec", "schema", "kind"); err != nil {
			return err
		}
		copies = append(copies, rgd)
	}
	return b.timed(ctx, "rgds", len(copies), func() (time.Duration, error) { return 0, b.activate(ctx, copies...) })
}

// bystanders makes unrelated ConfigMaps of 10 kB, which should not show in the RSS.
func (b *bench) bystanders(ctx context.Context) error {
	data := fields{"blob": strings.Repeat("x", 10_000)}
	return b.timed(ctx, "bystanders", 1, func() (time.Duration, error) {
		return 0, each(numbered("other", b.flood), func(name string) error {
			return b.apply(ctx, configMaps, configMaps.object(name, fields{"data": data}))
		})
	})
}

// floodOneNamespace makes many instances in one namespace. As it does, it makes
// five in another, one after each fifth, and reports the longest that one took
// to be Ready. It does not wait for the flood to be served, and so comes last.
func (b *bench) floodOneNamespace(ctx context.Context) error {
	const probes = 5
	loud, calm := webApps.in("loud"), webApps.in("calm")
	for _, namespace := range []string{loud.namespace, calm.namespace} {
		if err := b.apply(ctx, namespaces, namespaces.object(namespace, fields{})); err != nil {
			return err
		}
		b.operate(namespace)
	}
	live, r := b.mirror(ctx, calm, nil), result{phase: "flood", timeOnly: true}
	if _, err := b.settle(ctx); err != nil {
		return err
	}
	for batch := range slices.Chunk(numbered("app", b.flood), b.flood/probes) {
		if err := each(batch, func(name string) error { return b.setImage(ctx, loud, name, "app:1") }); err != nil {
			return err
		}
		start := time.Now()
		if err := b.setImage(ctx, calm, batch[0], "app:1"); err != nil {
			return err
		}
		if err := live.until(ctx, readyAt(1), batch[0]); err != nil {
			return err
		}
		r.wall = max(r.wall, time.Since(start))
	}
	b.record(r)
	return nil
}
