package integration

import "testing"

const (
	stalled       = `status: {state: ERROR, conditions: [{type: Stalled, status: "True"}]}`
	deploymentUp  = `{observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`
	deploymentOff = `{readyReplicas: 0, availableReplicas: 0, conditions: [{type: Available, status: "False"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`
)

func TestInstanceIsNotReadyOverAWorkloadThatIsNot(t *testing.T) {
	s := start(t)
	s.define(s.edit(s.edit(s.edit(web, "readiness: Exists", ""), "MORE", ""), "POD", oneContainer) + `
- {id: after, template: {data: {k: $<web.metadata.name>}}}`)
	app, deployment := s.app("one", ""), s.ref("Deployment", "web")
	s.notReady(app, "^web: ")
	s.Exists(s.ConfigMap("after"))

	s.PatchStatus(deployment, `{observedGeneration: 1, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: exceeded quota}]}`)
	s.notReady(app, "exceeded quota")
	s.PatchStatus(deployment, `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`)
	s.Eventually(app, stalled)
	s.PatchStatus(deployment, deploymentUp)
	s.Eventually(app, `status: {state: ACTIVE}`)
	s.PatchStatus(deployment, deploymentOff)
	s.notReady(app, "^web: ")
}

func TestFailureOfAnInnerInstanceStallsTheOuter(t *testing.T) {
	s := start(t)
	s.define(s.edit(s.edit(job, "readiness: Exists", ""), "schema: {", "schema: {kind: Inner, "))
	s.define(`resources: [{id: inner, template: {kind: Inner, spec: {image: a}}}]`)
	app := s.app("one", "")
	s.PatchStatus(s.ref("Job", "job"), jobFailed)
	s.Eventually(s.ref("Inner", "inner"), stalled)
	s.Eventually(app, stalled)
}

func TestADependencysOwnTroubleFreezesNoUpdate(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {size: string | default=s, v: string}}
resources:
- {id: db, readyWhen: ['${db.status.size == db.spec.size}'], template: {kind: Gadget, spec: {size: $<schema.spec.size>}}}
- {id: a, dependsOn: [db], template: {data: {k: $<schema.spec.v>}}}`)
	app := s.app("one", "v: a")
	s.PatchStatus(s.gadget("db"), `size: s`)
	s.Ready(app)
	s.PatchStatus(s.gadget("db"), `size: broken`)
	s.notReady(app, "^db: ")
	s.app("one", "v: b")
	s.Eventually(s.ConfigMap("a"), `data: {k: b}`)

	s.app("one", "v: c, size: l")
	s.Eventually(s.gadget("db"), `spec: {size: l}`)
	s.Stays(s.ConfigMap("a"), `data: {k: b}`)
	s.PatchStatus(s.gadget("db"), `size: l`)
	s.Eventually(s.ConfigMap("a"), `data: {k: c}`)
}

func TestFailedWhenAndReadyTimeoutStallAndHeal(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- id: db
  readyWhen: ['${db.status.size == "up"}']
  failedWhen: [{condition: '${db.status.size == "failed"}', message: $<db.status.host>}]
  readyTimeout: 1s
  template: {kind: Gadget}`)
	app := s.app("one", "")
	s.Eventually(app, `status: {state: ERROR, conditions: [{type: Ready, reason: ReadyTimeout}]}`)
	s.PatchStatus(s.gadget("db"), `{size: failed, host: the disk is full}`)
	s.Eventually(app, `status: {state: ERROR, conditions: [{type: Ready, reason: ResourceFailed, message: "~the disk is full"}]}`)
	s.PatchStatus(s.gadget("db"), `size: up`)
	s.Ready(app)
}
