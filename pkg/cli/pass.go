package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/tool/diff"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/rollout"
	"example.com/weft/pkg/controller"
)

// passFlags are the flags of each command that foresees a pass of the controller.
type passFlags struct {
	defaults engine.Defaults
	account  string
	now      time.Time
}

func (f *passFlags) bindDefaults(cmd *cobra.Command) {
	controller.DefaultFlags(cmd.Flags(), &f.defaults)
	cmd.PreRunE = func(*cobra.Command, []string) error { return controller.CheckDefaults(f.defaults) }
}

func (f *passFlags) bindAccount(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.account, "default-service-account", "", "give this if the controller has the flag")
}

func (f *passFlags) bindNow(cmd *cobra.Command, byDefault string) {
	cmd.Flags().TimeVar(&f.now, "now", time.Time{}, []string{time.RFC3339}, "the `TIME` that time.now() gives, such as 2030-01-31T12:00:00Z (default: "+byDefault+")")
}

// connect returns the cluster for dry runs, and has a project take its kinds and definitions from there.
func (f *passFlags) connect(ctx context.Context, cluster *clusterFlags, options *project.Options) (target diff.Cluster, c connection, err error) {
	if c, err = cluster.connect(); err != nil {
		return target, c, err
	}
	target = diff.Cluster{Client: c.client, Namespace: c.namespace, Defaults: f.defaults, DefaultAccount: f.account, Now: cmp.Or(f.now, time.Now())}
	if target.Catalog, err = catalog.Dial(ctx, c.config); err != nil {
		return target, c, err
	}
	options.Live, options.LiveDefinitions = target.Catalog.With(ctx), c.definitions(ctx)
	target.Dynamic, err = dynamic.NewForConfig(c.config)
	return target, c, err
}

// definitions returns what lists the cluster's definitions as they were last accepted, as far as the user may know.
func (c connection) definitions(ctx context.Context) func() ([]byte, error) {
	return func() ([]byte, error) {
		list, err := rollout.AcceptedDefinitions(ctx, c.client)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return project.ReadableDefinitions(ctx, c.client)
		}
		return list, err
	}
}
