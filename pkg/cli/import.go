package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/helm"
	"example.com/weft/internal/tool/importer"
	"example.com/weft/internal/tool/project"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [PATH...]",
		Short: "Turn manifests or a Helm release into a definition and an instance",
		Long: `Write a definition, and an instance of it that renders the same objects.

What the cluster and Helm added is dropped. Names and references between the
objects become expressions, and each --field becomes a field of the spec. No
value of a Secret is written out. Nothing in the cluster changes: weft adopt
hands the running objects to the instance.`,
		Example: `  weft import manifests/ --kind Shop > shop.yaml
  helm template shop ./chart | weft import - --out shop/
  weft import --helm-release shop -n shop --field image=Deployment:spec.template.spec.containers[0].image`,
	}
	var in inputFlags
	var options importer.Options
	in.bind(cmd)
	flags := cmd.Flags()
	in.cluster.bindNamespace(cmd, "the namespace of the instance and the Helm release (default: the objects', or the context's)")
	release := flags.String("helm-release", "", "import the Helm release of this `NAME` from the cluster; implies --live")
	fields := flags.StringArray("field", nil, "make a spec field of a value, as `NAME=[KIND[/NAME]:]PATH`; repeatable")
	flags.StringVar(&options.Kind, "kind", "", "the `KIND` to define (default: from the chart's or the objects' names)")
	flags.StringVar(&options.Group, "group", "", "its API `GROUP` (default: kro.run)")
	flags.StringVar(&options.Name, "name", "", "the instance's `NAME` (default: the release's, or what the objects' names start with)")
	out := flags.String("out", "", "write rgd.yaml and instance.yaml into this `folder`, and not to standard output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, flag := range *fields {
			field, err := importer.ParseField(flag)
			if err != nil {
				return usageError{err}
			}
			options.Fields = append(options.Fields, field)
		}
		options.Namespace = *in.cluster.Namespace
		var documents []*source.Document
		var problems []diagnostic.Diagnostic
		var inputs project.Options
		var err error
		if *release == "" {
			if inputs, err = in.options(cmd, args); err != nil {
				return err
			}
			documents, problems = source.Read(inputs.Paths, inputs.Stdin)
		} else {
			if len(args)+len(in.files) > 0 {
				return usagef("give paths or --helm-release, not both")
			}
			in.live = true
			if inputs, err = in.options(cmd, []string{*release}); err != nil {
				return err
			}
			revision, err := deployedRevision(cmd, &in.cluster, *release, &options)
			if err != nil {
				return err
			}
			var unread []*source.Document
			documents, unread, problems = revision.Objects()
			for _, d := range unread {
				printLines(cmd.ErrOrStderr(), fmt.Sprintf("note: left out %s/%s: Helm has not installed it, since the lines of its template end in carriage returns alone", d.Kind(), d.Name()))
			}
		}
		kinds := project.FromDocuments(slices.DeleteFunc(slices.Clone(documents), func(d *source.Document) bool { return d.Kind() != "CustomResourceDefinition" }), inputs)
		if err := failOn(cmd, diagnostic.DropSource(slices.Concat(problems, kinds.Problems))); err != nil {
			return err
		}
		options.Kinds = kinds.Kinds()
		result, problems, err := importer.Import(documents, options)
		if err = cmp.Or(err, failOn(cmd, diagnostic.DropSource(problems))); err != nil {
			return err
		}
		file := "<stdout>"
		if *out != "" {
			file = filepath.Join(*out, "rgd.yaml")
		}
		problems = result.Check(file, options.Kinds)
		if err := writeImported(cmd, *out, result); err != nil {
			return err
		}
		for _, note := range result.Notes {
			printLines(cmd.ErrOrStderr(), "note: "+note)
		}
		return failOn(cmd, problems)
	}
	return cmd
}

// deployedRevision reads a release, and fills in the options that it settles.
func deployedRevision(cmd *cobra.Command, cluster *clusterFlags, name string, options *importer.Options) (*helm.Revision, error) {
	c, err := cluster.connect()
	if err != nil {
		return nil, err
	}
	release, err := helm.Read(cmd.Context(), c.client, os.Getenv("HELM_DRIVER"), c.namespace, name)
	if err != nil {
		return nil, err
	}
	revision, err := release.Deployed()
	if err != nil {
		return nil, err
	}
	for _, hook := range revision.Hooks {
		printLines(cmd.ErrOrStderr(), fmt.Sprintf("note: left out %s/%s: it is a Helm hook", hook.Kind, hook.Name))
	}
	options.Name, options.Namespace, options.Chart = cmp.Or(options.Name, name), c.namespace, revision.Chart.Metadata.Name
	return revision, nil
}

// writeImported never overwrites, since the files are meant to be edited from here on.
func writeImported(cmd *cobra.Command, dir string, result *importer.Result) error {
	objects := []printed{{object: result.Definition}, {object: result.Instance}}
	if dir == "" {
		return printObjects(cmd.OutOrStdout(), "yaml", objects)
	}
	paths := []string{filepath.Join(dir, "rgd.yaml"), filepath.Join(dir, "instance.yaml")}
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already; remove it, or give --out another folder", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for i, path := range paths {
		var text bytes.Buffer
		if err := printObjects(&text, "yaml", objects[i:i+1]); err != nil {
			return err
		}
		if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
