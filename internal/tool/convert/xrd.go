package convert

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"

	"example.com/weft/cel"
	manifest "example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/convert/expr"
	"example.com/weft/internal/tool/convert/openapi"
	"example.com/weft/internal/tool/convert/output"
	"example.com/weft/internal/tool/convert/source"
	"example.com/weft/pkg/api"
)

//go:embed machinery.yaml
var machineryYAML []byte

// readMachinery returns the schemas of the fields that Crossplane adds to a spec.
func readMachinery() (source.Node, error) {
	documents, problems := manifest.Parse("machinery.yaml", machineryYAML)
	if len(documents) == 0 {
		return source.Node{}, diagnostic.Err(problems)
	}
	return new(source.Report).Document(documents[0]), nil
}

// Some of Crossplane's fields go on working, and the rest are declared only so that manifests still apply.
var (
	compositeFields = []string{"compositionRef", "compositionSelector", "writeConnectionSecretToRef", "claimRef"}
	claimFields     = []string{"compositionRef", "compositionSelector", "writeConnectionSecretToRef", "resourceRef"}
	idleFields      = []string{"compositionRevisionRef", "compositionRevisionSelector", "compositionUpdatePolicy", "publishConnectionDetailsTo"}
)

// xrd is a CompositeResourceDefinition.
type xrd struct {
	source.Node
	group, kind string
	// version is the entry of spec.versions that Compositions refer to.
	version source.Node
	// legacy is set for a composite of Crossplane 1, which has no namespace and may have claims.
	legacy, namespaced bool
	machinery          source.Node
	instance           *expr.Value
	status             *cel.Schema
	compositions       []*composition
}

// readXRD returns nil for an XRD that defines no kind.
func readXRD(doc, machinery source.Node) *xrd {
	spec := doc.Get("spec")
	spec.Only("group", "names", "claimNames", "scope", "versions", "connectionSecretKeys", "metadata", "conversion",
		"defaultCompositionRef", "enforcedCompositionRef", "defaultCompositeDeletePolicy", "defaultCompositionUpdatePolicy")
	x := &xrd{Node: doc, group: spec.Get("group").Text(), kind: spec.Get("names", "kind").Text(), machinery: machinery}
	versions := spec.Get("versions").Items()
	if x.group == "" || x.kind == "" || len(versions) == 0 {
		spec.Unconverted("an XRD needs spec.group, spec.names.kind and spec.versions")
		return nil
	}
	if !isServable(spec.Get("names")) {
		return nil
	}
	x.version = versions[max(0, slices.IndexFunc(versions, func(v source.Node) bool { return v.Get("referenceable").True() }))]

	switch scope := spec.Get("scope").Text(); scope {
	case "":
		x.legacy = !strings.HasSuffix(doc.Get("apiVersion").Text(), "/v2")
		x.namespaced = !x.legacy
	case "LegacyCluster", "Cluster", "Namespaced":
		x.legacy, x.namespaced = scope == "LegacyCluster", scope == "Namespaced"
	default:
		spec.Get("scope").Unconverted("the scope %s is none of Namespaced, Cluster and LegacyCluster, and counts as Cluster", scope)
	}
	if policy := spec.Get("defaultCompositionUpdatePolicy"); policy.Text() == "Manual" {
		policy.Unconverted("instances follow each edit of a definition; to hold them, set spec.rollout or the annotation %s", api.AnnotationRevision)
	}
	if strategy := spec.Get("conversion", "strategy"); strategy.Text() == "Webhook" {
		strategy.Unconverted("Weft does not call this webhook; write what it does as renamed, toCurrent and fromCurrent under previousVersions")
	}
	x.instance, x.status = expr.Instance(x.instanceType()), openapi.Type(x.schema("status"))
	return x
}

func (x *xrd) schema(field string) source.Node {
	return x.version.Get("schema", "openAPIV3Schema", "properties", field)
}

func (x *xrd) apiVersion() string { return x.group + "/" + x.version.Get("name").Text() }

func (x *xrd) hasClaim() bool {
	return x.legacy && x.Get("spec", "claimNames").Exists() && isServable(x.Get("spec", "claimNames"))
}

// ownFields returns the fields of Crossplane's that work on in the composite, and those that do not.
func (x *xrd) ownFields() (working, idle []source.Field) {
	if !x.legacy {
		return x.machineryFields("crossplane"), nil
	}
	return x.machineryFields(compositeFields...), x.machineryFields(append(slices.Clip(idleFields), "resourceRefs", "environmentConfigRefs")...)
}

func (x *xrd) machineryFields(keys ...string) []source.Field {
	fields := make([]source.Field, len(keys))
	for i, key := range keys {
		fields[i] = source.Field{Key: key, Node: x.machinery.Get(key)}
	}
	return fields
}

