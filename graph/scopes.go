package graph

import (
	"slices"
	"strings"

	"example.com/weft/cel"
)

// names is one level of ids: the common part, a variant, or a group. The nearest id wins.
type names struct {
	parent *names
	nodes  map[string]*node
	groups map[string]*names
}

func newNames(parent *names) *names {
	return &names{parent: parent, nodes: map[string]*node{}, groups: map[string]*names{}}
}

func (s *names) has(id string) bool { return s.nodes[id] != nil || s.groups[id] != nil }

// holder returns the nearest level that has an id, or nil.
func (s *names) holder(id string) *names {
	for s != nil && !s.has(id) {
		s = s.parent
	}
	return s
}

// resolve follows a variable and a path through groups. It gives the node that is
// read with the path that is left, or all the nodes of a group that is read whole.
func (s *names) resolve(id string, path []string) ([]*node, []string) {
	s = s.holder(id)
	for s != nil && s.groups[id] != nil {
		if len(path) == 0 {
			return s.groups[id].members(), nil
		}
		s, id, path = s.groups[id], path[0], path[1:]
	}
	if s == nil || s.nodes[id] == nil {
		return nil, nil
	}
	return []*node{s.nodes[id]}, path
}

// resolveText is resolve for the path in an error. It gives no node for a whole group.
func (s *names) resolveText(id, path string) (*node, string) {
	s = s.holder(id)
	for s != nil && s.groups[id] != nil {
		end := strings.IndexAny(path+".", ".[")
		s, id, path = s.groups[id], path[:end], strings.TrimPrefix(path[end:], ".")
	}
	if s == nil {
		return nil, path
	}
	return s.nodes[id], path
}

// members returns the nodes of this level and of the groups in it.
func (s *names) members() []*node {
	var all []*node
	for _, id := range sortedKeys(s.nodes) {
		all = append(all, s.nodes[id])
	}
	for _, id := range sortedKeys(s.groups) {
		all = append(all, s.groups[id].members()...)
	}
	return all
}

// visible lists the ids that can be named here.
func (s *names) visible() []string {
	if s == nil {
		return nil
	}
	return slices.Concat(s.parent.visible(), sortedKeys(s.nodes), sortedKeys(s.groups))
}

// level is a level of ids while it is compiled.
type level struct {
	names *names
	scope *scope
	// prefix and schema are set for a group: its path with a slash, and its type from outside.
	prefix string
	schema *cel.Schema
}

func (l *level) declare(id string, schema *cel.Schema) {
	l.scope.Declare(id, schema)
	if l.schema != nil {
		l.schema.Properties[id] = schema
	}
}

// taken reports whether a new id would clash. Only a group may shadow outer ids.
func (l *level) taken(id string) bool {
	return l.names.has(id) || l.prefix == "" && l.names.holder(id) != nil
}

// claimID checks a node's id, and reports whether it can be declared.
func (c *compiler) claimID(l *level, id string, at Place) bool {
	c.source.CheckID(id, "id", at.Field("id"))
	if l.taken(id) {
		at.Field("id").Errorf(CodeDuplicate, "another resource has the id %s", id)
		return false
	}
	return id != "" && !c.graph.isOwner(id)
}

// group is a node that only holds others. It is gone after compiling: its
// members are ordinary nodes, and expressions read them directly.
type group struct {
	source  *Node
	outer   *level
	at      Place
	members []*draft
}

func (c *compiler) declareGroup(s *section, outer *level, source *Node, at Place) {
	if countRoles(source) > 0 {
		at.Errorf(CodeInvalid, "give exactly one of %s", c.source.Choices)
	}
	for _, field := range statedFields(source) {
		at.Field(field).AsKey().Errorf(CodeMisplaced, "a graph only holds nodes, so it cannot have %s; put that on the nodes in it", field)
	}
	inner := &level{
		names: newNames(outer.names), scope: outer.scope.Child(), prefix: at.resource + "/",
		schema: &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{}},
	}
	if c.claimID(outer, source.ID, at) {
		outer.names.groups[source.ID] = inner.names
		outer.declare(source.ID, inner.schema)
	}
	first := len(c.drafts)
	for i := range source.Nodes {
		c.declareNode(s, inner, &source.Nodes[i])
	}
	c.groups = append(c.groups, group{source: source, outer: outer, at: at, members: slices.Clone(c.drafts[first:])})
}

// shareOuterEdges makes the whole of a group depend on all that any member depends on outside it.
func (c *compiler) shareOuterEdges(g group) {
	inside := map[*node]bool{}
	for _, d := range g.members {
		inside[d.node] = true
	}
	shared := &draft{node: &node{}, edgeTo: map[*node]*edge{}}
	for _, to := range c.listedDependencies(g.source, g.outer, g.at, func(n *node) bool { return inside[n] }) {
		shared.edge(to).listed = true
	}
	for _, d := range g.members {
		for _, e := range d.edges {
			// What only a hook waits for must not hold back the rest.
			if e.reads && !inside[e.to] && !d.Hook {
				shared.edge(e.to).reading(e.guarded)
			}
		}
	}
	for _, d := range g.members {
		for _, e := range shared.edges {
			own := d.edge(e.to)
			if own.listed = own.listed || e.listed; e.reads && !own.reads {
				own.reading(e.guarded)
			}
		}
	}
}

// listedDependencies resolves dependsOn. self tells the nodes that it must not name.
func (c *compiler) listedDependencies(source *Node, l *level, at Place, self func(*node) bool) []*node {
	var all []*node
	for i, id := range source.DependsOn {
		at := at.Field("dependsOn").Item(i)
		path := strings.Split(id, ".")
		switch nodes, rest := l.names.resolve(path[0], path[1:]); {
		case len(nodes) == 0 || len(rest) > 0:
			at.Suggesting(at.closest(id, l.names.visible())).Errorf(CodeUnknownName, "no resource has the id %q%s", id, c.privateTo(id))
		case slices.ContainsFunc(nodes, self):
			at.Errorf(CodeCycle, "a resource cannot depend on itself")
		default:
			all = append(all, nodes...)
		}
	}
	return all
}

func countNodes(nodes []Node) int {
	count := len(nodes)
	for _, n := range nodes {
		count += countNodes(n.Nodes)
	}
	return count
}
