package operators

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// define makes the kind App, in a group that is the test's own.
func define(e *harness.Env, spec string) {
	e.Active(e.Apply(definition(spec)))
}

// definition completes an RGD's spec, which starts with the inside of its schema.
func definition(spec string) string {
	return `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}}
spec:
  schema:
    group: {{ns}}.test
    apiVersion: v1
    kind: App` + spec
}

func instance(name, spec string) string {
	return fmt.Sprintf("apiVersion: {{ns}}.test/v1\nkind: App\nmetadata: {name: %s, namespace: {{ns}}}\nspec: %s\n", name, spec)
}

const web = `
    spec: {replicas: integer | default=1, image: string | default=one}
    status:
      replicas: ${web.status.replicas}
      selector: app=${web.metadata.name}
    scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
  resources:
    - id: web
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: ${schema.spec.replicas}
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: app, image: "${schema.spec.image}"}]}
`

// autoscaler wants a Pod for each 100Mi in use.
func autoscaler(target string) string {
	return `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: ` + target +
		`, maxReplicas: 4, metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 100Mi}}}]}}`
}

// reportUsage plays metrics-server, whose API a CRD can serve. It divides an amount among the Pods that there are now.
func reportUsage(e *harness.Env, mebibytes int) {
	established(e, e.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pods.metrics.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, for a test"}}
spec:
  group: metrics.k8s.io
  scope: Namespaced
  names: {kind: PodMetrics, plural: pods}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
	pods := e.List("v1", "Pod")
	for _, pod := range pods {
		e.Apply(fmt.Sprintf(`{apiVersion: metrics.k8s.io/v1beta1, kind: PodMetrics, metadata: {name: %s, labels: {app: web}},
  window: 30s, containers: [{name: app, usage: {memory: %dMi}}]}`, pod.GetName(), mebibytes/len(pods)))
	}
}

func TestAutoscalerTakesOverADeploymentsReplicas(t *testing.T) {
	e := begin(t)
	define(e, web)
	app, deployment := e.Apply(instance("one", `{replicas: 2}`)), e.Ref("apps/v1", "Deployment", "web")
	e.Ready(app)

	t.Log("The author hands the field over. The Deployment does not fall to one replica meanwhile.")
	define(e, strings.Replace(web, "          replicas: ${schema.spec.replicas}\n", "", 1)+`
    - id: autoscaler
      template: `+autoscaler(`{apiVersion: apps/v1, kind: Deployment, name: "${web.metadata.name}"}`))
	e.Exists(e.Ref("autoscaling/v2", "HorizontalPodAutoscaler", "web"))
	e.Stays(deployment, `spec: {replicas: 2}`)

	t.Log("The autoscaler scales it, and Weft writes nothing back.")
	e.Quiet()
	writes := writesTo(e, "deployments")
	reportUsage(e, 300)
	e.Eventually(app, `status: {replicas: 3}`)
	e.Ready(app)
	e.Quiet()
	require.Equal(t, writes, writesTo(e, "deployments"))

	t.Log("An update keeps the autoscaler's count.")
	generation := e.Get(deployment).GetGeneration()
	e.Patch(app, `spec: {image: two}`)
	e.Ready(app)
	e.Stays(deployment, fmt.Sprintf(`{metadata: {generation: %d}, spec: {replicas: 3, template: {spec: {containers: [{image: two}]}}}}`, generation+1))
	require.Equal(t, 1, writesTo(e, "horizontalpodautoscalers"), "the autoscaler's defaults and status are not drift")
}

func TestAutoscalerKeepsAnIgnoredField(t *testing.T) {
	e := begin(t)
	define(e, web+"      ignoreFields: [spec.replicas]")
	app, deployment := e.Apply(instance("one", `{}`)), e.Ref("apps/v1", "Deployment", "web")
	e.Ready(app)
	reportUsage(e, 300)
	e.Apply(autoscaler(`{apiVersion: apps/v1, kind: Deployment, name: web}`))
	e.Eventually(app, `status: {replicas: 3}`)

	e.Patch(app, `spec: {image: two}`)
	e.Ready(app)
	e.Stays(deployment, `{metadata: {generation: 3}, spec: {replicas: 3, template: {spec: {containers: [{image: two}]}}}}`)
}

func TestAutoscalerScalesAnInstance(t *testing.T) {
	e := begin(t)
	define(e, web)
	app := e.Apply(instance("one", `{}`))
	e.Ready(app)
	reportUsage(e, 300)
	scaler := e.Apply(autoscaler(`{apiVersion: {{ns}}.test/v1, kind: App, name: one}`))
	e.Eventually(app, `{spec: {replicas: 3}, status: {replicas: 3}}`)
	e.Ready(app)
	e.Eventually(scaler, `status: {desiredReplicas: 3, conditions: [{type: ScalingActive, status: "True"}]}`)
	require.Len(t, e.List("v1", "Pod"), 3)
}

func TestJobThatItsTimeToLiveClearsRunsOnce(t *testing.T) {
	for _, seconds := range []string{"0", "2"} {
		t.Run("after"+seconds, func(t *testing.T) {
			e := begin(t)
			define(e, `
    spec: {image: string}
    status: {succeeded: "${migration.status.succeeded}"}
  resources:
    - id: migration
      readyWhen: ["${healthy(migration)}"]
      template:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: migration}
        spec:
          ttlSecondsAfterFinished: `+seconds+`
          template: {spec: {restartPolicy: Never, containers: [{name: app, image: "${schema.spec.image}"}]}}
    - id: after
      dependsOn: [migration]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: after}, data: {image: "${schema.spec.image}"}}`)
			job := e.Ref("batch/v1", "Job", "migration")
			for i, image := range []string{"one", "two"} {
				app := e.Apply(instance("one", "{image: "+image+"}"))
				e.Ready(app)
				e.Gone(job)
				// Repairing drift takes a whole pass, in which the Job is missing.
				e.Patch(e.ConfigMap("after"), `data: {image: drift}`)
				e.Eventually(e.ConfigMap("after"), "data: {image: "+image+"}")
				e.StaysAbsent(job)
				e.Stays(app, `status: {state: ACTIVE, succeeded: 1}`)
				created := e.Requests(harness.Writes, harness.Resource("jobs"), func(r harness.Request) bool { return r.Status == 201 })
				require.Len(t, created, i+1, "it runs once for each rendering")
			}
		})
	}
}

// limit sets a quota, and waits until its controller has put it in force.
func limit(e *harness.Env, resource string, most int) {
	hard := fmt.Sprintf(`hard: {%s: "%d"}`, resource, most)
	quota := e.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {` + hard + `}}`)
	e.Eventually(quota, fmt.Sprintf(`status: {%s, used: {%s: "~."}}`, hard, resource))
}

func TestQuotaThatRefusesAChild(t *testing.T) {
	e := begin(t)
	limit(e, "count/configmaps", 1)
	define(e, `
    spec: {names: "[]string"}
  resources:
    - id: notes
      forEach: [{name: "${schema.spec.names}"}]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}"}}`)
	app := e.Apply(instance("one", `{names: [a, b]}`))
	e.Condition(app, "Ready", "False", "exceeded quota: team")
	require.Len(t, e.List("v1", "ConfigMap"), 1)

	limit(e, "count/configmaps", 2)
	e.Ready(app)

	t.Log("An item is not given up for a successor that the quota refuses, until somebody deletes it.")
	e.Patch(app, `spec: {names: [a, c]}`)
	e.Condition(app, "Ready", "False", "exceeded quota: team")
	e.Stays(e.ConfigMap("b"), `metadata: {name: b}`)
	e.Delete(e.ConfigMap("b"))
	e.Ready(app)
	require.NotNil(t, e.Get(e.ConfigMap("c")))
	require.Nil(t, e.Get(e.ConfigMap("b")))
}

func TestQuotaThatRefusesPods(t *testing.T) {
	e := begin(t)
	limit(e, "pods", 1)
	define(e, web)
	app := e.Apply(instance("one", `{replicas: 2}`))
	e.Condition(app, "Ready", "False", "Deployment web.*exceeded quota: team")

	limit(e, "pods", 2)
	e.Ready(app)
	require.Len(t, e.List("v1", "Pod"), 2)
}
