// Package layout_test checks which way the module's packages depend on each other.
package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "example.com/weft/"
	root   = "../.."
)

// sources parses a package without its tests. Reading the files, rather than
// asking the go command, lets the test cache notice when they change.
func sources(t *testing.T, pkg string) []*ast.File {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(root, pkg))
	require.NoError(t, err)
	var files []*ast.File
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, pkg, name), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	require.NotEmpty(t, files, "%s has no sources", pkg)
	return files
}

// reach returns all that a package imports, itself or through other packages of the module, each with one importer.
func reach(t *testing.T, pkg string) map[string]string {
	t.Helper()
	importers := map[string]string{}
	for pending := []string{pkg}; len(pending) > 0; pending = pending[1:] {
		for _, file := range sources(t, pending[0]) {
			for _, spec := range file.Imports {
				path, err := strconv.Unquote(spec.Path.Value)
				require.NoError(t, err)
				if own, isOwn := strings.CutPrefix(path, module); isOwn && importers[path] == "" {
					pending = append(pending, own)
				}
				importers[path] = pending[0]
			}
		}
	}
	return importers
}

func within(path string, trees []string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

func TestImportDirection(t *testing.T) {
	inputOutput := []string{
		"os", "syscall", "io/ioutil", "log", "net/http", "crypto/rand",
		"k8s.io/client-go", "k8s.io/klog", "k8s.io/cli-runtime", "k8s.io/apiextensions-apiserver/pkg/client", "sigs.k8s.io/controller-runtime",
	}
	for name, c := range map[string]struct {
		pkg string
		// own lists the trees of this module that it may reach.
		own, banned []string
	}{
		"cel does no I/O and knows no graph":           {"cel", []string{"cel", "internal"}, inputOutput},
		"graph does no I/O":                            {"graph", []string{"cel", "graph", "internal", "pkg/api"}, inputOutput},
		"the API types stand alone":                    {"pkg/api", nil, inputOutput},
		"the CRDs stand alone":                         {"crds", nil, inputOutput},
		"dynamiccontroller knows nothing of RGDs":      {"dynamiccontroller", nil, []string{"github.com/google/cel-go"}},
		"the controller runs without the command line": {"pkg/controller", []string{"cel", "graph", "crds", "dynamiccontroller", "internal", "pkg/api"}, []string{"github.com/spf13/cobra"}},
	} {
		t.Run(name, func(t *testing.T) {
			for path, importer := range reach(t, c.pkg) {
				own, isOwn := strings.CutPrefix(path, module)
				assert.False(t, isOwn && !within(own, c.own) || within(path, c.banned) || path == "net" && slices.Contains(c.banned, "net/http"),
					"%s must not depend on %s, which %s imports", c.pkg, path, importer)
			}
		})
	}
}

// layers lists the trees of the module from the top. A package imports only from its own layer and those below.
var layers = [][]string{
	{"pkg/cli"},
	{"internal/tool", "pkg/controller"},
	{"internal/controller"},
	{"internal/target"},
	{"internal/engine"},
	{"internal/frontend", "internal/takeover"},
	{"internal/kube"},
	{"graph", "dynamiccontroller"},
	{"cel"},
	{"internal/source"},
	{"pkg/api", "crds", "examples", "internal/suggest", "internal/version"},
}

func TestImportsRunDownTheLayers(t *testing.T) {
	layerOf := func(pkg string) int {
		at := slices.IndexFunc(layers, func(trees []string) bool { return within(pkg, trees) })
		require.GreaterOrEqual(t, at, 0, "%s is in no layer", pkg)
		return at
	}
	for pkg := range reach(t, "cmd/weft") {
		pkg, isOwn := strings.CutPrefix(pkg, module)
		if !isOwn {
			continue
		}
		for _, file := range sources(t, pkg) {
			for _, spec := range file.Imports {
				if imported, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); isOwn {
					assert.GreaterOrEqual(t, layerOf(imported), layerOf(pkg), "%s must not import %s", pkg, imported)
				}
			}
		}
	}
}

func TestCommandIsOnlyMain(t *testing.T) {
	files := sources(t, "cmd/weft")
	require.Len(t, files, 1)
	declarations := slices.DeleteFunc(files[0].Decls, func(declaration ast.Decl) bool {
		general, ok := declaration.(*ast.GenDecl)
		return ok && general.Tok == token.IMPORT
	})
	require.Len(t, declarations, 1)
	require.IsType(t, &ast.FuncDecl{}, declarations[0])
	assert.Len(t, declarations[0].(*ast.FuncDecl).Body.List, 1, "logic belongs in pkg/cli")
}

// go install refuses a module that has either directive.
func TestModuleCanBeInstalled(t *testing.T) {
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	require.NoError(t, err)
	assert.Empty(t, regexp.MustCompile(`(?m)^\s*(replace|exclude)\b.*`).FindAllString(string(goMod), -1))
}
