package record

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/pkg/api"
)

// kro refuses to delete an instance unless it computes the same values.
func TestInventoryIsStoredAsKroStoresIt(t *testing.T) {
	assert.Equal(t, "applyset-L6LncCc64RrsIFHi-Y1Jll4SQUdKmrw4tBO7YvXmq2M-v1", owner.ID)
	var inventory Inventory
	for _, kind := range []string{"Secret", "ServiceAccount", "ConfigMap", "Secret"} {
		inventory, _ = inventory.With(owner, schema.GroupKind{Kind: kind}, "default")
	}
	assert.Equal(t, map[string]string{
		"applyset.kubernetes.io/contains-group-kinds":  "ConfigMap,Secret,ServiceAccount",
		"applyset.kubernetes.io/additional-namespaces": "",
		"applyset.kubernetes.io/tooling":               "kro/v1.2.0+weft",
		"internal.kro.run/applyset-inventory-hash":     "sha256:PnU1OyV2F_TV0fe3wGK_V5Y1hAx_RNonFd_T3HZwdPc",
	}, inventory.Annotations(owner.ID, "weft-v1.2.0"))
}

func TestInventoryWidens(t *testing.T) {
	deployment := schema.GroupKind{Group: "apps", Kind: "Deployment"}
	base, _ := Inventory{}.With(owner, deployment, "default")
	for name, c := range map[string]struct {
		kind            schema.GroupKind
		namespace       string
		widened, spread bool
	}{
		"not for what it lists":       {deployment, "default", false, false},
		"not for the cluster's scope": {deployment, "", false, false},
		"for a kind":                  {apply.SecretKind, "default", true, false},
		"for a namespace":             {deployment, "other", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			wider, widened := base.With(owner, c.kind, c.namespace)
			assert.Equal(t, c.widened, widened)
			assert.Equal(t, c.spread, wider.Spread())
			assert.Contains(t, wider.Kinds(), c.kind)
			assert.Equal(t, []schema.GroupKind{deployment}, base.Kinds())
		})
	}
}

func TestReadInventory(t *testing.T) {
	written, _ := Inventory{}.With(owner, apply.SecretKind, "other")
	for name, c := range map[string]struct {
		key, value   string
		intact, same bool
	}{
		"as written":                          {api.AnnotationTooling, "kro/v0.9.3", true, true},
		"a kind was taken out":                {annotationKinds, "", false, false},
		"kro v0.9 wrote no hash":              {annotationHash, "", false, true},
		"kro v0.7 listed the own namespace":   {annotationNamespaces, "other, default", false, true},
		"it was copied from another ApplySet": {annotationHash, inventoryHash("applyset-other-v1", "Secret", "other"), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			annotations := written.Annotations(owner.ID, "weft-v1")
			annotations[c.key] = c.value
			read, intact := ReadInventory(objectOf(t, map[string]any{"metadata": map[string]any{"namespace": "default", "annotations": annotations}}), owner.ID)
			assert.Equal(t, c.intact, intact)
			assert.Equal(t, c.same, read.Equal(written))
		})
	}
}
