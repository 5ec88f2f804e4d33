package convert

import (
	"slices"

	"example.com/weft/internal/tool/convert/expr"
)

// status returns what the patches write to the composite's status.
func (v *variant) status() *expr.Tree {
	tree := &expr.Tree{}
	for _, p := range v.patches {
		switch {
		case p.to == environment:
			// One that nothing reads may still hold something to report.
			v.value(p, reader{})
		case p.to != composite:
		case !p.target.Under("status"):
			v.reportWriteToInstance(p)
		case len(p.target) == 1:
			p.Unconverted("a definition names each status field; patch them one by one")
		case p.target[1].Name == "state" || p.target[1].Name == "conditions":
			p.Unconverted("Weft writes status.%s itself; report the value under another name", p.target[1].Name)
		case !v.keeps(p):
			p.Note("the patch has no effect, since the XRD does not declare %s", p.target)
		default:
			v.apply(tree, p, reader{})
		}
	}
	tree.Rewrite(v.declaredType)
	if status := tree.Remove(expr.Keys("status")); status != nil {
		return status
	}
	return &expr.Tree{Shape: expr.Mapping}
}

func (v *variant) reportWriteToInstance(p *patch) {
	read := slices.ContainsFunc(v.patches, func(q *patch) bool {
		return q.from == composite && slices.ContainsFunc(q.sources, p.target.Overlaps)
	})
	switch {
	case !v.native:
		p.Note("the patch has no effect, since a function can write only a composite's status")
	case read:
		p.Note("Weft writes only an instance's status, so %s is not set; the patches that read it get its value all the same", p.target)
	default:
		p.Unconverted("Weft writes only an instance's status, so %s is not set; report the value in a status field", p.target)
	}
}

// declaredType gives a status field the type that the XRD declares, which then holds with or without the providers' CRDs.
func (v *variant) declaredType(path expr.Path, value *expr.Value) *expr.Value {
	field := v.statusField(path)
	if field == nil || field.Kind() == value.Kind() {
		return value
	}
	switch field.Kind() {
	case "string":
		return value.ToString()
	case "integer":
		return value.ToInt()
	case "number":
		return value.ToDouble()
	case "boolean":
		return value.Then(expr.Bool, "bool("+value.CEL()+")")
	}
	return value
}
