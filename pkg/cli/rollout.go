package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/rollout"
	"example.com/weft/internal/tool/status"
	"example.com/weft/pkg/api"
)

func rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollout",
		Short:   "Watch, pause or undo a change to a definition",
		Example: "  weft rollout status webapp\n  weft rollout undo webapp",
	}
	cmd.AddCommand(rolloutStatusCommand(), rolloutHistoryCommand(), rolloutUndoCommand(), rolloutPauseCommand(), rolloutResumeCommand())
	return cmd
}

// onDefinition makes a command take one definition, by its name or as rgd/NAME.
func onDefinition(cmd *cobra.Command, run func(c connection, name string) error) *cobra.Command {
	var cluster clusterFlags
	cluster.bind(cmd)
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		kind, name := kindAndName(args)
		kind = strings.TrimSuffix(strings.ToLower(kind), "."+api.Definitions.Group)
		if name == "" || !slices.Contains([]string{"", "rgd", strings.ToLower(api.DefinitionKind), api.Definitions.Resource}, kind) {
			return usagef("give the name of one ResourceGraphDefinition, not %q", strings.Join(args, " "))
		}
		c, err := cluster.connect()
		if err != nil {
			return err
		}
		return run(c, name)
	}
	return cmd
}

func rolloutStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status RGD",
		Short: "Follow a definition's current spec until it has reached all instances",
		Long: `Follow a definition's current spec until it has reached all instances. The exit
code is 1 if the spec was refused or the rollout halts, with the causes.

Without spec.rollout, it waits until every instance is Ready on the new
revision, or one has failed.`,
		Example: "  weft rollout status webapp --timeout 30m",
	}
	var wait followFlags
	wait.bind(cmd, true, "wait for the outcome; with --watch=false, show the progress once")
	return onDefinition(cmd, func(c connection, name string) error {
		verdict, err := wait.follow(cmd, "", func(ctx context.Context) (status.Report, error) { return rollout.Progress(ctx, c.client, name) })
		if verdict == status.Bad {
			return errFindings
		}
		return err
	})
}

func rolloutHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history RGD",
		Short:   "List the revisions, what each changed, and how many instances are on it",
		Example: "  weft rollout history webapp\n  weft rollout history webapp --revision 3",
	}
	number := cmd.Flags().Int64("revision", 0, "show all that revision `N` changed, with the values")
	return onDefinition(cmd, func(c connection, name string) error {
		d, err := rollout.Load(cmd.Context(), c.client, name)
		if err != nil {
			return err
		}
		if *number == 0 {
			return d.History(cmd.Context(), c.client, cmd.OutOrStdout())
		}
		lines, err := d.Describe(*number)
		printLines(cmd.OutOrStdout(), lines...)
		return err
	})
}

func rolloutPauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause RGD", Short: "Stop moving more instances to the newest revision", Example: "  weft rollout pause webapp"}
	return onDefinition(cmd, func(c connection, name string) error {
		rgd, err := rollout.Get(cmd.Context(), c.client, name)
		if err != nil {
			return err
		}
		if rgd.Spec.Rollout != nil && rgd.Spec.Rollout.Paused {
			printLines(cmd.OutOrStdout(), name+" is already paused")
			return nil
		}
		if err := c.edit(cmd, func(client dynamic.Interface) error { return rollout.SetPaused(cmd.Context(), client, rgd, true) }); err != nil {
			return err
		}
		printLines(cmd.OutOrStdout(), name+" paused")
		return nil
	})
}

func rolloutResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RGD",
		Short: "Go on with a paused rollout",
		Long: `Go on with a rollout that is paused, or that waits after a restore for instances
that will not come back. With --now, the newest revision does not wait for a
window either. The next revision does again.`,
		Example: "  weft rollout resume webapp\n  weft rollout resume webapp --now",
	}
	now := cmd.Flags().Bool("now", false, "move instances to the newest revision outside spec.rollout.windows too")
	return onDefinition(cmd, func(c connection, name string) error {
		d, err := rollout.Load(cmd.Context(), c.client, name)
		if err != nil {
			return err
		}
		var resumed rollout.Resumed
		if err := c.edit(cmd, func(client dynamic.Interface) (err error) {
			resumed, err = d.Resume(cmd.Context(), c.client, client, *now)
			return err
		}); err != nil {
			return err
		}
		printLines(cmd.OutOrStdout(), resumed.Result)
		printLines(cmd.ErrOrStderr(), resumed.Notes...)
		return nil
	})
}

// edit only warns of a failure that comes after the edit is made.
func (c connection) edit(cmd *cobra.Command, write func(dynamic.Interface) error) error {
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return err
	}
	if err = write(client); errors.Is(err, rollout.ErrStillOwner) {
		printLines(cmd.ErrOrStderr(), "warning: "+err.Error())
		return nil
	}
	return err
}

func rolloutUndoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo RGD",
		Short: "Restore the spec of an earlier revision",
		Long: `Go back to the last complete revision before the newest, or after a refused edit
to the newest.

Fields that were added to the schema since then stay, so that no instance loses
a value. spec.rollout stays as it is.`,
		Example: "  weft rollout undo webapp\n  weft rollout undo webapp --to-revision 2 --dry-run",
	}
	number := cmd.Flags().Int64("to-revision", 0, "go back to revision `N`")
	dryRun := cmd.Flags().Bool("dry-run", false, "print the definition as it would be, and change nothing")
	return onDefinition(cmd, func(c connection, name string) error {
		ctx := cmd.Context()
		d, err := rollout.Load(ctx, c.client, name)
		if err != nil {
			return err
		}
		kinds, err := catalog.Dial(ctx, c.config)
		if err != nil {
			return err
		}
		undo, err := d.PlanUndo(ctx, c.client, kinds.With(ctx), *number)
		switch {
		case err != nil:
			return err
		case *dryRun:
			printLines(cmd.ErrOrStderr(), undo.Notes...)
			object, err := undo.Manifest()
			if err != nil {
				return err
			}
			return source.WriteYAML(cmd.OutOrStdout(), object, nil)
		case undo.Unchanged:
			printLines(cmd.OutOrStdout(), fmt.Sprintf("%s is already as in revision %d", name, undo.Revision))
			return nil
		}
		if err := c.edit(cmd, func(client dynamic.Interface) error { return undo.Apply(ctx, client, d.RGD) }); err != nil {
			return err
		}
		printLines(cmd.OutOrStdout(), fmt.Sprintf("%s rolled back to revision %d", name, undo.Revision))
		printLines(cmd.ErrOrStderr(), undo.Notes...)
		printLines(cmd.ErrOrStderr(), "If this definition comes from Git, revert it there too, or the next sync brings the change back.")
		return nil
	})
}
