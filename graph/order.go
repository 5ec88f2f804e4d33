package graph

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// order sorts the resources, and derives all that follows from their edges.
func (c *compiler) order() {
	for i, d := range c.drafts {
		d.index = i
	}
	c.breakCycles()
	nodes := c.sorted()
	for i, n := range nodes {
		n.index = i
	}
	c.graph.nodes = nodes

	depths := make([]int, len(nodes))
	for _, n := range nodes {
		d := c.draftOf[n]
		slices.SortFunc(n.edges, func(a, b *edge) int { return cmp.Compare(a.to.index, b.to.index) })
		n.Conditional = len(d.source.IncludeWhen)+len(d.source.ForEach) > 0
		for _, e := range n.edges {
			slices.Sort(e.fields)
			e.fields = slices.Compact(e.fields)
			n.Conditional = n.Conditional || e.to.Conditional
			e.to.dependents = append(e.to.dependents, n)
			e.to.awaited = e.to.awaited || (c.graph.readyGates || e.listed) && !n.Hook
			if !e.guarded {
				d.section.insists[e.to] = true
			}
			if e.to.Variant == n.Variant {
				depths[n.index] = max(depths[n.index], depths[e.to.index]+1)
			}
		}
		d.section.nodes = append(d.section.nodes, n)
	}
	for _, s := range c.sections {
		c.graph.ranked = append(c.graph.ranked, slices.SortedStableFunc(slices.Values(s.nodes), func(a, b *node) int {
			return cmp.Compare(depths[a.index], depths[b.index])
		})...)
	}
	for rank, n := range c.graph.ranked {
		n.rank = rank
	}
	assignWaves(nodes)
}

// breakCycles reports each knot of resources once, and cuts the edges within it
// so that the checks that need an order can go on.
func (c *compiler) breakCycles() {
	directed := simple.NewDirectedGraph()
	for _, d := range c.drafts {
		for _, e := range d.edges {
			directed.SetEdge(simple.Edge{F: simple.Node(d.index), T: simple.Node(e.to.index)})
		}
	}
	for _, component := range topo.TarjanSCC(directed) {
		if len(component) == 1 {
			continue
		}
		knot, first := map[*node]bool{}, len(c.drafts)
		for _, member := range component {
			knot[c.drafts[member.ID()].node], first = true, min(first, int(member.ID()))
		}
		c.reportCycle(c.drafts[first], knot)
		for n := range knot {
			n.edges = slices.DeleteFunc(n.edges, func(e *edge) bool { return knot[e.to] })
		}
	}
}

// reportCycle shows the shortest way from a resource back to itself.
func (c *compiler) reportCycle(start *draft, knot map[*node]bool) {
	cameFrom := map[*node]*node{}
	for queue := []*node{start.node}; cameFrom[start.node] == nil; queue = queue[1:] {
		for _, e := range queue[0].edges {
			if knot[e.to] && cameFrom[e.to] == nil {
				cameFrom[e.to], queue = queue[0], append(queue, e.to)
			}
		}
	}
	ids, causes := []string{start.ID}, []string(nil)
	for to := start.node; len(causes) == 0 || to != start.node; to = cameFrom[to] {
		from := cameFrom[to]
		ids, causes = append(ids, from.ID), append(causes, from.ID+" "+c.draftOf[from].edgeTo[to].cause())
	}
	slices.Reverse(ids)
	slices.Reverse(causes)
	start.at.Errorf(CodeCycle, "dependency cycle %s: %s", strings.Join(ids, " -> "), Listed(causes))
}

func (e *edge) cause() string {
	switch {
	case len(e.fields) > 0:
		return "reads " + e.to.ID + "." + e.fields[0]
	case e.reads:
		return "reads " + e.to.ID
	}
	return "depends on " + e.to.ID
}

// sorted takes, again and again, the first declared of the resources whose
// dependencies are all placed. kro reports the same order, and gonum has no sort that does.
func (c *compiler) sorted() []*node {
	unplaced, dependents := make([]int, len(c.drafts)), make([][]int, len(c.drafts))
	free := &indexHeap{}
	for i, d := range c.drafts {
		if unplaced[i] = len(d.edges); unplaced[i] == 0 {
			heap.Push(free, i)
		}
		for _, e := range d.edges {
			dependents[e.to.index] = append(dependents[e.to.index], i)
		}
	}
	nodes := make([]*node, 0, len(c.drafts))
	for free.Len() > 0 {
		next := heap.Pop(free).(int)
		nodes = append(nodes, c.drafts[next].node)
		for _, i := range dependents[next] {
			if unplaced[i]--; unplaced[i] == 0 {
				heap.Push(free, i)
			}
		}
	}
	return nodes
}

// assignWaves numbers resources as kro does: the last wave has those that nothing
// depends on. All variants count at once, so that a common resource has one wave.
func assignWaves(nodes []*node) {
	heights, highest := make([]int, len(nodes)), 0
	for i, n := range slices.Backward(nodes) {
		highest = max(highest, heights[i])
		for _, e := range n.edges {
			heights[e.to.index] = max(heights[e.to.index], heights[i]+1)
		}
	}
	for i, n := range nodes {
		n.Wave = highest + 1 - heights[i]
	}
}

type indexHeap []int

func (h indexHeap) Len() int           { return len(h) }
func (h indexHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h indexHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *indexHeap) Push(x any)        { *h = append(*h, x.(int)) }

func (h *indexHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
