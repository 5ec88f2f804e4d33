package convert

import (
	"cmp"
	"slices"

	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

const (
	secretRef = "writeConnectionSecretToRef"
	// secretStatus is the status field in which a composite tells its claim, or
	// the composite above it, where its connection details are.
	secretStatus = "connectionSecretRef"
	secretType   = "connection.crossplane.io/v1alpha1"
)

// secretPlace returns the name and the namespace of the composite's Secret.
func (v *variant) secretPlace() (name, namespace *expr.Value) {
	metadata, ref := v.xrd.instance.Field("metadata"), v.xrd.instance.Field("spec", secretRef)
	name, namespace = ref.Field("name"), ref.Field("namespace")
	if fallback := v.Get("spec", "writeConnectionSecretsToNamespace").Text(); v.xrd.legacy && fallback != "" {
		return name.Or(metadata.Field("uid")), namespace.Or(expr.Text(fallback))
	}
	if v.xrd.legacy {
		return name, namespace
	}
	// In Crossplane 2 it is the function that makes the Secret.
	v.secretRef.Only("name", "namespace", "patches")
	given := expr.FromSource(v.secretRef)
	for _, n := range v.secretRef.Get("patches").Items() {
		if p := v.parsePatch(n, &resource{}); p != nil && p.from == composite {
			v.apply(given, p, reader{})
		} else {
			n.Unconverted("only a patch from the composite can name the Secret, so this one is left out")
		}
	}
	name = name.Or(given.Get(expr.Keys("name"))).Or(expr.Concat(metadata.Field("name"), expr.Text("-connection")))
	if v.xrd.namespaced {
		return name, metadata.Field("namespace")
	}
	return name, namespace.Or(given.Get(expr.Keys("namespace")))
}

// connection returns the Secret with the composite's connection details, after
// the references that it reads. It adds the Secret's place to the status.
func (v *variant) connection(status *expr.Tree) []*output.Node {
	secret := &expr.Tree{}
	var nodes []*output.Node
	for _, r := range v.resources {
		nodes = append(nodes, v.addDetails(secret, r)...)
	}
	if secret.Value() == nil {
		return nil
	}
	name, namespace := v.secretPlace()
	if namespace == nil {
		v.Unconverted("the connection details are left out, since nothing gives their Secret a namespace")
		return nil
	}
	id := v.ids.Take("connectionSecret")
	entry := output.Map().From(v.Node).SetText("id", id)
	if wanted := name.Needing(namespace); !wanted.Sure() {
		entry.Set("includeWhen", output.List(output.CEL(wanted.Exists())))
	}
	for field, value := range map[string]*expr.Value{"apiVersion": expr.Text("v1"), "kind": expr.Text("Secret"), "type": expr.Text(secretType)} {
		set(secret, v.Node, value, field)
	}
	set(secret, v.Node, name.Required(), "metadata", "name")
	if !v.xrd.namespaced {
		set(secret, v.Node, namespace.Required(), "metadata", "namespace")
	}
	secret.Lead(nil, "apiVersion", "kind", "metadata", "type")
	secret.Settle(harmlessWhenEmpty)
	for _, field := range []string{"name", "namespace"} {
		set(status, v.Node, expr.Code(expr.String, id+".metadata."+field), secretStatus, field)
	}
	return append(nodes, entry.Set("template", output.Tree(secret, (*expr.Value).InTemplate)))
}

// addDetails adds a resource's connection details to the Secret, and returns the reference to the resource's own, if they need it.
func (v *variant) addDetails(secret *expr.Tree, r *resource) []*output.Node {
	var nodes []*output.Node
	var data *expr.Value
	allowed := v.xrd.Get("spec", "connectionSecretKeys").Texts()
	for _, detail := range r.details {
		detail.Only("name", "type", "fromConnectionSecretKey", "fromFieldPath", "value")
		kind, key := detailType(detail), detail.Get("fromConnectionSecretKey").Text()
		name := cmp.Or(detail.Get("name").Text(), key)
		switch {
		case name == "":
			detail.Unconverted("the connection detail has no name, and is left out")
		case len(allowed) > 0 && !slices.Contains(allowed, name):
			detail.Note("%s is not among the XRD's connectionSecretKeys, so it stays out of the Secret", name)
		case kind == "FromValue":
			set(secret, detail, expr.Text(detail.Get("value").Text()), "stringData", name)
		case kind == "FromFieldPath":
			if value := v.detailField(r, detail); value != nil {
				set(secret, detail, value, "stringData", name)
			}
		case kind == "FromConnectionSecretKey" && key != "":
			if data == nil {
				nodes, data = v.ownSecret(r)
			}
			if data == nil {
				detail.Note("%s is never set, since %s has no %s", name, r.title(), secretRef)
				continue
			}
			set(secret, detail, data.Field(key), "data", name)
		default:
			detail.Unconverted("the connection detail needs one of fromConnectionSecretKey, fromFieldPath and value, and is left out")
		}
	}
	return nodes
}

func detailType(detail source.Node) string {
	switch {
	case detail.Get("type").Exists():
		return detail.Get("type").Text()
	case detail.Get("value").Exists():
		return "FromValue"
	case detail.Get("fromFieldPath").Exists() && !detail.Get("fromConnectionSecretKey").Exists():
		return "FromFieldPath"
	}
	return "FromConnectionSecretKey"
}

func (v *variant) detailField(r *resource, detail source.Node) *expr.Value {
	path, ok := readPath(detail.Get("fromFieldPath"))
	if !ok {
		return nil
	}
	value := v.live(r).Get(path...)
	switch {
	case value == nil:
		detail.Unconverted("%s has no field %s, so the connection detail is left out", r.gvk.Kind, path)
	case value.Kind() == "object" || value.Kind() == "array":
		return value.Then(expr.String, "json.marshal("+value.CEL()+")")
	}
	return value
}

// ownSecret returns a reference to the Secret that a resource writes, and that Secret's data. Both are nil if it writes none.
func (v *variant) ownSecret(r *resource) ([]*output.Node, *expr.Value) {
	declared := v.desired(r, expr.Keys("spec", secretRef), reader{})
	ref := expr.Resource(r.id, nil).Field("spec", secretRef)
	if declared == nil {
		if v.desired(r, expr.Keys("spec", "forProvider"), reader{}) != nil || isBuiltin(r.gvk.Group) {
			return nil, nil
		}
		// Without forProvider it is a composite, whose Composition may pick the place.
		// One with no connection details lacks the field, so its type must not be checked.
		ref = expr.Resource("dyn("+r.id+")", nil).Field("status", secretStatus)
	}
	id := v.ids.Take(r.id + "Secret")
	place := output.Map().Set("name", output.CEL(ref.Field("name").CEL()))
	if !v.xrd.namespaced {
		place.Set("namespace", output.CEL(ref.Field("namespace").CEL()))
	}
	node := reference(id, "v1", "Secret", place).From(r.Node)
	if !v.desired(r, expr.Keys("spec", secretRef, "name"), reader{}).Sure() {
		node.Set("includeWhen", output.List(output.CEL(ref.Field("name").Exists())))
	}
	return []*output.Node{node}, expr.Resource(id, nil).If("present(" + id + ")").Field("data")
}
