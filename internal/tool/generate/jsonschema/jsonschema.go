// Package jsonschema turns CRDs into JSON Schemas of their objects, for editors
// and for kubeconform. They refuse unknown fields, as kubectl does.
package jsonschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/frontend"
	"example.com/weft/internal/tool/generate/outdir"
)

var errNothingServed = errors.New("no version is served; set served: true on one")

// Files returns one schema for each served version of each CRD, named
// GROUP/KIND_VERSION.json with the kind in lower case, as kubeconform asks for it.
func Files(crds []*apiextensionsv1.CustomResourceDefinition) (outdir.Files, error) {
	files := outdir.Files{}
	for _, k := range servedKinds(crds) {
		document, err := encode(k.schema)
		if err != nil {
			return nil, err
		}
		files[path.Join(k.group, strings.ToLower(k.kind)+"_"+k.version+".json")] = document
	}
	if len(files) == 0 {
		return nil, errNothingServed
	}
	return files, nil
}

// Combined returns one schema for the objects of all the CRDs. It chooses by
// apiVersion and kind, so a mistake is reported against the right kind alone.
func Combined(crds []*apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	kinds := servedKinds(crds)
	switch len(kinds) {
	case 0:
		return nil, errNothingServed
	case 1:
		return encode(kinds[0].schema)
	}
	all := &schema{Type: "object", Required: []string{"apiVersion", "kind"}}
	versions := map[string][]string{}
	for _, k := range kinds {
		versions[k.kind] = append(versions[k.kind], k.apiVersion())
		all.AllOf = append(all.AllOf, &schema{
			If:   having(map[string]*schema{"apiVersion": oneOfTexts(k.apiVersion()), "kind": oneOfTexts(k.kind)}),
			Then: k.schema,
		})
	}
	names := slices.Sorted(maps.Keys(versions))
	all.Properties = map[string]*schema{"kind": oneOfTexts(names...)}
	for _, name := range names {
		all.AllOf = append(all.AllOf, &schema{
			If:   having(map[string]*schema{"kind": oneOfTexts(name)}),
			Then: having(map[string]*schema{"apiVersion": oneOfTexts(versions[name]...)}),
		})
	}
	return encode(all)
}

func having(properties map[string]*schema) *schema {
	return &schema{Required: slices.Sorted(maps.Keys(properties)), Properties: properties}
}

type servedKind struct {
	group, version, kind string
	schema               *schema
}

func (k servedKind) apiVersion() string { return k.group + "/" + k.version }

func servedKinds(crds []*apiextensionsv1.CustomResourceDefinition) []servedKind {
	var kinds []servedKind
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			k := servedKind{group: crd.Spec.Group, version: version.Name, kind: crd.Spec.Names.Kind}
			root := props{Type: "object", XPreserveUnknownFields: new(true)}
			if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				root = *version.Schema.OpenAPIV3Schema
			}
			root.XEmbeddedResource = true
			k.schema = convert(&root)
			k.schema.Title = k.kind
			k.schema.Properties["apiVersion"] = oneOfTexts(k.apiVersion())
			k.schema.Properties["kind"] = oneOfTexts(k.kind)
			addRequired(k.schema, "metadata")
			if slices.ContainsFunc(root.XValidations, func(r apiextensionsv1.ValidationRule) bool { return r.Rule == frontend.SpecRule }) {
				addRequired(k.schema, "spec")
			}
			if version.Deprecated {
				k.schema.Properties["apiVersion"].Deprecation = "version " + version.Name + " is deprecated"
			}
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// addObjectFields adds what every whole object has, whatever its CRD says.
func addObjectFields(s *schema) {
	for _, name := range []string{"apiVersion", "kind"} {
		if s.Properties[name] == nil {
			s.Properties[name] = &schema{Type: "string"}
		}
		if s.Properties[name].Default == nil {
			addRequired(s, name)
		}
	}
	metadata := objectMeta()
	if declared := s.Properties["metadata"]; declared != nil {
		// A CRD may narrow the name.
		maps.Copy(metadata.Properties, declared.Properties)
	}
	s.Properties["metadata"] = metadata
}

func addRequired(s *schema, name string) {
	if !slices.Contains(s.Required, name) {
		s.Required = append(s.Required, name)
	}
}

func objectMeta() *schema {
	text := &schema{Type: "string"}
	return &schema{
		Type:                 "object",
		AdditionalProperties: false,
		Properties: map[string]*schema{
			"name":            {Type: "string", Description: "The object's name, unique for its kind and namespace."},
			"generateName":    {Type: "string", Description: "A prefix from which the API server makes a name."},
			"namespace":       {Type: "string", Description: "The namespace that holds the object."},
			"labels":          {Type: "object", AdditionalProperties: text, Description: "Keys and values to select the object by."},
			"annotations":     {Type: "object", AdditionalProperties: text, Description: "Keys and values for tools to read."},
			"finalizers":      {Type: "array", Items: text},
			"ownerReferences": {Type: "array", Items: &schema{Type: "object"}},
			// The API server sets the rest. They come along in a file saved from kubectl get.
			"creationTimestamp": {}, "deletionGracePeriodSeconds": {}, "deletionTimestamp": {}, "generation": {},
			"managedFields": {}, "resourceVersion": {}, "selfLink": {}, "uid": {},
		},
	}
}

func encode(s *schema) ([]byte, error) {
	s.Comment, s.Dialect = outdir.Marker, "http://json-schema.org/draft-07/schema#"
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(s)
	return document.Bytes(), err
}
