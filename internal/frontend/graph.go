package frontend

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

// GraphKind is the kind of a Graph, without a Schema.
var GraphKind = graph.Kind{GroupVersionKind: api.GroupVersion.WithKind(api.GraphKind), Plural: api.Graphs.Resource, Namespaced: true}

// CompileGraph checks a Graph, and reports every mistake in it. The result is nil if and only
// if one of them is more than a warning. It depends on the spec alone, so equal Graphs can share it.
func CompileGraph(g *api.Graph, kinds graph.Catalog, limits graph.Limits) (*graph.Program, []graph.Diagnostic) {
	analysis, diagnostics := AnalyzeGraph(g, kinds, limits)
	return analysis.Program(nil), diagnostics
}

// CompileAcceptedGraph is CompileGraph for a spec that kro or Weft has accepted before, as CompileRevision is for a definition.
func CompileAcceptedGraph(g *api.Graph, kinds graph.Catalog, limits graph.Limits) (*graph.Program, []graph.Diagnostic) {
	report := &graph.Report{Accepted: true}
	return analyzeGraph(g, kinds, limits, report).Program(nil), report.Diagnostics()
}

// AnalyzeGraph is CompileGraph for an editor. Its result is never nil, however broken the Graph is.
func AnalyzeGraph(g *api.Graph, kinds graph.Catalog, limits graph.Limits) (*graph.Analysis, []graph.Diagnostic) {
	report := &graph.Report{}
	return analyzeGraph(g, kinds, limits, report), report.Diagnostics()
}

func analyzeGraph(g *api.Graph, kinds graph.Catalog, limits graph.Limits, report *graph.Report) *graph.Analysis {
	root := report.Root().Field("spec").Base()
	if account := g.Spec.ServiceAccountName; account != "" && len(validation.IsDNS1123Subdomain(account)) > 0 {
		root.Field("serviceAccountName").Errorf(graph.CodeInvalid,
			"%q is not the name of a ServiceAccount: give a plain name, which is looked up in the Graph's namespace", account)
	}
	if len(g.Spec.Nodes) == 0 {
		root.Field("nodes").Errorf(graph.CodeMissing, "give at least one node")
	}
	var nodes []graph.Node
	for i, node := range g.Spec.Nodes {
		nodes = append(nodes, graphNode(node, root.Field("nodes").Item(i), limits.WithDefaults().Depth))
	}
	return graph.Compile(&graph.Source{
		At:     root,
		Owner:  graph.Owner{Kind: GraphKind},
		Common: graph.Section{At: root.Field("nodes"), Nodes: nodes, StatusAt: root},
		// A Graph always acts as an account, which alone decides where it may reach.
		Settings: graph.Settings{CrossNamespace: api.CrossNamespaceAllow},
		Dialect: graph.Dialect{
			CheckID: graphIDs.check, Choices: "template, ref, patch, def and graph", ReferenceField: "ref", ReadyGates: g.Spec.ReadyGates,
			ComputedKinds: true, SelectorsSpanNamespaces: true, DefsRepeat: true, WaitReasons: true,
		},
	}, kinds, limits)
}

// graphNode converts a node, and up to depth levels of graphs within it.
func graphNode(n api.Node, at graph.Place, depth int) graph.Node {
	node := graph.Node{At: at, Resource: api.Resource{
		ID: n.ID, CommonFields: n.CommonFields, Patch: n.Patch,
		ReadyWhen: n.ReadyWhen, IncludeWhen: n.IncludeWhen, ForEach: n.ForEach, DeletionPolicy: n.DeletionPolicy, RunOn: n.RunOn,
	}}
	if n.Ref != nil {
		node.ExternalRef = &api.ExternalRef{APIVersion: n.Ref.APIVersion, Kind: n.Ref.Kind, Metadata: &n.Ref.Metadata}
	}
	if node.Group = graph.IsSet(n.Graph); node.Group {
		node.Nodes = innerNodes(n.Graph, at.Field("graph"), depth-1)
	}
	return node
}

// innerNodes reads a nested graph. A CRD's schema cannot contain itself, so the API server has checked none of it.
func innerNodes(raw runtime.RawExtension, at graph.Place, depth int) []graph.Node {
	if depth < 0 {
		at.AsKey().Errorf(graph.CodeLimit, "graphs are nested deeper than the limit (--max-nesting-depth)")
		return nil
	}
	var inner struct {
		Nodes []json.RawMessage `json:"nodes"`
	}
	if decodeStrictly(raw.Raw, &inner, at) && len(inner.Nodes) == 0 {
		at.Field("nodes").Errorf(graph.CodeMissing, "give at least one node")
	}
	var nodes []graph.Node
	for i, data := range inner.Nodes {
		var node api.Node
		if at := at.Field("nodes").Item(i); decodeStrictly(data, &node, at) {
			nodes = append(nodes, graphNode(node, at, depth))
		}
	}
	return nodes
}

// decodeStrictly reports whether the result can be used, as it can despite unknown fields.
func decodeStrictly(data []byte, into any, at graph.Place) bool {
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	if err != nil {
		at.Errorf(graph.CodeType, "cannot be read: %v", err)
	}
	for _, err := range unknown {
		at.Errorf(graph.CodeUnknownField, "%v", err)
	}
	return err == nil
}
