package diagram

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"
)

// Sizes in pixels. The font is monospaced, so a text's width is known without measuring it.
const (
	nameChar, smallChar = 8.5, 6.7
	lineHeight          = 13.0
	boxHeight           = 46.0
	rowGap              = 14.0
	margin              = 16.0
	longestText         = 48
)

// cell is one thing in a column: a resource's box, an edge's label, or a lane
// in which the edges of one resource pass by together.
type cell struct {
	node  *node
	lines []string
	// An edge meets the cell at y. It reaches above and below from there.
	column          int
	x, width        float64
	y, above, below float64
	left, right     []*cell
}

// layout puts resources into the even columns and labels into the odd ones.
type layout struct {
	columns [][]*cell
	widths  []float64
	// loose are the resources without any edge. They go in rows at the bottom.
	loose         []*cell
	width, height float64
}

func (d *Diagram) layout() *layout {
	l := &layout{}
	ranks, needed := d.ranks(), map[int]bool{}
	for _, n := range d.nodes {
		for _, e := range n.needs {
			needed[e.from] = true
		}
	}
	// trunks[i] is resource i's box, and then its lane in each later column.
	trunks := make([][]*cell, len(d.nodes))
	for i := range d.nodes {
		n := &d.nodes[i]
		box := &cell{
			node: n, column: 2 * ranks[i], above: boxHeight / 2, below: boxHeight / 2,
			width: max(textWidth(n.name(), nameChar), textWidth(n.caption(), smallChar)) + 24,
		}
		if len(n.needs) == 0 && !needed[i] {
			l.loose = append(l.loose, box)
			continue
		}
		trunks[i] = []*cell{l.add(box)}
		for _, e := range n.needs {
			for last := trunks[e.from][len(trunks[e.from])-1]; last.column < box.column-2; {
				last = link(last, l.add(&cell{column: last.column + 1}))
				trunks[e.from] = append(trunks[e.from], last)
			}
			label := &cell{lines: e.label(), column: box.column - 1, above: float64(len(e.label())) * lineHeight}
			for _, line := range label.lines {
				label.width = max(label.width, textWidth(line, smallChar))
			}
			link(link(trunks[e.from][2*(ranks[i]-ranks[e.from]-1)], l.add(label)), box)
		}
	}
	l.arrange()
	l.measure()
	l.placeLoose()
	return l
}

// ranks puts each resource right after its last dependency, and one that has none right before its first dependent.
func (d *Diagram) ranks() []int {
	ranks, firstDependent := make([]int, len(d.nodes)), map[int]int{}
	for i, n := range d.nodes {
		for _, e := range n.needs {
			ranks[i] = max(ranks[i], ranks[e.from]+1)
		}
		for _, e := range n.needs {
			firstDependent[e.from] = min(cmp.Or(firstDependent[e.from], ranks[i]), ranks[i])
		}
	}
	for i, rank := range firstDependent {
		if len(d.nodes[i].needs) == 0 {
			ranks[i] = rank - 1
		}
	}
	return ranks
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > longestText {
		return string(runes[:longestText-1]) + "…"
	}
	return text
}

func textWidth(text string, char float64) float64 {
	return float64(utf8.RuneCountInString(clip(text))) * char
}

func (l *layout) add(c *cell) *cell {
	for len(l.columns) <= c.column {
		l.columns, l.widths = append(l.columns, nil), append(l.widths, 0)
	}
	c.y = float64(len(l.columns[c.column])) * boxHeight
	l.columns[c.column], l.widths[c.column] = append(l.columns[c.column], c), max(l.widths[c.column], c.width)
	return c
}

func link(from, to *cell) *cell {
	from.right, to.left = append(from.right, to), append(to.left, from)
	return to
}

// arrange sweeps to and fro, moving each cell towards its neighbours. That untangles edges and straightens them.
func (l *layout) arrange() {
	const sweeps = 12
	for range sweeps {
		for _, column := range l.columns {
			place(column, func(c *cell) []*cell { return c.left })
		}
		for _, column := range slices.Backward(l.columns) {
			place(column, func(c *cell) []*cell { return c.right })
		}
	}
	for _, column := range l.columns {
		place(column, func(c *cell) []*cell { return slices.Concat(c.left, c.right) })
	}
}

// place orders a column by where its cells want to be, and puts them as near to
// there as they can be without overlap: cells that collide move as one block.
func place(column []*cell, neighbours func(*cell) []*cell) {
	for _, c := range column {
		if others := neighbours(c); len(others) > 0 {
			c.y = 0
			for _, other := range others {
				c.y += other.y / float64(len(others))
			}
		}
	}
	slices.SortStableFunc(column, func(a, b *cell) int { return cmp.Compare(math.Round(a.y), math.Round(b.y)) })

	type block struct{ sum, count float64 }
	var blocks []block
	offsets := make([]float64, len(column))
	for i, c := range column {
		if i > 0 {
			offsets[i] = offsets[i-1] + column[i-1].below + rowGap + c.above
		}
		b := block{c.y - offsets[i], 1}
		for n := len(blocks); n > 0 && blocks[n-1].sum/blocks[n-1].count > b.sum/b.count; n-- {
			b, blocks = block{b.sum + blocks[n-1].sum, b.count + blocks[n-1].count}, blocks[:n-1]
		}
		blocks = append(blocks, b)
	}
	i := 0
	for _, b := range blocks {
		for range int(b.count) {
			column[i].y = b.sum/b.count + offsets[i]
			i++
		}
	}
}

func (l *layout) measure() {
	top, bottom := math.Inf(1), math.Inf(-1)
	for _, c := range slices.Concat(l.columns...) {
		top, bottom = min(top, c.y-c.above), max(bottom, c.y+c.below)
	}
	l.width, l.height = margin, max(bottom-top, 0)+2*margin
	for i, column := range l.columns {
		// Steep edges need room to be told apart.
		rise := 0.0
		for _, c := range column {
			for _, from := range c.left {
				rise = max(rise, math.Abs(c.y-top+margin-from.y))
			}
		}
		if i > 0 {
			l.width += min(18+rise/3, 110)
		}
		for _, c := range column {
			c.x, c.width, c.y = l.width, l.widths[i], c.y+margin-top
		}
		l.width += l.widths[i]
	}
	l.width += margin
}

func (l *layout) placeLoose() {
	const narrowest = 800
	limit := max(l.width, narrowest) - margin
	x, top := margin, l.height
	if len(l.columns) == 0 {
		top = margin
	}
	for _, c := range l.loose {
		if x+c.width > limit {
			x, top = margin, top+boxHeight+rowGap
		}
		c.x, c.y = x, top+c.above
		l.width, l.height = max(l.width, x+c.width+margin), top+boxHeight+margin
		x += c.width + rowGap
	}
}
