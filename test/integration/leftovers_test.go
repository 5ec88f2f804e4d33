package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"example.com/weft/test/internal/harness"
)

// exactly checks the whole of a field, where a pattern would allow more. path is as for gjson.
func (s *scene) exactly(ref harness.Ref, path, want string) {
	s.t.Helper()
	assert.JSONEq(s.t, want, gjson.Get(s.json(s.Get(ref).Object), path).Raw)
}

func TestPortsThatCannotStandBesideOursAreCleared(t *testing.T) {
	s := start(t)
	adopted, service := s.put("Service", "adopted", `spec: {ports: [{port: 8080}]}`), s.ref("Service", "own")
	s.define(`
schema: {spec: {port: integer}}
resources:
- {id: adopted, adoptionPolicy: IfUnowned, template: {kind: Service, spec: {ports: [{name: http, port: 80}]}}}
- {id: own, template: {kind: Service, spec: {ports: [{port: $<schema.spec.port>}]}}}`)
	app := s.readyApp("one", "port: 80")
	s.exactly(adopted, "spec.ports.#.port", `[80]`)

	s.patchJSON(service, `[{"op":"replace","path":"/spec/ports","value":[{"name":"http","port":8080}]}]`)
	s.Eventually(service, `spec: {ports: [{port: 80}]}`)
	s.Ready(app)

	s.patchJSON(service, `[{"op":"replace","path":"/spec/ports","value":[{"name":"http","port":80},{"name":"metrics","port":9090}]}]`)
	s.readyApp("one", "port: 81")
	s.exactly(service, "spec.ports.#.port", `[81]`)
}
