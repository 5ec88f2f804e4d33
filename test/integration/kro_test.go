package integration

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

// The releases of kro whose objects differ. kroHead is a development build between v0.9 and v0.10.
const (
	kro07   = "v0.7.1"
	kro09   = "v0.9.3"
	kroHead = "devel"
	// kro010 is shaped after its documentation and reports of it. It has not been seen running.
	kro010 = "v0.10.0"
)

// legacy is a definition that kro has served. Where note is unset, kro wrote an empty string and Weft writes no key.
const legacy = `
schema:
  spec: {note: string, size: string | default=s}
  status: {token: $<token.metadata.name>}
resources:
- {id: token, template: {kind: Secret, stringData: {token: '${random.seededString(20, "abc")}'}}}
- {id: config, template: {data: {token: '${token.metadata.name}', note: '${schema.spec.?note}', size: '${schema.spec.size}'}}}
- id: web
  template:
    kind: Deployment
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: '${config.metadata.name}'}}], resources: {limits: {cpu: "0.5"}}}]}`

// leftByKro is a definition with one instance, written as one release of kro writes them.
type leftByKro struct {
	*scene
	version  string
	rgd, app harness.Ref
	// ids are the labels that name the definition.
	ids map[string]string
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func hexDigest(text string, digits int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:digits]
}

func (k *leftByKro) applySet() string {
	return "applyset-" + digest(k.Expand("one.{{ns}}.App.{{ns}}.test")) + "-v1"
}

func (k *leftByKro) inventoryHash(kinds string) string {
	return "sha256:" + digest(k.applySet(), kinds, "")
}

// actAsKro makes the definition, its CRD, and the instance with its children. An empty note stays unset.
// The children of further resources are left to the caller.
func (s *scene) actAsKro(version, note string, resources ...string) *leftByKro {
	s.t.Helper()
	k := &leftByKro{scene: s, version: version}
	k.writeDefinition(strings.Join(append([]string{legacy}, resources...), "\n- "))
	spec := ""
	if note != "" {
		spec = "note: " + note
	}
	k.app = k.scene.app("one", spec)
	k.writeInstance()
	k.child("token", 1, "Secret", `stringData: {token: r6qfjs5dr6qfjs5dr6qf}`)
	k.child("config", 2, "ConfigMap", fmt.Sprintf(`data: {token: token, note: %q, size: s}`, note))
	k.child("web", 3, "Deployment", `spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: config}}], resources: {limits: {cpu: "0.5"}}}]}}}`)
	return k
}

func (k *leftByKro) applyAs(manager string, object *unstructured.Unstructured) {
	k.t.Helper()
	client := k.client(k.Ref(object.GetAPIVersion(), object.GetKind(), ""))
	_, err := client.Apply(context.Background(), object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: true})
	k.Must(err)
}

func (k *leftByKro) create(object *unstructured.Unstructured, labels map[string]string) {
	k.t.Helper()
	object.SetLabels(labels)
	_, err := k.client(k.Ref(object.GetAPIVersion(), object.GetKind(), "")).Create(context.Background(), object, metav1.CreateOptions{FieldManager: "kro"})
	k.Must(err)
}

func (k *leftByKro) writeDefinition(source string) {
	k.t.Helper()
	k.rgd = k.submit(source)
	k.Patch(k.rgd, `metadata: {finalizers: [kro.run/finalizer]}`)
	rgd := k.Get(k.rgd)
	k.ids = map[string]string{
		"kro.run/owned": "true", "kro.run/kro-version": k.version,
		"kro.run/resource-graph-definition-id": string(rgd.GetUID()), "kro.run/resource-graph-definition-name": rgd.GetName(),
	}
	if k.version == kro07 {
		k.ids["app.kubernetes.io/managed-by"] = "kro"
	}
	k.create(k.Objects(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.{{ns}}.test}
spec:
  group: {{ns}}.test
  scope: Namespaced
  names: {kind: App, listKind: AppList, plural: apps, singular: app}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, default: {}, properties: {note: {type: string}, size: {type: string, default: s}}}
          status:
            type: object
            properties:
              token: {type: string}
              state: {type: string}
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string}
                    observedGeneration: {type: integer}`)[0], k.ids)
	if k.version == kro010 {
		k.Patch(k.crd(), fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, name: {{ns}}-app, uid: %q}]}`, rgd.GetUID()))
	}
	if k.version == kro07 {
		k.PatchStatus(k.rgd, `{state: Active, conditions: [{type: ResourceGraphAccepted, status: "True", observedGeneration: 1}]}`)
		return
	}
	k.PatchStatus(k.rgd, `{state: Active, lastIssuedRevision: 3}`)
	k.create(k.Objects(fmt.Sprintf(`
apiVersion: internal.kro.run/v1alpha1
kind: GraphRevision
metadata:
  name: {{ns}}-app-r00003
  finalizers: [kro.run/finalizer]
  ownerReferences: [{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, name: {{ns}}-app, uid: %q, controller: true}]
spec: {revision: 3, snapshot: {name: {{ns}}-app, generation: 1, spec: %s}}`, rgd.GetUID(), k.json(rgd.Object["spec"])))[0],
		map[string]string{
			"kro.run/owned": "true", "kro.run/kro-version": k.version,
			"kro.run/resource-graph-definition-name": rgd.GetName(), "kro.run/graph-revision-hash": "0123456789abcdef",
		})
}

