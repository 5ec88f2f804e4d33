package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
)

// inputFlags are the flags of each command that reads definitions from files.
type inputFlags struct {
	files, crds []string
	live        bool
	cluster     clusterFlags
}

func (in *inputFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&in.files, "file", "f", nil, "another way to give a `PATH`")
	flags.StringArrayVar(&in.crds, "crds", nil, "a `PATH` with CRDs or definitions that supply other kinds; repeatable")
	flags.BoolVar(&in.live, "live", false, "ask the cluster for the kinds that no file supplies")
	in.cluster.KubeConfig = flags.String("kubeconfig", "", "the kubeconfig `FILE` for --live")
	in.cluster.Context = flags.String("context", "", "the kubeconfig context for --live")
	in.cluster.Impersonate = flags.String("as", "", "the `USER` to act as with --live")
}

// options checks the command line, and connects to the cluster for --live.
func (in *inputFlags) options(cmd *cobra.Command, args []string) (project.Options, error) {
	options := project.Options{Paths: slices.Concat(args, in.files), CRDs: in.crds, Stdin: cmd.InOrStdin(), SkipOthers: true}
	if len(options.Paths) == 0 {
		return options, usagef("give a file, a folder, or - for standard input")
	}
	if slices.Contains(options.Paths, "-") && slices.Contains(in.crds, "-") {
		return options, usagef("standard input can be read only once")
	}
	if !in.live {
		return options, nil
	}
	c, err := in.cluster.connect()
	if err != nil {
		return options, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return options, err
	}
	kinds, err := catalog.Dial(cmd.Context(), c.config)
	if err != nil {
		return options, fmt.Errorf("--live needs a cluster: %w", err)
	}
	options.Live = kinds.With(cmd.Context())
	options.LiveDefinitions = c.definitions(cmd.Context())
	options.LiveSchema = func(gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
		return project.PublishedSchema(cmd.Context(), client, gvk)
	}
	return options, nil
}

// load returns a project without errors. Otherwise it prints them.
func (in *inputFlags) load(cmd *cobra.Command, args []string, definitionsOnly bool) (*project.Project, error) {
	options, err := in.options(cmd, args)
	if err != nil {
		return nil, err
	}
	options.DefinitionsOnly = definitionsOnly
	p := project.Load(options)
	return p, failOn(cmd, p.Problems)
}

// lack says that the inputs have nothing for the command to work on.
func (in *inputFlags) lack(what string, args []string) error {
	return fmt.Errorf("no %s in %s", what, strings.Join(slices.Concat(args, in.files), ", "))
}

// failOn prints the errors among problems, and returns errFindings if there are
// any. Warnings are left to validate, unless a file is not read as it is written.
func failOn(cmd *cobra.Command, problems []diagnostic.Diagnostic) error {
	printProblems(cmd.ErrOrStderr(), slices.DeleteFunc(slices.Clone(problems), func(p diagnostic.Diagnostic) bool {
		return p.Warning && p.Code != source.CodeDuplicateKey && p.Code != project.CodeRetyped
	}))
	if diagnostic.Err(problems) != nil {
		return errFindings
	}
	return nil
}
