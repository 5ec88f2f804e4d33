package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/test/internal/harness"
)

// createOldApps makes instances whose count is their number.
func (s *scene) createOldApps(count int) {
	client := s.client(s.Ref(s.Namespace+".test/v1alpha1", "App", ""))
	for n := range count {
		object := s.Objects(fmt.Sprintf(`{apiVersion: "{{ns}}.test/v1alpha1", kind: App, metadata: {name: app-%d}, spec: {count: %[1]d, memoryMi: "%[1]d", legacy: l%[1]d}}`, n))[0]
		_, err := client.Create(s.t.Context(), object, metav1.CreateOptions{})
		s.Must(err)
	}
}

func (s *scene) allActive(apiVersion string, count int) {
	s.Until("all instances are active", func() error {
		list, err := s.client(s.Ref(apiVersion, "App", "")).List(s.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		active := 0
		for _, object := range list.Items {
			if state, _, _ := unstructured.NestedString(object.Object, "status", "state"); state == "ACTIVE" {
				active++
			}
		}
		return expect(active == count, "%d are", active)
	})
}

func TestARenameUnderAFleetSurvivesKills(t *testing.T) {
	const count = 200
	s := startAlone(t)
	oldVersion, newVersion := s.Namespace+".test/v1alpha1", s.Namespace+".test/v1"
	s.define(firstVersion)
	s.createOldApps(count)
	s.allActive(oldVersion, count)
	s.Quiet()
	seed := time.Now().UnixNano()
	t.Logf("the kills have the seed %d", seed)
	random, began := rand.New(rand.NewPCG(uint64(seed), 0)), time.Now()

	// Each kill comes a random number of writes after the start: among those to the CRD first, then among the instances.
	rgd := s.submit(secondVersion)
	for _, most := range []int{3, 3, 150, 150} {
		since, writes := time.Now(), 1+random.IntN(most)
		s.Until("the next kill", func() error {
			done := len(s.Controller.Proxy.Requests(harness.Since(since), harness.Writes))
			return expect(done >= writes || s.Contains(s.crd(), `status: {storedVersions: [v1]}`) == nil, "%d writes are done", done)
		})
		s.restart()
	}
	s.migrated()
	s.Active(rgd)
	s.allActive(newVersion, count)
	s.Quiet()

	assert.Empty(t, s.written(harness.Since(began), harness.Resource("configmaps")))
	for _, object := range s.List(oldVersion, "App") {
		n := object.GetName()[len("app-"):]
		assert.JSONEq(t, fmt.Sprintf(`{"count": %s, "memoryMi": "%[1]s", "legacy": "l%[1]s"}`, n), s.json(object.Object["spec"]))
	}
	// Without the webhook, only what is stored as v1 can be read as v1. A paged list comes from storage.
	s.Controller.Kill()
	stored, err := s.client(s.Ref(newVersion, "App", "")).List(t.Context(), metav1.ListOptions{Limit: count})
	require.NoError(t, err)
	require.Len(t, stored.Items, count)
	for _, object := range stored.Items {
		assert.JSONEq(t, fmt.Sprintf(`{"crew": {"size": %s}, "memory": "%[1]sMi"}`, object.GetName()[len("app-"):]), s.json(object.Object["spec"]))
	}
}

// BenchmarkListThroughAVersion lists the same instances through the stored version and through the webhook.
func BenchmarkListThroughAVersion(b *testing.B) {
	const count = 1000
	e := cluster.Test(b)
	// The controller has no part in it but the webhook, so the instances are left without children.
	_, schema, _ := strings.Cut(secondVersion, "schema:\n")
	e.Active(e.Apply("apiVersion: kro.run/v1alpha1\nkind: ResourceGraphDefinition\nmetadata: {name: {{ns}}}\nspec:\n schema:\n  apiVersion: v1\n  kind: App\n  group: {{ns}}.test\n" + schema))
	for n := range count {
		e.Apply(fmt.Sprintf(`{apiVersion: "{{ns}}.test/v1", kind: App, metadata: {name: app-%d}, spec: {crew: {size: 3, chief: Ada}, memory: 512Mi, note: text}}`, n))
	}
	e.Quiet()
	// The two take turns, so that another load on the machine slows both alike.
	took := map[string]time.Duration{}
	for b.Loop() {
		for _, version := range []string{"v1", "v1alpha1"} {
			began := time.Now()
			require.Len(b, e.List(e.Namespace+".test/"+version, "App"), count)
			took[version] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took["v1"].Milliseconds())/float64(b.N), "ms/stored")
	b.ReportMetric(float64(took["v1alpha1"])/float64(took["v1"]), "times-as-long")
}
