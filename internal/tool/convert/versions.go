package convert

import (
	"reflect"

	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/convert/openapi"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
)

// Without a webhook, an XRD's versions share the fields that have the same path,
// and the API server prunes the others. previousVersions does the same, except
// that the others are kept in an annotation. The referenceable version is the
// current one, since it is what Compositions read.

// declareSpec adds the spec of each served version to a definition's schema, with Crossplane's own fields.
func (x *xrd) declareSpec(schema *output.Node, working, idle []source.Field) {
	types := openapi.NewTypes()
	declare := func(version source.Node) *output.Node {
		spec := types.Declare(specOf(version))
		types.Extend(spec, working, workingComment)
		types.Extend(spec, idle, idleComment)
		return spec
	}
	schema.Set("spec", declare(x.version))
	current, alike, previous := x.version.Get("name").Text(), output.List(), output.List()
	for _, v := range x.Get("spec", "versions").Items() {
		v.Only("name", "served", "referenceable", "schema", "additionalPrinterColumns", "deprecated", "deprecationWarning", "subresources")
		switch name := v.Get("name").Text(); {
		case name == current && v.Get("deprecated").True():
			v.Get("deprecated").Note("a definition's current version cannot be marked as deprecated")
		case name == current:
		case !v.Get("served").True():
			v.Note("version %s is not served, and is left out", name)
		case reflect.DeepEqual(specOf(v).Value(), specOf(x.version).Value()):
			alike.Add(x.versionEntry(v, "name").Flow())
		default:
			previous.Add(x.versionEntry(v, "apiVersion").SetAny("dropped", x.dropped(v)).Set("spec", declare(v)))
		}
	}
	schema.SetAny("types", types.Named).SetAny("validations", openapi.Validations(specOf(x.version))).
		SetAny("additionalVersions", alike).SetAny("previousVersions", previous)
}

func specOf(version source.Node) source.Node {
	return version.Get("schema", "openAPIV3Schema", "properties", "spec")
}

// versionEntry starts the entry of another version, whose name goes under the key.
func (x *xrd) versionEntry(v source.Node, key string) *output.Node {
	name, current := v.Get("name").Text(), x.version.Get("name").Text()
	if status := v.Get("schema", "openAPIV3Schema", "properties", "status"); status.Exists() && !reflect.DeepEqual(status.Value(), x.schema("status").Value()) {
		status.Note("all versions of a definition have one status, so %s now has that of %s", name, current)
	}
	const ruleKey = "x-kubernetes-validations"
	if rules := specOf(v).Get(ruleKey); rules.Exists() && !reflect.DeepEqual(rules.Value(), specOf(x.version).Get(ruleKey).Value()) {
		rules.Unconverted("only the current version, %s, has rules on its whole spec; move these to the fields of %s", current, name)
	}
	entry := output.Map().From(v).SetText(key, name)
	if v.Get("deprecated").True() {
		entry.Set("deprecated", output.Scalar(true))
	}
	return entry
}

// dropped lists the fields of a version that do not carry over to the current one.
func (x *xrd) dropped(v source.Node) *output.Node {
	var paths []string
	var compare func(old, current source.Node, above fieldpath.Path)
	compare = func(old, current source.Node, above fieldpath.Path) {
		for _, f := range old.Get("properties").Fields() {
			path := above.With(f.Key)
			text := path.String()
			switch other := current.Get("properties", f.Key); {
			case !other.Exists():
				f.Note("%s is not in the current version, so no Composition sees it; if it was renamed, move it from dropped to renamed", text)
			case openapi.HasFields(f.Node) && openapi.HasFields(other):
				compare(f.Node, other, path)
				continue
			case openapi.Fits(f.Node, other):
				continue
			default:
				f.Unconverted("%s has another type in the current version, and is dropped; convert it with toCurrent and fromCurrent", text)
			}
			paths = append(paths, text)
		}
	}
	compare(specOf(v), specOf(x.version), nil)
	return output.Scalars(paths...)
}
