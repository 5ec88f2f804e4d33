package openapi

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
)

//go:generate go run ./gen k8s.io/kubernetes@v1.37.2 builtin.tsv.gz described.tsv.gz

// KubernetesVersion is the release whose built-in kinds are embedded.
const KubernetesVersion = "1.37"

// builtinData has a line for each kind (apiVersion, kind, plural, scope,
// definition) and for each definition (name, JSON), so only those in use are parsed.
//
//go:embed builtin.tsv.gz
var builtinData []byte

// BuiltinKind is a kind that Kubernetes itself serves.
type BuiltinKind struct {
	Plural     string
	Namespaced bool
	// Schema is shared. Nobody may change it.
	Schema *cel.Schema
}

// Builtin returns a kind of Kubernetes itself, in any version that KubernetesVersion can serve.
func Builtin(gvk schema.GroupVersionKind) (BuiltinKind, bool) {
	entry, ok := builtins().kinds[gvk]
	if !ok {
		return BuiltinKind{}, false
	}
	return BuiltinKind{Plural: entry.plural, Namespaced: entry.namespaced, Schema: builtins().schema(entry.definition)}, true
}

// BuiltinKinds lists all that Builtin knows, sorted.
func BuiltinKinds() []schema.GroupVersionKind {
	return slices.SortedFunc(maps.Keys(builtins().kinds), func(a, b schema.GroupVersionKind) int {
		return strings.Compare(a.String(), b.String())
	})
}

type builtinEntry struct {
	plural, definition string
	namespaced         bool
}

type builtinIndex struct {
	kinds    map[schema.GroupVersionKind]builtinEntry
	mu       sync.Mutex
	resolver *resolver
}

func (b *builtinIndex) schema(definition string) *cel.Schema {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.resolver.named(definition)
}

// rows yields the fields of each line of embedded data.
func rows(zipped []byte) iter.Seq[[][]byte] {
	// The data is fixed at build time, and a test reads all of it.
	var data []byte
	if reader, err := gzip.NewReader(bytes.NewReader(zipped)); err == nil {
		data, _ = io.ReadAll(reader)
	}
	return func(yield func([][]byte) bool) {
		for line := range bytes.SplitSeq(bytes.TrimSpace(data), []byte("\n")) {
			if !yield(bytes.Split(line, []byte("\t"))) {
				return
			}
		}
	}
}

var builtins = sync.OnceValue(func() *builtinIndex {
	index := &builtinIndex{kinds: map[schema.GroupVersionKind]builtinEntry{}, resolver: newResolver(map[string]json.RawMessage{})}
	for f := range rows(builtinData) {
		switch len(f) {
		case 2:
			index.resolver.definitions[string(f[0])] = f[1]
		case 5:
			index.kinds[schema.FromAPIVersionAndKind(string(f[0]), string(f[1]))] = builtinEntry{
				plural: string(f[2]), namespaced: string(f[3]) == "Namespaced", definition: string(f[4]),
			}
		}
	}
	return index
})
