package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

//go:embed workload.yaml
var workload string

// bench is one subject on a control plane of its own.
type bench struct {
	options
	subject    string
	cluster    *harness.Cluster
	client     rest.Interface
	controller *harness.Controller
	// life ends with the control plane.
	life context.Context

	databaseCRD, webApp, fanout *unstructured.Unstructured
	names                       []string
	apps                        *mirror
	results                     []result
}

// withCluster calls use with a new control plane that serves Databases.
func withCluster(ctx context.Context, name string, o options, use func(*bench) error) ([]result, error) {
	dir, err := os.MkdirTemp("", "weft-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: o, subject: name, cluster: &harness.Cluster{AuditLog: filepath.Join(dir, "audit.log")}, names: numbered("app", o.instances)}
	objects, err := parse(strings.NewReader(workload))
	if err != nil {
		return nil, err
	}
	b.databaseCRD, b.webApp, b.fanout = objects[0], objects[1], objects[2]
	if err := b.cluster.Start(ctx); err != nil {
		return nil, err
	}
	defer b.cluster.Stop()
	var end context.CancelFunc
	b.life, end = context.WithCancel(ctx)
	defer end()
	if b.client, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(b.cluster.Config(controlplane.Admin))); err != nil {
		return nil, err
	}
	if err := b.install(ctx, b.databaseCRD); err != nil {
		return nil, err
	}
	err = use(b)
	return b.results, err
}

// measure takes a controller through the phases.
func measure(ctx context.Context, s subject, o options) ([]result, error) {
	return withCluster(ctx, s.name, o, func(b *bench) (err error) {
		if err := b.installFolder(ctx, s.crds); err != nil {
			return err
		}
		if b.controller, err = b.cluster.NewController(); err != nil {
			return err
		}
		defer b.controller.Close()
		b.controller.Command, b.controller.Direct = s.command, true
		if s.command == nil {
			// No Pod ever runs here, and a peer does not wait for one either.
			b.controller.Flags = []string{"--default-readiness=Exists"}
		}
		if err := b.controller.Start(); err != nil {
			return err
		}
		for _, p := range o.phases {
			ctx, cancel := context.WithTimeout(ctx, o.patience)
			err := p.run(b, ctx)
			cancel()
			if err != nil {
				return fmt.Errorf("%s, phase %s: %w", s.name, p.name, errors.Join(err, b.controller.Err()))
			}
		}
		return nil
	})
}

func (b *bench) installFolder(ctx context.Context, folder string) error {
	if folder == "" {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.yaml")) // A bad pattern finds none.
	if len(paths) == 0 {
		return fmt.Errorf("%s has no *.yaml files; name the folder with the peer's CRDs", folder)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		crds, err := parse(strings.NewReader(string(text)))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := b.install(ctx, crds...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) install(ctx context.Context, crds ...*unstructured.Unstructured) error {
	return b.applyAndAwait(ctx, definitionsOfKinds, crds, `status.conditions.#(type=="Established").status`, "True")
}

func (b *bench) activate(ctx context.Context, rgds ...*unstructured.Unstructured) error {
	return b.applyAndAwait(ctx, definitions, rgds, "status.state", "Active")
}

func (b *bench) applyAndAwait(ctx context.Context, in collection, objects []*unstructured.Unstructured, path, want string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	live := b.mirror(ctx, in, nil)
	var names []string
	for _, object := range objects {
		if err := b.apply(ctx, in, object); err != nil {
			return err
		}
		names = append(names, object.GetName())
	}
	return live.until(ctx, has(path, want), names...)
}

// timed measures work, and charges it with the requests that follow until all is
// quiet. work may return a time to be reported instead of its own.
func (b *bench) timed(ctx context.Context, name string, units int, work func() (time.Duration, error)) error {
	meter, err := b.startMeter(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	r := result{phase: name, timeOnly: b.controller == nil}
	if r.wall, err = work(); err != nil {
		return err
	}
	if r.wall == 0 {
		r.wall = time.Since(start)
	}
	if err := meter.read(ctx, &r, units); err != nil {
		return err
	}
	b.record(r)
	return nil
}

func (b *bench) record(r result) {
	b.results = append(b.results, r)
	fmt.Fprintf(os.Stderr, "%s %s: %s\n", b.subject, r.phase, r.wall.Round(time.Millisecond))
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, "-", i)
	}
	return names
}
