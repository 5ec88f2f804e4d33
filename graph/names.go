package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/internal/suggest"
)

// The variables that are not resource ids.
const (
	instanceName = "schema"
	itemName     = "each"
)

// CheckChoice accepts one of the choices, or nothing.
func CheckChoice[T ~string](value T, at Place, choices ...T) {
	if value == "" || slices.Contains(choices, value) {
		return
	}
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	at.Suggesting(suggest.Closest(string(value), names)).Errorf(CodeInvalid, "%q is not one of %s", value, Listed(names))
}

func (c *compiler) checkVariantName(name string, at Place) {
	if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
		at.Errorf(CodeInvalid, "%q is not a name for a variant: write at most 63 letters, digits, hyphens, underscores and dots", name)
	} else if c.graph.variant(name) != nil {
		at.Errorf(CodeDuplicate, "another variant is named %s", name)
	}
}
