package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

const named = `
schema:
  spec: {names: '[]string'}
  status: {all: '${parts.map(p, p.metadata.name).join(",")}'}
resources: [{id: parts, forEach: [{name: $<schema.spec.names>}], template: {metadata: {name: $<name>}, data: {owner: $<schema.metadata.name>}}}]`

func TestCollectionGrowsShrinksAndReorders(t *testing.T) {
	s := start(t)
	s.define(named)
	app := s.readyApp("one", "names: [c, a, b]")
	s.has(app, `status: {all: "c,a,b", graph: {resources: [{id: parts, count: 3, ready: 3, name: null}]}}`)
	uid := s.sameUID(s.ConfigMap("b"))
	s.readyApp("one", "names: [b, d]")
	s.has(s.ConfigMap("b"), uid)
	s.has(s.ConfigMap("b"), `metadata: {labels: {kro.run/collection-index: "0", kro.run/collection-size: "2"}}`)
	s.absent(s.ConfigMap("a"), s.ConfigMap("c"))

	s.notReady(s.app("one", "names: [d, d]"), "^parts: ")
	s.has(s.ConfigMap("b"), uid)
	s.readyApp("one", "names: []")
	s.has(app, `status: {all: "", graph: {resources: [{id: parts, count: 0, state: Ready}]}}`)
	s.absent(s.ConfigMap("b"), s.ConfigMap("d"))
}

func TestCollectionIsAProductAndReadyByItem(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- id: cells
  forEach: [{row: '${["a", "b"]}'}, {column: '${["p", "q"]}'}]
  readyWhen: ['${each.status.host != ""}']
  template: {kind: Gadget, metadata: {name: '${row}-${column}'}}
- {id: hosts, template: {data: {all: '${cells.map(c, c.status.host).join(" ")}'}}}`)
	app := s.app("one", "")
	for _, name := range []string{"a-p", "a-q", "b-q"} {
		s.PatchStatus(s.gadget(name), "host: "+name)
	}
	s.Eventually(app, `status: {graph: {resources: [{id: cells, count: 4, ready: 3, state: Waiting}]}}`)
	s.notReady(app, "^cells: .*b-p")
	s.absent(s.ConfigMap("hosts"))
	s.PatchStatus(s.gadget("b-p"), "host: b-p")
	s.Eventually(s.ConfigMap("hosts"), `data: {all: a-p a-q b-p b-q}`)
}

func TestCollectionItemIsNotTakenFromAnotherInstance(t *testing.T) {
	s := start(t)
	s.define(named)
	first := s.readyApp("first", "names: [shared]")
	second := s.app("second", "names: [shared, own]")
	s.notReady(second, "^parts: .*first")
	s.Exists(s.ConfigMap("own"))
	s.Stays(s.ConfigMap("shared"), `data: {owner: first}`)
	s.remove(first)
	s.Ready(second)
	s.has(s.ConfigMap("shared"), `data: {owner: second}`)
}

func TestCollectionInOtherNamespacesIsWatched(t *testing.T) {
	s := start(t)
	s.namespace("{{ns}}-a")
	s.define(`
crossNamespace: Allow
schema: {spec: {places: '[]string'}}
resources: [{id: copies, forEach: [{place: $<schema.spec.places>}], template: {metadata: {name: copy, namespace: $<place>}}}]`)
	app := s.app("one", "places: [{{ns}}-a, {{ns}}-b]")
	s.notReady(app, "namespace {{ns}}-b")
	s.namespace("{{ns}}-b")
	s.Ready(app)
	s.has(app, `metadata: {annotations: {applyset.kubernetes.io/additional-namespaces: "{{ns}}-a,{{ns}}-b"}}`)
	a, b := s.in("{{ns}}-a", s.ConfigMap("copy")), s.in("{{ns}}-b", s.ConfigMap("copy"))
	s.Delete(a)
	s.Exists(a)
	s.readyApp("one", "places: [{{ns}}-a]")
	s.absent(b)
	s.remove(app)
	s.absent(a)
}

func TestTwoResourcesCannotRenderOneObject(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {name: string}}
resources: [{id: a, template: {data: {k: a}}}, {id: b, template: {metadata: {name: $<schema.spec.name>}, data: {k: b}}}]`)
	s.readyApp("one", "name: b")
	s.notReady(s.app("one", "name: a"), "ConfigMap a")
	s.Stays(s.ConfigMap("a"), `data: {k: a}`)
	assert.Len(t, s.written(harness.Resource("configmaps"), harness.Named("a")), 1)
}

func TestLongInstanceNamesStayApart(t *testing.T) {
	s := start(t)
	s.define(named)
	long := strings.Repeat("long.", 40)
	first := s.readyApp(long+"a", "names: [a]")
	s.readyApp(long+"b", "names: [b]")
	label := []string{"metadata", "labels", "kro.run/instance-name"}
	assert.NotEqual(t, s.text(s.ConfigMap("a"), label...), s.text(s.ConfigMap("b"), label...))
	s.Delete(s.ConfigMap("b"))
	s.Exists(s.ConfigMap("b"))
	s.remove(first)
	s.absent(s.ConfigMap("a"))
}
