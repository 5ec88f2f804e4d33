package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

func TestPatchAddsAndTakesBackOnlyItsOwnFields(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {boards: "[]string", shown: boolean | default=true}}
resources:
- id: pins
  includeWhen: [$<schema.spec.shown>]
  forEach: [{board: $<schema.spec.boards>}]
  patch: ` + patchOf("$<board>", `"$<schema.metadata.name>": here`) + `
- {id: after, dependsOn: [pins], template: {metadata: {name: after-$<schema.metadata.name>}}}`)
	east, west := s.put("ConfigMap", "east", "data: {own: x}"), s.ConfigMap("west")
	one := s.app("one", "boards: [east, west]")
	s.notReady(one, "ConfigMap west to exist")
	s.has(east, `data: {one: here}`)
	s.absent(west, s.ConfigMap("after-one"))
	s.put("ConfigMap", "west", "")
	s.Ready(one)
	two := s.readyApp("two", "boards: [east]")

	assert.Empty(t, s.cost(func() { s.annotate(east, "noise: x") }))
	s.Patch(east, `data: {one: null}`)
	s.Eventually(east, `data: {one: here}`)
	s.readyApp("one", "boards: [west]")
	s.has(east, `data: {own: x, one: null, two: here}`)
	s.readyApp("one", "boards: [west], shown: false")
	s.has(west, `data: {one: null}`)
	s.remove(east)
	s.notReady(two, "east to exist")
	s.remove(two)
	s.absent(east)
	assert.NotContains(t, s.written(harness.Verb("delete")), "west")
}

func TestPatchFollowsEveryChangeOfAValue(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {version: string, args: "[]string", nodes: "map[string]string"}}
resources:
- id: tune
  patch:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {version: $<schema.spec.version>}}
    spec:
      template:
        spec:
          nodeSelector: $<schema.spec.nodes>
          containers:
          - name: app
            args: $<schema.spec.args>
            resources: {limits: {cpu: "0.5"}}
            env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]`)
	web := s.put("Deployment", "web", `spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {`+oneContainer+`}}}`)
	s.readyApp("one", `version: "1.1", args: [a, b], nodes: {disk: ssd, zone: east}`)
	assert.Empty(t, s.cost(func() { s.annotate(web, "noise: x") }), "the server has normalised the quantity, and given the fieldRef a default")

	s.readyApp("one", `version: "1.10", args: [a, b], nodes: {disk: ssd, zone: east}`)
	s.has(web, `metadata: {labels: {version: "1.10"}}`)
	s.readyApp("one", `version: "1.10", args: [a], nodes: {disk: ssd, zone: east}`)
	assert.NotContains(t, s.json(s.Get(web).Object["spec"]), `"b"`)
	s.readyApp("one", `version: "1.10", args: [a], nodes: {disk: ssd}`)
	s.has(web, `spec: {template: {spec: {nodeSelector: {zone: null}}}}`)
}

func TestPatchYieldsToTheOwnerOfAField(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: pin, patch: ` + patchOf("board", "k: ours") + `}]`)
	board := s.put("ConfigMap", "board", "data: {k: theirs}")
	app := s.app("one", "")
	s.Eventually(app, `status: {conditions: [{type: Ready, reason: FieldManagerConflict, message: "~data.k"}]}`)
	s.has(board, `data: {k: theirs}`)
	s.Patch(board, `data: {k: null}`)
	s.Ready(app)
	s.has(board, `data: {k: ours}`)
}

func TestPatchOfAStatus(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: host, patch: {apiVersion: fixture.test/v1, kind: Gadget, metadata: {name: theirs}, status: {host: ours}}}]`)
	gadget := s.put("Gadget", "theirs", "spec: {size: s}")
	s.PatchStatus(gadget, `{host: earlier, size: s}`)
	app := s.readyApp("one", "")
	s.has(gadget, `status: {host: ours, size: s}`)
	s.remove(app)
	s.has(gadget, `{spec: {size: s}, status: {host: null, size: s}}`)
}

func TestRenamedPatchKeepsItsFieldsMeanwhile(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	board := s.put("ConfigMap", "board", "")
	graph := s.graph("one", `[{id: old, patch: `+patchOf("board", "k: first, extra: x")+`}]`)
	s.Ready(graph)
	s.has(graph, `status: {contributions: [{kind: ConfigMap, name: board, fieldManager: "~^kro-graphengine.patch."}]}`)
	s.graph("one", `[{id: source, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: source}}}, {id: renamed, patch: `+patchOf("board", "k: '${source.data.k}'")+`}]`)
	s.notReady(graph, "source")
	s.has(board, `data: {k: first}`)
	s.put("ConfigMap", "source", "data: {k: second}")
	s.Ready(graph)
	s.has(board, `data: {k: second, extra: null}`)

	s.grant("configmaps", "get")
	s.Delete(graph)
	s.notConverged(graph, "ReleaseFailed")
	s.grant("configmaps", "*")
	s.Gone(graph)
	s.has(board, `data: {k: null}`)
}

func TestTwoPatchesOfOneOwnerDoNotTakeTurns(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {a: boolean, b: boolean}}
resources:
- {id: a, includeWhen: [$<schema.spec.a>], patch: ` + patchOf("board", "k: a") + `}
- {id: b, includeWhen: [$<schema.spec.b>], patch: ` + patchOf("board", "k: b") + `}`)
	board := s.put("ConfigMap", "board", "")
	app := s.app("one", "a: true, b: true")
	s.waitsBecause(app, "FieldManagerConflict", "the patch [ab] sets data.k of ConfigMap board to another value")
	s.Quiet()
	settled := s.text(board, "data", "k")
	s.annotate(board, "noise: x")
	s.Stays(board, `data: {k: `+settled+`}`)

	s.readyApp("one", "a: true, b: false")
	s.has(board, `data: {k: a}`)
	since := time.Now()
	s.readyApp("one", "a: false, b: true")
	s.has(board, `data: {k: b}`)
	for _, write := range s.Requests(harness.Since(since), harness.Writes, harness.Named("board"))[:2] {
		assert.Contains(t, string(write.Body), `"k":"b"`, "the field is taken before the other patch is withdrawn, so it is never missing")
	}
}

func TestTwoPatchesThatAgreeFollowTheirSource(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: source, externalRef: {}}
- {id: a, patch: ` + patchOf("board", "k: $<source.data.k>") + `}
- {id: b, patch: ` + patchOf("board", "k: $<source.data.k>") + `}`)
	board, app := s.put("ConfigMap", "board", ""), s.app("one", "")
	// Each change is a conflict between the two at first, and none is a disagreement.
	for _, value := range []string{"east", "west", "east", "west", "east", "west"} {
		s.put("ConfigMap", "source", "data: {k: "+value+"}")
		s.Eventually(board, "data: {k: "+value+"}")
		s.Ready(app)
	}
}
