package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/rgdtest"
)

func testCommand() *cobra.Command {
	var in inputFlags
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the tests of definitions, without a cluster",
		Long: `Run each *.test.yaml file below PATH: an instance, what other controllers
report, and what must result. Then list what no test reached.`,
		Example: "  weft test examples/webapp\n  weft test . --strict --junit report.xml",
	}
	in.bind(cmd)
	var pass passFlags
	pass.bindDefaults(cmd)
	pass.bindNow(cmd, "the start of the year 2000")
	junit := cmd.Flags().String("junit", "", "also write the results to `FILE` as JUnit XML")
	strict := cmd.Flags().Bool("strict", false, "fail if a resource, a condition or a variant is reached by no test")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := in.options(cmd, args)
		if err != nil {
			return err
		}
		suite := rgdtest.Run(cmd.Context(), options, rgdtest.Settings{Defaults: pass.defaults, Now: pass.now})
		if len(suite.Results) == 0 {
			return errors.New("no tests found; they go in files named *" + project.TestSuffix)
		}
		suite.Print(cmd.OutOrStdout(), paletteFor(cmd.OutOrStdout()))
		if *junit != "" {
			data, err := suite.JUnit()
			if err == nil {
				err = os.WriteFile(*junit, data, 0o644)
			}
			if err != nil {
				return err
			}
		}
		if suite.Failed() > 0 || *strict && len(suite.Unreached) > 0 {
			return errFindings
		}
		return nil
	}
	return cmd
}
