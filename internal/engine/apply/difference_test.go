package apply

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"fields come in order": {`s: {b: 1, c: 1}`, `s: {a: 1, b: 2}`, []string{"s.a: <nil> to 1", "s.b: 1 to 2", "s.c: 1 to <nil>"}},
		"deep siblings keep their own paths": {
			`a: {b: {c: {d: 1, e: 1}}}`, `a: {b: {c: {d: 2, e: 2}}}`, []string{"a.b.c.d: 1 to 2", "a.b.c.e: 1 to 2"},
		},
		"lists of one length go item by item": {`l: [a, b]`, `l: [a, c]`, []string{"l[1]: b to c"}},
		"other lists go whole":                {`l: [a]`, `l: [a, b]`, []string{"l: [a] to [a b]"}},
		"the first label is a field":          {``, `metadata: {labels: {team: a}}`, []string{"metadata.labels.team: <nil> to a"}},
		"the server's fields do not count":    {`{status: {a: 1}, metadata: {generation: 1}}`, `metadata: {generation: 2, resourceVersion: "2"}`, nil},
		"nor do our records": {
			``, fmt.Sprintf(`metadata: {labels: {kro.run/node-id: a}, annotations: {%s: a, %s: "1"}}`, annotationApplied, annotationWave), nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			differences, err := Differences(objectOf(t, mapOf(t, c.before)), objectOf(t, mapOf(t, c.after)))
			require.NoError(t, err)
			var got []string
			for _, d := range differences {
				got = append(got, fmt.Sprintf("%s: %v to %v", d.Path, d.Before, d.After))
			}
			assert.Equal(t, c.want, got)
		})
	}
}
