package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"example.com/weft/test/internal/harness"
)

// scene is one parallel test, with a namespace and an API group of its own.
type scene struct {
	*harness.Env
	t     *testing.T
	shard string
}

func start(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return &scene{Env: cluster.Test(t), t: t}
}

// startAlone gives the test a controller of its own.
func startAlone(t *testing.T, flags ...string) *scene {
	t.Helper()
	s := start(t)
	s.Must(s.ownController(flags...).Start())
	return s
}

func startWithCollector(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	require.NoError(t, startCollecting())
	return &scene{Env: collecting.Test(t), t: t}
}

func (s *scene) ownController(flags ...string) *harness.Controller {
	s.shard = s.Namespace
	return s.NewController(append(flags, "--shard="+s.shard)...)
}

// restart kills the controller, and does each of meanwhile before it starts again.
func (s *scene) restart(meanwhile ...func()) {
	s.t.Helper()
	s.Controller.Kill()
	for _, do := range meanwhile {
		do()
	}
	s.Must(s.Controller.Start())
}

// gadgetCRD is a stateless kind whose status the test writes.
const gadgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.fixture.test, annotations: {weft.kro.run/stateful: "false"}}
spec:
  group: fixture.test
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: string}
              mode: {type: string, enum: [fast, safe], default: safe}
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: zone is immutable}]}
              tags: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
              sync: {type: object, properties: {heal: {type: boolean}}}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              host: {type: string}
              size: {type: string}
              noise: {type: integer}
              observedGeneration: {type: integer}
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}`

// ownCRD installs a kind like Gadget in the test's own group.
func (s *scene) ownCRD(kind string) harness.Ref {
	s.t.Helper()
	return s.Apply(strings.NewReplacer("fixture.test", "{{ns}}.test", "Gadget", kind, "gadget", strings.ToLower(kind)).Replace(gadgetCRD))
}

func (s *scene) apiVersionOf(kind string) string {
	switch kind {
	case "ConfigMap", "Secret", "Service", "ServiceAccount", "Namespace", "PersistentVolumeClaim", "Pod", "Event":
		return "v1"
	case "Deployment":
		return "apps/v1"
	case "Job":
		return "batch/v1"
	case "Role", "RoleBinding", "ClusterRole":
		return "rbac.authorization.k8s.io/v1"
	case "CustomResourceDefinition":
		return "apiextensions.k8s.io/v1"
	case "GraphRevision":
		return "internal.kro.run/v1alpha1"
	case "Gadget":
		return "fixture.test/v1"
	default:
		return s.Namespace + ".test/v1"
	}
}

func (s *scene) ref(kind, name string) harness.Ref { return s.Ref(s.apiVersionOf(kind), kind, name) }

func (s *scene) gadget(name string) harness.Ref { return s.ref("Gadget", name) }

func (s *scene) crd() harness.Ref { return s.ref("CustomResourceDefinition", "apps.{{ns}}.test") }

func (s *scene) revision(number int) harness.Ref {
	return s.ref("GraphRevision", fmt.Sprintf("{{ns}}-app-r%05d", number))
}

// in moves a reference to another namespace.
func (s *scene) in(namespace string, ref harness.Ref) harness.Ref {
	ref.Namespace = s.Expand(namespace)
	return ref
}

func (s *scene) namespace(name string) {
	s.t.Helper()
	s.put("Namespace", name, "")
}

// put applies an object. fields are those beside metadata, as in "data: {k: v}".
func (s *scene) put(kind, name, fields string) harness.Ref {
	s.t.Helper()
	return s.putWith(kind, "name: "+name, fields)
}

func (s *scene) putWith(kind, metadata, fields string) harness.Ref {
	s.t.Helper()
	return s.Apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", s.apiVersionOf(kind), kind, metadata, fields))
}

// app applies an instance of App.
func (s *scene) app(name, spec string) harness.Ref {
	s.t.Helper()
	return s.put("App", name, "spec: {"+spec+"}")
}

func (s *scene) readyApp(name, spec string) harness.Ref {
	s.t.Helper()
	app := s.app(name, spec)
	s.Ready(app)
	return app
}

// definition completes the spec of an RGD. The kind is App unless it says
// otherwise. A template or a reference is a ConfigMap named by its id, unless it
// says otherwise, and needs no apiVersion.
func (s *scene) definition(text string) *unstructured.Unstructured {
	s.t.Helper()
	if strings.Contains(text, "Gadget") {
		s.Apply(gadgetCRD)
	}
	spec := s.Objects(text)[0].Object
	schema := fill(spec, "schema", map[string]any{})
	fill(schema, "apiVersion", "v1")
	fill(schema, "group", s.Namespace+".test")
	s.completeResources(spec)
	variants, _ := spec["variants"].([]any)
	for _, variant := range variants {
		s.completeResources(variant.(map[string]any))
	}
	rgd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "kro.run/v1alpha1", "kind": "ResourceGraphDefinition", "spec": spec}}
	rgd.SetName(s.Namespace + "-" + strings.ToLower(fill(schema, "kind", "App")))
	if s.shard != "" {
		rgd.SetLabels(map[string]string{"weft.kro.run/shard": s.shard})
	}
	return rgd
}

func (s *scene) completeResources(holder map[string]any) {
	resources, _ := holder["resources"].([]any)
	for _, item := range resources {
		resource := item.(map[string]any)
		for _, form := range []string{"template", "externalRef"} {
			if object, found := resource[form].(map[string]any); found {
				fill(object, "apiVersion", s.apiVersionOf(fill(object, "kind", "ConfigMap")))
				if metadata := fill(object, "metadata", map[string]any{}); metadata["selector"] == nil {
					fill(metadata, "name", resource["id"])
				}
			}
		}
	}
}

// fill sets a field unless it is there, and returns it.
func fill[T any](object map[string]any, key string, value T) T {
	if object[key] == nil {
		object[key] = value
	}
	return object[key].(T)
}

func (s *scene) json(value any) string {
	text, err := json.Marshal(value)
	s.Must(err)
	return string(text)
}

// submit applies a definition, and define also waits until it is Active.
func (s *scene) submit(spec string) harness.Ref {
	s.t.Helper()
	return s.Apply(s.json(s.definition(spec)))
}

func (s *scene) define(spec string) harness.Ref {
	s.t.Helper()
	rgd := s.submit(spec)
	s.Active(rgd)
	return rgd
}

// edit returns text with old replaced, which must be in it.
func (s *scene) edit(text, old, replacement string) string {
	s.t.Helper()
	require.Contains(s.t, text, old)
	return strings.ReplaceAll(text, old, replacement)
}

func (s *scene) notReady(ref harness.Ref, message string) {
	s.t.Helper()
	s.Condition(ref, "Ready", "False", message)
}

func (s *scene) annotate(ref harness.Ref, annotations string) {
	s.t.Helper()
	s.Patch(ref, "metadata: {annotations: {"+annotations+"}}")
}

// hold gives a child a finalizer, and letGo takes all of an object's away.
func (s *scene) hold(ref harness.Ref) {
	s.t.Helper()
	s.Exists(ref)
	s.Patch(ref, `metadata: {finalizers: [fixture.test/hold]}`)
}

func (s *scene) letGo(ref harness.Ref) {
	s.t.Helper()
	s.Patch(ref, `metadata: {finalizers: null}`)
}

const (
	terminating    = `metadata: {deletionTimestamp: "~."}`
	notTerminating = `metadata: {deletionTimestamp: null}`
	released       = `metadata: {deletionTimestamp: null, ownerReferences: [], labels: {applyset.kubernetes.io/part-of: null, kro.run/instance-id: null}}`
)

// remove deletes an object, and waits until it is gone.
func (s *scene) remove(ref harness.Ref) {
	s.t.Helper()
	s.Delete(ref)
	s.Gone(ref)
}

func (s *scene) deleteInForeground(ref harness.Ref) {
	s.t.Helper()
	s.Must(s.client(ref).Delete(context.Background(), ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
}

func (s *scene) client(ref harness.Ref) dynamic.ResourceInterface {
	s.t.Helper()
	client, err := s.Cluster.Resource(context.Background(), ref)
	s.Must(err)
	return client
}

// restore creates an object from a copy, as a backup tool does: with a new uid, and no status or field managers.
func (s *scene) restore(ref harness.Ref, saved *unstructured.Unstructured) {
	s.t.Helper()
	saved = saved.DeepCopy()
	saved.SetName(ref.Name)
	saved.SetUID("")
	saved.SetResourceVersion("")
	saved.SetManagedFields(nil)
	_, err := s.client(ref).Create(context.Background(), saved, metav1.CreateOptions{FieldManager: "restore"})
	s.Must(err)
}

// has checks an object once, without waiting. want is as for Eventually.
func (s *scene) has(ref harness.Ref, want string) {
	s.t.Helper()
	s.Must(s.Contains(ref, want))
}

func (s *scene) absent(refs ...harness.Ref) {
	s.t.Helper()
	for _, ref := range refs {
		require.Nil(s.t, s.Get(ref), "%s should not exist", ref)
	}
}

// text waits for an object, and returns a string field of it.
func (s *scene) text(ref harness.Ref, path ...string) string {
	s.t.Helper()
	value, _, err := unstructured.NestedString(s.Exists(ref).Object, path...)
	s.Must(err)
	return value
}

// sameUID returns a pattern that only the object as it exists now matches, and no successor.
func (s *scene) sameUID(ref harness.Ref) string {
	s.t.Helper()
	return fmt.Sprintf("metadata: {uid: %q, deletionTimestamp: null}", s.Exists(ref).GetUID())
}

// sameVersion returns a pattern that stops matching when the object is written.
func (s *scene) sameVersion(ref harness.Ref) string {
	s.t.Helper()
	return fmt.Sprintf("metadata: {resourceVersion: %q}", s.Exists(ref).GetResourceVersion())
}

// cost returns the requests about objects in the test's namespace that follow from do.
func (s *scene) cost(do func()) []string {
	s.t.Helper()
	s.Quiet()
	since := time.Now()
	do()
	s.Quiet()
	var lines []string
	for _, request := range s.Requests(harness.Since(since), harness.Work) {
		if request.Namespace == s.Namespace {
			lines = append(lines, request.String())
		}
	}
	return lines
}

// written returns the names of the objects in the successful writes that pass the filters, in order.
func (s *scene) written(filters ...harness.Filter) []string {
	var names []string
	for _, request := range s.Requests(append(filters, harness.Writes)...) {
		if request.Status < 300 {
			names = append(names, request.Name)
		}
	}
	return names
}

// event waits for an Event about the named object whose message holds part.
func (s *scene) event(namespace, name, part string) {
	s.t.Helper()
	events := s.client(s.in(namespace, s.ref("Event", "")))
	s.Until("an Event about "+name, func() error {
		list, err := events.List(context.Background(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		if err != nil {
			return err
		}
		var messages []string
		for _, event := range list.Items {
			messages = append(messages, fmt.Sprint(event.Object["type"], " ", event.Object["reason"], " ", event.Object["message"]))
		}
		return expect(strings.Contains(strings.Join(messages, "\n"), part), "none of %q holds %q", messages, part)
	})
}

func expect(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// fail has the test's own controller get 500 for the requests that pass all the filters, until heal is called.
func (s *scene) fail(filters ...harness.Filter) (heal func()) {
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if slices.ContainsFunc(filters, func(passes harness.Filter) bool { return !passes(r) }) {
			return harness.Fault{}
		}
		return harness.Fault{Status: http.StatusInternalServerError}
	})
	return func() { s.Controller.Proxy.SetHook(nil) }
}

// sent waits until the controller has sent a request that passes the filters.
func (s *scene) sent(filters ...harness.Filter) {
	s.t.Helper()
	s.Until("a request", func() error { return expect(len(s.Requests(filters...)) > 0, "there is none") })
}
