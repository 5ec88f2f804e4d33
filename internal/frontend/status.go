package frontend

import (
	"cmp"

	"example.com/weft/cel"
	"example.com/weft/graph"
)

// withOwnFields adds the fields that Weft writes to those of the author.
func withOwnFields(status *cel.Schema) *cel.Schema {
	integer, text := &cel.Schema{Type: "integer"}, &cel.Schema{Type: "string"}
	resource := &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{
		"id": text, "apiVersion": text, "kind": text, "name": text, "namespace": text,
		"count": integer, "ready": integer, "state": text, "message": text,
		"cluster": text, "uids": text, "readyAt": text,
	}}
	fields := map[string]*cel.Schema{
		"state":              text,
		"conditions":         {Type: "array", Items: graph.ConditionSchema()},
		"observedGeneration": integer,
		"graph": {Type: "object", Properties: map[string]*cel.Schema{
			"revision": integer, "variant": text, "record": text, "resources": {Type: "array", Items: resource},
		}},
	}
	for name, field := range status.Properties {
		fields[name] = cmp.Or(field, &cel.Schema{})
	}
	return &cel.Schema{Type: "object", Properties: fields}
}
