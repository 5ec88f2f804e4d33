package instance

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

func TestARefusedStatusFieldCostsOnlyItself(t *testing.T) {
	invalid := func(path *field.Path) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "App"}, "a", field.ErrorList{field.Invalid(path, "x", "is wrong")})
	}
	status := field.NewPath("status")
	for name, c := range map[string]struct {
		refusal error
		kept    []string
	}{
		"a field":                    {invalid(status.Child("url")), []string{"db", "ports"}},
		"a nested field":             {invalid(status.Child("db", "host")), []string{"ports", "url"}},
		"an item":                    {invalid(status.Child("ports").Index(0)), []string{"db", "url"}},
		"all, if none is named":      {apierrors.NewRequestEntityTooLargeError("3 MB"), nil},
		"all, if it is none of them": {invalid(status), nil},
	} {
		t.Run(name, func(t *testing.T) {
			found := withoutRefused(report.Pass{Outcome: &graph.Outcome{State: api.InstanceActive, Status: map[string]any{"url": 1, "db": 1, "ports": 1}}}, c.refusal)
			assert.Equal(t, c.kept, slices.Sorted(maps.Keys(found.Outcome.Status)))
			assert.Equal(t, api.InstanceError, found.Verdict().State)
		})
	}
}
