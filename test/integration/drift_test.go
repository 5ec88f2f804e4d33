package integration

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/test/internal/harness"

	"k8s.io/apimachinery/pkg/types"
)

func TestDriftIsRepaired(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: a, template: {metadata: {labels: {tier: web}, annotations: {note: x}}, data: {k: v}}}
- {id: b, template: {kind: Secret, stringData: {k: v}}}
- {id: c, template: {kind: Gadget, spec: {tags: {a: b}}}}
- {id: d, template: {kind: Service, spec: {selector: {app: x}, ports: [{port: 80}]}}}
- {id: e, template: {kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}}`)
	app := s.readyApp("one", "")
	for _, drift := range []struct {
		child         harness.Ref
		patch, wanted string
	}{
		{s.ConfigMap("a"), `data: {k: other}`, `data: {k: v}`},
		{s.ConfigMap("a"), `data: null`, `data: {k: v}`},
		{s.ConfigMap("a"), `metadata: {labels: {tier: null}}`, `metadata: {labels: {tier: web}}`},
		{s.ConfigMap("a"), `metadata: {annotations: null}`, `metadata: {annotations: {note: x, internal.kro.run/apply-order: "1"}}`},
		{s.ConfigMap("a"), `metadata: {labels: null}`, `metadata: {labels: {tier: web, applyset.kubernetes.io/part-of: "~."}}`},
		{s.ConfigMap("a"), `metadata: {labels: {kro.run/node-id: b}}`, `metadata: {labels: {kro.run/node-id: a}}`},
		{s.Secret("b"), `data: {k: b3RoZXI=}`, `data: {k: dg==}`},
		{s.Secret("b"), `data: {k: null}`, `data: {k: dg==}`},
		{s.gadget("c"), `spec: {tags: {extra: key}}`, `spec: {tags: {a: b, extra: null}}`},
		{s.ref("Service", "d"), `spec: {selector: {extra: key}}`, `spec: {selector: {app: x, extra: null}}`},
		{s.ref("Role", "e"), `rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [x]}]`, `rules: [{resourceNames: null}]`},
	} {
		uid := s.sameUID(drift.child)
		s.Patch(drift.child, drift.patch)
		s.Eventually(drift.child, drift.wanted)
		s.has(drift.child, uid)
	}
	s.Delete(s.ConfigMap("a"))
	s.Eventually(s.ConfigMap("a"), `data: {k: v}`)
	s.remove(app)
	s.absent(s.ConfigMap("a"), s.Secret("b"), s.gadget("c"))
}

func TestDriftWhileTheControllerIsDownIsRepaired(t *testing.T) {
	s := startAlone(t)
	s.define(`
resources:
- {id: a, template: {data: {k: v}}}
- {id: b, template: {kind: Secret, stringData: {k: v}}}
- {id: c, template: {kind: Gadget, spec: {tags: {a: b}}}}
- {id: d, template: {}}
- {id: e, template: {}}`)
	s.readyApp("one", "")
	s.restart(func() {
		s.Patch(s.ConfigMap("a"), `data: {k: other}`)
		s.Patch(s.Secret("b"), `data: {k: b3RoZXI=}`)
		s.Patch(s.gadget("c"), `spec: {tags: {extra: key}}`)
		s.Delete(s.ConfigMap("d"))
		s.Patch(s.ConfigMap("e"), `metadata: {labels: null}`)
	})
	s.Eventually(s.ConfigMap("a"), `data: {k: v}`)
	s.Eventually(s.Secret("b"), `data: {k: dg==}`)
	s.Eventually(s.gadget("c"), `spec: {tags: {extra: null}}`)
	s.Exists(s.ConfigMap("d"))
	s.Eventually(s.ConfigMap("e"), `metadata: {labels: {kro.run/node-id: e}}`)
}

func TestDefaultsAndOtherWritersAreNotDrift(t *testing.T) {
	s := startAlone(t)
	s.define(`
