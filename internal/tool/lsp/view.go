package lsp

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/pkg/api"
)

// instanceName is the variable through which expressions read the instance.
const instanceName = "schema"

// query answers one request, and remembers what it has worked out on the way.
type query struct {
	workspace *workspace
	byName    func() map[schema.GroupKind][]suppliedKind
	defined   map[*source.Document]map[string]*kind
	views     map[*source.Document]*view
}

func newQuery(w *workspace) *query {
	return &query{
		workspace: w, defined: map[*source.Document]map[string]*kind{}, views: map[*source.Document]*view{},
		byName: sync.OnceValue(func() map[schema.GroupKind][]suppliedKind {
			index := map[schema.GroupKind][]suppliedKind{}
			for _, supplied := range w.supplied() {
				index[supplied.GroupKind] = append(index[supplied.GroupKind], supplied)
			}
			return index
		}),
	}
}

// view is a document with the types that hold in it.
type view struct {
	catalog
	document *source.Document
	// analysis is nil for an object that has no expressions, such as an instance.
	analysis     *graph.Analysis
	declarations []graph.Declaration
	// outline is the document without what decides no type.
	outline source.Document
	// previous has the earlier versions of the kind that have been needed, by their path.
	previous map[string]*kind
}

func (q *query) view(d *source.Document) *view {
	if v := q.views[d]; v != nil {
		return v
	}
	v := &view{catalog: catalog{q, d.File()}, document: d, outline: *d, previous: map[string]*kind{}}
	q.views[d] = v
	v.outline.Object = withoutBodies(d.Object)
	// What does not decode or compile is told by the diagnostics.
	if isDefinition(d) {
		rgd := &api.ResourceGraphDefinition{}
		v.outline.Decode(rgd)
		v.analysis, _ = frontend.AnalyzeDefinition(rgd, v.catalog, graph.Limits{})
	} else if d.GroupVersionKind().GroupKind() == api.GroupVersion.WithKind(api.GraphKind).GroupKind() {
		g := &api.Graph{}
		v.outline.Decode(g)
		v.analysis, _ = frontend.AnalyzeGraph(g, v.catalog, graph.Limits{})
	}
	if v.analysis != nil {
		v.declarations = v.analysis.Declarations()
		v.declareGraphs(fieldpath.Of("spec", "nodes"))
	}
	return v
}

// declareGraphs adds the nodes that hold further nodes. They make no object, so the compiler does not list them.
func (v *view) declareGraphs(list fieldpath.Path) {
	nodes, _ := v.document.Value(list).([]any)
	for i := range nodes {
		if node := (graph.Declaration{Path: list.With(i)}); v.document.Value(node.Path.With("graph")) != nil {
			around, _ := v.at(node.Path)
			node.Type = around.Variables[v.idOf(&node)]
			v.declarations = append(v.declarations, node)
			v.declareGraphs(node.Path.With("graph", "nodes"))
		}
	}
}

// withoutBodies keeps of each resource only what decides a type. Compiling all
// expressions of a large definition would take too long for each keystroke.
func withoutBodies(object map[string]any) map[string]any {
	out := maps.Clone(object)
	for key, value := range object {
		inner, isObject := value.(map[string]any)
		items, _ := value.([]any)
		switch {
		case isObject && isBody(key):
			out[key] = map[string]any{"apiVersion": inner["apiVersion"], "kind": inner["kind"]}
		case isObject && (key == "spec" || key == "graph"):
			out[key] = withoutBodies(inner)
		case key == "readyWhen" || key == "includeWhen":
			delete(out, key)
		case key == "variants" || isResourceList(key):
			items = slices.Clone(items)
			for i, item := range items {
				if resource, ok := item.(map[string]any); ok {
					items[i] = withoutBodies(resource)
				}
			}
			out[key] = items
		}
	}
	return out
}

func isBody(key string) bool { return key == "template" || key == "patch" }

func isResourceList(key string) bool { return key == "resources" || key == "nodes" }

func hasPrefix(path, prefix fieldpath.Path) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

// at returns what holds for an expression at a path.
func (v *view) at(path fieldpath.Path) (graph.Surroundings, bool) {
	if v.analysis == nil {
		return graph.Surroundings{}, false
	}
	if isDefinition(v.document) && hasPrefix(path, previousVersionsPath) {
		return v.inConversion(path)
	}
	if v.isValidationRule(path) {
		return v.inValidation()
	}
	return v.analysis.At(path)
}

// inConversion gives the surroundings of toCurrent and fromCurrent, which read only the object that is converted.
func (v *view) inConversion(path fieldpath.Path) (graph.Surroundings, bool) {
	version := len(previousVersionsPath) + 1
	if len(path) <= version || path[version].Name != "toCurrent" && path[version].Name != "fromCurrent" {
		return graph.Surroundings{}, false
	}
	self := v.ownKind().Schema
	if path[version].Name == "toCurrent" {
		self = v.previousKind(path[:version]).Schema
	}
	scope := cel.NewScope(cel.Delimiters(v.document.Text("spec", "delimiters")), cel.Limits{})
	scope.Declare("self", self)
	return graph.Surroundings{Scope: scope, Variables: map[string]*cel.Schema{"self": self}}, true
}

