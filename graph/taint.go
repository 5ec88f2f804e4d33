package graph

import (
	"cmp"
	"slices"
)

// taint says which kinds of secret value may be in a value. Unlike an origin,
// it is followed through the fields of children, and so needs the whole program.
type taint uint8

const (
	// taintSecret is a Secret's data, or an input that is declared to be as secret. It is shown nowhere.
	taintSecret taint = 1 << iota
	// taintFeeds is an input that goes into a Secret. It is kept out of messages and
	// diffs, but the author may put it in status, whose readers see the spec anyway.
	taintFeeds
)

// secretInputs are the fields of an owner that carry each taint.
type secretInputs struct {
	secret, feeds [][]string
}

// SensitiveFields returns the fields of an instance that are marked sensitive, or feed a Secret.
// Where only a part of each item is, the whole list or map is given.
func (g *Program) SensitiveFields() []FieldPath {
	var fields []FieldPath
	for _, names := range slices.Concat(g.inputs.secret, g.inputs.feeds) {
		if path := namesPath(beforeItems(names)); !slices.ContainsFunc(fields, func(other FieldPath) bool { return hasPrefix(path, other) }) {
			fields = append(fields, path)
		}
	}
	return fields
}

func refuseSecretData(e *expression, at Place) {
	if e.origin&fromSecretData != 0 {
		at.Refusef(CodeSecretInStatus, "this reads a Secret's data, and anyone who can read the status would see the result; publish the Secret's name instead, or wrap a value that is no secret in reveal()")
	}
}

// mayBeSecret reports whether a resource's objects can be Secrets.
func (n *node) mayBeSecret() bool { return isSecret(n.Kind) || n.ComputedKind }

// traceSecrets gives each expression its taint.
func (c *compiler) traceSecrets() {
	c.graph.inputs = secretInputs{secret: c.source.Owner.Sensitive, feeds: c.inputsOfSecrets()}
	t := newTracer(c.graph.inputs)
	for _, e := range c.expressions {
		e.taint = t.of(e)
	}
	ofSecrets := newTracer(secretInputs{})
	for _, n := range c.graph.nodes {
		n.sensitive = n.sensitive || t.within(n.body, taintSecret|taintFeeds)
		n.SecretName = ofSecrets.within(n.metadata().child("name"), taintSecret) || ofSecrets.within(n.metadata().child("namespace"), taintSecret)
	}
}

// inputsOfSecrets finds the fields of the spec that go into a Secret's values. One
// that also names or labels an object is public, and so is a choice among few values.
func (c *compiler) inputsOfSecrets() [][]string {
	inputs := func(seen map[*expression]bool, into *[][]string, trees ...*tree) {
		for _, t := range trees {
			t.anyExpression(func(e *expression) bool {
				e.traceDefs(seen, func(from source) {
					if from.node == nil && len(from.path) > 0 && from.path[0] == "spec" {
						*into = append(*into, from.path)
					}
				})
				return false
			})
		}
	}
	var feeds, public [][]string
	seenFeeding, seenPublic := map[*expression]bool{}, map[*expression]bool{}
	for _, n := range c.graph.nodes {
		if isSecret(n.Kind) && n.writes() {
			inputs(seenFeeding, &feeds, n.body.child("data"), n.body.child("stringData"))
		}
		inputs(seenPublic, &public, n.metadata().child("name"), n.metadata().child("namespace"), n.metadata().child("labels"))
	}
	feeds = slices.DeleteFunc(feeds, func(path []string) bool {
		field := c.source.Owner.Variable
		for _, name := range path {
			field, _ = fieldSchema(field, name)
		}
		written := c.graph.writtenAt(path)
		return field != nil && field.Type == "boolean" || written != nil && written.ValueValidation != nil ||
			slices.ContainsFunc(public, func(other []string) bool { return slices.Equal(path, other) })
	})
	slices.SortFunc(feeds, slices.Compare)
	return slices.CompactFunc(feeds, slices.Equal)
}

// tracer follows taints from some inputs. A nil tracer gives the taints that were found when compiling.
type tracer struct {
	inputs secretInputs
	known  map[*expression]taint
}

func newTracer(inputs secretInputs) *tracer {
	return &tracer{inputs: inputs, known: map[*expression]taint{}}
}

// with adds the fields that an outer instance fills from a Secret.
func (inputs secretInputs) with(fields []FieldPath) secretInputs {
	inputs.secret = slices.Clip(inputs.secret)
	for _, field := range fields {
		inputs.secret = append(inputs.secret, anyIndex(field))
	}
	return inputs
}

// anyIndex widens a path from one item of each list on its way to all of them.
func anyIndex(path FieldPath) []string {
	names := make([]string, len(path))
	for i, step := range path {
		names[i] = cmp.Or(step.Name, anyStep)
	}
	return names
}

func (t *tracer) of(e *expression) taint {
	if t == nil {
		return e.taint
	}
	found, ok := t.known[e]
	if !ok {
		for _, from := range e.sources {
			if !from.revealed {
				found |= t.ofSource(from)
			}
		}
		t.known[e] = found
	}
	return found
}

// secretFields are where a Secret has its values. kubectl apply keeps a copy of them in that annotation.
var secretFields = [][]string{{"data"}, {"stringData"}, {"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}}

func (t *tracer) ofSource(from source) (found taint) {
	if from.node == nil {
		overlapping := func(path []string) bool { return overlap(path, from.path) }
		if slices.ContainsFunc(t.inputs.secret, overlapping) {
			found |= taintSecret
		}
		if slices.ContainsFunc(t.inputs.feeds, overlapping) {
			found |= taintFeeds
		}
		return found
	}
	if len(from.parts) > 0 {
		for _, part := range from.parts {
			// How many objects there are is no secret.
			if !part.Revealed && (!part.Counted || len(part.Path) > 0) {
				found |= t.ofSource(source{node: from.node, path: part.Path})
			}
		}
		return found
	}
	if from.node.mayBeSecret() && slices.ContainsFunc(secretFields, func(field []string) bool { return overlap(field, from.pathInObject()) }) {
		return taintSecret
	}
	from.part().anyExpression(func(e *expression) bool {
		found |= t.of(e)
		return false
	})
	return found
}

// within reports whether any expression of a tree has one of the taints.
func (t *tracer) within(body *tree, taints taint) bool {
	return body.anyExpression(func(e *expression) bool { return t.of(e)&taints != 0 })
}

// overlap reports whether one path leads to, or into, the other.
func overlap(a, b []string) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] && a[i] != anyStep && b[i] != anyStep {
			return false
		}
	}
	return true
}

// below gives the tainted fields in a copy of one of the owner's fields, which lies at path.
func (inputs secretInputs) below(field []string, taints taint, path FieldPath) []FieldPath {
	tainted := inputs.secret
	if taints&taintFeeds != 0 {
		tainted = slices.Concat(tainted, inputs.feeds)
	}
	var all []FieldPath
	for _, input := range tainted {
		if overlap(input, field) {
			all = append(all, slices.Concat(path, namesPath(beforeItems(input[min(len(field), len(input)):]))))
		}
	}
	return all
}
