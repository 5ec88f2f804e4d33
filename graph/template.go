package graph

import (
	"slices"
	"strings"

	"example.com/weft/cel"
)

// compileTemplate compiles a template or a patch.
func (c *compiler) compileTemplate(d *draft) {
	u := inTemplate
	if d.Role == RolePatch {
		u = inPatch
	}
	s, at := c.compileForEach(d, u), d.bodyAt
	c.compileCluster(d, s)
	c.noteRegion(at, s.scope, d.Kind.Schema)
	if d.mapping == nil {
		return
	}
	metadata, ok := d.mapping["metadata"].(map[string]any)
	if !ok {
		at.Field("metadata").Errorf(CodeMissing, "must be a mapping with a name; expressions may fill its fields")
		delete(d.mapping, "metadata")
	}
	if d.Kind.Kind == "" && !d.ComputedKind {
		// Whatever is wrong with these two has been said.
		delete(d.mapping, "apiVersion")
		delete(d.mapping, "kind")
	}
	if isSecret(d.Kind) && d.Role == RoleTemplate {
		takePasswords(d, s, at)
	}
	d.body = c.tree(d.mapping, d.Kind.Schema, s, at)
	if d.ComputedKind {
		d.typeMeta = typeMetaOf(d.body)
	}
	d.sensitive = isSecret(d.Kind) || d.body.origin&fromSecret != 0
	if isSecret(d.Kind) {
		refuseSeededValues(d, at)
	}
	if ok {
		c.checkTemplateMetadata(d, metadata, at.Field("metadata"))
	}
}

// takePasswords moves the keys that random.password fills out of a Secret's template.
func takePasswords(d *draft, s site, at Place) {
	stringData, _ := d.mapping["stringData"].(map[string]any)
	data, _ := d.mapping["data"].(map[string]any)
	for key, value := range stringData {
		text, _ := value.(string)
		e, problems := s.scope.Compile(text)
		if e == nil || len(problems) > 0 {
			continue
		}
		i := slices.IndexFunc(e.Calls(), func(call cel.Call) bool { return call.Function == cel.FuncPassword && call.Whole })
		if i < 0 {
			continue
		}
		if computed, _ := s.scope.Compile(key); computed != nil {
			at.Field("stringData", key).AsKey().Errorf(CodeMisplaced, "the key of a password cannot hold an expression, since a new key would mean a new password")
		} else if _, twice := data[key]; twice {
			at.Field("data", key).AsKey().Errorf(CodeDuplicate, "stringData fills this key with a password")
		}
		if d.passwords == nil {
			d.passwords = map[string]int{}
		}
		d.passwords[key] = e.Calls()[i].Length
		delete(stringData, key)
	}
}

// refuseSeededValues notes the keys of a Secret that anybody could work out. A
// value that gives all keys at once is noted under the name of its field.
func refuseSeededValues(d *draft, at Place) {
	for _, field := range []string{"data", "stringData"} {
		d.body.child(field).visit(at.Field(field), func(e *expression, at Place) {
			if e.origin&fromSeed != 0 {
				at.Refusef(CodeWeakSecret, "anyone who knows the seed can compute random.seededString, and it repeats every 8 characters; use random.password, which keeps the live value")
				d.seeded = append(d.seeded, at.path[len(at.path)-1].Name)
			}
		})
	}
}

