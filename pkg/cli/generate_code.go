package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/generate/outdir"
)

// loadKinds returns the CRDs that the definitions among the inputs give. Only if
// there is no definition does it return the inputs' own CRDs: beside one, they
// are there to describe its resources.
func (in *inputFlags) loadKinds(cmd *cobra.Command, args []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	p, err := in.load(cmd, args, true)
	if err != nil {
		return nil, err
	}
	var kinds []*apiextensionsv1.CustomResourceDefinition
	for _, definition := range p.Definitions {
		kinds = append(kinds, definition.Graph.CRD())
	}
	if len(kinds) > 0 {
		return kinds, nil
	}
	kinds, problems := decodeCRDs(p.Others)
	if len(kinds)+len(problems) == 0 {
		return nil, in.lack("ResourceGraphDefinition or CustomResourceDefinition", args)
	}
	return kinds, failOn(cmd, problems)
}

func decodeCRDs(documents []*source.Document) (kinds []*apiextensionsv1.CustomResourceDefinition, problems []diagnostic.Diagnostic) {
	seen := map[string]*source.Document{}
	for _, d := range documents {
		if d.Kind() != "CustomResourceDefinition" {
			continue
		}
		refuse := func(field, message, hint string) {
			problems = append(problems, d.Problem(fieldpath.Of(field), "invalid-crd", message, hint))
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		// Decoding is lenient, since a newer Kubernetes may know more keywords.
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object, crd)
		id := crd.Spec.Names.Kind + "." + crd.Spec.Group
		switch want := apiextensionsv1.SchemeGroupVersion.String(); {
		case d.APIVersion() != want:
			refuse("apiVersion", "this version of CustomResourceDefinition is not supported", "convert it to "+want)
		case err != nil:
			refuse("spec", "this is not a valid CRD: "+err.Error(), "kubectl apply --dry-run=server shows the field")
		case crd.Spec.Group == "" || crd.Spec.Names.Kind == "" || crd.Spec.Names.Plural == "" || len(crd.Spec.Versions) == 0:
			refuse("spec", "this CRD is incomplete", "it needs group, names.kind, names.plural and versions")
		case seen[id] != nil:
			refuse("spec", fmt.Sprintf("%s is also defined at %s", id, seen[id].Position(nil)), "give only one of the two")
		default:
			seen[id] = d
			kinds = append(kinds, crd)
		}
	}
	return kinds, problems
}

// folderFlags are the flags of a command that writes into a folder.
type folderFlags struct {
	dir   string
	force bool
}

func (o *folderFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.dir, "out", "", "the `folder` to write into")
	cmd.Flags().BoolVar(&o.force, "force", false, "also overwrite files that weft did not generate")
}

func (o *folderFlags) require() error {
	if o.dir == "" {
		return usagef("name the folder to write into with --out")
	}
	return nil
}

// write prints the path of each file that it writes.
func (o *folderFlags) write(cmd *cobra.Command, files outdir.Files) error {
	written, err := outdir.Write(o.dir, files, o.force)
	for _, file := range written {
		if file.Foreign {
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: overwrote %s, which weft did not generate\n", file.Path)
		}
		fmt.Fprintln(cmd.OutOrStdout(), file.Path)
	}
	if _, foreign := errors.AsType[*outdir.ForeignError](err); foreign {
		return fmt.Errorf("%w; choose another --out, or pass --force", err)
	}
	return err
}
