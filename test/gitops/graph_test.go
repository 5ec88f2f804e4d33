package gitops

import (
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

const graphAccount = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: builder},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: builder, namespace: {{ns}}}]}`

func graphWithLabel(value string) string {
	return `
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: pair}
spec:
  serviceAccountName: builder
  nodes:
    - {id: input, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: input}}}
    - {id: output, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: output, labels: {key: "` + value + `"}}}}`
}

func TestVerdictsThroughAGraphsLife(t *testing.T) {
	e := cluster.Test(t)
	judge := judgeFor(t)
	controller := e.StartController()
	e.Must(controller.Stop())
	e.Apply(graphAccount)
	graph := e.Apply(graphWithLabel("${input.data.key}"))
	judge("not yet seen by the controller", e.Get(graph), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	judge("waiting", e.Condition(graph, "Ready", "False", "input"), status.InProgressStatus, "Progressing")
	input := e.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: input}, data: {key: a}}`)
	judge("ready", e.Ready(graph), status.CurrentStatus, "Healthy")

	e.Patch(input, `data: {key: not a label value}`)
	judge("refused by the API server", e.Condition(graph, "Ready", "False", "label"), status.FailedStatus, "Degraded")
	e.Apply(graphWithLabel("${nothing.here}"))
	judge("invalid", e.Condition(graph, "Accepted", "False", "nothing"), status.FailedStatus, "Degraded")

	e.Must(controller.Stop())
	e.Apply(graphWithLabel("b"))
	judge("mended, with Stalled left from before", e.Get(graph), status.InProgressStatus, "Progressing")
	e.Must(controller.Start())
	judge("mended", e.Ready(graph), status.CurrentStatus, "Healthy")

	e.Must(controller.Stop())
	e.Apply(graphWithLabel("c"))
	judge("changed, with Ready left from before", e.Get(graph), status.InProgressStatus, "Progressing")
	e.Delete(graph)
	judge("being deleted", e.Get(graph), status.TerminatingStatus, "Progressing")
}
