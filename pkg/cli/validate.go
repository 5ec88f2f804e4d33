package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/upgrade"
)

func validateCommand() *cobra.Command {
	var in inputFlags
	cmd := &cobra.Command{
		Use:   "validate [PATH...]",
		Short: "Find every mistake in definitions and their instances",
		Long: `Check definitions and Graphs with the controller's compiler, and their instances with the
API server's defaulting and validation. It needs no cluster: the kinds of
Kubernetes are built in, and the others come from --crds or from the inputs.
An object of any other custom kind is checked against its CRD, and gets a warning
if that is not at hand.

With --live and no path, check the cluster itself before a switch from kro or an
upgrade: list the definitions and instances that Weft's defaults will treat
differently. That only reads. Give it the --default flags that the controller will have.`,
		Example: `  weft validate examples/webapp
  weft validate rgd.yaml instance.yaml --crds crds/ --strict
  git show main:rgd.yaml | weft validate rgd.yaml --against -
  weft validate rgd -f rgd.yaml --live
  weft validate --live`,
	}
	in.bind(cmd)
	var pass passFlags
	pass.bindDefaults(cmd)
	pass.bindAccount(cmd)
	strict := cmd.Flags().Bool("strict", false, "fail on warnings too")
	against := cmd.Flags().StringArray("against", nil, "a `PATH` with the definitions as they were, to find breaking changes; repeatable")
	output := outputFlag(cmd, "text", "json", "sarif")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(in.files) > 0 && len(args) > 0 && args[0] == "rgd" {
			args = args[1:] // kro's spelling
		}
		var report findings.Report
		var err error
		if in.live && len(args)+len(in.files) == 0 {
			report, err = validateCluster(cmd, &in.cluster, &pass)
		} else {
			report, err = validateFiles(cmd, &in, args, *against)
		}
		if err != nil {
			return err
		}
		report.Valid = diagnostic.Err(report.Problems) == nil && (!*strict || len(report.Problems) == 0)
		switch out := cmd.OutOrStdout(); output.String() {
		case "json":
			err = findings.JSON(out, report)
		case "sarif":
			err = findings.SARIF(out, report.Problems)
		default:
			printReport(out, report)
		}
		if err == nil && !report.Valid {
			return errFindings
		}
		return err
	}
	return cmd
}

func validateCluster(cmd *cobra.Command, cluster *clusterFlags, pass *passFlags) (findings.Report, error) {
	var options project.Options
	target, _, err := pass.connect(cmd.Context(), cluster, &options)
	if err != nil {
		return findings.Report{}, err
	}
	return upgrade.Check(cmd.Context(), target, project.FromDocuments(nil, options))
}

func validateFiles(cmd *cobra.Command, in *inputFlags, args, against []string) (findings.Report, error) {
	options, err := in.options(cmd, args)
	if err != nil {
		return findings.Report{}, err
	}
	options.SkipOthers = false
	p := project.Load(options)
	if err := checkVersions(p, options, against); err != nil {
		return findings.Report{}, err
	}
	return newReport(p, options.Paths[0]), nil
}

func newReport(p *project.Project, firstPath string) findings.Report {
	verdict := func(d *source.Document, valid bool) findings.Verdict {
		return findings.Verdict{File: d.File(), Kind: d.Kind(), Name: d.Name(), Valid: valid}
	}
	report := findings.Report{Problems: p.Problems}
	for _, def := range p.Definitions {
		report.Definitions = append(report.Definitions, verdict(def.Document, def.Graph != nil))
	}
	for _, g := range p.Graphs {
		report.Definitions = append(report.Definitions, verdict(g.Document, g.Program != nil))
	}
	for _, instance := range p.Instances {
		report.Instances = append(report.Instances, verdict(instance.Document, instance.Object != nil))
	}
	for _, object := range p.Objects {
		report.Instances = append(report.Instances, verdict(object.Document, object.Valid))
	}
	// A pass with nothing checked would hide a wrong path for good.
	if len(report.Definitions)+len(report.Instances) == 0 && !p.Failed() {
		report.Problems = append(report.Problems, diagnostic.Diagnostic{
			Position: diagnostic.Position{File: firstPath}, Code: "no-input", Message: "the inputs have no ResourceGraphDefinition and no instance of one",
			Hint: "to check an instance, give its definition too",
		})
	}
	return report
}

func printReport(w io.Writer, report findings.Report) {
	printProblems(w, report.Problems)
	warnings := 0
	for _, problem := range report.Problems {
		if problem.Warning {
			warnings++
		}
	}
	mark := paletteFor(w).Good
	if !report.Valid {
		mark = paletteFor(w).Bad
	}
	fmt.Fprintf(w, "%s and %s: %s\n", findings.Count(len(report.Definitions), "definition"), findings.Count(len(report.Instances), "instance"),
		mark(findings.Count(len(report.Problems)-warnings, "error")+", "+findings.Count(warnings, "warning")))
}
