package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/test/internal/harness"
)

// web is a Deployment whose spec starts with MORE, and whose Pod's spec is POD.
const web = `
readiness: Exists
resources:
- id: web
  template:
    kind: Deployment
    spec: {MORE selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {POD}}}`

const oneContainer = `containers: [{name: app, image: app}]`

func (s *scene) defineWeb(more, pod string) {
	s.t.Helper()
	s.define(s.edit(s.edit(web, "MORE", more), "POD", pod))
}

// patchJSON edits an object as kubectl edit would, under a field manager of its own.
func (s *scene) patchJSON(ref harness.Ref, patch string) {
	s.t.Helper()
	_, err := s.client(ref).Patch(context.Background(), ref.Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	s.Must(err)
}

// replace does what kubectl replace does with a file: all that the file lacks is lost, but for the uid and the status.
func (s *scene) replace(ref harness.Ref, fields string) {
	s.t.Helper()
	object := s.Objects("{apiVersion: " + ref.APIVersion + ", kind: " + ref.Kind + ", metadata: {name: " + ref.Name + "}, " + fields + "}")[0]
	s.Until("the replacement", func() error {
		object.SetResourceVersion(s.Exists(ref).GetResourceVersion())
		_, err := s.client(ref).Update(context.Background(), object, metav1.UpdateOptions{FieldManager: "kubectl-replace"})
		return err
	})
}

func TestLeftoversThatMakeAChildInvalidAreCleared(t *testing.T) {
	s := start(t)
	deployment := s.ref("Deployment", "web")
	s.defineWeb("", `containers: [{name: app, image: app, ports: [{name: http, containerPort: 80}], env: [{name: A, value: a}]}]`)
	app := s.readyApp("one", "")
	uid := s.sameUID(deployment)

	s.patchJSON(deployment, `[{"op":"replace","path":"/spec/template/spec/containers/0/ports/0/containerPort","value":81}]`)
	s.Eventually(deployment, `spec: {template: {spec: {containers: [{ports: [{name: http, containerPort: 80}]}]}}}`)
	s.patchJSON(deployment, `[{"op":"replace","path":"/spec/template/spec/containers/0/env/0","value":{"name":"A","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}}]`)
	s.Eventually(deployment, `spec: {template: {spec: {containers: [{env: [{name: A, value: a, valueFrom: null}]}]}}}`)

	s.defineWeb("strategy: {type: Recreate},", `containers: [{name: app, image: app, env: [{name: A, value: first}, {name: A, value: last}]}]`)
	s.Eventually(deployment, `spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {containers: [{env: [{name: A, value: last}]}]}}}`)
	s.Ready(app)
	s.has(deployment, uid)
}

func TestOrderAndNarrowedSelectorsAreDrift(t *testing.T) {
	s := start(t)
	deployment, policy := s.ref("Deployment", "web"), s.Ref("networking.k8s.io/v1", "NetworkPolicy", "all")
	s.define(s.edit(s.edit(web, "MORE", ""), "POD", `initContainers: [{name: first, image: a}, {name: second, image: a}], `+oneContainer) + `
- {id: all, template: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}}`)
	s.readyApp("one", "")
	s.Patch(policy, `spec: {podSelector: {matchLabels: {only: some}}}`)
	s.Eventually(policy, `spec: {podSelector: {matchLabels: null}}`)
	s.patchJSON(deployment, `[{"op":"move","from":"/spec/template/spec/initContainers/1","path":"/spec/template/spec/initContainers/0"}]`)
	s.Until("the order to be put back", func() error {
		containers, _, _ := unstructured.NestedSlice(s.Get(deployment).Object, "spec", "template", "spec", "initContainers")
		return expect(containers[0].(map[string]any)["name"] == "first", "it is %v", containers)
	})
}

func TestWhatAnotherControllerIsMeantToOwnStays(t *testing.T) {
	s := start(t)
	const role = `
- {id: role, template: {kind: ClusterRole, metadata: {name: {{ns}}}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {of: {{ns}}}}]}}}`
	spec := s.edit(web, "POD", oneContainer) + role
	s.define(s.edit(spec, "MORE", "replicas: 4,"))
	app := s.readyApp("one", "")
	s.Patch(s.ref("ClusterRole", "{{ns}}"), `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	s.define(s.edit(spec, "MORE", "minReadySeconds: 1,"))
	s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 2}}`)
	s.has(s.ref("Deployment", "web"), `spec: {replicas: 4, minReadySeconds: 1}`)
	s.has(s.ref("ClusterRole", "{{ns}}"), `rules: [{resources: [pods]}]`)
}

func TestFieldLeavesAnAdoptedChildToo(t *testing.T) {
	s := start(t)
	s.put("ConfigMap", "a", `data: {kept: x, dropped: x, theirs: x}`)
	const spec = `resources: [{id: a, adoptionPolicy: IfUnowned, template: {data: {kept: x, dropped: x}}}]`
	s.define(spec)
	s.readyApp("one", "")
	s.define(s.edit(spec, ", dropped: x", ""))
	s.Eventually(s.ConfigMap("a"), `data: {kept: x, dropped: null, theirs: x}`)
}

// The instance is suspended, so that Weft sees the accident and the new rendering together.
func TestFieldLeavesThoughItWasTakenFromUsBeforeAnyRepair(t *testing.T) {
	const (
		pod      = `/spec/template/spec`
		theirEnv = `{"op":"add","path":"` + pod + `/containers/0/env/-","value":{"name":"THEIRS","value":"x"}}`
	)
	for name, accident := range map[string]func(*scene, harness.Ref){
		"hand edit": func(s *scene, deployment harness.Ref) {
			s.patchJSON(deployment, `[{"op":"replace","path":"/spec/minReadySeconds","value":9},{"op":"replace","path":"/spec/replicas","value":7},
				{"op":"replace","path":"`+pod+`/nodeSelector","value":{"disk":"any"}},{"op":"replace","path":"`+pod+`/containers/0/env/1/value","value":"edited"},`+theirEnv+`]`)
		},
		"restore": func(s *scene, deployment harness.Ref) {
			s.patchJSON(deployment, `[{"op":"replace","path":"/spec/replicas","value":7},`+theirEnv+`]`)
			saved := s.Get(deployment)
			s.remove(deployment)
			s.restore(deployment, saved)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			deployment := s.ref("Deployment", "web")
			s.defineWeb("minReadySeconds: 5, replicas: 2,", `nodeSelector: {disk: ssd}, containers: [{name: app, image: app, env: [{name: KEPT, value: a}, {name: DEBUG, value: a}]}]`)
			app := s.readyApp("one", "")
			s.annotate(app, "kro.run/reconcile: suspended")
			s.notReady(app, "suspended")
			accident(s, deployment)
			s.defineWeb("", `containers: [{name: app, image: app, env: [{name: KEPT, value: a}]}]`)
			s.annotate(app, "kro.run/reconcile: null")
			s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 2}}`)
			s.has(deployment, `spec: {replicas: 7, minReadySeconds: null, template: {spec: {nodeSelector: null}}}`)
			containers, _, _ := unstructured.NestedSlice(s.Get(deployment).Object, "spec", "template", "spec", "containers")
			assert.JSONEq(t, `[{"name":"KEPT","value":"a"},{"name":"THEIRS","value":"x"}]`, s.json(containers[0].(map[string]any)["env"]))
		})
	}
}

func TestFieldThatTheServerPutsBackLeavesToo(t *testing.T) {
	s := start(t)
	const service = `
- {id: peers, POLICY template: {kind: Service, spec: {ADDRESS ports: [{port: 80}]}}}`
	define := func(account, address, policy string) {
		s.define(strings.NewReplacer("MORE", "", "POD", account+oneContainer, "ADDRESS", address, "POLICY", policy).Replace(web + service))
	}
	define("serviceAccountName: admin, ", "clusterIP: None,", "")
	app := s.readyApp("one", "")

	define("", "", "")
	s.Eventually(s.ref("Deployment", "web"), `spec: {template: {spec: {serviceAccountName: null, serviceAccount: null}}}`)
	s.notReady(app, "a headless Service stays one")
	define("", "", "updatePolicy: Replace,")
	s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 3}}`)
	s.has(s.ref("Service", "peers"), `spec: {clusterIP: "~^[0-9]"}`)
}

