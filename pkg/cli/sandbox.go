package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/sandbox"
)

const sandboxDirHelp = "the sandbox's `folder` (default: weft/sandbox in the user's cache)"

func sandboxCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local Kubernetes control plane, without Docker",
		Long: `Run a real etcd, kube-apiserver and kube-controller-manager on loopback.

No container runs. A simulated node marks Pods running and the Pods of Jobs
complete, and stand-ins report the status that other operators would.`,
		Example: "  eval \"$(weft sandbox up --controller)\"\n  weft sandbox down",
	}
	parent.AddCommand(sandboxUpCommand(), sandboxDownCommand())
	return parent
}

func sandboxUpCommand() *cobra.Command {
	var (
		options    sandbox.Options
		dir        string
		standIns   []string
		foreground bool
	)
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Start an empty sandbox, and print the line that points kubectl at it",
		Example: `  eval "$(weft sandbox up --controller --stand-ins examples/webapp)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Clusters < 0 || options.Clusters > sandbox.MaxClusters {
				return usagef("--clusters is %d; give 0 to %d", options.Clusters, sandbox.MaxClusters)
			}
			if options.Dir, err = sandbox.DirAt(dir); err != nil {
				return err
			}
			if options.Operators, err = readOperators(standIns, cmd.InOrStdin()); err != nil {
				return err
			}
			if foreground {
				return serveSandbox(cmd, options)
			}
			if err := startSandbox(cmd, options); err != nil {
				return err
			}
			handOverSandbox(cmd, options, dir)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&dir, "dir", "", sandboxDirHelp)
	flags.StringArrayVar(&standIns, "stand-ins", nil, "play the stand-ins at this `path`, and install the CRDs of their kinds found there (repeatable)")
	flags.BoolVar(&options.Controller, "controller", false, "also run Weft's controller")
	flags.IntVar(&options.Clusters, "clusters", 0, "start `N` more clusters, whose kubeconfigs are the Secrets cluster-1 to cluster-N in the first")
	flags.BoolVar(&foreground, "foreground", false, "stay attached, and stop the sandbox on Ctrl-C")
	return cmd
}

func sandboxDownCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "down",
		Short:   "Stop the sandbox and remove its data",
		Example: "  weft sandbox down",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := sandbox.DirAt(path)
			if err != nil {
				return err
			}
			wasRunning, err := sandbox.Down(cmd.Context(), dir)
			switch {
			case err != nil:
				return err
			case wasRunning:
				fmt.Fprintln(cmd.ErrOrStderr(), "Stopped the sandbox in", dir)
			default:
				fmt.Fprintln(cmd.ErrOrStderr(), "No sandbox is running in", dir)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "dir", "", sandboxDirHelp)
	return cmd
}

func readOperators(paths []string, stdin io.Reader) (operators sandbox.Operators, err error) {
	if len(paths) == 0 {
		return operators, nil
	}
	documents, problems := source.Read(paths, stdin)
	for _, document := range documents {
		if err := operators.Add(document.Object); err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				problems = append(problems, diagnostic.Diagnostic{Position: document.Position(nil), Message: line})
			}
		}
	}
	if err = diagnostic.Err(problems); err == nil && operators.Empty() {
		err = fmt.Errorf("found no document of kind StandIn in %s", strings.Join(paths, ", "))
	}
	return operators, err
}

func serveSandbox(cmd *cobra.Command, options sandbox.Options) error {
	s, err := sandbox.Start(cmd.Context(), options, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer s.Stop()
	printKubeconfig(cmd, options.Dir)
	return s.Wait(cmd.Context())
}

func startSandbox(cmd *cobra.Command, options sandbox.Options) error {
	err := sandbox.Up(cmd.Context(), options, cmd.ErrOrStderr())
	if errors.Is(err, sandbox.ErrReported) {
		return errFindings
	}
	return err
}

// handOverSandbox says how to use and stop a sandbox in the background.
func handOverSandbox(cmd *cobra.Command, options sandbox.Options, dirFlag string) {
	down := "weft sandbox down"
	if dirFlag != "" {
		down += " --dir " + shellWord(string(options.Dir))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "The sandbox is running. Its log is %s.\nStop it with: %s\n", options.Dir.Log(), down)
	if !options.Controller {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing serves definitions yet: run `weft controller`, or start the sandbox with --controller.")
	}
	printKubeconfig(cmd, options.Dir)
}

func printKubeconfig(cmd *cobra.Command, dir sandbox.Dir) {
	fmt.Fprintln(cmd.OutOrStdout(), "export KUBECONFIG="+shellWord(dir.Kubeconfig()))
}

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
