package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

func TestInstancesThatShareAValueFollowAChangeOfIt(t *testing.T) {
	s := start(t)
	spec := `
schema: {spec: {tier: string | default=""}}
resources: [{id: pin, patch: ` + patchOf("board", `tier: '${schema.spec.tier == "" ? "silver" : schema.spec.tier}', "${schema.metadata.name}": here`) + `}]`
	s.define(spec)
	board := s.put("ConfigMap", "board", "")
	one, two := s.readyApp("one", ""), s.readyApp("two", "")
	s.define(s.edit(spec, "silver", "gold"))
	s.Eventually(board, `data: {tier: gold, one: here, two: here}`)
	s.Ready(one)
	s.Ready(two)

	// One instance alone cannot change what the other still wants.
	s.waitsBecause(s.app("one", "tier: lead"), "FieldManagerConflict", "data.tier")
	assert.Empty(t, s.cost(func() {}))
	s.has(board, `data: {tier: gold, one: here, two: here}`)
	s.remove(two)
	s.Eventually(board, `data: {tier: lead, one: here, two: null}`)
}

func TestAPatchStaysWhileItsSuccessorCannotNameItsTargets(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	nodes := `
- {id: source, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: source}}}
- {id: old, forEach: [{name: '${source.data.names.split(",")}'}], patch: ` + patchOf("${name}", "k: v") + `}`
	east, west := s.put("ConfigMap", "east", ""), s.put("ConfigMap", "west", "")
	source, graph := s.put("ConfigMap", "source", `data: {names: "east,west"}`), s.graph("one", nodes)
	s.Ready(graph)
	s.remove(source)
	s.notReady(graph, "source")
	s.graph("one", s.edit(nodes, "id: old", "id: renamed"))
	s.Eventually(graph, `status: {nodes: [{id: renamed}]}`)
	s.has(east, `data: {k: v}`)

	s.put("ConfigMap", "source", `data: {names: east}`)
	s.Ready(graph)
	s.has(east, `data: {k: v}`)
	s.has(west, `data: {k: null}`)
}

func TestARemovedPatchGoesThoughAnotherOnItsTargetWaits(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	board := s.put("ConfigMap", "board", "data: {contested: theirs}")
	graph := s.graph("one", `[{id: removed, patch: `+patchOf("board", "gone: x")+`}, {id: old, patch: `+patchOf("board", "kept: x")+`}]`)
	s.Ready(graph)
	s.graph("one", `[{id: renamed, patch: `+patchOf("board", "kept: x, contested: ours")+`}]`)
	s.notConverged(graph, "FieldManagerConflict")
	s.Eventually(board, `data: {gone: null, kept: x, contested: theirs}`)
}

func TestAReferenceFollowsTheOwnersOwnWrite(t *testing.T) {
	for role, writer := range map[string]string{
		"patch":    patchOf("${board.metadata.name}", "k: '${source.metadata.annotations.word}'"),
		"template": `{metadata: {name: "${board.metadata.name}"}, data: {k: "${source.metadata.annotations.word}"}}, adoptionPolicy: IfUnowned`,
	} {
		t.Run(role, func(t *testing.T) {
			s := startAlone(t)
			s.grantAll(s.Namespace)
			source := s.putWith("ServiceAccount", "name: source, annotations: {word: first}", "")
			s.put("ConfigMap", "board", "data: {other: x}")
			s.Ready(s.graph("one", `
- {id: source, ref: {apiVersion: v1, kind: ServiceAccount, metadata: {name: source}}}
- {id: board, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: board}}}
- {id: writer, `+role+`: `+writer+`}
- {id: copy, dependsOn: [writer], template: {data: {k: '${board.data.?k.orValue("")}'}}}`))
			s.Quiet()
			// The answer to the write now comes before its event, and no change of the Graph starts another pass.
			defer s.Controller.Proxy.HoldWatches(harness.Resource("configmaps"))()
			s.annotate(source, "word: second")
			s.Eventually(s.ConfigMap("copy"), `data: {k: second}`)
		})
	}
}

func TestATemplateThatBecomesAPatchTakesItsOwnFields(t *testing.T) {
	s := start(t)
	s.grant("configmaps", "*")
	s.Ready(s.graph("one", `[{id: board, template: {data: {k: first, other: x}}}]`))
	s.Ready(s.graph("one", `[{id: board, patch: `+patchOf("board", "k: second")+`}]`))
	s.has(s.ConfigMap("board"), `{data: {k: second, other: x}, `+released+`}`)

	s.define(`{schema: {spec: {word: string}}, resources: [{id: note, template: {data: {k: "${schema.spec.word}"}}}]}`)
	s.readyApp("one", "word: first")
	s.define(`{schema: {spec: {word: string}}, resources: [{id: note, patch: ` + patchOf("note", "k: '${schema.spec.word}'") + `}]}`)
	s.Eventually(s.ConfigMap("note"), released)
	// All instances apply their children under one field manager, but this was never the other's child.
	s.waitsBecause(s.app("two", "word: theirs"), "FieldManagerConflict", "data.k")
	s.readyApp("one", "word: second")
	s.has(s.ConfigMap("note"), `data: {k: second}`)
}

func TestATargetThatASecretNamesIsNotOnRecord(t *testing.T) {
	s := start(t)
	s.grantAll(s.Namespace)
	first, second := s.put("ConfigMap", "classified-first", ""), s.put("ConfigMap", "classified-second", "")
	s.put("Secret", "source", "stringData: {name: classified-first}")
	graph := s.graph("one", `
- {id: source, ref: {apiVersion: v1, kind: Secret, metadata: {name: source}}}
- {id: pin, patch: `+patchOf("${string(source.data.name)}", "k: v")+`}`)
	s.Ready(graph)
	s.has(first, `data: {k: v}`)
	assert.NotContains(t, s.json(s.Get(graph)), "classified")

	s.put("Secret", "source", "stringData: {name: classified-second}")
	s.Eventually(first, `data: {k: null}`)
	s.has(second, `data: {k: v}`)
	s.remove(s.Secret("source"))
	s.remove(graph)
	s.has(second, `data: {k: null}`)
}

func TestAContestedStatusIsNotBlamedOnItsRendering(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: host, patch: {apiVersion: fixture.test/v1, kind: Gadget, metadata: {name: theirs}, status: {host: "${schema.metadata.name}"}}}]`)
	s.put("Gadget", "theirs", "spec: {size: s}")
	one, two := s.app("one", ""), s.app("two", "")
	s.Until("one of them to report the other", func() error {
		both := s.json([]any{s.Get(one), s.Get(two)})
		return expect(strings.Contains(both, "something keeps changing the patched fields of Gadget theirs"), "they are %s", both)
	})
	s.remove(one)
	s.remove(two)
}
