package integration

import (
	"context"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

// The fixture has one object a line, as release d8f1a82 left it after captureRelease. To make it again:
//
//	go test ./test/integration -run TestUpgrade -args -release PATH/TO/THAT/weft
const releaseFixture = "testdata/release-d8f1a82.jsonl"

var releaseProgram = flag.String("release", "", "capture "+releaseFixture+" from this build of the release")

const releasedShop = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: shop}
spec:
  rollout: {maxInFlight: 1}
  schema:
    apiVersion: v1
    group: upgrade.test
    kind: Shop
    spec: {disk: boolean | default=true, pages: "[]string"}
  resources:
    - {id: login, template: {apiVersion: v1, kind: Secret, metadata: {name: "${schema.metadata.name}-login"}, stringData: {password: "${random.password(16)}"}}}
    - {id: ledger, deletionPolicy: Orphan, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-ledger"}, data: {k: v}}}
    - id: disk
      includeWhen: ["${schema.spec.disk}"]
      template: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "${schema.metadata.name}-disk"},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
    - id: page
      forEach: [{title: "${schema.spec.pages}"}]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-${title}"}, data: {title: "${title}"}}
    - id: web
      readyWhen: ["${web.status.observedGeneration == web.metadata.generation}"]
      template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: "${schema.metadata.name}-web"}, spec: {selector: {matchLabels: {app: web}},
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}}}
`

// releasedRelic has two things that were warnings then, and are errors now.
const releasedRelic = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: relic}
spec:
  schema: {apiVersion: v1, group: upgrade.test, kind: Relic, spec: {size: string}}
  resources:
    - {id: token, template: {apiVersion: v1, kind: Secret, metadata: {name: relic-token}, stringData: {token: "${random.seededString(8, schema.metadata.name)}"}}}
    - {id: config, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: relic-config}, data: {version: 1.10, size: "${schema.spec.size}"}}}
`

const recordedPolicy = "internal.weft.kro.run/deletion-policy"

// startUpgrade returns a cluster on which no controller has run, with the fixture's namespace.
func startUpgrade(t *testing.T) *scene {
	own := &harness.Cluster{}
	require.NoError(t, own.Start(context.Background()))
	t.Cleanup(own.Stop)
	s := &scene{Env: own.Test(t), t: t}
	s.Namespace = "upgrade"
	s.namespace(s.Namespace)
	return s
}

func (s *scene) shop(name string) harness.Ref { return s.Ref("upgrade.test/v1", "Shop", name) }

func (s *scene) reportHealthy(deployment string, generation string) {
	ref := s.ref("Deployment", deployment)
	s.Eventually(ref, `metadata: {generation: `+generation+`}`)
	s.PatchStatus(ref, `{observedGeneration: `+generation+`, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"},
  {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`)
}

// captureRelease leaves a rollout paused with Shop a on the second revision, and b on the first.
func captureRelease(t *testing.T) {
	s := startUpgrade(t)
	s.NewController().Command = []string{*releaseProgram, "controller"}
	s.Must(s.Controller.Start())
	shop := s.Apply(releasedShop)
	s.Active(shop)
	s.Active(s.Apply(releasedRelic))
	s.Ready(s.Apply(`{apiVersion: upgrade.test/v1, kind: Relic, metadata: {name: relic}, spec: {size: s}}`))
	for name, pages := range map[string]string{"a": "[home, help]", "b": "[home]"} {
		s.Apply(`{apiVersion: upgrade.test/v1, kind: Shop, metadata: {name: ` + name + `}, spec: {pages: ` + pages + `}}`)
		s.reportHealthy(name+"-web", "1")
		s.Ready(s.shop(name))
		// Nothing on this cluster would take the finalizer off that protects a claim in use.
		s.Patch(s.ref("PersistentVolumeClaim", name+"-disk"), `metadata: {finalizers: null}`)
	}
	s.Apply(s.edit(releasedShop, "web:1", "web:2"))
	s.Eventually(s.ref("Deployment", "a-web"), `metadata: {generation: 2}`)
	s.Patch(shop, `spec: {rollout: {paused: true}}`)
	s.Eventually(shop, `status: {rollout: {state: Paused}}`)
	s.reportHealthy("a-web", "2")
	s.Eventually(s.shop("a"), `status: {state: ACTIVE, graph: {revision: 2}}`)
	s.Quiet()
	s.Must(s.Controller.Stop())

	// Each object comes after those whose uid it holds.
	var lines []string
	for _, kind := range []harness.Ref{
		shop, s.ref("GraphRevision", ""), s.ref("CustomResourceDefinition", ""), s.shop(""), s.Ref("upgrade.test/v1", "Relic", ""),
		s.Secret(""), s.ConfigMap(""), s.ref("PersistentVolumeClaim", ""), s.ref("Deployment", ""),
	} {
		for _, object := range s.List(kind.APIVersion, kind.Kind) {
			if !strings.HasSuffix(object.GetName(), "kro.run") {
				lines = append(lines, s.json(object.Object)+"\n")
			}
		}
	}
	s.Must(os.MkdirAll("testdata", 0o755))
	s.Must(os.WriteFile(releaseFixture, []byte(strings.Join(lines, "")), 0o644))
}

