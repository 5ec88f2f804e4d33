package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/convert"
	"example.com/weft/internal/tool/project"
)

func convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "convert",
		Short:   "Turn another tool's templates into definitions, or instances into another version",
		Example: "  weft convert crossplane xrd.yaml composition.yaml",
	}
	cmd.AddCommand(convertCrossplaneCommand(), convertInstanceCommand())
	return cmd
}

func convertCrossplaneCommand() *cobra.Command {
	var in inputFlags
	cmd := &cobra.Command{
		Use:   "crossplane PATH...",
		Short: "Turn XRDs and their Compositions into definitions",
		Long: `Turn XRDs and their Compositions into definitions, on standard output.

Each XRD becomes a definition with a variant for each Composition, and a second
one for its claim. What cannot be converted is marked in the output and listed
on standard error, and the exit code is 1. The providers' CRDs are not needed;
with --crds or --live, the output is type-checked against them.`,
		Example: "  weft convert crossplane xrd.yaml composition.yaml > rgd.yaml\n  weft convert crossplane apis/ --crds provider-crds/",
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := in.options(cmd, args)
			if err != nil {
				return err
			}
			documents, problems := source.Read(options.Paths, options.Stdin)
			crds := slices.DeleteFunc(slices.Clone(documents), func(d *source.Document) bool { return d.Kind() != "CustomResourceDefinition" })
			kinds := project.FromDocuments(crds, options)
			if err := failOn(cmd, append(problems, kinds.Problems...)); err != nil {
				return err
			}
			result, err := convert.Crossplane(documents, kinds.Kinds())
			if err != nil {
				return err
			}
			if _, err := cmd.OutOrStdout().Write(result.YAML); err != nil {
				return err
			}
			fmt.Fprint(cmd.ErrOrStderr(), result.Report())
			if !result.Whole() {
				return errFindings
			}
			return nil
		},
	}
	in.bind(cmd)
	return cmd
}
