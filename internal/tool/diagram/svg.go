package diagram

import (
	"fmt"
	"html"
	"io"
	"slices"

	"example.com/weft/graph"
)

const arrowLength = 7.0

// SVG draws the diagram from left to right, with no script, link or font of its own.
func (d *Diagram) SVG(w io.Writer) {
	l := d.layout()
	cells := append(slices.Concat(l.columns...), l.loose...)
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" role="img" `+
		`font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="11" text-anchor="middle">`+"\n", l.width, l.height)
	fmt.Fprintf(w, "<title>%s</title>\n", html.EscapeString(d.title))
	fmt.Fprintln(w, `<rect width="100%" height="100%" rx="8" fill="#fff"/>`)
	fmt.Fprintln(w, `<g fill="none" stroke="#8c959f" stroke-width="1.2">`)
	for _, c := range cells {
		c.drawEdges(w)
	}
	fmt.Fprintln(w, "</g>")
	for _, c := range cells {
		if c.node != nil {
			c.drawBox(w)
		}
		for i, line := range c.lines {
			drawText(w, c.middle(), c.y-4-float64(len(c.lines)-1-i)*lineHeight, `fill="#57606a"`, line)
		}
	}
	fmt.Fprintln(w, "</svg>")
}

func (c *cell) middle() float64 { return c.x + c.width/2 }

// drawEdges draws the lines that lead to a cell, and through it unless it is a box.
func (c *cell) drawEdges(w io.Writer) {
	for _, from := range c.left {
		start, end, onward := from.x+from.width, c.x, c.width
		if c.node != nil {
			end, onward = end-arrowLength, 0
		}
		fmt.Fprintf(w, `<path d="M%.0f %.0fC%.0f %.0[2]f %.0[3]f %.0f %.0f %.0[4]fH%.0[6]f"/>`+"\n", start, from.y, (start+end)/2, c.y, end, end+onward)
	}
}

func (c *cell) drawBox(w io.Writer) {
	style := map[graph.Role]string{
		graph.RoleTemplate:  `fill="#ddf4ff" stroke="#0969da"`,
		graph.RoleReference: `fill="#f6f8fa" stroke="#57606a"`,
		graph.RoleDef:       `fill="#fff8c5" stroke="#9a6700"`,
		graph.RolePatch:     `fill="#fbefff" stroke="#8250df"`,
	}[c.node.Role]
	if c.node.Hook {
		style = `fill="#ffebe9" stroke="#cf222e"`
	}
	if c.node.Remote {
		style += ` stroke-width="2.5"`
	}
	box := func(shift float64) {
		fmt.Fprintf(w, `<rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" rx="6" %s/>`+"\n", c.x+shift, c.y-c.above-shift, c.width, boxHeight, style)
	}
	if c.node.Collection {
		box(4)
	} else if c.node.Conditional {
		style += ` stroke-dasharray="5 3"`
	}
	box(0)
	if len(c.left) > 0 {
		fmt.Fprintf(w, `<path d="M%.0f %.0fl-%.0f -4v8z" fill="#57606a"/>`+"\n", c.x, c.y, arrowLength)
	}
	drawText(w, c.middle(), c.y-2, `fill="#1f2328" font-size="14" font-weight="bold"`, c.node.name())
	drawText(w, c.middle(), c.y+14, `fill="#57606a"`, c.node.caption())
}

func drawText(w io.Writer, x, y float64, style, text string) {
	fmt.Fprintf(w, `<text x="%.0f" y="%.0f" %s>%s</text>`+"\n", x, y, style, html.EscapeString(clip(text)))
}
