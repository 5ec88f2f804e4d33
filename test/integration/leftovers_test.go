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

func TestBlockLeavesARestoredChildWithItsDefaults(t *testing.T) {
	s := start(t)
	const spec = `
readiness: Exists
schema: {spec: {more: boolean}}
resources:
- id: scaler
  template:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 3
      behavior: '${schema.spec.more ? {"scaleDown": {"stabilizationWindowSeconds": 5}} : omit()}'
- id: gadget
  template:
    kind: Gadget
    spec:
      sync: '${schema.spec.more ? {"heal": true} : omit()}'
      values: {kept: 1, inner: '${schema.spec.more ? {"a": {"b": 1}} : omit()}'}
- id: web
  template:
    kind: Deployment
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: '${schema.spec.more ? "DoNotSchedule" : "ScheduleAnyway"}'}]
          containers:
          - name: app
            image: app
            securityContext: '${schema.spec.more ? {"runAsUser": 1} : omit()}'
            livenessProbe: '${schema.spec.more ? {"exec": {"command": ["true"]}} : omit()}'`
	scaler, gadget, deployment := s.Ref("autoscaling/v2", "HorizontalPodAutoscaler", "scaler"), s.gadget("gadget"), s.ref("Deployment", "web")
	s.define(spec)
	app := s.readyApp("one", "more: true")
	s.annotate(app, "kro.run/reconcile: suspended")
	s.notReady(app, "suspended")
	for _, child := range []harness.Ref{scaler, gadget, deployment} {
		saved := s.Get(child)
		s.remove(child)
		s.restore(child, saved)
	}
	s.patchJSON(deployment, `[{"op":"add","path":"/spec/template/spec/containers/0/securityContext/runAsGroup","value":2}]`)
	s.app("one", "more: false")
	s.annotate(app, "kro.run/reconcile: null")
	s.Ready(app)
	s.has(scaler, `spec: {behavior: null}`)
	s.exactly(gadget, "spec", `{"mode":"safe","values":{"kept":1}}`)
	s.has(deployment, `spec: {template: {spec: {containers: [{livenessProbe: null}]}}}`)
	s.exactly(deployment, "spec.template.spec.containers.0.securityContext", `{"runAsGroup":2}`)
	s.exactly(deployment, "spec.template.spec.topologySpreadConstraints.#.whenUnsatisfiable", `["ScheduleAnyway"]`)
}

func TestPolicyTypesFollowTheEgressRules(t *testing.T) {
	s := start(t)
	policy := s.Ref("networking.k8s.io/v1", "NetworkPolicy", "policy")
	s.define(`
schema: {spec: {port: integer}}
resources:
- id: policy
  template:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec: {podSelector: {}, egress: '${schema.spec.port > 0 ? [{"ports": [{"port": schema.spec.port}]}] : omit()}'}`)
	const ingress, both = `["Ingress"]`, `["Ingress","Egress"]`
	for _, step := range [][2]string{{"0", ingress}, {"53", both}, {"54", both}, {"0", ingress}, {"53", both}} {
		s.readyApp("one", "port: "+step[0])
		s.exactly(policy, "spec.policyTypes", step[1])
	}
	s.patchJSON(policy, `[{"op":"replace","path":"/spec/policyTypes","value":["Egress"]}]`)
	s.readyApp("one", "port: 0")
	s.exactly(policy, "spec.policyTypes", `["Egress"]`)
}
