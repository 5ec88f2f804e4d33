package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/delta"
	"example.com/weft/pkg/api"
)

// graphs is the kind Graph. No definition makes it: each object has its own program.
var graphs = &servedKind{Kind: frontend.GraphKind}

// graphTrial compiles a Graph as it would be, and as it is.
func (d *differ) graphTrial(s *subject) (trial, error) {
	// A spec that does not change has been accepted, or else the Graph says why not.
	compile := frontend.CompileGraph
	if s.live != nil && s.live.Generation == s.object.Generation {
		compile = frontend.CompileAcceptedGraph
	}
	t, err := d.compileGraph(s.object, compile)
	if t.earlier = t.compiled; s.live != nil {
		earlier, _ := d.compileGraph(s.live, frontend.CompileAcceptedGraph) // Without it, all old values are masked.
		t.earlier = earlier.compiled
	}
	return t, err
}

func (d *differ) compileGraph(object *kube.Object, compile func(*api.Graph, graph.Catalog, graph.Limits) (*graph.Program, []graph.Diagnostic)) (trial, error) {
	typed := &api.Graph{}
	if err := object.Decode(typed); err != nil {
		return trial{}, err
	}
	program, problems := compile(typed, d.project.Kinds(), graph.Limits{})
	if program == nil {
		return trial{}, fmt.Errorf("it does not compile: %w", diagnostic.Err(problems))
	}
	return trial{compiled: &frontend.Definition{Program: program}, account: cmp.Or(typed.Spec.ServiceAccountName, "default")}, nil
}

// graphEdits compares two states of a Graph, with its nodes by id, since their order means nothing.
func graphEdits(before, after *kube.Object) ([]apply.Difference, error) {
	var sides [2]map[string]any
	for n, object := range []*kube.Object{before, after} {
		if err := object.Decode(&sides[n]); err != nil {
			return nil, err
		}
		spec, _ := sides[n]["spec"].(map[string]any)
		nodes, _ := spec["nodes"].([]any)
		byID := map[string]any{}
		for _, node := range nodes {
			fields, _ := node.(map[string]any)
			byID[fmt.Sprint(fields["id"])] = node
		}
		spec["nodes"] = byID // The server requires a spec.
	}
	return delta.Between(sides[0], sides[1])
}

// secretNodes returns the nodes that may have a Secret's values written out, in any of some states of a Graph.
// Those are the ones that make a Secret, and if there are any, the defs. A state may be nil.
func secretNodes(states ...*kube.Object) (paths []graph.FieldPath) {
	var defs []graph.FieldPath
	for _, object := range states {
		if object == nil {
			continue
		}
		for _, node := range gjson.Get(object.JSON(), "spec.nodes").Array() {
			path := graph.FieldPath{{Name: "spec"}, {Name: "nodes"}, {Name: node.Get("id").Str}}
			switch {
			case !node.Get("ref").Exists() && (strings.Contains(node.Raw, `"kind":"Secret"`) || strings.Contains(node.Raw, `"kind":"$`)):
				paths = append(paths, path)
			case strings.Contains(node.Raw, `"def":`):
				defs = append(defs, path)
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return append(paths, defs...)
}
