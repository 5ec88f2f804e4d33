package integration

import "testing"

func TestRenameThatTheOldObjectBlocksSaysHowToGoOn(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {name: string}}
resources: [{id: web, template: {kind: Service, metadata: {name: $<schema.spec.name>}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30071}]}}}]`)
	s.readyApp("one", "name: old")
	app := s.app("one", "name: new")
	s.notReady(app, "already allocated; Service old, which it replaces, goes only afterwards")
	s.Delete(s.ref("Service", "old"))
	s.Ready(app)
}
