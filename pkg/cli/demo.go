package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/sandbox"
)

func demoCommand() *cobra.Command {
	var (
		keep bool
		dir  string
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch one WebApp become a database, a Deployment and a Service",
		Long: `Start a sandbox and the controller, apply the WebApp example, and show what
happens. The API server is real; the node and the database's operator are
simulated. No other cluster is touched.`,
		Example: "  weft demo\n  weft demo --keep",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !keep && dir == "" {
				if dir, err = os.MkdirTemp("", "weft-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(dir)
			}
			folder, err := sandbox.DirAt(dir)
			if err != nil {
				return err
			}
			options, err := sandbox.DemoOptions(folder)
			if err != nil {
				return err
			}
			if keep {
				return demoAndKeep(cmd, options, dir)
			}
			return demoAndStop(cmd, options)
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the sandbox running, for kubectl")
	cmd.Flags().StringVar(&dir, "dir", "", "the sandbox's `folder` (default: a temporary one; with --keep, that of weft sandbox)")
	return cmd
}

func demoAndStop(cmd *cobra.Command, options sandbox.Options) error {
	s, err := sandbox.Start(cmd.Context(), options, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer s.Stop()
	if err := sandbox.Demo(cmd.Context(), options.Dir, cmd.OutOrStdout()); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "\nStopping the sandbox. To look around with kubectl, run: weft demo --keep")
	return nil
}

func demoAndKeep(cmd *cobra.Command, options sandbox.Options, dirFlag string) error {
	if err := startSandbox(cmd, options); err != nil {
		return err
	}
	if err := sandbox.Demo(cmd.Context(), options.Dir, cmd.OutOrStdout()); err != nil {
		_, downErr := sandbox.Down(context.WithoutCancel(cmd.Context()), options.Dir)
		return errors.Join(err, downErr)
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	handOverSandbox(cmd, options, dirFlag)
	return nil
}
