// Package cli is the weft command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/weft/internal/version"
)

// errFindings ends a command with exit code 1 when it has already said why.
var errFindings = errors.New("findings")

// usageError is a misuse that only a running command can notice.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// failure marks an error that came from a command's work. Any other comes from
// cobra's parsing, and is a misuse.
type failure struct{ error }

// Main runs the command line in args, whose first item is the program's name.
// It returns 0 on success, 1 on findings or failure, and 2 on misuse.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := rootCommand(args[0])
	root.SetArgs(withTwoDashes(args[1:]))
	root.SetIn(stdin)
	output := &checkedWriter{Writer: stdout}
	root.SetOut(output)
	root.SetErr(stderr)
	addBuiltIns(root)
	classifyErrors(root)
	cmd, err := root.ExecuteContextC(ctx)
	if unwritten := output.err.Load(); unwritten != nil && err == nil {
		err = failure{fmt.Errorf("the output is incomplete: %w", *unwritten)}
	}
	if err == nil {
		return 0
	}
	if failed, ok := errors.AsType[failure](err); ok {
		if !errors.Is(failed.error, errFindings) {
			fmt.Fprintln(stderr, "error:", err)
		}
		return 1
	}
	fmt.Fprintf(stderr, "error: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
	return 2
}

func rootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:           "weft",
		Short:         "Turn a ResourceGraphDefinition into a Kubernetes API",
		Example:       "  weft demo\n  weft validate webapp.yaml",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl weft"}
	}
	generate := &cobra.Command{
		Use:     "generate",
		Short:   "Write manifests, schemas and code from a definition",
		Example: "  weft generate instance webapp.yaml",
	}
	generate.AddCommand(generateManifestCommands()...)
	generate.AddCommand(generateGoCommand(), generateJSONSchemaCommand(), generateBackstageCommand())

	root.AddCommand(
		controllerCommand(), sandboxCommand(), demoCommand(), versionCommand(),
		validateCommand(), renderCommand(), testCommand(), graphCommand(), generate, convertCommand(), lspCommand(), importCommand(), adoptCommand(),
		statusCommand(), diffCommand(), rolloutCommand(),
	)
	return root
}

// addBuiltIns adds cobra's own commands early, so that a misuse of them is one too.
// They write to the output that root has by now.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.Example = cobra.ArbitraryArgs, "  source <(weft completion bash)"
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
}

// classifyErrors makes the errors of each command tell failure from misuse.
func classifyErrors(cmd *cobra.Command) {
	run := cmd.RunE
	if !cmd.Runnable() && cmd.HasParent() {
		// Left alone, cobra answers a misspelt subcommand with help and exit code 0.
		run = func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			if len(args) > 0 {
				return usagef("unknown command %q; choose from %s", args[0], strings.Join(names, ", "))
			}
			return usagef("choose from %s", strings.Join(names, ", "))
		}
	}
	if run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if _, misuse := errors.AsType[usageError](err); err == nil || misuse {
				return err
			}
			return failure{err}
		}
	}
	for _, sub := range cmd.Commands() {
		classifyErrors(sub)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  weft version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "weft", version.Version)
			return err
		},
	}
}