func TestBlockOfACustomChildCanLoseItsLastField(t *testing.T) {
	s := start(t)
	const spec = `resources: [{id: a, template: {kind: Gadget, spec: {size: big, sync: {heal: true}}}}, {id: b, template: {kind: Gadget, spec: {size: big, values: {sync: {heal: true}}}}}]`
	s.define(spec)
	app := s.readyApp("one", "")
	s.define(s.edit(spec, "heal: true", ""))
	s.Eventually(app, `status: {state: ACTIVE, graph: {revision: 2}}`)
	assert.JSONEq(t, `{"size":"big","mode":"safe","sync":{}}`, s.json(s.Get(s.gadget("a")).Object["spec"]))
	assert.JSONEq(t, `{"size":"big","mode":"safe","values":{"sync":{}}}`, s.json(s.Get(s.gadget("b")).Object["spec"]))
}

func TestEmptyMapThatSomebodyRemovesComesBack(t *testing.T) {
	s := start(t)
	deployment := s.ref("Deployment", "web")
	s.defineWeb("", `volumes: [{name: scratch, emptyDir: {}}], `+oneContainer)
	app := s.readyApp("one", "")
	s.patchJSON(deployment, `[{"op":"replace","path":"/spec/template/spec/volumes/0","value":{"name":"scratch","hostPath":{"path":"/"}}}]`)
	s.Eventually(deployment, `spec: {template: {spec: {volumes: [{name: scratch, hostPath: null}]}}}`)
	s.Ready(app)
}

