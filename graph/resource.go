package graph

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// draft is a node while it is compiled.
type draft struct {
	*node
	source  *Node
	section *section
	level   *level
	// at is the place of the node, and bodyAt that of its template, patch, reference or def.
	at, bodyAt Place
	// mapping is the decoded template, patch or def.
	mapping map[string]any
	edgeTo  map[*node]*edge
	// missing is why the kind is not installed.
	missing error
	// started is set once compileDef has come to this def.
	started bool
}

func (c *compiler) declareNode(s *section, l *level, source *Node) {
	at := source.At.Base()
	at.variant, at.resource = s.name, l.prefix+source.ID
	c.noteRegion(at, l.scope, nil)
	if source.Group {
		c.declareGroup(s, l, source, at)
		return
	}
	n := &node{live: true, Resource: Resource{
		ID: at.resource, Variant: s.name, Adoption: source.AdoptionPolicy, Update: source.UpdatePolicy,
		Remote: source.Cluster != nil, Hook: source.RunOn == api.RunOnDelete,
	}}
	d := &draft{node: n, source: source, section: s, level: l, at: at, bodyAt: at, edgeTo: map[*node]*edge{}}
	c.drafts, c.draftOf[n] = append(c.drafts, d), d
	c.identify(d)
	if c.claimID(l, source.ID, at) {
		l.names.nodes[source.ID] = n
		l.declare(source.ID, n.valueSchema(n.Kind.Schema))
	}
}

// valueSchema is the type of the id in expressions, given that of one object.
func (n *node) valueSchema(object *cel.Schema) *cel.Schema {
	if n.Collection {
		return &cel.Schema{Type: "array", Items: object}
	}
	return object
}

func countRoles(source *Node) (count int) {
	for _, set := range []bool{IsSet(source.Template), IsSet(source.Patch), IsSet(source.Def), source.ExternalRef != nil} {
		if set {
			count++
		}
	}
	return count
}

// identify finds a resource's role and kind. The role stays empty if it is unclear.
func (c *compiler) identify(d *draft) {
	switch ref, repeats := d.source.ExternalRef, len(d.source.ForEach) > 0; {
	case countRoles(d.source) != 1:
		d.at.Errorf(CodeInvalid, "give exactly one of %s", c.source.Choices)
	case ref != nil:
		d.Role, d.bodyAt = RoleReference, d.at.Field(c.source.ReferenceField)
		d.Collection = ref.Metadata != nil && ref.Metadata.Selector != nil
		c.findKind(d, ref.APIVersion, ref.Kind)
	case IsSet(d.source.Def):
		d.Role, d.bodyAt, d.Collection = RoleDef, d.at.Field("def"), repeats && c.source.DefsRepeat
		d.mapping = DecodeMapping(d.source.Def, d.bodyAt)
	default:
		raw := d.source.Template
		if d.Role, d.Collection = RoleTemplate, repeats; !IsSet(raw) {
			d.Role, raw = RolePatch, d.source.Patch
		}
		d.bodyAt = d.at.Field(string(d.Role))
		if d.mapping = DecodeMapping(raw, d.bodyAt); d.mapping != nil {
			c.findKind(d, d.mapping["apiVersion"], d.mapping["kind"])
		}
	}
}

func (c *compiler) findKind(d *draft, apiVersion, kind any) {
	at := d.bodyAt
	version, versionOK := c.literal(d, apiVersion, at.Field("apiVersion"))
	name, nameOK := c.literal(d, kind, at.Field("kind"))
	if !versionOK || !nameOK {
		return
	}
	gv, err := schema.ParseGroupVersion(version)
	if err != nil || gv.Version == "" {
		at.Field("apiVersion").Errorf(CodeInvalid, "%q is not an apiVersion: write one such as v1 or apps/v1", version)
		return
	}
	d.Kind.GroupVersionKind = gv.WithKind(name)
	found, err := c.kinds.Kind(d.Kind.GroupVersionKind)
	switch {
	case errors.Is(err, ErrUnknownKind):
		d.NotInstalled, d.missing = true, err
	case err != nil:
		at.Field("kind").Errorf(CodeKindLookup, "%v", err)
	default:
		d.Kind = found
	}
}

// literal reads apiVersion or kind, and reports whether it is plain text.
func (c *compiler) literal(d *draft, value any, at Place) (string, bool) {
	text, _ := value.(string)
	switch {
	case text == "":
		at.Errorf(CodeMissing, "must be given, as text")
	case !strings.Contains(text, "${") && !strings.Contains(text, "$<"):
		return text, true
	case c.source.ComputedKinds:
		d.ComputedKind = true
	default:
		at.Errorf(CodeMisplaced, "cannot be an expression, because types are checked before any instance exists; use includeWhen or variants to choose")
	}
	return "", false
}

