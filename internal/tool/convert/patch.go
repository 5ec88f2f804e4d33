package convert

import (
	"cmp"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/source"
)

// place is what a patch reads from or writes to.
type place int

const (
	composite place = iota
	composed
	environment
)

// patch is a patch as one resource, or the environment, uses it.
type patch struct {
	source.Node
	// owner is nil for a patch of the environment.
	owner    *resource
	from, to place
	sources  []expr.Path
	target   expr.Path
	combine  bool
	required bool
	merge    expr.Merge
}

type patchType struct {
	from, to place
	combine  bool
}

var resourcePatchTypes = map[string]patchType{
	"FromCompositeFieldPath":   {composite, composed, false},
	"CombineFromComposite":     {composite, composed, true},
	"ToCompositeFieldPath":     {composed, composite, false},
	"CombineToComposite":       {composed, composite, true},
	"FromEnvironmentFieldPath": {environment, composed, false},
	"CombineFromEnvironment":   {environment, composed, true},
	"ToEnvironmentFieldPath":   {composed, environment, false},
	"CombineToEnvironment":     {composed, environment, true},
}

var mergePolicies = map[string]expr.Merge{
	"Replace":                       {},
	"MergeObjects":                  {Objects: true, Keep: true},
	"MergeObjectsAppendArrays":      {Objects: true, Keep: true, Append: true},
	"ForceMergeObjects":             {Objects: true},
	"ForceMergeObjectsAppendArrays": {Objects: true, Append: true},
	// These two are the function's older spellings.
	"MergeObject": {Objects: true, Keep: true},
	"AppendArray": {Objects: true, Append: true},
}

func (c *composition) readPatch(n source.Node, owner *resource) {
	if p := c.parsePatch(n, owner); p != nil {
		c.patches = append(c.patches, p)
	}
}

// parsePatch reports a patch that it cannot read, and then returns nil.
func (c *composition) parsePatch(n source.Node, owner *resource) *patch {
	n.Only("type", "fromFieldPath", "toFieldPath", "combine", "transforms", "policy")
	name := cmp.Or(n.Get("type").Text(), "FromCompositeFieldPath")
	kind, ok := resourcePatchTypes[name]
	if !ok {
		n.Unconverted("a patch of type %s cannot stand here, and is left out", name)
		return nil
	}
	p := &patch{Node: n, owner: owner, from: kind.from, to: kind.to, combine: kind.combine}
	if owner == nil {
		// The environment's own patches run between it and the composite.
		p.from, p.to = environment, composite
		if kind.from == composite || kind.to == environment {
			p.from, p.to = composite, environment
		}
	}
	if !p.readPaths() {
		return nil
	}
	p.readPolicy()
	if c.native && p.combine {
		// Resources mode takes no notice of a combine patch's merge options.
		p.merge = expr.Merge{}
	}
	return p
}

func (p *patch) readPaths() bool {
	sources, target := []source.Node{p.Get("fromFieldPath")}, p.Get("toFieldPath")
	if p.combine {
		sources = nil
		for _, variable := range p.Get("combine", "variables").Items() {
			sources = append(sources, variable.Get("fromFieldPath"))
		}
		if len(sources) == 0 || p.Get("combine", "strategy").Text() != "string" {
			p.Unconverted("a combine patch needs variables and the strategy string, and is left out")
			return false
		}
	} else if !target.Exists() {
		target = sources[0]
	}
	for _, n := range sources {
		path, ok := readPath(n)
		if !ok {
			return false
		}
		p.sources = append(p.sources, path)
	}
	var err error
	if p.target, err = expr.ParsePath(target.Text()); err != nil {
		target.Unconverted("the patch is left out: %v", err)
	}
	return err == nil
}

// readPath reads a field path to read from.
func readPath(n source.Node) (expr.Path, bool) {
	path, err := expr.ParsePath(n.Text())
	if err != nil {
		n.Unconverted("this is left out: %v", err)
		return nil, false
	}
	for _, step := range path {
		if step.Every {
			n.Unconverted("this is left out: Crossplane expands wildcards only in toFieldPath; write %s with CEL's map()", path)
			return nil, false
		}
	}
	return path, true
}

func (p *patch) readPolicy() {
	policy := p.Get("policy")
	policy.Only("fromFieldPath", "toFieldPath", "mergeOptions")
	switch from := policy.Get("fromFieldPath"); from.Text() {
	case "Required":
		p.required = true
	case "Optional", "":
	default:
		from.Unconverted("the policy %s is neither Optional nor Required, and counts as Optional", from.Text())
	}
	if options := policy.Get("mergeOptions"); options.Exists() {
		options.Only("keepMapValues", "appendSlice")
		p.merge = expr.Merge{Objects: true, Keep: options.Get("keepMapValues").True(), Append: options.Get("appendSlice").True()}
	}
	if to := policy.Get("toFieldPath"); to.Exists() {
		var ok bool
		if p.merge, ok = mergePolicies[to.Text()]; !ok {
			to.Unconverted("the policy %s is unknown, and counts as Replace", to.Text())
		}
	}
}
