package cel

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHealth(t *testing.T) {
	const (
		custom     = `apiVersion: example.com/v1, kind: Thing, metadata: {generation: 2}`
		deployment = `apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 1}`
		job        = `apiVersion: batch/v1, kind: Job`
		pod        = `apiVersion: v1, kind: Pod`
		rolledOut  = `replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]`
		quota      = `{type: ReplicaFailure, status: "True", reason: FailedCreate, message: exceeded quota}`
		late       = `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out}`
	)
	ready := Health{State: HealthReady}
	silent := Health{State: HealthProgressing, Cause: "it has reported no status yet", Silent: true}
	waits := func(cause string) Health { return Health{State: HealthProgressing, Cause: cause} }
	failed := func(cause string) Health { return Health{State: HealthFailed, Cause: cause} }
	for _, c := range []struct {
		why, object string
		want        Health
	}{
		{"a ConfigMap has no status to wait for", `apiVersion: v1, kind: ConfigMap`, ready},
		{"nor has a Role", `apiVersion: rbac.authorization.k8s.io/v1, kind: Role`, ready},
		{"a new Deployment", deployment, waits("0 of 1 Pods exist")},
		{"a Deployment that rolled out", deployment + `, status: {observedGeneration: 2, ` + rolledOut + `}`, ready},
		{"a status about the last generation", deployment + `, status: {observedGeneration: 1, ` + rolledOut + `}`, waits("its controller has seen generation 1, but not yet 2")},
		{"a Deployment over quota", deployment + `, status: {observedGeneration: 2, conditions: [` + quota + `]}`, waits("it cannot create Pods: exceeded quota")},
		{"a Deployment past its deadline", deployment + `, status: {observedGeneration: 2, conditions: [` + late + `]}`, failed("it has passed its progress deadline: timed out")},
		{"both", deployment + `, status: {observedGeneration: 2, conditions: [` + late + `, ` + quota + `]}`, failed("it has passed its progress deadline: it cannot create Pods: exceeded quota")},
		{"a failure that an edit may have mended", deployment + `, status: {observedGeneration: 1, conditions: [` + late + `]}`, waits("its controller has seen generation 1, but not yet 2")},
		{"a running Job", job + `, status: {startTime: "2024-01-01T00:00:00Z", active: 1, failed: 1}`, waits("it has not completed")},
		{"a completed Job", job + `, status: {conditions: [{type: Complete, status: "True"}]}`, ready},
		{"a failed Job", job + `, status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`, failed("it has failed: BackoffLimitExceeded")},
		{"a failed Pod", pod + `, status: {phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`, failed("it has failed: the container app exited with code 137: OOMKilled")},
		{"a crash loop may end", pod + `, status: {phase: Running, containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]}`, waits("the container app is in CrashLoopBackOff")},
		{"a node may come", pod + `, status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no nodes}]}`, waits("no nodes")},
		{"a custom resource without status", custom, silent},
		{"one in a k8s.io group", `apiVersion: gateway.networking.k8s.io/v1, kind: Gateway`, silent},
		{"a status that is only defaults", custom + `, status: {observedGeneration: 2, conditions: [], atProvider: {}}`, silent},
		{"a status without conditions", custom + `, status: {host: a}`, ready},
		{"not Ready, without a message", custom + `, status: {conditions: [{type: Ready, status: "False"}]}`, waits("its Ready condition is False")},
		{"not Ready, with a message", custom + `, status: {conditions: [{type: Ready, status: "False", message: no disk}]}`, waits("no disk")},
		{"a stale Ready", custom + `, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`, waits("its Ready condition is about generation 1, not 2")},
		{"Stalled", custom + `, status: {conditions: [{type: Stalled, status: "True", message: bad spec}]}`, failed("bad spec")},
		{"a stale Stalled", custom + `, status: {conditions: [{type: Stalled, status: "True", message: bad spec, observedGeneration: 1}]}`, waits("bad spec")},
		{"a malformed status", pod + `, status: {phase: Running, containerStatuses: [1]}`, waits("its status cannot be read")},
	} {
		t.Run(c.why, func(t *testing.T) {
			vars := variablesOf(t, "database: {"+c.object+"}")
			value, _ := vars("database")
			assert.Equal(t, c.want, HealthOf(value.(map[string]any)))
			got, err := expr(t, `healthy(database)`).Eval(vars, nil, nil)
			require.NoError(t, err)
			assert.Equal(t, c.want == ready, got)
		})
	}
}