func (c *compiler) checkTemplateMetadata(d *draft, metadata map[string]any, at Place) {
	for _, field := range []string{"labels", "annotations"} {
		keys, _ := metadata[field].(map[string]any)
		for key := range keys {
			if strings.HasPrefix(key, applySetPrefix) {
				// kro accepts these.
				at.Field(field, key).AsKey().Warnf(CodeReserved, "Weft keeps its inventory in such keys, so this one is dropped; remove it")
			} else if IsReservedKey(field, key) {
				at.Field(field, key).AsKey().Errorf(CodeReserved, "Weft writes this key itself; remove it, or choose another")
			}
		}
	}
	compiled := d.body.child("metadata")
	switch {
	case metadata["name"] != nil:
	case d.Role == RolePatch:
		at.AsKey().Errorf(CodeMissing, "give the name of the object to patch")
	case metadata["generateName"] != nil:
		at.Field("generateName").AsKey().Refusef(CodeRequired, "an object is known by its name, so generateName cannot stand in for it; give a name")
	default:
		at.AsKey().Warnf(CodeRequired, "name is required, so this object cannot be created")
	}
	c.checkIdentity(d, compiled, at)

	identity := d.identityTrees()
	some := func(f func(*expression) bool) bool {
		return slices.ContainsFunc(identity, func(t *tree) bool { return t.anyExpression(f) })
	}
	if some(func(e *expression) bool { return e.broken }) {
		return
	}
	for _, dimension := range d.dimensions {
		if !some(func(e *expression) bool { return e.reads(dimension.name) }) {
			at.Field("name").Errorf(CodeDuplicate, "neither name nor namespace uses the iterator %s, so several items would be one object", dimension.name)
		}
	}
}

// checkIdentity checks the name and namespace of a template or a reference.
func (c *compiler) checkIdentity(d *draft, metadata *tree, at Place) {
	name, namespace := metadata.child("name"), metadata.child("namespace")
	name.visit(at.Field("name"), func(e *expression, at Place) {
		for _, call := range e.Calls() {
			if call.Function == cel.FuncOmit {
				at.from(e.String(), call.Offset).Errorf(CodeMisplaced, "a name cannot be omitted; use includeWhen to leave the object out")
			}
		}
	})
	for field, t := range map[string]*tree{"name": name, "namespace": namespace} {
		if t == nil {
			continue
		}
		if text, _ := t.constant.(string); text != "" && !isPathSegment(text) {
			at.Field(field).Errorf(CodeInvalid, "%q is not a %s: %s", text, field, pathSegmentRule)
		}
	}

	stated := namespace != nil && (!namespace.fixed || namespace.constant != nil && namespace.constant != "")
	switch {
	case stated && d.kindKnown() && !d.Kind.Namespaced:
		// A reference finds the same object with or without it.
		at.Field("namespace").AsKey().add(d.Role == RoleReference, CodeMisplaced, d.Kind.Kind+" is cluster-scoped; remove the namespace")
	case !stated && d.Kind.Namespaced && !c.graph.kind.Namespaced && (d.writes() || !d.Collection):
		at.AsKey().Errorf(CodeMissing, "give a namespace: %s is namespaced, and a cluster-scoped instance has none to pass on", d.Kind.Kind)
	}
}

// checkPatch refuses a patch that would decide whether its target exists, or that one request cannot carry.
func checkPatch(d *draft) {
	metadata, ok := d.mapping["metadata"].(map[string]any)
	if !ok {
		return
	}
	var fields []string
	for _, field := range sortedKeys(metadata) {
		switch field {
		case "name", "namespace":
		case "ownerReferences", "finalizers", "deletionTimestamp", "uid":
			d.bodyAt.Field("metadata", field).AsKey().Errorf(CodeMisplaced, "a patch has no say in when its target goes, so it cannot set %s", field)
			fallthrough
		default:
			fields = append(fields, "metadata."+field)
		}
	}
	if d.body.child("metadata").hasComputedKeys() || d.body.hasComputedKeys() {
		d.bodyAt.AsKey().Errorf(CodeMisplaced, "the names of a patch's own fields, and of those of its metadata, cannot hold expressions")
	}
	for _, field := range sortedKeys(d.mapping) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, field) {
			fields = append(fields, field)
		}
	}
	switch _, status := d.mapping["status"]; {
	case status && len(fields) > 0:
		d.bodyAt.Field("status").AsKey().Errorf(CodeInvalid, "status is written apart from the rest of an object; move %s to a second patch", Listed(fields))
	case !status && len(fields) == 0:
		d.bodyAt.AsKey().Errorf(CodeMissing, "this only names an object; give the fields to set on it")
	}
}
