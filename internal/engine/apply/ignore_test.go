package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/graph"
)

func TestIgnoredFields(t *testing.T) {
	replicas := graph.FieldPath{{Name: "spec"}, {Name: "replicas"}}
	image := graph.FieldPath{{Name: "pods"}, {Key: "name", Value: "app"}, {Name: "image"}}
	for name, c := range map[string]struct {
		path graph.FieldPath
		// hashed is the rendering as it is compared, and sent as it is applied.
		rendered, live, hashed, sent string
	}{
		"the live value stands":            {replicas, `spec: {replicas: 1, a: new}`, `spec: {replicas: 5, a: old}`, `spec: {a: new}`, `spec: {replicas: 5, a: new}`},
		"a removed field stays removed":    {replicas, `spec: {replicas: 1}`, `spec: {}`, `spec: {}`, `spec: {}`},
		"a field the template drops stays": {replicas, `spec: {}`, `spec: {replicas: 5}`, `spec: {}`, `spec: {replicas: 5}`},
		"a path through text does nothing": {replicas, `spec: text`, `spec: {replicas: 5}`, `spec: text`, `spec: text`},
		"items match by key, not by place": {
			image, `pods: [{name: app, image: a}, {name: log, image: a}]`, `pods: [{name: log, image: b}, {name: app, image: c}]`,
			`pods: [{name: app}, {name: log, image: a}]`, `pods: [{name: app, image: c}, {name: log, image: a}]`,
		},
		"a new item is created whole": {image, `pods: [{name: app, image: a}]`, `pods: [{name: log}]`, `pods: [{name: app}]`, `pods: [{name: app, image: a}]`},
		"a key may be a number": {
			graph.FieldPath{{Name: "ports"}, {Key: "port", Value: "80"}}, `ports: [{port: 80, a: 1}]`, `ports: [{port: 80, a: 2}]`, `ports: []`, `ports: [{port: 80, a: 2}]`,
		},
		"every item, matched by name": {
			graph.FieldPath{{Name: "hooks"}, {Every: true}, {Name: "ca"}}, `hooks: [{name: a, ca: x}, {name: b, ca: x}, {name: c, ca: x}]`, `hooks: [{name: b, ca: two}, {name: a, ca: one}]`,
			`hooks: [{name: a}, {name: b}, {name: c}]`, `hooks: [{name: a, ca: one}, {name: b, ca: two}, {name: c, ca: x}]`,
		},
		"an index":              {graph.FieldPath{{Name: "args"}, {Index: 1}}, `args: [a, b]`, `args: [c, d]`, `args: [a]`, `args: [a, d]`},
		"an index past the end": {graph.FieldPath{{Name: "args"}, {Index: 5}}, `args: [a]`, `args: [c]`, `args: [a]`, `args: [a]`},
	} {
		t.Run(name, func(t *testing.T) {
			rendered, child := mapOf(t, c.rendered), graph.Child{Ignore: []graph.FieldPath{c.path}}
			assert.Equal(t, mapOf(t, c.hashed), withoutFields(rendered, child.Ignore))
			assert.Equal(t, mapOf(t, c.sent), withLiveFields(rendered, mapOf(t, c.live), child.Ignore))
			assert.Equal(t, mapOf(t, c.rendered), rendered, "instances share the constant parts of a rendering")
		})
	}
}
