package graph

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
)

// Kind is what a cluster knows of one kind.
type Kind struct {
	schema.GroupVersionKind
	// Plural is the kind's name in URLs.
	Plural     string
	Namespaced bool
	// Schema describes a whole object, with its metadata.
	Schema *cel.Schema
	// Describer has all that Schema leaves out. It is nil if the kind publishes no schema.
	Describer Describer
}

// Describer gives the whole OpenAPI schema of a kind, which only an import needs. Its values must be comparable.
type Describer interface {
	// Describe returns nil if there is none. The caller must not change the result.
	Describe(schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error)
}

// Resource returns where the kind is served.
func (k Kind) Resource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Plural)
}

// Catalog supplies the kinds that a definition names.
type Catalog interface {
	// Kind returns an error that wraps ErrUnknownKind for a kind that is
	// not installed. The error's text is shown to the definition's author.
	Kind(schema.GroupVersionKind) (Kind, error)
}

// ErrUnknownKind says that a kind is not installed.
var ErrUnknownKind = errors.New("not installed")
