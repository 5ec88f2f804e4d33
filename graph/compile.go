package graph

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/cel"
)

// Compile checks a Source, and reports every mistake at its places. It asks
// kinds for every kind that the source names.
func Compile(source *Source, kinds Catalog, limits Limits) *Analysis {
	c := &compiler{
		source:      source,
		kinds:       kinds,
		draftOf:     map[*node]*draft{},
		fieldCounts: map[*cel.Schema]int{},
		status:      &cel.Schema{Type: "object"},
		graph: &Program{
			kind:            source.Owner.Kind,
			limits:          limits.WithDefaults(),
			readsOwner:      source.Owner.Variable != nil,
			written:         writtenValues(source.Owner.Spec),
			readiness:       source.Readiness,
			crossNamespace:  source.CrossNamespace,
			readyGates:      source.ReadyGates,
			waitReasons:     source.WaitReasons,
			ownerReferences: source.OwnerReferences,
			propagation:     *source.Propagation.DeepCopy(),
		},
	}
	if c.withinLimits() {
		c.compile()
	}
	return &Analysis{compiler: c}
}

// compiler holds all that is needed only while a Program is built.
type compiler struct {
	source *Source
	kinds  Catalog
	graph  *Program

	// sections has the common part first, and drafts is in declared order.
	sections []*section
	drafts   []*draft
	draftOf  map[*node]*draft
	groups   []group
	regions  []region
	// expressions has all that were compiled.
	expressions []*expression

	// used has the paths that expressions read from the instance.
	used            Usage
	status          *cel.Schema
	defaultDeletion *tree
	fieldCounts     map[*cel.Schema]int
	// tooLong says that the expressions together have passed their limit.
	tooLong bool
	// statusFields counts the fields that status expressions add to the owner's schema.
	statusFields int
}

// section is a part while it is compiled.
type section struct {
	*part
	source *Section
	level  *level
}

func (c *compiler) withinLimits() bool {
	count := countNodes(c.source.Common.Nodes)
	for _, variant := range c.source.Variants {
		count += max(countNodes(variant.Nodes), 1)
	}
	if limit := c.graph.limits.Resources; count > limit {
		c.source.Common.At.AsKey().Errorf(CodeLimit,
			"%d resources are more than the limit of %d (%s); split them up, or use forEach", count, limit, flagResources)
		return false
	}
	return true
}

func (c *compiler) compile() {
	c.declare()
	c.defaultDeletion = c.deletionPolicy(c.source.DeletionPolicy, newSite(c.sections[0], inPolicy), c.source.At.Field("deletionPolicy"))
	// Defs go first, because their readers need their types.
	for _, d := range c.drafts {
		c.compileDef(d)
	}
	for _, d := range c.drafts {
		if d.Role != RoleDef {
			c.compileResource(d)
		}
	}
	for _, g := range c.groups {
		c.shareOuterEdges(g)
	}
	c.compileWhens()
	c.compileDeleteWhen()
	c.checkHooks()
	c.status = c.compileStatus()

	c.order()
	c.checkInstalled()
	// A broken expression reads less than its author meant it to.
	if !c.source.At.report.Failed() {
		c.warnOfUnguardedAlternatives()
		c.traceSecrets()
	}
}

// declare gives every id its type, so that resources may come in any order.
func (c *compiler) declare() {
	root := &scope{Scope: cel.NewScope(cel.Delimiters(c.source.Delimiters), c.graph.limits.ForExpressions())}
	if owner := c.source.Owner.Variable; owner != nil {
		root.Declare(instanceName, owner)
	}
	c.noteRegion(c.source.At, root, nil)
	c.declareSection(&c.source.Common, &level{names: newNames(nil), scope: root})

	for i := range c.source.Variants {
		variant := &c.source.Variants[i]
		at := variant.At
		at.variant = variant.Name
		c.checkVariantName(variant.Name, at.Field("name"))
		private := &level{names: newNames(c.graph.common.names), scope: root.Child()}
		c.graph.variants = append(c.graph.variants, c.declareSection(variant, private))
	}
}

func (c *compiler) declareSection(source *Section, l *level) *part {
	s := &section{part: &part{name: source.Name, names: l.names, insists: map[*node]bool{}}, source: source, level: l}
	c.sections = append(c.sections, s)
	if c.graph.common == nil {
		c.graph.common = s.part
	}
	for i := range source.Nodes {
		c.declareNode(s, l, &source.Nodes[i])
	}
	return s.part
}

func (c *compiler) compileWhens() {
	for _, s := range c.sections[1:] {
		if s.source.When != "" {
			at := s.source.At.Base().Field("when")
			at.variant = s.name
			// The common section, because a variant's own ids do not exist before it is chosen.
			s.when = c.predicate(s.source.When, newSite(c.sections[0], inWhen), at)
		}
	}
}

// DecodeMapping reads a free-form part of a definition. It gives nil for none.
func DecodeMapping(raw runtime.RawExtension, at Place) map[string]any {
	if !IsSet(raw) {
		return nil
	}
	data, err := raw.MarshalJSON()
	var mapping map[string]any
	if err != nil || json.Unmarshal(data, &mapping) != nil {
		at.Errorf(CodeType, "must be a mapping")
		return nil
	}
	return mapping
}

// IsSet reports whether a free-form part of a document is given.
func IsSet(raw runtime.RawExtension) bool {
	return raw.Object != nil || len(raw.Raw) > 0 && string(raw.Raw) != "null"
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
