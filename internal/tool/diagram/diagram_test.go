package diagram

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/weft/graph"
)

const awkward = `data["<a>&|\"]`

func draw(format func(*Diagram, io.Writer)) string {
	var out strings.Builder
	format(New("A", []graph.Resource{
		{ID: "end", Role: graph.RoleDef},
		{ID: "b", Variant: "x", Role: graph.RoleDef, Dependencies: []graph.Dependency{{ID: "end", Fields: []string{awkward}}}},
		{ID: "b", Variant: "y", Role: graph.RoleDef},
		{ID: "c", Variant: "y", Role: graph.RoleDef, Dependencies: []graph.Dependency{{ID: "b"}}},
	}), &out)
	return out.String()
}

func TestTextStaysText(t *testing.T) {
	assert.Contains(t, draw((*Diagram).Text), "    <- end: "+awkward+"\n")
	assert.Contains(t, draw((*Diagram).Mermaid), `n0 -->|"data[#quot;#lt;a#gt;#amp;#124;\#quot;]"| n1`)
	assert.Contains(t, draw((*Diagram).DOT), `"end" -> "x/b" [label="data[\"<a>&amp;|\\\"]"];`)

	var svg struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(draw((*Diagram).SVG)), &svg))
	assert.Contains(t, svg.Texts, awkward)
}

func TestAnIDMeansTheOneInItsOwnVariant(t *testing.T) {
	assert.Contains(t, draw((*Diagram).Text), "  y/c (values)\n    <- y/b\n")
}

func TestPatchesHooksAndOtherClustersAreMarked(t *testing.T) {
	var out strings.Builder
	New("A", []graph.Resource{
		{ID: "a", Role: graph.RolePatch, ComputedKind: true, Collection: true, Remote: true},
		{ID: "b", Role: graph.RoleTemplate, ComputedKind: true, Hook: true},
	}).Text(&out)
	assert.Equal(t, "A\n  a (computed kind[], patch, remote)\n  b (computed kind, on delete)\n", out.String())
}

func TestNothingOverlapsOrLeavesThePicture(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		resources := make([]graph.Resource, rapid.IntRange(0, 30).Draw(t, "resources"))
		for i := range resources {
			resources[i].ID = fmt.Sprint("r", i)
			if i == 0 {
				continue
			}
			for _, from := range rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, 3, rapid.ID).Draw(t, "needs") {
				resources[i].Dependencies = append(resources[i].Dependencies, graph.Dependency{ID: fmt.Sprint("r", from), Fields: make([]string, from%5)})
			}
		}
		l := New("A", resources).layout()
		cells := append(slices.Concat(l.columns...), l.loose...)
		for i, c := range cells {
			require.True(t, c.x > 0 && c.x+c.width < l.width && c.y-c.above > 0 && c.y+c.below < l.height)
			for _, other := range cells[:i] {
				if c.x < other.x+other.width && other.x < c.x+c.width && c.y-c.above < other.y+other.below && other.y-other.above < c.y+c.below {
					t.Fatalf("%+v overlaps %+v", c, other)
				}
			}
			for _, from := range c.left {
				require.Equal(t, c.column-1, from.column)
			}
		}
	})
}
