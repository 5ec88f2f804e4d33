// Package gotypes writes Go types for custom resources: structs, enum
// constants, DeepCopy and AddToScheme, which need only apimachinery.
//
// The rule behind each choice of type is that an object which is read and
// written back loses nothing: not a zero, an empty list, a null or a field that
// the schema leaves open.
package gotypes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/tool/generate/outdir"
)

// Options choose the version and name the packages.
type Options struct {
	// Version is the one to write types for. If it is empty, that is each kind's storage version.
	Version string
	// Package names every package. If it is empty, each is named after its folder.
	Package string
	// Folder is the name of the folder that the files will go into.
	Folder string
}

// Generate writes one package for each group and version, in GROUP/VERSION, or
// at the top if there is only one.
func Generate(crds []*apiextensionsv1.CustomResourceDefinition, options Options) (outdir.Files, error) {
	packages := map[schema.GroupVersion][]*apiextensionsv1.CustomResourceDefinition{}
	var order []schema.GroupVersion
	for _, crd := range crds {
		gv := schema.GroupVersion{Group: crd.Spec.Group, Version: cmp.Or(options.Version, storageVersion(crd))}
		if packages[gv] == nil {
			order = append(order, gv)
		}
		packages[gv] = append(packages[gv], crd)
	}
	all := outdir.Files{}
	for _, gv := range order {
		dir, names := gv.String(), []string{options.Package, gv.Version, "api"}
		if len(order) == 1 {
			dir, names = "", slices.Insert(names, 1, options.Folder)
		}
		files, err := generatePackage(packages[gv], gv.Version, names[slices.IndexFunc(names, ValidPackage)])
		if err != nil {
			return nil, err
		}
		all.Add(dir, files)
	}
	return all, nil
}

func storageVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	for _, v := range crd.Spec.Versions {
		if v.Storage || len(crd.Spec.Versions) == 1 {
			return v.Name
		}
	}
	return ""
}

func generatePackage(crds []*apiextensionsv1.CustomResourceDefinition, version, pkg string) (outdir.Files, error) {
	m := &model{
		Package: pkg,
		Group:   crds[0].Spec.Group,
		Version: version,
		names:   newScope("GroupVersion", "SchemeBuilder", "AddToScheme"),
	}
	crds = slices.SortedFunc(slices.Values(crds), func(a, b *apiextensionsv1.CustomResourceDefinition) int {
		return cmp.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind)
	})
	// Kinds choose their names first: Route.spec must not take RouteSpec from a kind.
	for _, crd := range crds {
		m.Kinds = append(m.Kinds, kind{Name: m.names.claim(kindName(crd.Spec.Names.Kind))})
	}
	for i, crd := range crds {
		k, names := &m.Kinds[i], crd.Spec.Names
		k.Kind, k.ListKind, k.Plural = names.Kind, cmp.Or(names.ListKind, names.Kind+"List"), names.Plural
		k.List, k.ResourceName = m.names.claim(k.Name+"List"), m.names.claim(k.Name+"Resource")
	}
	for i, crd := range crds {
		root, err := schemaOf(crd, version)
		if err != nil {
			return nil, err
		}
		k := m.Kinds[i]
		doc := fmt.Sprintf("%s is the kind %s of %s/%s.\n\n%s", k.Name, k.Kind, m.Group, version, root.Description)
		m.addStruct(&structType{Name: k.Name, Doc: doc, Root: true}, root, k.Kind)
	}
	return m.render()
}

// kindName keeps a kind's own spelling where Go allows it.
func kindName(kind string) string {
	if name := exported(kind); !strings.EqualFold(name, kind) || name[0] != kind[0] {
		return name
	}
	return kind
}

func schemaOf(crd *apiextensionsv1.CustomResourceDefinition, version string) (*props, error) {
	var names []string
	for _, v := range crd.Spec.Versions {
		switch {
		case v.Name != version:
			names = append(names, v.Name)
		case v.Schema == nil || v.Schema.OpenAPIV3Schema == nil:
			return &props{XPreserveUnknownFields: new(true)}, nil
		default:
			return v.Schema.OpenAPIV3Schema, nil
		}
	}
	return nil, fmt.Errorf("%s has no version %q; choose from %s", crd.Name, version, strings.Join(names, ", "))
}