readiness: Exists
schema: {spec: {m: 'map[string]string'}}
resources:
- {id: a, template: {data: {keys: '${schema.spec.m.map(k, k).join(",")}', empty: ""}}}
- {id: b, template: {kind: Secret, stringData: {k: v}, data: {l: dg==}}}
- {id: c, template: {kind: Gadget, spec: {tags: {}}}}
- {id: d, template: {kind: Service, spec: {type: NodePort, clusterIP: "", ports: [{port: 80}]}}}
- id: e
  template:
    kind: Deployment
    metadata: {annotations: {}}
    spec:
      paused: false
      selector: {matchLabels: {app: e}}
      template:
        metadata: {labels: {app: e}}
        spec:
          hostNetwork: false
          tolerations: []
          containers:
          - name: app
            image: app
            env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
            ports: [{containerPort: 80}]
            resources: {requests: {cpu: "0.5", memory: 1024Mi}, limits: {cpu: 1}}`)
	app := s.readyApp("one", "m: {e: a, d: a, c: a, b: a, a: a}")
	s.has(s.ConfigMap("a"), `data: {keys: "a,b,c,d,e"}`)
	assert.Empty(t, s.cost(func() {
		s.Patch(s.ConfigMap("a"), `{metadata: {labels: {theirs: x}, annotations: {theirs: x}}, data: {theirs: x}}`)
		s.Patch(s.Secret("b"), `data: {theirs: dg==}`)
		s.PatchStatus(s.gadget("c"), `noise: 1`)
		s.Patch(s.gadget("c"), `spec: {mode: fast}`)
		s.Patch(s.ref("Deployment", "e"), `spec: {replicas: 7, template: {metadata: {annotations: {restartedAt: now}}}}`)
		s.annotate(app, "poke: a")
	}))
	assert.Empty(t, s.cost(func() { s.restart() }))
}

func TestFieldDroppedFromATemplateIsRemoved(t *testing.T) {
	s := start(t)
	s.define(`
resources:
- {id: a, template: {metadata: {labels: {old: x}}, data: {k: v, old: x}}}
- {id: b, template: {kind: Secret, stringData: {k: v, old: x}}}`)
	s.readyApp("one", "")
	s.Patch(s.ConfigMap("a"), `data: {theirs: x}`)
	s.define(`resources: [{id: a, template: {data: {k: v}}}, {id: b, template: {kind: Secret, stringData: {k: v}}}]`)
	s.Eventually(s.ConfigMap("a"), `{metadata: {labels: {old: null}}, data: {k: v, old: null, theirs: x}}`)
	s.Eventually(s.Secret("b"), `data: {k: dg==, old: null}`)
}

func TestInstanceGetsItsFinalizerAndLabelsBack(t *testing.T) {
	s := start(t)
	s.define(`resources: [{id: a, template: {}}]`)
	app := s.readyApp("one", "")
	s.Patch(app, `metadata: {finalizers: null, labels: null, annotations: null}`)
	s.Eventually(app, `metadata: {finalizers: [kro.run/finalizer], labels: {kro.run/owned: "true"}, annotations: {applyset.kubernetes.io/contains-group-kinds: ConfigMap}}`)
	s.remove(app)
	s.absent(s.ConfigMap("a"))
}

// Weft relies on this undocumented behaviour never to overwrite a namesake that its cache cannot see.
func TestApplyAtVersionOneOnlyCreates(t *testing.T) {
	s := start(t)
	s.Apply(gadgetCRD)
	s.put("Gadget", "served", "")
	for _, ref := range []harness.Ref{s.ConfigMap("a"), s.gadget("a"), s.ref("ServiceAccount", "a"), s.ref("Role", "a")} {
		apply := func(value string) error {
			object := s.Objects(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: a, resourceVersion: "1", labels: {k: %s}}}`, ref.APIVersion, ref.Kind, value))[0]
			_, err := s.client(ref).Apply(context.Background(), "a", object, metav1.ApplyOptions{FieldManager: "kro.run/applyset", Force: true})
			return err
		}
		require.NoError(t, apply("first"), ref)
		for _, value := range []string{"first", "second"} {
			err := apply(value)
			assert.True(t, apierrors.IsConflict(err), "%s: %v", ref, err)
		}
		s.has(ref, `metadata: {labels: {k: first}}`)
	}
}

