package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/kube"
	"example.com/weft/internal/tool/adopt"
	"example.com/weft/internal/tool/diff"
	"example.com/weft/internal/tool/project"
)

func adoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt KIND/NAME",
		Short: "Let one instance take the objects that exist under its children's names",
		Long: `Let one instance take the objects that exist under its children's names. Every
uid stays, and nothing restarts: if a dry run shows that an object would change
in more than its labels and annotations, nothing is done and the exit code is 1.

With --helm-release, the objects are also taken out of that release, so that
helm uninstall deletes none of them.`,
		Example: "  weft adopt webapp/checkout --dry-run\n  weft adopt storefront/shop -n shop --helm-release shop",
		Args:    cobra.RangeArgs(1, 2),
	}
	var cluster clusterFlags
	var pass passFlags
	options, wait := adopt.Options{HelmDriver: os.Getenv("HELM_DRIVER")}, followFlags{watch: true}
	cluster.bind(cmd)
	cluster.bindNamespace(cmd, "the instance's namespace, instead of the context's")
	pass.bindDefaults(cmd)
	pass.bindAccount(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Releases, "helm-release", nil, "take the objects out of the Helm release of this `NAME`; repeatable")
	flags.BoolVar(&options.AllowChanges, "allow-changes", false, "go on even if objects would change, and Pods restart")
	flags.DurationVar(&wait.timeout, "timeout", 2*time.Minute, "give up waiting for the controller after this long")
	dryRun := flags.Bool("dry-run", false, "only show what would be done")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		kindName, name := kindAndName(args)
		if kindName == "" || name == "" || wait.timeout < 0 {
			return usagef("name the instance as KIND/NAME, such as webapp/checkout, and give no negative --timeout")
		}
		var inputs project.Options
		target, c, err := pass.connect(ctx, &cluster, &inputs)
		if err != nil {
			return err
		}
		reader, err := c.reader(cmd)
		if err != nil {
			return err
		}
		mapping, err := reader.Resolve(kindName)
		if err != nil {
			return err
		}
		passes := diff.NewPasses(target, project.FromDocuments(nil, inputs))
		kind, err := passes.Kind(ctx, mapping.GroupVersionKind)
		if err != nil {
			return err
		}
		ref := kube.Ref{Resource: kind.Resource(), Name: name}
		if options.Namespace = c.namespace; kind.Namespaced {
			ref.Namespace = c.namespace
		}
		instance, err := c.client.Get(ctx, ref)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%w; apply the instance first, or name its namespace with -n", err)
		}
		if err != nil {
			return err
		}
		plan, err := adopt.NewPlan(ctx, target, passes, kind, instance, options)
		if err != nil {
			return err
		}
		if printLines(cmd.OutOrStdout(), plan.Lines()...); plan.Blocked() {
			return errFindings
		}
		// A right that is missing for the last write must not leave the first one made.
		if err := plan.Start(ctx, c.client.DryRun()); err != nil || *dryRun {
			return err
		}
		if err := plan.Start(ctx, c.client); err != nil {
			return fmt.Errorf("%w; no object was harmed, and it is safe to run this again", err)
		}
		printLines(cmd.OutOrStdout(), "")
		if _, err := wait.follow(cmd, "", plan.Progress); err != nil {
			return fmt.Errorf("%w; the adoption goes on, and weft status %s/%s -n %s says what it waits for", err, kindName, name, c.namespace)
		}
		return nil
	}
	return cmd
}
