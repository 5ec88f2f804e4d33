package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const catalogSize = 500

// catalog serves 500 definitions with an instance each, and then restarts the
// controller. Each instance loses a child meanwhile, so the restart ends when
// every definition has been compiled and its instance served. Run it with N=1.
func (b *bench) catalog(ctx context.Context) error {
	names := numbered("catalog", catalogSize)
	var rgds []*unstructured.Unstructured
	kinds := map[string]collection{}
	for n, name := range names {
		kinds[name] = collection{"kro.run/v1alpha1", fmt.Sprint("Catalog", n, "App"), fmt.Sprint("catalog", n, "apps"), "default"}
		rgd := b.webApp.DeepCopy()
		rgd.SetName(name)
		if err := unstructured.SetNestedField(rgd.Object, kinds[name].kind, "spec", "schema", "kind"); err != nil {
			return err
		}
		rgds = append(rgds, rgd)
	}
	configs, lastChildren := b.mirror(ctx, configMaps, nil), b.mirror(ctx, services, nil)
	err := b.timed(ctx, "catalog", catalogSize, func() (time.Duration, error) {
		if err := b.activate(ctx, rgds...); err != nil {
			return 0, err
		}
		if err := each(names, func(name string) error { return b.setImage(ctx, kinds[name], name, "app:1") }); err != nil {
			return 0, err
		}
		return 0, lastChildren.until(ctx, gjson.Result.Exists, names...)
	})
	if err != nil {
		return err
	}
	return b.timed(ctx, "catalog restart", catalogSize, func() (time.Duration, error) {
		b.controller.Kill()
		if err := each(names, func(name string) error { return b.remove(ctx, configMaps, name) }); err != nil {
			return 0, err
		}
		if err := configs.until(ctx, func(config gjson.Result) bool { return !config.Exists() }, names...); err != nil {
			return 0, err
		}
		started := time.Now()
		if err := b.controller.Launch(); err != nil {
			return 0, err
		}
		err := configs.until(ctx, gjson.Result.Exists, names...)
		return time.Since(started), err
	})
}
