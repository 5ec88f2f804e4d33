package integration

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/test/internal/harness"
)

// failFor answers the requests for a resource with a status, for a time from the first of them.
// The informers call a fault lasting after three seconds.
func (s *scene) failFor(status int, plural string) {
	var first atomic.Pointer[time.Time]
	s.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource != plural || r.Verb != "list" {
			return harness.Fault{}
		}
		if first.CompareAndSwap(nil, &r.Start); r.Start.Sub(*first.Load()) > 6*time.Second {
			return harness.Fault{}
		}
		return harness.Fault{Status: status}
	})
}

func TestRetriedStartLeavesNoInformerBehind(t *testing.T) {
	t.Parallel()
	for _, failing := range []string{"graphrevisions", "apiservices"} {
		t.Run(failing, func(t *testing.T) {
			s := start(t)
			controller := s.ownController()
			s.failFor(http.StatusInternalServerError, failing)
			s.Must(controller.Start())
			require.Contains(t, controller.Log(), "cannot start yet")
			for _, plural := range []string{"resourcegraphdefinitions", "graphrevisions", "customresourcedefinitions", "apiservices"} {
				s.Until("one watch of "+plural, func() error {
					watches := controller.Proxy.Watches(harness.Resource(plural))
					return expect(len(watches) == 1, "there are %d", len(watches))
				})
			}
		})
	}
}

func TestThrottledStartLeavesInstancesAsTheyAre(t *testing.T) {
	s := startAlone(t)
	s.define(plain)
	app := s.readyApp("one", "")
	s.Quiet()
	unchanged, since := s.sameVersion(app), time.Now()
	s.restart(func() { s.failFor(http.StatusTooManyRequests, "configmaps") })
	s.Until("a watch of the children", func() error {
		return expect(len(s.Controller.Proxy.Requests(harness.Since(since), harness.Verb("watch"), harness.Resource("configmaps"))) > 0, "there is none")
	})
	s.has(app, unchanged)
	assert.LessOrEqual(t, len(s.Controller.Proxy.Requests(harness.Since(since), harness.Verb("list"), harness.Resource("configmaps"))), 8)
}

func TestOrphaningDeletionIsRefusedUntilItIsRecorded(t *testing.T) {
	s := startWithCollector(t)
	rgd := s.define(plain)
	app := s.readyApp("one", "")
	orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan), DryRun: []string{metav1.DryRunAll}}
	try := func(ref harness.Ref, options metav1.DeleteOptions) error {
		return s.client(ref).Delete(context.Background(), ref.Name, options)
	}
	command := s.Expand("kubectl annotate --overwrite apps.{{ns}}.test one -n {{ns}} weft.kro.run/deletion-policy=Orphan")
	s.Until("the policy to be in force", func() error {
		err := try(app, orphan)
		return expect(err != nil && strings.HasSuffix(err.Error(), command), "the answer is %v", err)
	})
	assert.ErrorContains(t, try(app, metav1.DeleteOptions{OrphanDependents: new(true), DryRun: orphan.DryRun}), command) // old clients still send it
	assert.ErrorContains(t, s.client(app).DeleteCollection(context.Background(), orphan, metav1.ListOptions{}), command)

	s.Apply(gadgetCRD)
	others := []harness.Ref{rgd, s.revision(1), s.ConfigMap("a"), s.put("Gadget", "bare", ""), s.putWith("Gadget", "name: held, finalizers: [fixture.test/hold]", "")}
	for _, other := range others {
		assert.NoError(t, try(other, orphan), other)
	}
	assert.NoError(t, try(app, metav1.DeleteOptions{DryRun: orphan.DryRun}))
	assert.NoError(t, try(app, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground), DryRun: orphan.DryRun}))

	s.annotate(app, "weft.kro.run/deletion-policy: Orphan")
	s.Must(try(app, metav1.DeleteOptions{PropagationPolicy: orphan.PropagationPolicy}))
	s.Eventually(s.ConfigMap("a"), released)
}

func TestWithoutItsPolicyTheControllerAsksAboutDeletionsThatItDidNotSee(t *testing.T) {
	s := start(t)
	controller := s.ownController()
	controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Group == "admissionregistration.k8s.io" {
			return harness.Fault{Status: http.StatusForbidden}
		}
		return harness.Fault{}
	})
	s.Must(controller.Start())
	s.define(`resources: [{id: a, template: {metadata: {name: $<schema.metadata.name>}}}]`)
	assert.Contains(t, controller.Log(), "crds/orphan-policy.yaml")
	seen, kept, dropped, orphaned := s.readyApp("seen", ""), s.readyApp("kept", ""), s.readyApp("dropped", ""), s.readyApp("orphaned", "")

	// This is an orphaning deletion that the garbage collector is quicker to act on than we are.
	s.Patch(orphaned, `metadata: {finalizers: [orphan, kro.run/finalizer]}`)
	s.Must(s.client(orphaned).Delete(context.Background(), orphaned.Name, metav1.DeleteOptions{}))
	_, err := s.client(orphaned).Patch(context.Background(), orphaned.Name, types.JSONPatchType, []byte(`[{"op": "remove", "path": "/metadata/finalizers/0"}]`), metav1.PatchOptions{})
	s.Must(err)
	s.Eventually(s.ConfigMap("orphaned"), released)

	s.hold(s.ConfigMap("seen"))
	s.Delete(seen)
	s.Eventually(s.ConfigMap("seen"), terminating)
	s.restart(func() {
		s.Delete(kept)
		s.Delete(dropped)
	})
	for _, app := range []harness.Ref{kept, dropped} {
		s.Eventually(app, `status: {state: DELETING, conditions: [{reason: DeletionUnconfirmed}]}`)
		s.has(s.ConfigMap(app.Name), notTerminating)
	}
	s.letGo(s.ConfigMap("seen"))
	s.Gone(seen)
	s.followAdvice(dropped)
	s.Gone(s.ConfigMap("dropped"))
	s.annotate(kept, "weft.kro.run/deletion-policy: Orphan")
	s.Eventually(s.ConfigMap("kept"), released)
}

func TestRestartInstallsNothingAgain(t *testing.T) {
	s := startAlone(t)
	assert.Empty(t, s.Controller.Proxy.Requests(harness.Writes, func(r harness.Request) bool { return r.Group == "admissionregistration.k8s.io" }))
}

func TestGeneratedCRDLosesItsOwnerReference(t *testing.T) {
	s := startAlone(t)
	rgd := s.define(plain)
	s.has(s.crd(), `metadata: {labels: {applyset.kubernetes.io/is-parent-type: "true"}}`)
	uid := string(s.Get(rgd).GetUID())
	s.restart(func() {
		s.Patch(s.crd(), `metadata: {ownerReferences: [{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, name: {{ns}}-app, uid: `+uid+`}]}`)
		s.submit(`resources: [{id: a, template: {data: {k: $<nothing.here>}}}]`)
		s.Delete(rgd)
	})
	s.Gone(rgd)
	assert.Empty(t, s.Get(s.crd()).GetOwnerReferences())
}

func TestWarningsAreCountedAndAnnounced(t *testing.T) {
	s := start(t)
	rgd := s.define(`schema: {spec: {idle: string}}`)
	s.has(rgd, `status: {warningCount: 1}`)
	s.event("default", rgd.Name, "Warning LikelyMistake")
}