// previousKind reads the spec of an entry of previousVersions. The definition need not compile for that.
func (v *view) previousKind(entry fieldpath.Path) *kind {
	key := entry.String()
	if v.previous[key] == nil {
		outline := &api.ResourceGraphDefinition{}
		v.outline.Decode(outline)
		if spec := v.document.Value(entry.With("spec")); spec != nil {
			// It was read from JSON.
			outline.Spec.Schema.Spec.Raw, _ = json.Marshal(spec)
		}
		outline.Spec.Schema.PreviousVersions, outline.Spec.Resources, outline.Spec.Variants = nil, nil, nil
		analysis, _ := frontend.AnalyzeDefinition(outline, v.catalog, graph.Limits{})
		around, _ := analysis.At(fieldpath.Of("spec"))
		gvk := definedBy(v.document)
		gvk.Version, _ = v.document.Value(entry.With("apiVersion")).(string)
		v.previous[key] = &kind{Kind: graph.Kind{GroupVersionKind: gvk, Schema: around.Variables[instanceName]}, definition: v.document}
	}
	return v.previous[key]
}

// ownKind is the kind that a definition defines, as its expressions see it.
func (v *view) ownKind() *kind {
	around, ok := v.at(fieldpath.Of("spec"))
	if !ok || !isDefinition(v.document) {
		return nil
	}
	return &kind{Kind: graph.Kind{GroupVersionKind: definedBy(v.document), Schema: around.Variables[instanceName]}, definition: v.document}
}

// resourceAround returns the innermost resource that a path is in.
func (v *view) resourceAround(path fieldpath.Path) (found *graph.Declaration) {
	for i, d := range v.declarations {
		if hasPrefix(path, d.Path) && (found == nil || len(d.Path) > len(found.Path)) {
			found = &v.declarations[i]
		}
	}
	return found
}

// resourceNamed returns the resource that an id means at a path: the one in the innermost list that has it.
func (v *view) resourceNamed(id string, path fieldpath.Path) (found *graph.Declaration) {
	for i, d := range v.declarations {
		if v.idOf(&d) == id && hasPrefix(path, d.Path[:len(d.Path)-2]) && (found == nil || len(d.Path) > len(found.Path)) {
			found = &v.declarations[i]
		}
	}
	return found
}

// idOf is the id as written, without those of the graphs around it.
func (v *view) idOf(d *graph.Declaration) string {
	id, _ := v.document.Value(d.Path.With("id")).(string)
	return id
}

// fieldAt returns the field that a path of the document sets: one of a template's kind, or else of the document's own.
func (v *view) fieldAt(path fieldpath.Path) field {
	resource := v.resourceAround(path)
	if resource == nil {
		return field{v.kindAt(v.document, nil), path}
	}
	depth := len(resource.Path)
	if len(path) > depth && isBody(path[depth].Name) {
		return field{v.kindAt(v.document, path[:depth+1]), path[depth+1:]}
	}
	// The CRD describes only the outermost list of resources. All others are like it.
	return field{v.kindAt(v.document, nil), slices.Concat(fieldpath.Of("spec"), path[depth-2:])}
}

// fieldOf finds the field that an expression selects from a value of a type.
// Each kind has Schemas of its own, so the type itself tells whose field it is.
func (v *view) fieldOf(parent *cel.Schema) (field, bool) {
	visited := map[*cel.Schema]bool{}
	if own := v.ownKind(); own != nil {
		for _, version := range slices.AppendSeq([]*kind{own}, maps.Values(v.previous)) {
			if path, ok := pathTo(parent, version.Schema, visited); ok {
				return field{version, path}, true
			}
		}
	}
	for _, d := range v.declarations {
		if path, ok := pathTo(parent, d.Kind.Schema, visited); ok {
			return field{v.find(d.Kind.GroupVersionKind), path}, true
		}
	}
	return field{}, false
}

func pathTo(wanted, s *cel.Schema, visited map[*cel.Schema]bool) (fieldpath.Path, bool) {
	if s == nil || s == wanted || s.Properties == nil && s.Items == nil && s.Values == nil || visited[s] {
		return nil, s != nil && s == wanted
	}
	visited[s] = true
	for name, property := range s.Properties {
		if path, ok := pathTo(wanted, property, visited); ok {
			return slices.Concat(fieldpath.Of(name), path), true
		}
	}
	if path, ok := pathTo(wanted, s.Values, visited); ok {
		return slices.Concat(fieldpath.Of("*"), path), true
	}
	path, ok := pathTo(wanted, s.Items, visited)
	if ok {
		path = slices.Concat(fieldpath.Of(0), path)
	}
	return path, ok
}