// instanceType returns what a patch can read from the composite, apart from its status.
func (x *xrd) instanceType() *cel.Schema {
	spec := openapi.Type(x.schema("spec"))
	if spec.Properties == nil {
		spec = &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{}}
	}
	working, idle := x.ownFields()
	for _, f := range append(working, idle...) {
		if spec.Properties[f.Key] == nil {
			spec.Properties[f.Key] = openapi.Type(f.Node)
		}
	}
	texts := &cel.Schema{Type: "object", Values: expr.String}
	metadata := &cel.Schema{Type: "object", Required: []string{"name", "namespace", "uid"}, Properties: map[string]*cel.Schema{
		"name": expr.String, "uid": expr.String, "generateName": expr.String, "resourceVersion": expr.String, "generation": expr.Int,
		"labels": texts, "annotations": texts, "creationTimestamp": nil, "ownerReferences": nil,
	}}
	if x.namespaced {
		metadata.Properties["namespace"] = expr.String
	}
	return &cel.Schema{Type: "object", Required: []string{"apiVersion", "kind", "metadata", "spec"}, Properties: map[string]*cel.Schema{
		"apiVersion": expr.String, "kind": expr.String, "metadata": metadata, "spec": spec,
	}}
}

// header returns the start of a definition's schema, for the composite's names or the claim's.
func (x *xrd) header(names source.Node, category string, namespaced bool) *output.Node {
	names.Only("kind", "plural", "singular", "listKind", "shortNames", "categories")
	kind := servedKind(names)
	schema := output.Map().SetText("group", x.group).SetText("apiVersion", x.version.Get("name").Text()).SetText("kind", kind)
	if plural := names.Get("plural").Text(); plural != flect.Pluralize(strings.ToLower(kind)) {
		schema.SetText("plural", plural)
	}
	for field, derived := range map[string]string{"singular": strings.ToLower(kind), "listKind": kind + "List"} {
		if name := names.Get(field); name.Exists() && name.Text() != derived {
			name.Note("the %s is now %s", field, derived)
		}
	}
	if !namespaced {
		schema.SetText("scope", "Cluster")
	}
	categories := names.Get("categories").Texts()
	if !slices.Contains(categories, category) {
		categories = append(categories, category)
	}
	return schema.SetAny("shortNames", output.Scalars(names.Get("shortNames").Texts()...)).
		Set("categories", output.Scalars(categories...)).
		SetText("description", strings.TrimSpace(x.version.Get("schema", "openAPIV3Schema", "description").Text())).
		SetAny("metadata", metadata(x.Get("spec", "metadata"), output.Map()))
}

var kindSpelling = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]{0,62}$`)

// isServable says whether a definition can have the kind, and reports one that it cannot.
func isServable(names source.Node) bool {
	kind := names.Get("kind")
	ok := kindSpelling.MatchString(kind.Text())
	if !ok {
		kind.Unconverted("the kind %.80q is left out: a kind has up to 63 ASCII letters and digits, and starts with a letter", kind.Text())
	}
	return ok
}

// servedKind returns the kind in the only spelling that a definition allows.
func servedKind(names source.Node) string {
	kind := names.Get("kind").Text()
	capital := strings.ToUpper(kind[:1]) + kind[1:]
	if capital != kind {
		names.Get("kind").Unconverted("a definition's kind starts with a capital letter, so %s is now %s; change the kind in its manifests", kind, capital)
	}
	return capital
}

// metadata adds the labels and annotations of from to a mapping.
func metadata(from source.Node, to *output.Node) *output.Node {
	for _, field := range []string{"labels", "annotations"} {
		entries := output.Map()
		for _, f := range from.Get(field).Fields() {
			if !strings.HasPrefix(f.Key, "kubectl.kubernetes.io/") {
				entries.Set(f.Key, output.Scalar(f.Text()))
			}
		}
		to.SetAny(field, entries)
	}
	return to
}

// columns returns the XRD's printer columns, then those that Crossplane adds.
func (x *xrd) columns(last, lastPath string) *output.Node {
	list, seen := output.List(), map[string]bool{}
	synced := strings.NewReplacer(`"Synced"`, `"`+api.ConditionGraphResolved+`"`, `'Synced'`, `'`+api.ConditionGraphResolved+`'`)
	for _, column := range x.version.Get("additionalPrinterColumns").Items() {
		entry := output.Map().Flow()
		for _, f := range column.Fields() {
			if f.Key == "priority" {
				entry.Set(f.Key, output.Scalar(f.Value()))
			} else {
				entry.SetText(f.Key, synced.Replace(f.Text()))
			}
		}
		seen[strings.ToUpper(column.Get("name").Text())] = true
		list.Add(entry)
	}
	for _, c := range [][3]string{
		{"SYNCED", "string", `.status.conditions[?(@.type=="` + api.ConditionGraphResolved + `")].status`},
		{"READY", "string", `.status.conditions[?(@.type=="` + api.ConditionReady + `")].status`},
		{last, "string", lastPath},
		{"AGE", "date", ".metadata.creationTimestamp"},
	} {
		if !seen[c[0]] {
			list.Add(output.Map().Flow().SetText("name", c[0]).SetText("type", c[1]).SetText("jsonPath", c[2]))
		}
	}
	return list
}
