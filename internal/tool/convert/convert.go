// Package convert turns Crossplane's XRDs and Compositions into definitions.
//
// An XRD becomes one definition for its composite kind, with a variant for each
// Composition, and one for its claim kind, whose child is the composite. Patches
// are run on expressions instead of on values, so each template ends up as the
// object that its patches would have made.
package convert

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	manifest "example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/convert/source"
)

const crossplaneGroup = "apiextensions.crossplane.io"

// Result is a conversion.
type Result struct {
	// YAML has the definitions, each finding marked in a comment.
	YAML []byte
	// Findings are in order of file and line. One that is a Warning needs no action.
	Findings []diagnostic.Diagnostic
}

// Whole says whether nothing is left to convert by hand.
func (r Result) Whole() bool {
	return diagnostic.Err(r.Findings) == nil
}

// Report returns a line for each finding.
func (r Result) Report() string {
	var lines strings.Builder
	for _, finding := range r.Findings {
		lines.WriteString(source.Describe(finding) + "\n")
	}
	return lines.String()
}

// ErrNothingToConvert says that the input has neither an XRD nor a Composition.
var ErrNothingToConvert = errors.New("the input has no CompositeResourceDefinition and no Composition; give an XRD together with its Compositions")

// Crossplane converts the XRDs and Compositions among the documents. It checks
// the result against the kinds that the catalog knows, and needs no others.
func Crossplane(documents []*manifest.Document, kinds graph.Catalog) (Result, error) {
	var report source.Report
	xrds, orphans, err := read(documents, &report)
	if err != nil {
		return Result{}, err
	}
	var definitions []*definition
	for _, x := range xrds {
		d, statusFields := x.compositeDefinition(withXRDs{kinds, xrds})
		definitions = append(definitions, d)
		if x.hasClaim() {
			definitions = append(definitions, x.claimDefinition(statusFields))
		}
	}
	c := &checker{given: kinds, definitions: map[schema.GroupKind]*definition{}, graphs: map[*definition]*frontend.Definition{}}
	for _, d := range definitions {
		c.definitions[d.kind] = d
	}
	for _, d := range definitions {
		c.check(d)
	}
	var texts [][]byte
	for i, d := range definitions {
		if i == 0 {
			for _, orphan := range orphans {
				d.show(orphan, d.root)
			}
		}
		text, err := d.text()
		if err != nil {
			return Result{}, err
		}
		texts = append(texts, text)
	}
	return Result{YAML: bytes.Join(texts, []byte("---\n")), Findings: report.Findings()}, nil
}

// read returns the XRDs with their Compositions, and the documents that it had to leave out.
func read(documents []*manifest.Document, report *source.Report) (xrds []*xrd, orphans []source.Node, err error) {
	machinery, err := readMachinery()
	if err != nil {
		return nil, nil, err
	}
	var compositions []source.Node
	for _, document := range documents {
		doc := report.Document(document)
		kind := doc.Get("kind").Text()
		switch ours := strings.HasPrefix(doc.Get("apiVersion").Text(), crossplaneGroup+"/"); {
		case ours && kind == "Composition":
			compositions = append(compositions, doc)
		case ours && kind == "CompositeResourceDefinition":
			x := readXRD(doc, machinery)
			if x != nil && find(xrds, x.group, x.kind) == nil {
				xrds = append(xrds, x)
				continue
			}
			if x != nil {
				doc.Unconverted("an earlier XRD defines %s too, so this one is left out", x.kind)
			}
			orphans = append(orphans, doc)
		default:
			doc.Note("%s is neither an XRD nor a Composition, and stays as it is", cmp.Or(kind, "this document"))
		}
	}
	if len(xrds)+len(orphans)+len(compositions) == 0 {
		return nil, nil, ErrNothingToConvert
	}
	for _, doc := range compositions {
		if !adopt(xrds, doc) {
			orphans = append(orphans, doc)
		}
	}
	return xrds, orphans, nil
}

// withXRDs is a catalog that also knows the spec of each composite in the input.
type withXRDs struct {
	graph.Catalog
	xrds []*xrd
}

func (c withXRDs) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	x := find(c.xrds, gvk.Group, gvk.Kind)
	if x == nil {
		return c.Catalog.Kind(gvk)
	}
	fields := map[string]*cel.Schema{"spec": x.instance.Field("spec").Type}
	return graph.Kind{GroupVersionKind: gvk, Schema: &cel.Schema{Type: "object", Open: true, Properties: fields}}, nil
}

// adopt adds a Composition to its XRD, or reports why it cannot.
func adopt(xrds []*xrd, doc source.Node) bool {
	ref, name := doc.Get("spec", "compositeTypeRef"), doc.Get("metadata", "name").Text()
	gvk := schema.FromAPIVersionAndKind(ref.Get("apiVersion").Text(), ref.Get("kind").Text())
	switch x := find(xrds, gvk.Group, gvk.Kind); {
	case x == nil:
		ref.Unconverted("the Composition %s is left out: give the XRD of %s with it", name, gvk.GroupKind())
	case name == "" || slices.ContainsFunc(x.compositions, func(c *composition) bool { return c.name == name }):
		doc.Unconverted("the Composition is left out: it needs a name that no other one has")
	default:
		x.compositions = append(x.compositions, readComposition(doc))
		return true
	}
	return false
}

func find(xrds []*xrd, group, kind string) *xrd {
	if i := slices.IndexFunc(xrds, func(x *xrd) bool { return x.group == group && x.kind == kind }); i >= 0 {
		return xrds[i]
	}
	return nil
}
