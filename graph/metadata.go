package graph

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"example.com/weft/pkg/api"
)

var (
	reservedLabels = []string{
		api.LabelOwned, api.LabelVersion, api.LabelDefinitionID, api.LabelDefinitionName, api.LabelNodeID, api.LabelShard,
		api.LabelInstanceID, api.LabelInstanceName, api.LabelInstanceNamespace, api.LabelInstanceGroup,
		api.LabelInstanceVersion, api.LabelInstanceKind, api.LabelCollectionIndex, api.LabelCollectionSize,
	}
	reservedAnnotations = []string{"internal.kro.run/apply-order", "internal.kro.run/applyset-inventory-hash"}
)

const applySetPrefix = "applyset.kubernetes.io/"

// IsReservedKey reports whether Weft writes a key of the metadata field labels or annotations.
func IsReservedKey(field, key string) bool {
	if strings.HasPrefix(key, applySetPrefix) || strings.HasPrefix(key, "internal.weft.kro.run/") {
		return true
	}
	return field == "labels" && slices.Contains(reservedLabels, key) || field == "annotations" && slices.Contains(reservedAnnotations, key)
}

const pathSegmentRule = `it may not be "." or "..", nor contain "/" or "%"`

// isPathSegment reports whether a name stays one segment of a URL's path.
func isPathSegment(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/%")
}

// identity names the object that rendered metadata stands for. A selector has no name.
func (w *walk) identity(n *node, to destination, metadata map[string]any) (Identity, *obstacle) {
	id := Identity{Cluster: to.cluster, GroupKind: to.kind.GroupKind()}
	if n.writes() || !n.Collection {
		if id.Name, _ = metadata["name"].(string); id.Name == "" {
			return id, failure("the %s has no name: metadata.name is empty", to.kind.Kind)
		}
		if !isPathSegment(id.Name) {
			return id, failure("%s is not a name: %s", w.quote(n, id.Name), pathSegmentRule)
		}
	}
	if !to.kind.Namespaced || n.allNamespaces {
		return id, nil
	}
	if id.Namespace, _ = metadata["namespace"].(string); id.Namespace == "" {
		id.Namespace = w.namespace
	}
	switch {
	case id.Namespace == "" && !w.graph.kind.Namespaced:
		return id, failure("the %s has no namespace: metadata.namespace is empty", to.kind.Kind)
	case id.Namespace == "":
		return id, failure("the %s has no namespace, and neither has the instance", to.kind.Kind)
	case !isPathSegment(id.Namespace):
		return id, failure("%s is not a namespace: %s", w.quote(n, id.Namespace), pathSegmentRule)
	}
	return id, nil
}

// complete turns a rendered template into Child.Object. It copies what it
// changes, since the constant parts of a rendering belong to the Program.
func (w *walk) complete(it *item, object map[string]any) (map[string]any, *obstacle) {
	n, id := it.node, it.identity
	if n.body.fixed {
		object = maps.Clone(object)
	}
	metadata, _ := object["metadata"].(map[string]any)
	if n.body.child("metadata").fixed {
		metadata = maps.Clone(metadata)
		object["metadata"] = metadata
	}
	delete(metadata, "namespace")
	if id.Namespace != "" {
		metadata["namespace"] = id.Namespace
	}
	var propagated api.MetadataPropagation
	if n.Role == RoleTemplate {
		propagated = w.graph.propagation
	}
	w.completeKeys(metadata, "labels", propagated.Labels)
	w.completeKeys(metadata, "annotations", propagated.Annotations)
	if isSecret(it.kind) {
		return object, w.foldStringData(n, object)
	}
	return object, nil
}

// completeKeys adds the propagated keys that a template does not set. It drops
// computed keys that are Weft's, such as copying an instance's labels brings along.
func (w *walk) completeKeys(metadata map[string]any, field string, propagated []string) {
	keys, _ := metadata[field].(map[string]any)
	copied := false
	edit := func() map[string]any {
		if !copied {
			own := make(map[string]any, len(keys)+len(propagated))
			maps.Copy(own, keys)
			metadata[field], copied = own, true
		}
		return metadata[field].(map[string]any)
	}
	for key := range keys {
		if IsReservedKey(field, key) {
			delete(edit(), key)
		}
	}
	inherited, _ := w.metadata[field].(map[string]any)
	for _, key := range propagated {
		if _, set := keys[key]; !set && inherited[key] != nil {
			edit()[key] = inherited[key]
		}
	}
}

// foldStringData does what the API server would, so that a Secret can be compared with the live one.
func (w *walk) foldStringData(n *node, secret map[string]any) *obstacle {
	plain, _ := secret["stringData"].(map[string]any)
	given, _ := secret["data"].(map[string]any)
	delete(secret, "stringData")
	if len(plain) == 0 && len(given) == 0 {
		return nil
	}
	data := make(map[string]any, len(plain)+len(given))
	maps.Copy(data, given)
	for key, value := range plain {
		text, isText := value.(string)
		if !isText && value != nil {
			return failure("each value of stringData must be text")
		}
		data[key] = w.encode(text)
	}
	for key := range n.passwords {
		delete(data, key)
	}
	secret["data"] = data
	return nil
}

// encode remembers long texts, or a large constant would be copied for each item of a collection.
func (w *walk) encode(text string) string {
	const long = 1024
	if len(text) < long {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	if w.encoded == nil {
		w.encoded = map[string]string{}
	}
	if w.encoded[text] == "" {
		w.encoded[text] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return w.encoded[text]
}
