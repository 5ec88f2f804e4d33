package graph

import (
	"cmp"
	"context"
	"slices"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

const replaceWithOrphan = "updatePolicy Replace deletes the object, which deletionPolicy Orphan forbids"

func (c *compiler) compilePolicies(d *draft) {
	CheckChoice(d.Adoption, d.at.Field("adoptionPolicy"), api.AdoptNever, api.AdoptIfUnowned)
	CheckChoice(d.Update, d.at.Field("updatePolicy"), api.UpdateApply, api.UpdateCreateOnly, api.UpdateReplace)

	d.Deletion, d.deletion = cmp.Or(d.source.DeletionPolicy, c.source.DeletionPolicy), c.defaultDeletion
	if d.source.DeletionPolicy != "" {
		d.deletion = c.deletionPolicy(d.source.DeletionPolicy, site{use: inPolicy, section: d.section, scope: d.level.scope, names: d.level.names}, d.at.Field("deletionPolicy"))
	}
	if d.Update == api.UpdateReplace && d.Deletion == api.DeletionOrphan {
		d.at.Field("updatePolicy").Errorf(CodeInvalid, "%s; change one of them on this resource", replaceWithOrphan)
	}

	for i, text := range d.source.IgnoreFields {
		if path := ignoredField(text, d.node, d.at.Field("ignoreFields").Item(i)); path != nil {
			d.ignore = append(d.ignore, path)
		}
	}
}

var deletionPolicies = []api.DeletionPolicy{api.DeletionDelete, api.DeletionConfirm, api.DeletionProtect, api.DeletionOrphan}

// deletionPolicy gives nil if the author stated none.
func (c *compiler) deletionPolicy(policy api.DeletionPolicy, s site, at Place) *tree {
	if policy == "" {
		return nil
	}
	t := c.tree(string(policy), textSchema, s, at)
	if t.fixed {
		CheckChoice(policy, at, deletionPolicies...)
	} else if given := t.expression.Type(); !isUntyped(given.Schema) && given.Schema.Type != "string" && t.expression.Fits(textSchema) == nil {
		at.Errorf(CodeType, `must give "Delete", "Confirm", "Protect" or "Orphan", but this is %s`, given.Name)
	}
	return t
}

// ignoredField reads one entry of ignoreFields. It gives nil after a mistake.
func ignoredField(text string, n *node, at Place) FieldPath {
	path, err := parseFieldPath(text)
	if err != nil {
		at.Errorf(CodeInvalid, `%q is not a path such as spec.replicas, metadata.labels["a.b/c"] or spec.containers[name=app].image: %v`, text, err)
		return nil
	}
	if path[len(path)-1].Every {
		at.Errorf(CodeInvalid, "%s ends in [*]; name a field of the items after it, or ignore the whole list as %s", path, path[:len(path)-1])
		return nil
	}
	if slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, path.String()) {
		at.Errorf(CodeInvalid, "%s says which object this is, and cannot be ignored", path)
		return nil
	}
	if len(path) == 3 && path[0].Name == "metadata" && IsReservedKey(path[1].Name, path[2].Name) {
		at.Errorf(CodeReserved, "Weft writes %s itself, so it cannot be ignored", path[2].Name)
		return nil
	}
	if !checkPath(path, n.Kind.Schema, at) {
		return nil
	}
	if isSecret(n.Kind) && path[0].Name == "stringData" {
		path[0].Name = "data"
	}
	return path
}

// CheckField reports whether a chain of field names can lead anywhere in an object, and returns the field's schema.
func CheckField(names []string, s *cel.Schema, at Place) (*cel.Schema, bool) {
	if !checkPath(namesPath(names), s, at) {
		return nil, false
	}
	for _, name := range names {
		s, _ = fieldSchema(s, name)
	}
	return s, true
}

// checkPath reports whether a path can lead anywhere in an object.
func checkPath(path FieldPath, s *cel.Schema, at Place) bool {
	for i, step := range path {
		if isUntyped(s) {
			return true
		}
		wanted := "object"
		if step.Name == "" {
			wanted = "array"
		}
		if s.Type != wanted {
			at.Errorf(CodeType, "%s is %s, so %s cannot follow it", cmp.Or(path[:i].String(), "the object"), typeWords[s.Type], path[i:i+1])
			return false
		}
		if step.Name == "" {
			s = s.Items
		}
		name := cmp.Or(step.Name, step.Key)
		field, known := fieldSchema(s, name)
		if name != "" && !known {
			reportUnknownField(name, s, at)
			return false
		}
		if step.Name != "" {
			s = field
		}
	}
	return true
}

// DeletionPolicies returns the policy that each template of the common part and
// of a variant has for an instance. It is empty where the author stated none. An id whose
// expression fails is left out.
func (g *Program) DeletionPolicies(instance map[string]any, variant string) map[string]api.DeletionPolicy {
	w := newWalk(context.Background(), g, Instance{Object: instance}, nil)
	policies := map[string]api.DeletionPolicy{}
	for _, n := range g.nodes {
		if n.Role != RoleTemplate || n.Variant != "" && n.Variant != variant {
			continue
		}
		if policy, stop := w.deletionPolicy(n); stop == nil {
			policies[n.ID] = policy
		}
	}
	return policies
}

func (w *walk) deletionPolicy(n *node) (api.DeletionPolicy, *obstacle) {
	if n.deletion == nil {
		return "", nil
	}
	value, stop := w.render(n.deletion, n)
	if stop != nil {
		return "", stop
	}
	text, _ := value.(string)
	if policy := api.DeletionPolicy(text); slices.Contains(deletionPolicies, policy) {
		return policy, nil
	}
	return "", failure("deletionPolicy must be Delete, Confirm, Protect or Orphan, but is %s", w.quote(n, text))
}
