package apply

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

var mailroom = schema.GroupVersionKind{Group: "kro.run", Version: "v1alpha1", Kind: "Mailroom"}

var owner = NewOwner(mailroom, &kube.Object{Namespace: "default", Name: "hq", UID: "hq-uid"})

// manifest returns a child as an owner applies it, with its stated policy on record.
func (o Owner) manifest(child graph.Child) map[string]any { return o.desire(child).Manifest() }

func (o Owner) desire(child graph.Child) *Desired {
	return o.Desire(child, Marks{Policy: child.Deletion})
}

var (
	configMaps = kindOf("", "ConfigMap", "configmaps")
	secrets    = kindOf("", "Secret", "secrets")
)

func kindOf(group, kind, plural string) graph.Kind {
	return graph.Kind{GroupVersionKind: schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Plural: plural}
}

func mapOf(t *testing.T, text string) map[string]any {
	t.Helper()
	object := map[string]any{}
	require.NoError(t, utilyaml.Unmarshal([]byte(text), &object))
	return object
}

func objectOf(t *testing.T, content map[string]any) *kube.Object {
	t.Helper()
	content, _ = withOwnMetadata(content)
	data, err := json.Marshal(content)
	require.NoError(t, err)
	object, err := kube.Codec.Object(data)
	require.NoError(t, err)
	return object
}

// childOf returns a child named default/app.
func childOf(t *testing.T, kind graph.Kind, text string) graph.Child {
	t.Helper()
	object, metadata := withOwnMetadata(mapOf(t, text))
	object["apiVersion"], object["kind"] = kind.GroupVersion().String(), kind.Kind
	metadata["namespace"], metadata["name"] = "default", "app"
	return graph.Child{ID: "app", Kind: kind, Namespace: "default", Name: "app", Object: object, Wave: 1}
}

// appliedBy returns a manifest as it is stored when one manager owns all its fields.
func appliedBy(t *testing.T, manager string, manifest map[string]any) *kube.Object {
	t.Helper()
	stored, metadata := withOwnMetadata(manifest)
	metadata["managedFields"] = []any{map[string]any{"manager": manager, "operation": "Apply", "fieldsV1": allFields(manifest)}}
	return objectOf(t, stored)
}

func allFields(value any) map[string]any {
	object, _ := value.(map[string]any)
	fields := map[string]any{}
	for key, field := range object {
		fields["f:"+key] = allFields(field)
	}
	return fields
}

func applied(t *testing.T, child graph.Child) *kube.Object {
	t.Helper()
	return appliedBy(t, kube.ChildManager, owner.manifest(child))
}
