package frontend

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gobuffalo/flect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

// The API server checks the first two as well, but a definition may come from a file.
var (
	kindPattern    = regexp.MustCompile(`^[A-Z][a-zA-Z0-9]{0,62}$`)
	versionPattern = regexp.MustCompile(`^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$`)
	sibilant       = regexp.MustCompile(`(s|x|z|ch|sh)$`)
)

// InstanceKind names the kind that a definition defines, without compiling it.
// The Kind has no Schema.
func InstanceKind(rgd *api.ResourceGraphDefinition) graph.Kind {
	s := rgd.Spec.Schema
	kind := graph.Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: cmp.Or(s.Group, api.GroupVersion.Group), Version: s.APIVersion, Kind: s.Kind},
		Plural:           s.Plural,
		Namespaced:       s.Scope != apiextensionsv1.ClusterScoped,
	}
	if kind.Plural == "" {
		kind.Plural = pluralize(strings.ToLower(s.Kind))
	}
	return kind
}

func pluralize(singular string) string {
	plural := flect.Pluralize(singular)
	switch {
	case plural == strings.ToLower(plural):
		return plural
	// flect garbles the acronyms that it knows: dns becomes dnsDNSes.
	case sibilant.MatchString(singular):
		return singular + "es"
	default:
		return singular + "s"
	}
}

// checkNames reports whether the kind is named well enough to build a CRD.
func (c *definitionCompiler) checkNames() bool {
	before := c.report.Len()
	s, at := c.spec.Schema, c.root.Field("schema")
	if !kindPattern.MatchString(s.Kind) {
		at.Field("kind").Errorf(graph.CodeInvalid, "%q is not a kind: write a capital letter, then at most 62 letters and digits", s.Kind)
	}
	if group, version, found := strings.Cut(s.APIVersion, "/"); found {
		at.Field("apiVersion").Suggesting(version).Errorf(graph.CodeInvalid, "give the version alone; the group goes in group: %s", group)
	} else {
		checkVersion(s.APIVersion, at.Field("apiVersion"))
	}
	if len(validation.IsDNS1123Subdomain(c.kind.Group)) > 0 || !strings.Contains(c.kind.Group, ".") {
		at.Field("group").Errorf(graph.CodeInvalid, "%q is not a group: write a domain in lower case with at least one dot, such as example.com", s.Group)
	}
	if s.Plural != "" && len(validation.IsDNS1035Label(s.Plural)) > 0 {
		at.Field("plural").Errorf(graph.CodeInvalid, "%q is not a plural: write at most 63 lower-case letters, digits and hyphens", s.Plural)
	}
	graph.CheckChoice(s.Scope, at.Field("scope"), apiextensionsv1.NamespaceScoped, apiextensionsv1.ClusterScoped)

	served := map[string]bool{s.APIVersion: true}
	for i, version := range s.AdditionalVersions {
		at := at.Field("additionalVersions").Item(i).Field("name")
		checkVersion(version.Name, at)
		if served[version.Name] {
			at.Errorf(graph.CodeDuplicate, "version %s is served already", version.Name)
		}
		served[version.Name] = true
	}
	for i, version := range s.PreviousVersions {
		at := at.Field("previousVersions").Item(i).Field("apiVersion")
		checkVersion(version.APIVersion, at)
		if served[version.APIVersion] {
			at.Errorf(graph.CodeDuplicate, "version %s is served already", version.APIVersion)
		}
		served[version.APIVersion] = true
	}
	return c.report.Len() == before
}

func checkVersion(version string, at graph.Place) {
	if !versionPattern.MatchString(version) {
		at.Errorf(graph.CodeInvalid, "%q is not a version: write one such as v1, v1alpha1 or v2beta3", version)
	}
}
