package convert

import (
	"cmp"
	"strings"

	"github.com/gobuffalo/flect"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
	"example.com/weft/pkg/api"
)

// definition is one ResourceGraphDefinition of the output.
type definition struct {
	root       *output.Node
	kind       schema.GroupKind
	namespaced bool
	delimiters api.Delimiters
	// shown pairs each part of the input with the node above which its findings stand.
	shown []shown
}

type shown struct {
	input  source.Node
	output *output.Node
}

func (d *definition) show(input source.Node, at *output.Node) {
	d.shown = append(d.shown, shown{input, at})
}

// finish puts the document around a spec.
func (d *definition) finish(x *xrd, names source.Node, spec *output.Node) {
	d.kind = schema.GroupKind{Group: x.group, Kind: servedKind(names)}
	d.delimiters = spec.Delimiters()
	if d.delimiters != "" {
		ordered := output.Map().Set("delimiters", output.Scalar(string(d.delimiters)).
			Comment("Some text below looks like an expression of the other spelling."))
		for _, key := range spec.Keys() {
			ordered.Set(key, spec.Child(key, 0))
		}
		spec = ordered
	}
	plural := cmp.Or(names.Get("plural").Text(), flect.Pluralize(strings.ToLower(d.kind.Kind)))
	d.root = output.Map().From(names).SetText("apiVersion", "kro.run/v1alpha1").SetText("kind", "ResourceGraphDefinition").
		Set("metadata", metadata(x.Get("metadata"), output.Map().SetText("name", plural+"."+x.group))).
		Set("spec", spec)
}

// text returns the definition as YAML, with the findings about it as comments.
func (d *definition) text() ([]byte, error) {
	for _, s := range d.shown {
		s.output.Mark(s.input.Marks())
	}
	return d.root.Encode(d.delimiters)
}