func TestReplacedInstanceAndChildLoseNothing(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {extra: boolean}}
resources:
- {id: a, template: {data: {k: v}}}
- {id: b, includeWhen: [$<schema.spec.extra>], template: {kind: ServiceAccount}}`)
	app := s.readyApp("one", "extra: true")
	uid := s.sameUID(s.ConfigMap("a"))
	s.replace(s.ConfigMap("a"), `data: {k: theirs}`)
	s.Eventually(s.ConfigMap("a"), `{metadata: {labels: {kro.run/node-id: a}}, data: {k: v}}`)
	s.has(s.ConfigMap("a"), uid)

	// The inventory goes in the very write that makes a child unwanted.
	s.replace(app, `spec: {extra: false}`)
	s.Gone(s.ref("ServiceAccount", "b"))
	s.Ready(app)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestChildWhoseLabelsAWebhookStripsIsNotLost(t *testing.T) {
	s := start(t)
	s.webhook(func(*admissionv1.AdmissionRequest) (string, string) {
		return `[{"op":"add","path":"/metadata/labels","value":{"team":"a"}}]`, ""
	})
	s.define(plain)
	s.readyApp("one", "v: a")
	app := s.readyApp("one", "v: b")
	s.has(s.ConfigMap("a"), `data: {k: b}`)
	assert.Empty(t, s.cost(func() { s.annotate(app, "poke: a") }))
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

func TestReplaceIsOnlyForImmutableFields(t *testing.T) {
	s := start(t)
	s.webhook(func(r *admissionv1.AdmissionRequest) (string, string) {
		if r.Operation == admissionv1.Update {
			return "", "you cannot change anything during the freeze: everything is immutable"
		}
		return "", ""
	})
	s.define(s.edit(plain, "template:", "updatePolicy: Replace, template:"))
	s.readyApp("one", "v: a")
	uid := s.sameUID(s.ConfigMap("a"))
	s.notReady(s.app("one", "v: b"), "freeze")
	s.Stays(s.ConfigMap("a"), uid)
}

func TestReplaceIsNotBlockedByWhatTheOldObjectHolds(t *testing.T) {
	s := start(t)
	s.define(`
readiness: Exists
schema: {spec: {v: string}}
resources:
- {id: pod, updatePolicy: Replace, template: {kind: Pod, spec: {containers: [{name: app, image: app, args: [$<schema.spec.v>]}]}}}
- id: service
  updatePolicy: Replace
  template: {kind: Service, spec: {type: LoadBalancer, loadBalancerClass: 'test/${schema.spec.v}', ports: [{port: 80, nodePort: 30017}]}}`)
	s.readyApp("one", "v: a")
	s.readyApp("one", "v: b")
	s.has(s.ref("Pod", "pod"), `spec: {containers: [{args: [b]}]}`)
	s.has(s.ref("Service", "service"), `spec: {loadBalancerClass: test/b}`)
}

const (
	jobCompleted = `{startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:01:00Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
	jobFailed = `{startTime: "2020-01-01T00:00:00Z", failed: 1,
  conditions: [{type: FailureTarget, status: "True", reason: BackoffLimitExceeded}, {type: Failed, status: "True", reason: BackoffLimitExceeded}]}`
)

func TestJobThatClearedItselfAwayIsNotRunAgain(t *testing.T) {
	s := startAlone(t)
	s.define(`
schema: {spec: {image: string}, status: {done: $<job.status.succeeded>}}
resources:
- {id: job, template: {kind: Job, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: run, image: $<schema.spec.image>}]}}}}}`)
	app, run := s.app("one", "image: first"), s.ref("Job", "job")
	s.PatchStatus(run, jobCompleted)
	s.Ready(app)
	s.Must(s.client(run).Delete(context.Background(), "job", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	s.restart()
	s.StaysAbsent(run)
	s.has(app, `status: {state: ACTIVE, done: 1}`)
	s.app("one", "image: second")
	s.Eventually(run, `spec: {template: {spec: {containers: [{image: second}]}}}`)
}

func TestEmptyValuesThatTheServerDropsCanBeRead(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {data: {}}}, {id: b, template: {data: {count: $<string(size(a.data))>}}}]`)
	s.readyApp("one", "")
	s.has(s.ConfigMap("b"), `data: {count: "0"}`)
}

func TestTemplateThatFeedsItselfIsSlowedAndReported(t *testing.T) {
	const versions = `${mine.map(c, c.metadata.resourceVersion).join("-")}`
	for name, resource := range map[string]string{
		"by a value":       `template: {metadata: {labels: {is: a}}, data: {seen: '` + versions + `'}}`,
		"by its name":      `template: {metadata: {labels: {is: a}, name: 'a` + versions + `'}}`,
		"by its existence": `includeWhen: ['${size(mine) == 0}'], template: {metadata: {labels: {is: a}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.define(`resources: [{id: mine, externalRef: {metadata: {selector: {matchLabels: {is: a}}}}}, {id: a, ` + resource + `}]`)
			app := s.app("one", "")
			s.notReady(app, "^a: .*Weft has slowed down")
			s.remove(app)
		})
	}
}