func TestUnusualChildrenSettle(t *testing.T) {
	s := startWithCollector(t)
	s.define(`
readiness: Exists
schema: {spec: {big: integer | default=9007199254740993}}
resources:
- {id: home, template: {kind: Namespace, metadata: {name: {{ns}}-home}}}
- {id: binary, template: {metadata: {finalizers: []}, binaryData: {k: dg==}, data: {big: $<schema.spec.big>}}}
- {id: empty, template: {kind: Secret, stringData: {k: ""}}}
- {id: binding, template: {kind: RoleBinding, roleRef: {kind: Role, name: x}, subjects: [{kind: User, name: x}]}}
- {id: disk, template: {kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}, status: {phase: Bound}}}
- {id: headless, template: {kind: Service, spec: {clusterIP: None, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}}}
- {id: pod, template: {kind: Pod, metadata: {creationTimestamp: null}, spec: {containers: [{name: a, image: a}], tolerations: [{key: a, operator: Exists}]}}}
- {id: job, template: {kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
- id: web
  template: {kind: Deployment, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}`)
	app := s.readyApp("one", "")
	s.has(s.ConfigMap("binary"), `data: {big: "9007199254740993"}`)
	s.Eventually(s.ref("Deployment", "web"), `{metadata: {annotations: {deployment.kubernetes.io/revision: "1"}}, status: {replicas: 1}}`)
	s.Eventually(s.ref("Job", "job"), `status: {active: 1}`)
	assert.Empty(t, s.cost(func() { s.annotate(app, "poke: a") }))
	updates := s.written(func(r harness.Request) bool {
		return r.Verb == "patch" && r.Status == http.StatusOK && r.Group != s.Namespace+".test" && r.Namespace != ""
	})
	assert.Empty(t, updates, "each child is written once")
}

func TestDriftInZeroValuesAndListsIsRepaired(t *testing.T) {
	s := start(t)
	s.define(`
readiness: Exists
resources:
- id: web
  template:
    kind: Deployment
    spec:
      replicas: 0
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, args: [x], env: [{name: A, value: ""}, {name: B, value: b}]}]}}`)
	s.readyApp("one", "")
	web := s.ref("Deployment", "web")
	_, err := s.client(web).Patch(context.Background(), "web", types.MergePatchType, []byte(`{"spec":{"replicas":3}}`), metav1.PatchOptions{}, "scale")
	s.Must(err)
	s.Eventually(web, `spec: {replicas: 0}`)
	const container = `spec: {template: {spec: {containers: [{name: a, image: a, args: %s, env: %s}]}}}`
	for _, drift := range [][2]string{
		{`[x, z]`, `[{name: A}, {name: B, value: b}]`},
		{`[x]`, `[{name: A, value: set}, {name: B, value: b}]`},
		{`[x]`, `[{name: A}]`},
	} {
		want := s.Get(web).Object["spec"]
		s.Patch(web, fmt.Sprintf(container, drift[0], drift[1]))
		s.Until(fmt.Sprint("the repair of ", drift), func() error {
			return expect(assert.ObjectsAreEqual(want, s.Get(web).Object["spec"]), "the spec differs")
		})
	}
}

func TestEmptyMapInAnImmutableFieldDoesNotBlockUpdates(t *testing.T) {
	s := start(t)
	s.define(`
schema: {spec: {v: string}}
resources:
- id: class
  template:
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: {{ns}}, labels: {v: $<schema.spec.v>}}
    provisioner: fixture.test/none
    parameters: {}`)
	s.readyApp("one", "v: a")
	s.readyApp("one", "v: b")
	s.has(s.Ref("storage.k8s.io/v1", "StorageClass", "{{ns}}"), `metadata: {labels: {v: b}}`)
}