// kindKnown reports whether the catalog supplied the resource's kind.
func (n *node) kindKnown() bool { return n.Kind.Plural != "" || n.Kind.Schema != nil }

func (c *compiler) compileResource(d *draft) {
	c.compileInclusion(d)
	c.refuseMisplacedFields(d)
	switch d.Role {
	case RoleTemplate:
		c.compileTemplate(d)
		c.compilePolicies(d)
		c.compileReadiness(d, d.Kind.Schema)
	case RolePatch:
		c.compileTemplate(d)
		checkPatch(d)
	case RoleReference:
		c.compileReference(d)
		c.compileReadiness(d, d.Kind.Schema)
	}
}

// statedFields lists the fields of a node that not every role takes.
func statedFields(source *Node) []string {
	var fields []string
	for field, set := range map[string]bool{
		"includeWhen":    len(source.IncludeWhen) > 0,
		"forEach":        len(source.ForEach) > 0,
		"readyWhen":      len(source.ReadyWhen) > 0,
		"failedWhen":     len(source.FailedWhen) > 0,
		"readyTimeout":   source.ReadyTimeout != "",
		"deletionPolicy": source.DeletionPolicy != "",
		"adoptionPolicy": source.AdoptionPolicy != "",
		"updatePolicy":   source.UpdatePolicy != "",
		"ignoreFields":   len(source.IgnoreFields) > 0,
		"runOn":          source.RunOn != "",
		"cluster":        source.Cluster != nil,
	} {
		if set {
			fields = append(fields, field)
		}
	}
	return fields
}

func (c *compiler) refuseMisplacedFields(d *draft) {
	allowed := []string{"includeWhen"}
	switch {
	case d.Role == RoleReference:
		allowed = append(allowed, "readyWhen", "failedWhen", "cluster")
	case d.Role == RolePatch:
		allowed = append(allowed, "forEach", "cluster")
	case d.Role != RoleDef:
		return
	case c.source.DefsRepeat:
		allowed = append(allowed, "forEach", "readyWhen")
	}
	for _, field := range statedFields(d.source) {
		if !slices.Contains(allowed, field) {
			d.at.Field(field).AsKey().Errorf(CodeMisplaced, "a %s makes no object, so it cannot have %s", d.Role, field)
		}
	}
}

func (c *compiler) compileInclusion(d *draft) {
	for i, text := range d.source.IncludeWhen {
		if e := c.predicate(text, d.site(inIncludeWhen), d.at.Field("includeWhen").Item(i)); e != nil {
			d.includeWhen = append(d.includeWhen, e)
		}
	}
	for _, to := range c.listedDependencies(d.source, d.level, d.at, func(n *node) bool { return n == d.node }) {
		d.edge(to).listed = true
	}
}

// edge returns the edge to another resource, and makes it if need be.
func (d *draft) edge(to *node) *edge {
	if d.edgeTo[to] == nil {
		d.edgeTo[to] = &edge{to: to}
		d.edges = append(d.edges, d.edgeTo[to])
	}
	return d.edgeTo[to]
}

// checkInstalled reports the kinds that are not installed. One that only some
// instances need is checked when it arrives.
func (c *compiler) checkInstalled() {
	optional := map[*node]bool{}
	for _, n := range c.graph.nodes {
		d := c.draftOf[n]
		optional[n] = n.Variant != "" || len(d.source.IncludeWhen) > 0 ||
			slices.ContainsFunc(n.edges, func(e *edge) bool { return e.reads && !e.guarded && optional[e.to] })

		at := d.bodyAt.Field("kind")
		switch {
		case n.Remote:
			// The other cluster may serve kinds that this one lacks.
		case n.Role == RoleTemplate && c.graph.readsOwner && n.Kind.GroupKind() == c.graph.kind.GroupKind() && !optional[n] && !n.Collection:
			at.Errorf(CodeCycle, "each %s would make another without end; end the chain with includeWhen", n.Kind.Kind)
		case n.NotInstalled && optional[n]:
			at.Warnf(CodeUnknownKind, "%v; instances that need it wait, and it is checked when it arrives", d.missing)
		case n.NotInstalled:
			at.Errorf(CodeUnknownKind, "%v", d.missing)
		}
	}
}
