package cli

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/versions"
)

func convertInstanceCommand() *cobra.Command {
	var in inputFlags
	cmd := &cobra.Command{
		Use:   "instance PATH... --to VERSION",
		Short: "Rewrite the manifests of instances in another version of their kind",
		Long: `Rewrite the manifests of instances in another version of their kind, in place,
and print the name of each file that changes. With - as the only PATH, the result
goes to standard output. The definition comes from PATH, --crds or --live.

Comments stay, and so does the text of all that does not change. If any manifest
would lose a value that the definition does not list under dropped, no file is written.`,
		Example: "  weft convert instance apps/ --crds platform/webapp.yaml --to v1\n  weft convert instance apps/ --live --to v1 --dry-run",
	}
	in.bind(cmd)
	to := cmd.Flags().String("to", "", "the `VERSION` to write, such as v1")
	dryRun := cmd.Flags().Bool("dry-run", false, "name the files, but do not write them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *to == "" {
			return usagef("name the version to write with --to, such as --to v1")
		}
		options, err := in.options(cmd, args)
		if err != nil {
			return err
		}
		var piped bytes.Buffer
		filter := slices.Contains(options.Paths, "-")
		if filter && len(options.Paths) > 1 {
			return usagef("- must be the only PATH; give the definition with --crds")
		} else if filter {
			options.Stdin = io.TeeReader(options.Stdin, &piped)
		}
		p := project.Load(options)
		if err := failOn(cmd, p.Problems); err != nil {
			return err
		}
		if len(p.Instances) == 0 {
			return fmt.Errorf("%w; give their definition with --crds or --live", in.lack("instance of a known definition", args))
		}
		conversions, problems := versions.Plan(p, *to)
		if printProblems(cmd.ErrOrStderr(), diagnostic.Sort(problems)); diagnostic.Err(problems) != nil {
			return errFindings
		}
		if filter {
			text, err := versions.Rewrite(p.Instances[0].Document.File(), piped.Bytes(), conversions)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		}
		return rewriteFiles(cmd, conversions, *dryRun)
	}
	return cmd
}

// rewriteFiles writes nothing until it has the new text of every file.
func rewriteFiles(cmd *cobra.Command, conversions []versions.Conversion, dryRun bool) error {
	byFile := map[string][]versions.Conversion{}
	for _, c := range conversions {
		byFile[c.Document.File()] = append(byFile[c.Document.File()], c)
	}
	names, texts := slices.Sorted(maps.Keys(byFile)), map[string][]byte{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err == nil {
			texts[name], err = versions.Rewrite(name, data, byFile[name])
		}
		if err != nil {
			return err
		}
	}
	for _, name := range names {
		if !dryRun {
			// The file exists, so it keeps its mode.
			if err := os.WriteFile(name, texts[name], 0o600); err != nil {
				return err
			}
		}
		fmt.Fprintln(cmd.OutOrStdout(), name)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s in %s\n", findings.Count(len(conversions), "instance"), findings.Count(len(names), "file"))
	return nil
}
