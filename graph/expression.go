package graph

import (
	"slices"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// expression is a compiled string, with what the walk must know about it.
type expression struct {
	*cel.Expression
	// where names the field in messages.
	where string
	// needs has the resources that it reads or calls present() on.
	needs []need
	// names resolves its variables.
	names *names
	// sources has all that it reads, also through iterators, and lists has those iterators' lists.
	sources []source
	lists   []*expression
	taint   taint
	origin  origin
	// broken says that its mistakes are reported, so it needs no further checks.
	broken bool
}

type need struct {
	node    *node
	guarded bool
}

// source is a path that is read from a resource, or from the owner if node is nil.
type source struct {
	node     *node
	path     []string
	revealed bool
	// parts says what is read from the items of a collection, where path ends. Their paths start at the node too.
	parts []cel.Part
}

// anyStep in a source's path is each item of a list, or each value of a map.
const anyStep = cel.AnyItem

// part returns the part of a resource's body that the source reads, or nil. For a reference there is none.
func (s source) part() *tree {
	if s.node.Role == RoleReference {
		return nil
	}
	return s.node.body.at(s.pathInObject())
}

// pathInObject leaves out the step into a collection.
func (s source) pathInObject() []string {
	if s.node.Collection && len(s.path) > 0 {
		return s.path[1:]
	}
	return s.path
}

// origin says where a value may come from, also through defs and iterators.
type origin uint8

const (
	// fromCluster is any object but the instance. Data that it lacks may still arrive.
	fromCluster origin = 1 << iota
	// fromSecret is whatever can hold a Secret's data, and fromSecretData what reads it outright, outside reveal().
	fromSecret
	fromSecretData
	fromSeed
)

// use is the job of an expression, which decides what it may read and call.
type use string

const (
	inTemplate    use = "a template"
	inPatch       use = "a patch"
	inFailedWhen  use = "failedWhen"
	inDeleteWhen  use = "deleteWhen"
	inReference   use = "externalRef"
	inDef         use = "a def"
	inIncludeWhen use = "includeWhen"
	inReadyWhen   use = "readyWhen"
	inForEach     use = "forEach"
	inPolicy      use = "deletionPolicy"
	inWhen        use = "when"
	inStatus      use = "status"
	inConditions  use = "status.conditions"
)

// site is the surroundings of an expression.
type site struct {
	use     use
	section *section
	// owner is nil outside a resource.
	owner *draft
	scope *scope
	names *names
	// locals has the list of each iterator, and nil for each.
	locals map[string]*expression
}

func newSite(s *section, u use) site {
	return site{use: u, section: s, scope: s.level.scope, names: s.level.names}
}

func (d *draft) site(u use) site {
	return site{use: u, section: d.section, owner: d, scope: d.level.scope, names: d.level.names}
}

// expression compiles a string. It gives nil for plain text.
func (c *compiler) expression(text string, s site, at Place) *expression {
	compiled, problems := s.scope.Compile(text)
	if compiled == nil {
		return nil
	}
	if slices.ContainsFunc(problems, func(p cel.Problem) bool { return p.Limit == sharedLength }) {
		// Every later expression has the same problem, and once is enough.
		if c.tooLong {
			return &expression{Expression: compiled, broken: true}
		}
		c.tooLong = true
	}
	before := at.report.Len()
	e := &expression{Expression: compiled, where: at.relative().String(), names: s.names, broken: len(problems) > 0}
	c.expressions = append(c.expressions, e)
	for _, problem := range problems {
		c.reportProblem(problem, s, at.from(text, problem.Offset).to(problem.End))
	}
	for _, call := range compiled.Calls() {
		c.noteCall(e, call, s, at.from(text, call.Offset))
	}
	for _, read := range compiled.Reads() {
		c.noteRead(e, read, s, at.from(text, read.Offset))
	}
	checkLevels(e, s, at)
	if s.owner == nil {
		for _, n := range e.needs {
			if !n.guarded {
				s.section.insists[n.node] = true
			}
		}
	}
	e.broken = at.report.failedSince(before)
	return e
}

func (c *compiler) reportProblem(p cel.Problem, s site, at Place) {
	isIterator := s.owner != nil && slices.ContainsFunc(s.owner.source.ForEach, func(d api.Dimension) bool { return d[p.Variable] != "" })
	switch {
	case p.Limit != "":
		at.Errorf(CodeLimit, "%s (%s)", p.Message, flagOf(p.Limit))
	case p.Variable == "":
		at.Suggesting(p.Suggestion).Errorf(CodeExpression, "%s", p.Message)
	case c.graph.isOwner(p.Variable) && (p.Field == "status" || strings.HasPrefix(p.Field, "status.")):
		at.Errorf(CodeMisplaced, "schema.status cannot be read, since it is computed from the resources; read the resource, or share the value through a def")
	case p.Field != "":
		at.Suggesting(p.Suggestion).Errorf(CodeUnknownField, "%s", p.Message)
	case isIterator && s.judges():
		at.Errorf(CodeMisplaced, "%s cannot read the iterator %s; each is the object of one item", s.use, p.Variable)
	case isIterator:
		at.Errorf(CodeMisplaced, "%s cannot read the iterator %s, which exists only in the template; filter the list to leave items out", s.use, p.Variable)
	case p.Variable == itemName:
		at.Errorf(CodeMisplaced, "each exists only in the readyWhen of a collection")
	case c.privateTo(p.Variable) != "":
		at.Errorf(CodeUnknownName, "%s cannot be read here%s", p.Variable, c.privateTo(p.Variable))
	default:
		at.Suggesting(p.Suggestion).Errorf(CodeUnknownName, "%s", p.Message)
	}
}

// privateTo gives the end of a message about an id that only a variant has.
func (c *compiler) privateTo(id string) string {
	for _, variant := range c.graph.variants {
		if variant.names.has(id) {
			return "; it is private to the resources and status of variant " + variant.name
		}
	}
	return ""
}

// standalone compiles a string that must be one expression. It gives nil after a mistake.
func (c *compiler) standalone(text string, s site, at Place) *expression {
	// YAML's | and > end a text with a newline.
	e := c.expression(strings.TrimRight(text, " \t\r\n"), s, at)
	switch {
	case e != nil && e.broken:
		return nil
	case e == nil && c.source.Delimiters == api.DelimitersAngle:
		at.Errorf(CodeExpression, "must be an expression, written $<...>")
	case e == nil:
		at.Errorf(CodeExpression, "must be an expression, written ${...}")
	case !e.Standalone():
		at.Errorf(CodeExpression, "must be one expression, with no text around it")
	default:
		return e
	}
	return nil
}

func (c *compiler) predicate(text string, s site, at Place) *expression {
	e := c.standalone(text, s, at)
	if e == nil {
		return nil
	}
	if t := e.Type(); !isUntyped(t.Schema) && t.Schema.Type != "boolean" {
		at.Errorf(CodeType, "%s needs true or false, but this is %s", s.use, t.Name)
	}
	return e
}

func (e *expression) reads(variable string) bool {
	return slices.ContainsFunc(e.Reads(), func(read cel.Read) bool { return read.Variable == variable })
}

// probes reports whether the expression calls present().
func (e *expression) probes() bool {
	return slices.ContainsFunc(e.needs, func(n need) bool { return n.guarded })
}

func isUntyped(s *cel.Schema) bool { return s == nil || s.Type == "" }
