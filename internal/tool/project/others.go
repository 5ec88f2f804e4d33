package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
)

// Object is an input of a custom kind that no definition at hand makes.
type Object struct {
	Document *source.Document
	Valid    bool
}

// toolGroups have kinds that only files are of, and no cluster serves.
var toolGroups = []string{"weft.kro.run", "kustomize.config.k8s.io"}

// checkOther checks an object against its CRD, or warns that nothing has checked it.
func (p *Project) checkOther(d *source.Document) []diagnostic.Diagnostic {
	gvk := d.GroupVersionKind()
	if _, builtin := kinds.Builtin(gvk); builtin || gvk.Kind == "" || slices.Contains(toolGroups, gvk.Group) {
		return nil
	}
	unchecked := func(why error) []diagnostic.Diagnostic {
		return []diagnostic.Diagnostic{warning(d.Problem(fieldpath.Of("kind"), "unknown-kind", why.Error(), "it is not checked; give its CRD or its definition with --crds"))}
	}
	kind, err := p.installed(gvk)
	if given, _ := p.crds.CRD(gvk.GroupKind()); err != nil && given != nil {
		return []diagnostic.Diagnostic{d.Problem(fieldpath.Of("apiVersion"), "api-version", err.Error(), "")}
	}
	if err != nil {
		return unchecked(err)
	}
	validator, err := p.Validator(gvk)
	if validator == nil && err == nil {
		validator, err = p.publishedValidator(kind)
	}
	if err != nil {
		return unchecked(fmt.Errorf("the schema of kind %s cannot be used: %w", gvk.Kind, err))
	}
	_, refusals := validator.Admit(asSent(d.Object, kind.Namespaced), nil)
	for i := range refusals {
		refusals[i] = d.Locate(refusals[i])
	}
	refusals = explainRetyped(d, refusals)
	p.Objects = append(p.Objects, Object{Document: d, Valid: !failed(refusals)})
	return refusals
}

func (p *Project) publishedValidator(kind graph.Kind) (*admission.Validator, error) {
	key := validatorKey{kind: kind.GroupVersionKind}
	if p.options.LiveSchema == nil {
		return nil, errors.New("no file has it")
	}
	props, err := p.options.LiveSchema(kind.GroupVersionKind)
	if props == nil {
		return nil, errors.Join(errors.New("the cluster does not publish it"), err)
	}
	published := &crd{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Scope: apiextensionsv1.ClusterScoped,
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name:         kind.Version,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: props},
		}},
	}}
	if published.Name = kind.Resource().GroupResource().String(); kind.Namespaced {
		published.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	validator, err := admission.New(published, kind.Version)
	if err == nil {
		p.validators[key] = validator
	}
	return validator, err
}

// asSent returns a copy of an object with the namespace and the name that it would have on its way to the server.
func asSent(object map[string]any, namespaced bool) map[string]any {
	u := (&unstructured.Unstructured{Object: object}).DeepCopy()
	if !namespaced {
		u.SetNamespace("")
	} else if namespace := fieldpath.Of("metadata", "namespace").In(u.Object); namespace == nil || namespace == "" {
		u.SetNamespace("default")
	}
	if u.GetName() == "" && u.GetGenerateName() != "" {
		u.SetName(u.GetGenerateName() + strings.Repeat("x", 5))
	}
	return u.Object
}

// Hidden explains why an input is not among the instances, if that may be for lack of rights. Otherwise it is nil.
func (p *Project) Hidden() error {
	for _, d := range p.Others {
		if _, builtin := kinds.Builtin(d.GroupVersionKind()); builtin {
			continue
		}
		if _, err := p.installed(d.GroupVersionKind()); err == nil {
			return p.HiddenKind(d.GroupVersionKind().GroupKind())
		}
	}
	return nil
}

// HiddenKind is Hidden for a kind that the cluster serves, and that no definition at hand makes.
func (p *Project) HiddenKind(kind schema.GroupKind) error {
	if !errors.Is(p.liveErr, ErrSomeHidden) {
		return nil
	}
	return fmt.Errorf("you may not read the definition of %s; give its file with --crds, or ask an administrator to apply what this prints: "+
		"weft generate rbac DEFINITION.yaml --for users --group YOUR-GROUP", kind)
}