// loadRelease stores the fixture, and returns the children. The server picks each uid, so the old ones are replaced wherever they stand.
func (s *scene) loadRelease() (children []harness.Ref) {
	text, err := os.ReadFile(releaseFixture)
	s.Must(err)
	// The release's own two CRDs would double the fixture, and a controller's first act is to replace them.
	s.ApplyFile("crds/kro.run_resourcegraphdefinitions.yaml")
	s.ApplyFile("crds/internal.kro.run_graphrevisions.yaml")
	ctx := context.Background()
	var uids []string
	for line := range strings.Lines(string(text)) {
		want := &unstructured.Unstructured{}
		s.Must(want.UnmarshalJSON([]byte(strings.NewReplacer(uids...).Replace(line))))
		ref := s.Ref(want.GetAPIVersion(), want.GetKind(), want.GetName())
		var live *unstructured.Unstructured
		s.Until("the kind of "+ref.String(), func() error {
			client, err := s.Cluster.Resource(ctx, ref)
			if err == nil {
				live, err = client.Create(ctx, s.atGeneration(want, 1), metav1.CreateOptions{})
			}
			return err
		})
		uids = append(uids, string(want.GetUID()), string(live.GetUID()))
		want.SetUID(live.GetUID())
		update := func(object *unstructured.Unstructured, subresource ...string) {
			object.SetResourceVersion(live.GetResourceVersion())
			live, err = s.client(ref).Update(ctx, object, metav1.UpdateOptions{}, subresource...)
			s.Must(err)
		}
		for generation := int64(2); generation <= want.GetGeneration(); generation++ {
			update(s.atGeneration(want, generation))
		}
		if ref.Kind == "CustomResourceDefinition" {
			live = s.Eventually(ref, `status: {conditions: [{type: Established, status: "True"}]}`)
		} else if want.Object["status"] != nil {
			update(want, "status")
		}
		// The creation has made the test the owner of every field, and this write of nothing else undoes that.
		update(want)
		if want.GetLabels()["applyset.kubernetes.io/part-of"] != "" {
			children = append(children, ref)
		}
		require.Equal(s.t, want.GetGeneration(), live.GetGeneration(), "%s", ref)
		require.Equal(s.t, fieldManagers(want), fieldManagers(live), "%s", ref)
	}
	return children
}

// atGeneration returns an object with a spec that differs for each generation before its own, since only edits make the server count.
func (s *scene) atGeneration(object *unstructured.Unstructured, generation int64) *unstructured.Unstructured {
	earlier := object.DeepCopy()
	earlier.SetResourceVersion("")
	if generation < object.GetGeneration() {
		path := map[string][]string{"Deployment": {"spec", "minReadySeconds"}, "ResourceGraphDefinition": {"spec", "rollout", "maxInFlight"}}[object.GetKind()]
		require.NotEmpty(s.t, path, "%s was edited", object.GetName())
		s.Must(unstructured.SetNestedField(earlier.Object, 100+generation, path...))
	}
	return earlier
}

