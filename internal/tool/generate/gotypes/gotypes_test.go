package gotypes

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	"example.com/weft/internal/tool/generate/outdir"
)

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type definitions = []*apiextensionsv1.CustomResourceDefinition

// crd defines a kind whose last version is the stored one.
func crd(group, kind string, root *props, versions ...string) *apiextensionsv1.CustomResourceDefinition {
	c := &apiextensionsv1.CustomResourceDefinition{}
	c.Spec.Group, c.Spec.Names.Kind, c.Spec.Names.Plural = group, kind, strings.ToLower(kind)+"s"
	c.Name = c.Spec.Names.Plural + "." + group
	for i, name := range versions {
		c.Spec.Versions = append(c.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Storage: i == len(versions)-1, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
		})
	}
	return c
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"dbSize": "DBSize", "podIP": "PodIP", "api_key": "APIKey", "app.kubernetes.io/name": "AppKubernetesIoName",
		"type": "Type", "2fa": "X2fa", "größe": "Größe", "名前": "X名前", ">=": "GreaterEqual", "?": "X", "": "Empty",
	} {
		assert.Equal(t, want, exported(text), "of %q", text)
	}
}

func TestPackages(t *testing.T) {
	one, two, other := crd("a.test", "One", nil, "v1", "v2"), crd("a.test", "Two", nil, "v2"), crd("b.test", "One", nil, "v1")
	for name, c := range map[string]struct {
		crds    definitions
		options Options
		// want maps each package's folder to its name and what it serves.
		want map[string]string
	}{
		"one group and version share a package": {definitions{one, two}, Options{Folder: "things"}, map[string]string{"": "things holds Go types for a.test/v2."}},
		"a folder that cannot name a package":   {definitions{one}, Options{Folder: "my-api"}, map[string]string{"": "v2 holds Go types for a.test/v2."}},
		"a chosen name and version":             {definitions{one}, Options{Folder: "x", Package: "old", Version: "v1"}, map[string]string{"": "old holds Go types for a.test/v1."}},
		"groups get a folder each": {definitions{one, other}, Options{Folder: "x"}, map[string]string{
			"a.test/v2/": "v2 holds Go types for a.test/v2.", "b.test/v1/": "v1 holds Go types for b.test/v1.",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := Generate(c.crds, c.options)
			require.NoError(t, err)
			assert.Len(t, files, 3*len(c.want))
			for dir, want := range c.want {
				assert.Contains(t, string(files[dir+"register.go"]), "// Package "+want)
			}
		})
	}

	_, err := Generate(definitions{one}, Options{Version: "v3"})
	assert.EqualError(t, err, `ones.a.test has no version "v3"; choose from v1, v2`)
}

func TestAnySchemaGivesCodeThatCompiles(t *testing.T) {
	compile := newCompiler(t)
	kinds := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"A", "ASpec", "AList", "a-b", "AddToScheme", "string"}), 1, 3, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		var crds definitions
		for _, kind := range kinds.Draw(t, "kinds") {
			crds = append(crds, crd("a.test", kind, new(drawSchema(t, "object", 2)), "v1"))
		}
		files, err := Generate(crds, Options{})
		require.NoError(t, err)
		pkg := compile(t, files)

		// A field can hide an embedded method without any complaint from the compiler.
		for _, c := range crds {
			name := kindName(c.Spec.Names.Kind)
			if kind := pkg.Scope().Lookup(name); name != "AddToScheme" {
				methods := types.NewMethodSet(types.NewPointer(kind.Type()))
				for _, method := range []string{"GetName", "GetObjectKind", "DeepCopyObject"} {
					require.NotNil(t, methods.Lookup(nil, method), "%s has no %s", name, method)
				}
			}
		}
	})
}

var (
	awkwardNames = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"spec", "list", "item", "value", "type", "func", "a-b", "aB", "AB", "a_b", "aB_2", "_", "-", "", "1", "ß", "ǆ",
		"deepCopy", "deepCopyInto", "deepCopyObject", "marshalJSON", "extra", "typeMeta", "objectMeta", "getName", "getObjectKind", "metadata",
	}))
	awkwardLines = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"+build ignore", "  +build ignore", "//go:build ignore", "go:generate false", "*/", "", "  - item", "+ item", "\tcode", "# Title", "1. first", "[a]: b", "\ufeff\x00\r",
	}))
	schemaTypes = rapid.SampledFrom([]string{"string", "integer", "number", "boolean", "", "array", "map", "object"})
)

func drawSchema(t *rapid.T, kind string, depth int) props {
	s := props{
		Type:        kind,
		Description: strings.Join(rapid.SliceOfN(awkwardLines, 0, 4).Draw(t, "description"), "\n"),
		Format:      rapid.SampledFrom([]string{"", "byte", "int32"}).Draw(t, "format"),
		Nullable:    rapid.Bool().Draw(t, "nullable"),
	}
	child := func() *props { return new(drawSchema(t, schemaTypes.Draw(t, "type"), depth-1)) }
	switch {
	case kind == "":
		s.XIntOrString, s.Pattern = rapid.Bool().Draw(t, "intOrString"), rapid.SampledFrom([]string{"", "[KMGTPE]i"}).Draw(t, "pattern")
	case kind == "string" || kind == "integer":
		for _, value := range rapid.SliceOfN(rapid.OneOf(awkwardNames.AsAny(), rapid.Int64().AsAny(), rapid.Just[any](nil)), 0, 4).Draw(t, "enum") {
			raw, err := json.Marshal(value)
			require.NoError(t, err)
			s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: raw})
		}
	case depth < 0:
	case kind == "array":
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: child()}
	case kind == "map":
		s.Type, s.AdditionalProperties = "object", &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: child()}
	case kind == "object":
		s.XPreserveUnknownFields, s.XEmbeddedResource = new(rapid.Bool().Draw(t, "open")), rapid.Bool().Draw(t, "embedded")
		s.Properties = map[string]props{}
		for _, name := range rapid.SliceOfN(awkwardNames, 0, 5).Draw(t, "names") {
			s.Properties[name] = *child()
			if rapid.Bool().Draw(t, "required") {
				s.Required = append(s.Required, name)
			}
		}
	}
	return s
}

// newCompiler returns a function that type-checks a package, which must be
// gofmt-clean and hold no directive.
func newCompiler(t *testing.T) func(require.TestingT, outdir.Files) *types.Package {
	args := []string{"list", "-export", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, imp := range imports {
		if imp.name != "" {
			args = append(args, strings.Split(imp.spec, `"`)[1])
		}
	}
	listing, err := exec.CommandContext(t.Context(), "go", args...).Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	fset := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}

	return func(t require.TestingT, files outdir.Files) *types.Package {
		var parsed []*ast.File
		for _, name := range slices.Sorted(maps.Keys(files)) {
			formatted, err := format.Source(files[name])
			require.NoError(t, err)
			require.Equal(t, string(formatted), string(files[name]))
			require.NotRegexp(t, `(?m)^\s*//(go:|line |\s*\+\w)`, string(files[name]))
			file, err := parser.ParseFile(fset, name, files[name], parser.ParseComments)
			require.NoError(t, err)
			require.True(t, ast.IsGenerated(file))
			parsed = append(parsed, file)
		}
		pkg, err := config.Check("generated", fset, parsed, nil)
		require.NoError(t, err)
		return pkg
	}
}
