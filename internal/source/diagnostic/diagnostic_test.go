package diagnostic

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/source/fieldpath"
)

func TestString(t *testing.T) {
	for want, d := range map[string]Diagnostic{
		`resource aws/db: spec.size: wrong (did you mean "x"?)`: {
			Variant: "aws", Resource: "db", Path: fieldpath.Of("spec", "variants", 0, "resources", 1, "template", "spec", "size"), Message: "wrong", Suggestion: "x",
		},
		"resource outer/inner: data: wrong": {
			Resource: "outer/inner", Path: fieldpath.Of("spec", "nodes", 0, "graph", "nodes", 1, "template", "data"), Message: "wrong",
		},
		"variant aws: when: wrong":                        {Variant: "aws", Path: fieldpath.Of("spec", "variants", 0, "when"), Message: "wrong"},
		"f:2:3: wrong; mend it":                           {Position: Position{File: "f", Line: 2, Column: 3}, Message: "wrong", Hint: "mend it"},
		"wrong (did you mean x?)":                         {Message: "wrong (did you mean x?)", Suggestion: "x"},
		`unknown field "spec.szie"; did you mean "size"?`: UnknownField(fieldpath.Of("spec", "szie"), []string{"size"}),
	} {
		assert.Equal(t, want, d.String())
	}
}

func TestSortDropsRepeats(t *testing.T) {
	first, second := Diagnostic{Position: Position{File: "f", Line: 2}, Message: "b"}, Diagnostic{Position: Position{File: "f", Line: 10}, Message: "a"}
	assert.Equal(t, []Diagnostic{first, second}, Sort([]Diagnostic{second, first, second}))
}
