// Package backstage turns a CRD into a Backstage software template, whose form
// ends in a pull request that adds one instance to a GitOps repository, and into
// the catalog's entity for that API.
package backstage

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/tool/generate/outdir"
)

type props = apiextensionsv1.JSONSchemaProps

// api is the one version of a kind that the form is for.
type api struct {
	apiextensionsv1.CustomResourceDefinitionNames
	group, version string
	namespaced     bool
	schema         *props
}

func (a api) apiVersion() string { return a.group + "/" + a.version }

// entityName is the CRD's name, shortened to the 63 characters that the catalog allows.
func (a api) entityName() string {
	name := a.Plural + "." + a.group
	if len(name) <= 63 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:54], "-."), sum[:4])
}

// Generate writes the template, its skeleton, the API entity and a location
// that lists both. The warnings name the fields that the form cannot offer.
func Generate(crd *apiextensionsv1.CustomResourceDefinition, options Options) (files outdir.Files, warnings []string, err error) {
	target, err := options.target()
	if err != nil {
		return nil, nil, err
	}
	a, err := apiOf(crd, options.Version)
	if err != nil {
		return nil, nil, err
	}
	var r fieldReader
	fields := r.rootFields(a.schema)
	if r.err != nil {
		return nil, nil, fmt.Errorf("%s: %w", a.Kind, r.err)
	}
	definition, err := toYAML(openAPI(a))
	if err != nil {
		return nil, nil, err
	}

	files = outdir.Files{"skeleton/${{ values.name }}.yaml": skeleton(a, fields)}
	for name, e := range map[string]entity{
		"template.yaml":     templateEntity(a, fields, target),
		"api.yaml":          apiEntity(a, definition, target.Owner),
		"catalog-info.yaml": locationEntity(a, "./template.yaml", "./api.yaml"),
	} {
		text, err := toYAML(e)
		if err != nil {
			return nil, nil, fmt.Errorf("writing %s: %w", name, err)
		}
		files[name] = []byte("# " + outdir.Marker + "\n" + text)
	}
	return files, r.warnings, nil
}

// apiOf picks the version that is asked for, or else the storage version, or else the last one that is served.
func apiOf(crd *apiextensionsv1.CustomResourceDefinition, version string) (api, error) {
	a := api{
		CustomResourceDefinitionNames: crd.Spec.Names,
		group:                         crd.Spec.Group,
		namespaced:                    crd.Spec.Scope != apiextensionsv1.ClusterScoped,
	}
	for _, v := range crd.Spec.Versions {
		if v.Served && (version == "" || v.Name == version) && v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			a.version, a.schema = v.Name, v.Schema.OpenAPIV3Schema
			if v.Storage {
				break
			}
		}
	}
	if a.schema == nil && version != "" {
		return a, fmt.Errorf("%s does not serve version %q; leave out --api-version for the stored one", a.Kind, version)
	}
	if a.schema == nil {
		return a, fmt.Errorf("%s serves no version with a schema, so there is nothing to make a form of", a.Kind)
	}
	// These go into steps and the skeleton, where Backstage would run any "${{".
	for _, name := range []string{a.Kind, a.Plural, a.group, a.version} {
		if !pathSegment.MatchString(name) {
			return a, fmt.Errorf("%q cannot name a kind, plural, group or version; use letters, digits, dots and hyphens", name)
		}
	}
	return a, nil
}

// entity is an entry of the catalog.
type entity struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       ordered  `json:"spec"`
}

type metadata struct {
	Name        string   `json:"name"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
}

func (a api) metadata(description string) metadata {
	if own := strings.TrimSpace(a.schema.Description); own != "" {
		description = own
	}
	return metadata{Name: a.entityName(), Title: a.Kind, Description: description, Tags: []string{"kubernetes"}}
}

const catalogVersion = "backstage.io/v1alpha1"

func locationEntity(a api, targets ...string) entity {
	return entity{catalogVersion, "Location", metadata{Name: a.entityName()}, ordered{{"targets", targets}}}
}

func apiEntity(a api, definition, owner string) entity {
	lifecycle := "production"
	if strings.Contains(a.version, "alpha") || strings.Contains(a.version, "beta") {
		lifecycle = "experimental"
	}
	return entity{catalogVersion, "API", a.metadata("The Kubernetes API " + a.Kind + " of " + a.apiVersion() + "."), ordered{
		{"type", "openapi"}, {"lifecycle", lifecycle}, {"owner", owner}, {"definition", definition},
	}}
}

// The expressions by which steps read the form's first page.
const (
	nameParameter      = "${{ parameters.name }}"
	namespaceParameter = "${{ parameters.namespace }}"
)

func templateEntity(a api, fields []*field, t target) entity {
	id, folder := []string{nameParameter}, path.Join(t.Folder, a.Plural)
	values := ordered{{"name", nameParameter}}
	if a.namespaced {
		id, folder = []string{namespaceParameter, nameParameter}, path.Join(folder, namespaceParameter)
		values = append(values, member{"namespace", namespaceParameter})
	}
	if len(fields) > 0 {
		values = append(values, member{"fields", "${{ parameters }}"})
	}
	request := ordered{
		{"repoUrl", t.repoURL()},
		// Dots part the pieces, as neither a name nor a namespace holds one.
		{"branchName", "weft-" + a.Plural + "." + strings.Join(id, ".") + "-new"},
		{"title", "Add " + a.Kind + " " + strings.Join(id, "/")},
		{"description", "Adds " + path.Join(folder, nameParameter) + ".yaml, from the Backstage template " + a.entityName() + "."},
	}
	if t.Branch != "" {
		request = append(request, member{"targetBranchName", t.Branch})
	}
	return entity{"scaffolder.backstage.io/v1beta3", "Template", a.metadata("Ask for a new " + a.Kind + " in a " + t.request + "."), ordered{
		{"type", "resource"},
		{"owner", t.Owner},
		{"parameters", pages(a, fields, t)},
		{"steps", []ordered{
			step("render", "Render the manifest", "fetch:template", ordered{{"url", "./skeleton"}, {"targetPath", folder}, {"values", values}}),
			step("publish", "Open a "+t.request, t.action, request),
		}},
		{"output", ordered{{"links", []ordered{{{"title", "Review the " + t.request}, {"url", "${{ steps.publish.output." + t.link + " }}"}}}}}},
	}}
}

func step(id, name, action string, input ordered) ordered {
	return ordered{{"id", id}, {"name", name}, {"action", action}, {"input", input}}
}
