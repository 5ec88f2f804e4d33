package graph

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// everyNamespace, written as such and not computed, makes a selector look everywhere.
const everyNamespace = "*"

// referenceSchema describes api.ExternalMetadata.
var referenceSchema = &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{
	"name":      textSchema,
	"namespace": textSchema,
	"selector": {Type: "object", Properties: map[string]*cel.Schema{
		"matchLabels": {Type: "object", Values: textSchema},
		"matchExpressions": {Type: "array", Items: &cel.Schema{Type: "object", Properties: map[string]*cel.Schema{
			"key":      textSchema,
			"operator": textSchema,
			"values":   {Type: "array", Items: textSchema},
		}}},
	}},
}}

func (c *compiler) compileReference(d *draft) {
	d.sensitive = isSecret(d.Kind)
	s, ref := d.site(inReference), d.source.ExternalRef
	c.compileCluster(d, s)
	if d.ComputedKind {
		d.typeMeta = c.tree(map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind}, textFields, s, d.bodyAt)
	}
	c.noteRegion(d.bodyAt.Field("metadata"), s.scope, referenceSchema)
	metadata, at, ok := referenceMetadata(ref, d.bodyAt)
	if !ok {
		return
	}
	spans := c.source.SelectorsSpanNamespaces || !c.graph.kind.Namespaced
	if d.Collection && d.Kind.Namespaced && metadata.Namespace == "" && !spans {
		at.Field("selector").AsKey().Warnf(CodeSelectorScope,
			`without a namespace this looks only in the instance's; state that namespace, or write namespace: "*" to look in all`)
	}
	if d.Collection && metadata.Namespace == everyNamespace {
		d.allNamespaces, metadata.Namespace = true, ""
	}
	mapping, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metadata)
	if err != nil {
		at.Errorf(CodeInvalid, "%v", err)
		return
	}
	d.body = c.tree(mapping, referenceSchema, s, at)
	d.sensitive = d.sensitive || d.body.origin&fromSecret != 0
	c.checkIdentity(d, d.body, at)
	d.allNamespaces = d.allNamespaces || d.Collection && metadata.Namespace == "" && spans

	if selector := d.body.child("selector"); selector != nil && selector.fixed {
		if _, err := parseSelector(selector.constant); err != nil {
			at.Field("selector").Errorf(CodeInvalid, "%v", err)
		}
	}
}

// referenceMetadata reads either spelling of a reference, and says where its fields are.
func referenceMetadata(ref *api.ExternalRef, at Place) (api.ExternalMetadata, Place, bool) {
	switch {
	case ref.Metadata == nil && ref.Name != "":
		spelling := fmt.Sprintf("name: %q", ref.Name)
		if ref.Namespace != "" {
			spelling += fmt.Sprintf(", namespace: %q", ref.Namespace)
		}
		at.Field("name").AsKey().Refusef(CodeOldSpelling, "name and namespace go under metadata; write metadata: {%s}", spelling)
		return api.ExternalMetadata{Name: ref.Name, Namespace: ref.Namespace}, at, true
	case ref.Metadata == nil:
		at.AsKey().Errorf(CodeMissing, "give metadata, with a name or a selector")
	case ref.Name != "" || ref.Namespace != "":
		at.AsKey().Errorf(CodeInvalid, "give name and namespace under metadata, and not beside it")
	case (ref.Metadata.Name != "") == (ref.Metadata.Selector != nil):
		at.Field("metadata").AsKey().Errorf(CodeInvalid, "give exactly one of name and selector")
	default:
		return *ref.Metadata, at.Field("metadata"), true
	}
	return api.ExternalMetadata{}, at, false
}

func parseSelector(value any) (labels.Selector, error) {
	var selector metav1.LabelSelector
	mapping, _ := value.(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(mapping, &selector); err != nil {
		return nil, fmt.Errorf("not a label selector: %w", err)
	}
	// The library goes through matchLabels in random order and stops at the first
	// mistake, so its message would differ from one walk to the next.
	for _, key := range sortedKeys(selector.MatchLabels) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: selector.MatchLabels[key]}); err != nil {
			return nil, err
		}
	}
	return metav1.LabelSelectorAsSelector(&selector)
}
