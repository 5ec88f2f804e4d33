package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/diff"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/rollout"
	"example.com/weft/pkg/api"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff PATH...",
		Short: "Show what definitions, instances or Graphs would create, change and delete in the cluster",
		Long: `Show what definitions, instances or Graphs would create, change and delete. This runs
the controller's own pass over every instance that is affected, with dry runs
that need your rights. Nothing is written, and the values of Secrets are masked.
If you may write an instance but not its children, their renderings are compared.
Give it the --default flags that the controller has.

The exit code is 1 if anything would change.`,
		Example: "  weft diff webapp.yaml\n  weft diff checkout.yaml -n shop\n  kubectl get rgd -o yaml | weft diff -",
	}
	var in inputFlags
	var cluster clusterFlags
	flags := cmd.Flags()
	flags.StringArrayVarP(&in.files, "file", "f", nil, "another way to give a `PATH`")
	cluster.bind(cmd)
	cluster.bindNamespace(cmd, "the namespace of instances that name none, instead of the context's")
	all := flags.Bool("all", false, "list every instance of a group, and long values whole")
	flags.StringArrayVar(&in.crds, "crds", nil, "a `PATH` with the definitions of your instances, if you may not read those in the cluster; repeatable")
	var pass passFlags
	pass.bindDefaults(cmd)
	pass.bindAccount(cmd)
	pass.bindNow(cmd, "the present")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		options, err := in.options(cmd, args)
		if err != nil {
			return err
		}
		target, _, err := pass.connect(ctx, &cluster, &options)
		if err != nil {
			return err
		}
		// An unchanged spec is no new revision, so what refuses only a new one does not stop it.
		options.Accepted = func(rgd *api.ResourceGraphDefinition) bool {
			live, err := rollout.Load(ctx, target.Client, rgd.Name)
			return err == nil && live.Serves(rgd.Spec)
		}
		p := project.Load(options)
		if err := failOn(cmd, p.Problems); err != nil {
			return err
		}
		if err := p.Hidden(); err != nil && len(p.Definitions)+len(p.Instances)+len(p.Graphs) == 0 {
			return err
		}
		for _, other := range p.Others {
			if other.Kind() != "" {
				printLines(cmd.ErrOrStderr(), fmt.Sprintf("%s: skipped %s %s, which is not a definition, an instance of one or a Graph", other.File(), other.Kind(), other.Name()))
			}
		}
		if len(p.Definitions)+len(p.Instances)+len(p.Graphs) == 0 {
			printProblems(cmd.ErrOrStderr(), p.Problems)
			return in.lack("ResourceGraphDefinition and no instance or Graph", args)
		}
		result, err := diff.Run(ctx, target, p)
		if err != nil {
			return err
		}
		if printLines(cmd.OutOrStdout(), result.Lines(*all)...); result.Changes() {
			return errFindings
		}
		return nil
	}
	return cmd
}
