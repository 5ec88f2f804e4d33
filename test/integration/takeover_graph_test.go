package integration

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"

	"example.com/weft/test/internal/harness"
)

var graphTakeovers = map[string]func(*scene) (check func()){
	"changes nothing": func(s *scene) func() {
		graph := s.graphLeftByKro("v")
		same, board := s.sameUID(s.ConfigMap("a")), s.sameVersion(s.ConfigMap("board"))
		return func() {
			s.Eventually(graph, `status: {nodes: [{id: a, state: Ready}], managedResources: [{name: a, uid: "~."}], contributions: [{name: board}], conditions: [{type: Ready, status: "True"}]}`)
			s.has(s.ConfigMap("a"), same)
			s.has(s.ConfigMap("board"), board)
			s.graph("one", `[{id: a, template: {data: {other: x}}}]`)
			s.Eventually(s.ConfigMap("a"), `data: {k: null, other: x}`)
			s.Eventually(s.ConfigMap("board"), `data: {own: x, pin: null}`)
		}
	},
	"is held until approved": func(s *scene) func() {
		graph := s.graphLeftByKro("drifted", "leftover")
		return func() {
			s.notReady(graph, "weft.kro.run/takeover")
			s.Stays(s.ConfigMap("a"), `data: {k: drifted}`)
			s.has(graph, `status: {managedResources: [{name: leftover}]}`)
			s.has(s.ConfigMap("leftover"), notTerminating)
			s.annotate(graph, "weft.kro.run/takeover: approved")
			s.Gone(s.ConfigMap("leftover"))
			s.Eventually(s.ConfigMap("a"), `data: {k: v}`)
		}
	},
	"finishes its deletion": func(s *scene) func() {
		graph := s.graphLeftByKro("v", "leftover")
		s.Delete(graph)
		return func() {
			s.Gone(graph)
			assert.Equal(s.t, []string{"leftover", "a"}, s.written(harness.Verb("delete")))
			s.has(s.ConfigMap("board"), `data: {own: x, pin: null}`)
		}
	},
}

// graphLeftByKro writes a Graph, its object and its patch as kro v0.10 is documented to. The leftovers are no longer in the spec.
func (s *scene) graphLeftByKro(value string, leftovers ...string) harness.Ref {
	s.t.Helper()
	s.grant("configmaps", "*")
	s.put("ConfigMap", "board", "data: {own: x}")
	graph := s.graph("one", `[{id: a, template: {data: {k: v}}}, {id: pin, patch: `+patchOf("board", "pin: here")+`}]`)
	s.Patch(graph, `metadata: {finalizers: [kro.run/graph-finalizer]}`)
	k, uid := &leftByKro{scene: s}, string(s.Get(graph).GetUID())
	var managed []string
	for n, id := range append([]string{"a"}, leftovers...) {
		k.applyAs("kro-graphengine.tmpl."+hexDigest(uid, 12), s.Objects(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {k: %s}, metadata: {name: %s,
  labels: {kro.run/node-id: %[2]s}, annotations: {internal.kro.run/node-path: %[2]s, internal.kro.run/apply-order: "%d"}}}`, value, id, n+1))[0])
		managed = append(managed, fmt.Sprintf(`{nodeID: %s, apiVersion: v1, kind: ConfigMap, namespace: {{ns}}, name: %[1]s, uid: %q}`, id, s.Get(s.ConfigMap(id)).GetUID()))
	}
	manager := "kro-graphengine.patch." + hexDigest(uid, 12) + "." + hexDigest(uid+"/pin", 12)
	k.applyAs(manager, s.Objects(patchOf("board", "pin: here"))[0])
	s.PatchStatus(graph, fmt.Sprintf(`{appliedServiceAccount: "system:serviceaccount:{{ns}}:deployer", managedResources: [%s],
  contributions: [{apiVersion: v1, kind: ConfigMap, namespace: {{ns}}, name: board, fieldManager: %s}],
  conditions: [{type: Accepted, status: "True", observedGeneration: 1}, {type: Ready, status: "True", observedGeneration: 1}]}`, strings.Join(managed, ", "), manager))
	return graph
}