func fieldManagers(object *unstructured.Unstructured) (managers []string) {
	for _, entry := range object.GetManagedFields() {
		managers = append(managers, entry.Manager+" "+string(entry.Operation))
	}
	slices.Sort(managers)
	return managers
}

// content returns an object without the metadata that Weft keeps its notes in.
func (s *scene) content(ref harness.Ref) map[string]any {
	object := s.Exists(ref)
	object.Object["metadata"] = []any{object.GetUID(), object.GetDeletionTimestamp(), object.GetGeneration()}
	return object.Object
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	if *releaseProgram != "" {
		captureRelease(t)
		return
	}
	s := startUpgrade(t)
	before := map[harness.Ref]map[string]any{}
	for _, ref := range s.loadRelease() {
		before[ref] = s.content(ref)
	}
	require.Len(t, before, 13)
	a, b, relic := s.shop("a"), s.shop("b"), s.Ref("upgrade.test/v1", "Relic", "relic")
	shop, disk := s.Ref("kro.run/v1alpha1", "ResourceGraphDefinition", "shop"), s.ref("PersistentVolumeClaim", "b-disk")

	// The release would have pruned this claim. It has no recorded policy, and must be held from the first pass on.
	s.Patch(b, `spec: {disk: false}`)
	s.StartController()
	s.Eventually(b, `status: {conditions: [{type: Ready, reason: DeletionUnconfirmed}], graph: {revision: 1}}`)
	for ref, policy := range map[harness.Ref]string{
		s.ref("PersistentVolumeClaim", "a-disk"): "Confirm", s.Secret("a-login"): "Confirm", s.ConfigMap("a-ledger"): "Orphan",
	} {
		s.Eventually(ref, `metadata: {annotations: {`+recordedPolicy+`: `+policy+`}}`)
	}
	s.Quiet()
	for ref, content := range before {
		assert.Equal(t, content, s.content(ref), "%s", ref)
	}
	assert.Empty(t, s.Requests(harness.Writes, harness.Resource("deployments")), "a write could restart Pods")
	s.has(a, `status: {state: ACTIVE, graph: {revision: 2}}`)
	s.has(shop, `status: {state: Active, lastIssuedRevision: 2, rollout: {state: Paused}}`)

	// The revision that would be refused today serves an edit. Its definition really is refused, once it changes.
	s.Patch(relic, `spec: {size: l}`)
	s.Ready(relic)
	s.has(s.ConfigMap("relic-config"), `data: {size: l, version: "1.1"}`)
	s.Condition(s.Apply(s.edit(releasedRelic, "relic-config", "relic-settings")), "Ready", "False", "")
	s.Patch(relic, `spec: {size: xl}`)
	s.Eventually(s.ConfigMap("relic-config"), `data: {size: xl}`)
	assert.Equal(t, before[s.Secret("relic-token")], s.content(s.Secret("relic-token")))

	// A confirmation, a collection and the rest of the rollout.
	s.annotate(b, "weft.kro.run/confirm-delete: PersistentVolumeClaim/b-disk")
	s.Gone(disk)
	s.Patch(a, `spec: {pages: [home, news]}`)
	s.Exists(s.ConfigMap("a-news"))
	s.Gone(s.ConfigMap("a-help"))
	s.Patch(shop, `spec: {rollout: {paused: false}}`)
	s.reportHealthy("b-web", "2")
	s.Eventually(shop, `status: {rollout: {state: Complete}}`)
	assert.Equal(t, before[s.Secret("b-login")], s.content(s.Secret("b-login")))

	for _, instance := range []harness.Ref{a, b, relic} {
		s.Delete(instance)
		s.Gone(instance)
	}
	for ref := range before {
		assert.Equal(t, strings.HasSuffix(ref.Name, "-ledger"), s.Get(ref) != nil, "whether %s is left", ref)
	}
}
