package backstage

import (
	"path"
)

// openAPI describes how the API server serves the kind, for the catalog's API page.
func openAPI(a api) ordered {
	parameter := func(name string) ordered {
		return ordered{{"name", name}, {"in", "path"}, {"required", true}, {"schema", ordered{{"type", "string"}}}}
	}
	collection, parameters := path.Join("/apis", a.apiVersion()), []ordered{}
	if a.namespaced {
		collection, parameters = collection+"/namespaces/{namespace}", append(parameters, parameter("namespace"))
	}
	collection += "/" + a.Plural

	object := ordered{{"$ref", "#/components/schemas/" + a.Kind}}
	list := ordered{{"type", "object"}, {"properties", ordered{{"items", ordered{{"type", "array"}, {"items", object}}}}}}
	return ordered{
		{"openapi", "3.0.3"},
		{"info", ordered{{"title", a.Kind}, {"version", a.apiVersion()}}},
		{"paths", ordered{
			{collection, ordered{
				{"parameters", parameters},
				{"get", operation("List "+a.Plural, nil, "200", list)},
				{"post", operation("Create one "+a.Kind, object, "201", object)},
			}},
			{collection + "/{name}", ordered{
				{"parameters", append(parameters, parameter("name"))},
				{"get", operation("Read one "+a.Kind, nil, "200", object)},
				{"put", operation("Replace one "+a.Kind, object, "200", object)},
				{"delete", operation("Delete one "+a.Kind, nil, "200", ordered{{"type", "object"}})},
			}},
		}},
		{"components", ordered{{"schemas", ordered{{a.Kind, a.schema}}}}},
	}
}

func operation(summary string, request ordered, status string, response ordered) ordered {
	content := func(schema ordered) member {
		return member{"content", ordered{{"application/json", ordered{{"schema", schema}}}}}
	}
	op := ordered{{"summary", summary}}
	if request != nil {
		op = append(op, member{"requestBody", ordered{{"required", true}, content(request)}})
	}
	return append(op, member{"responses", ordered{{status, ordered{{"description", "Done"}, content(response)}}}})
}