func (k *leftByKro) writeInstance() {
	k.t.Helper()
	const kinds = "ConfigMap,Deployment.apps,Secret"
	bare := `{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: one}}`
	labelled, parent := k.Objects(bare)[0], k.Objects(bare)[0]
	labelled.SetLabels(k.ids)
	labelled.SetFinalizers([]string{"kro.run/finalizer"})
	k.applyAs("kro.run/labeller", labelled)

	manager, inventory := "kro.run/applyset-parent", map[string]string{
		"applyset.kubernetes.io/tooling": "kro/" + k.version, "applyset.kubernetes.io/contains-group-kinds": kinds, "applyset.kubernetes.io/additional-namespaces": "",
	}
	switch k.version {
	case kro07:
		manager, inventory["applyset.kubernetes.io/additional-namespaces"] = "kro.run/applyset-parent-labeller", k.Namespace
	case kroHead, kro010:
		inventory["internal.kro.run/applyset-inventory-hash"] = k.inventoryHash(kinds)
	}
	parent.SetLabels(map[string]string{"applyset.kubernetes.io/id": k.applySet()})
	parent.SetAnnotations(inventory)
	k.applyAs(manager, parent)
	const status = `{state: ACTIVE, token: token, conditions: [
  {type: InstanceManaged, status: "True", observedGeneration: 1, lastTransitionTime: "2025-01-01T00:00:00Z"},
  {type: Ready, status: "True", observedGeneration: 1, lastTransitionTime: "2025-01-01T00:00:00Z"}]}`
	if k.version != kro010 {
		k.PatchStatus(k.app, status)
		return
	}
	applied := k.Objects(`{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: one}, status: ` + status + `}`)[0]
	_, err := k.client(k.app).ApplyStatus(context.Background(), "one", applied, metav1.ApplyOptions{FieldManager: "kro.run/status", Force: true})
	k.Must(err)
}

func (k *leftByKro) child(id string, wave int, kind, fields string) {
	k.t.Helper()
	k.applyAs("kro.run/applyset", k.render(id, wave, kind, fields))
}

// collection makes a ConfigMap for each name.
func (k *leftByKro) collection(id string, wave int, names ...string) {
	k.t.Helper()
	for i, name := range names {
		item := k.render(id, wave, "ConfigMap", "")
		item.SetName(name)
		labels := item.GetLabels()
		labels["kro.run/collection-index"], labels["kro.run/collection-size"] = fmt.Sprint(i), fmt.Sprint(len(names))
		item.SetLabels(labels)
		k.applyAs("kro.run/applyset", item)
	}
}

func (k *leftByKro) render(id string, wave int, kind, fields string) *unstructured.Unstructured {
	k.t.Helper()
	child := k.Objects(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", k.apiVersionOf(kind), kind, id, fields))[0]
	labels := map[string]string{
		"kro.run/owned": "true", "kro.run/kro-version": k.version, "app.kubernetes.io/managed-by": "kro", "applyset.kubernetes.io/part-of": k.applySet(),
		"kro.run/instance-id": string(k.Get(k.app).GetUID()), "kro.run/instance-name": "one", "kro.run/instance-namespace": k.Namespace,
	}
	if k.version == kro07 {
		maps.Copy(labels, k.ids)
	} else {
		maps.Copy(labels, map[string]string{
			"kro.run/node-id": id, "kro.run/instance-group": k.Namespace + ".test", "kro.run/instance-version": "v1", "kro.run/instance-kind": "App",
		})
	}
	switch k.version {
	case kroHead:
		child.SetAnnotations(map[string]string{"internal.kro.run/apply-order": fmt.Sprint(wave)})
	case kro010:
		// kro hashes only values that are too long. Hashing them all shows that nothing goes by their text.
		labels["kro.run/node-id"], labels["kro.run/instance-name"] = "h-"+hexDigest(id, 40), "h-"+hexDigest("one", 40)
		child.SetAnnotations(map[string]string{"internal.kro.run/apply-order": fmt.Sprint(wave), "internal.kro.run/node-path": id})
	}
	child.SetLabels(labels)
	return child
}
