package graph

import (
	"slices"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// judges reports whether the expression is about the live object of its own resource.
func (s site) judges() bool { return s.use == inReadyWhen || s.use == inFailedWhen }

func (c *compiler) noteRead(e *expression, read cel.Read, s site, at Place) {
	var from origin
	switch list, isLocal := s.locals[read.Variable]; {
	case isLocal && list == nil:
		from = s.owner.originOf(read.Path)
		e.sources = append(e.sources, source{node: s.owner.node, path: slices.Concat([]string{anyStep}, read.Path), revealed: read.Revealed})
	case isLocal:
		from = list.origin
		e.noteItemRead(list, read)
	case c.graph.isOwner(read.Variable):
		c.used.Add(read.Path)
		e.sources = append(e.sources, source{path: read.Path, revealed: read.Revealed})
		if !c.graph.kind.Namespaced && slices.Equal(read.Path, []string{"metadata", "namespace"}) {
			at.Errorf(CodeUnknownField, "a cluster-scoped instance has no namespace; take one from its spec")
		}
	default:
		from = c.noteNodeRead(e, read, s, at)
	}
	if read.Revealed {
		from &^= fromSecretData
	}
	e.origin |= from
}

func (c *compiler) noteNodeRead(e *expression, read cel.Read, s site, at Place) (from origin) {
	nodes, path := s.names.resolve(read.Variable, read.Path)
	// There is none if the read is of a whole group.
	named, _ := s.names.resolveText(read.Variable, strings.Join(read.Path, "."))
	for _, n := range nodes {
		if n.Role == RolePatch && len(nodes) > 1 {
			// A group that is read whole simply lacks its patches.
			continue
		}
		n.read = true
		own := source{node: n, path: path, revealed: read.Revealed}
		if n.Collection && n.Role != RoleDef {
			if n == named {
				own.parts = e.partsBelow(read.Variable, read.Path[:len(read.Path)-len(path)])
			}
			from |= n.originOfItems(own.parts)
		} else {
			from |= n.originOf(path)
		}
		e.sources = append(e.sources, own)
		if edge := c.use(e, n, false, s, at); edge != nil && len(path) > 0 {
			edge.fields = append(edge.fields, namesPath(path).String())
		}
	}
	return from
}

// partsBelow returns the parts that the expression uses of what lies at a path of a variable, with paths that start there.
func (e *expression) partsBelow(variable string, path []string) (parts []cel.Part) {
	for _, part := range e.Parts() {
		switch {
		case part.Variable != variable || !overlap(part.Path, path):
		case len(part.Path) < len(path):
			parts = append(parts, cel.Part{Revealed: part.Revealed})
		default:
			part.Path = part.Path[len(path):]
			parts = append(parts, part)
		}
	}
	return parts
}

// noteItemRead records what an iterator stands for. Where its list is a plain
// chain of fields, that is one field of the items, and otherwise all that the list reads.
func (e *expression) noteItemRead(list *expression, read cel.Read) {
	if list.Expression == nil {
		return
	}
	plain := list.isPlainRead()
	for _, from := range list.sources {
		if from.revealed = from.revealed || read.Revealed; plain {
			from.path = slices.Concat(from.path, []string{anyStep}, read.Path)
		}
		from.parts = slices.Clone(from.parts)
		for i, part := range from.parts {
			from.parts[i] = part.Item(read.Path)
		}
		e.sources = append(e.sources, from)
	}
	e.lists = append(e.lists, list)
}

// isPlainRead reports whether the expression is one chain of fields, and so gives just what its one source holds.
func (e *expression) isPlainRead() bool {
	if len(e.sources) != 1 || !e.Standalone() {
		return false
	}
	read := e.Reads()[0]
	return strings.ReplaceAll(e.inside(), ".?", ".") == strings.Join(slices.Concat([]string{read.Variable}, read.Path), ".")
}

// checkLevels refuses, as kro does, one expression that reads ids from inside and outside a group.
func checkLevels(e *expression, s site, at Place) {
	if s.owner == nil || s.owner.level.prefix == "" || !e.Standalone() {
		return
	}
	first := ""
	for _, read := range e.Reads() {
		_, isLocal := s.locals[read.Variable]
		switch holder := s.names.holder(read.Variable); {
		case isLocal || holder == nil:
		case first == "":
			first = read.Variable
		case holder != s.names.holder(first):
			at.from(e.String(), read.Offset).Errorf(CodeMisplaced,
				"%s and %s are ids of two different graphs, and one expression may read only one; copy the outer value into a def of the inner graph", first, read.Variable)
			return
		}
	}
}

// originOf says where the value at a path of one of this resource's objects comes from.
func (n *node) originOf(path []string) origin {
	switch {
	case n.Role == RoleDef:
		return n.body.originAt(path)
	case n.mayBeSecret() && (len(path) == 0 || isSecretData(path[0])):
		return fromCluster | fromSecret | fromSecretData
	}
	return fromCluster
}

// originOfItems is originOf for the parts of a collection. Whole items that are
// filtered or marshalled are no outright read of their data, and are masked instead.
func (n *node) originOfItems(parts []cel.Part) origin {
	outright := func(part cel.Part) bool {
		return !part.Revealed && (len(part.Path) > 1 && isSecretData(part.Path[1]) || len(part.Path) == 0 && part.Passed && len(parts) == 1)
	}
	switch {
	case !n.mayBeSecret():
		return fromCluster
	case slices.ContainsFunc(parts, outright):
		return fromCluster | fromSecret | fromSecretData
	}
	return fromCluster | fromSecret
}

func isSecretData(field string) bool { return field == "data" || field == "stringData" }

// use records that an expression needs a resource. It returns the edge that
// this gives the expression's owner, if any.
func (c *compiler) use(e *expression, n *node, guarded bool, s site, at Place) *edge {
	if i := slices.IndexFunc(e.needs, func(other need) bool { return other.node == n }); i >= 0 {
		if s.owner == nil {
			return nil
		}
		return s.owner.edgeTo[n]
	}
	e.needs = append(e.needs, need{node: n, guarded: guarded})

	switch self := s.owner != nil && n == s.owner.node; {
	case s.use == inPolicy && !c.graph.readsOwner:
		at.Errorf(CodeMisplaced, "deletionPolicy may read no node, because it is needed when %s is gone; state the policy itself", n.ID)
	case s.use == inPolicy:
		at.Errorf(CodeMisplaced, "deletionPolicy may read only schema, because it is needed when %s is gone", n.ID)
	case n.Role == RolePatch:
		at.Errorf(CodeMisplaced, "%s is a patch, which has no value; read its target with %s, or wait for it with dependsOn", n.ID, c.source.ReferenceField)
	case s.judges() && !self && !c.graph.readsOwner:
		at.Errorf(CodeMisplaced, "%s may read only the node itself; to wait for %s, list it in dependsOn", s.use, n.ID)
	case s.judges() && !self:
		at.Errorf(CodeMisplaced, "%s may read only the resource itself and schema; to wait for %s, list it in dependsOn", s.use, n.ID)
	case n.Hook && (s.use == inWhen || s.use == inDeleteWhen):
		at.Errorf(CodeMisplaced, "%s cannot read %s, which exists only during a deletion", s.use, n.ID)
	case s.use == inWhen && n.Role == RoleTemplate:
		at.Errorf(CodeMisplaced, "when may read only schema, references and defs, and %s is a template", n.ID)
	case self && !s.judges():
		at.Errorf(CodeCycle, "%s reads itself; put a value that is needed twice in a def of its own", n.ID)
	case s.owner != nil && !self:
		return s.owner.edge(n).reading(guarded)
	}
	return nil
}

func (e *edge) reading(guarded bool) *edge {
	e.reads, e.guarded = true, e.guarded || guarded
	return e
}

var builtInConditions = []string{
	api.ConditionInstanceManaged, api.ConditionGraphResolved, api.ConditionResourcesReady, api.ConditionReady,
}

// noteCall goes before noteRead, so that a need is guarded from the start.
func (c *compiler) noteCall(e *expression, call cel.Call, s site, at Place) {
	switch call.Function {
	case cel.FuncPresent:
		if n, _ := s.names.resolveText(call.Variable, ""); n != nil {
			n.probed = true
			c.use(e, n, true, s, at)
		} else if !e.broken {
			at.Errorf(CodeMisplaced, "present() takes a resource id, and %s is none; has() tests a field", call.Variable)
		}
	case cel.FuncNow:
		if s.use == inPolicy {
			at.Errorf(CodeMisplaced, "deletionPolicy cannot read the clock, because it is recorded on the object")
		}
	case cel.FuncSeededString:
		e.origin |= fromSeed
	case cel.FuncPassword:
		at.Errorf(CodeMisplaced, "random.password() must be the whole value of a key in a Secret's stringData; others can read it from that Secret")
	case cel.FuncOmit:
		if slices.Contains([]use{inIncludeWhen, inReadyWhen, inForEach, inPolicy, inWhen, inFailedWhen, inDeleteWhen}, s.use) {
			at.Errorf(CodeMisplaced, "omit() leaves out a field, and means nothing in %s", s.use)
		}
	case cel.FuncNewCondition, cel.FuncCondition:
		if s.use != inConditions {
			at.Errorf(CodeMisplaced, "%s() can be called only in status.conditions", call.Function)
		} else if call.Function == cel.FuncCondition && c.graph.isOwner(call.Variable) {
			CheckChoice(call.ConditionType, at, builtInConditions...)
		}
	}
}
