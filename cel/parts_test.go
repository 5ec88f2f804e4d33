package cel

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPartsFollowItemsThroughMacros(t *testing.T) {
	for source, want := range map[string]string{
		`replicas[0].status.writeService`:                                             "*.status.writeService",
		`replicas.map(r, r.metadata.name)`:                                            "*.metadata.name count",
		`replicas.filter(r, has(r.status)).map(r, r.?kind)`:                           "*.kind *.status count",
		`replicas.map(r, [r.metadata])[0][0].name`:                                    "*.metadata.name count",
		`replicas.sortBy(r, r.kind)[0].apiVersion`:                                    "*.apiVersion *.kind count",
		`(schema.spec.tls ? replicas[0] : replicas[1]).kind`:                          "*.kind",
		`cel.bind(replicas, replicas[0].metadata, replicas.name)`:                     "*.metadata.name",
		`replicas.transformList(i, r, r.kind)`:                                        "*.kind count",
		`replicas.map(r, {"a": r.status})[0].a.readService`:                           "*.status count",
		`replicas.map(r, r.metadata.labels[schema.spec.name])`:                        "*.metadata.labels.* count",
		`replicas.exists(r, r == database)`:                                           "* count",
		`replicas.map(r, reveal(r.kind))`:                                             "count reveal*.kind",
		`size(replicas)`:                                                              "count",
		`json.marshal(replicas)`:                                                      "",
		`cel.bind(a, replicas + replicas, cel.bind(b, a + a + a, b + b + b))[0].kind`: "",
	} {
		var got []string
		for _, part := range expr(t, source).Parts() {
			text := strings.Join(part.Path, ".")
			switch {
			case part.Variable != "replicas":
				continue
			case part.Counted:
				text = "count" + text
			case part.Revealed:
				text = "reveal" + text
			}
			got = append(got, text)
		}
		slices.Sort(got)
		assert.Equal(t, strings.Split(want, " "), slices.Compact(got), source)
	}
}
