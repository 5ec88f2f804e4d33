package ha

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/internal/harness"
)

const (
	fleet, tenth = 200, 20
	good, broken = "app:1", "app:typo"
)

func fleetOf(image string) string {
	return fmt.Sprintf(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}, labels: {weft.kro.run/shard: {{ns}}}}
spec:
  readiness: Healthy
  rollout: {maxInFlight: 10%%, progressDeadline: 5s}
  schema: {apiVersion: v1, group: {{ns}}.test, kind: Web, spec: {note: string}}
  resources:
    - id: deployment
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${schema.metadata.name}"}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: %q}]}
`, image)
}

// playPods reports what Kubernetes would for each Deployment. With the broken
// image the new Pod never becomes ready, and the old one stays.
func playPods(t *testing.T, e *harness.Env) {
	apps, err := appsclient.NewForConfig(cluster.Config(controlplane.Admin))
	e.Must(err)
	deployments := apps.Deployments(e.Namespace)
	report := func(ctx context.Context, d *appsv1.Deployment) {
		pods := 1
		if d.Spec.Template.Spec.Containers[0].Image == broken {
			pods = 2
		}
		_, err := deployments.Patch(ctx, d.Name, types.MergePatchType, fmt.Appendf(nil, `{"status": {
			"observedGeneration": %d, "replicas": %d, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
			"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`,
			d.Generation, pods), metav1.PatchOptions{}, "status")
		assert.True(t, err == nil || ctx.Err() != nil, err)
	}
	var player sync.WaitGroup
	t.Cleanup(player.Wait)
	player.Go(func() {
		// The server ends a watch whose reader falls behind.
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			events, err := deployments.Watch(ctx, metav1.ListOptions{})
			if err != nil {
				continue
			}
			for event := range events.ResultChan() {
				if d, ok := event.Object.(*appsv1.Deployment); ok && event.Type != watch.Deleted && d.Status.ObservedGeneration != d.Generation {
					report(ctx, d)
				}
			}
		}
	})
}

// killAfterMoves lets some instances be moved, loses the answer to the last, and kills the controller there.
func killAfterMoves(e *harness.Env, moves int32, start func()) {
	var seen atomic.Int32
	e.Controller.Proxy.SetHook(func(r harness.Request) harness.Fault {
		if r.Resource != "webs" || r.Verb != "patch" {
			return harness.Fault{}
		}
		n := seen.Add(1)
		if n > moves {
			return harness.Fault{Delay: time.Hour}
		}
		return harness.Fault{LoseResponse: n == moves}
	})
	start()
	e.Until("the rollout to be under way", func() error {
		if n := seen.Load(); n <= moves {
			return fmt.Errorf("%d instances have been moved", n)
		}
		return nil
	})
	e.Controller.Kill()
	e.Controller.Proxy.SetHook(nil)
}

func TestBrokenRevisionTouchesATenth(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	controller := e.StartController("--shard=" + e.Namespace)
	playPods(t, e)
	rgd := e.Apply(fleetOf(good))
	e.Active(rgd)
	var webs []harness.Ref
	for n := range fleet {
		webs = append(webs, e.Apply(fmt.Sprintf(`{apiVersion: {{ns}}.test/v1, kind: Web, metadata: {name: web-%d}, spec: {}}`, n)))
	}
	for _, web := range webs {
		e.Ready(web)
	}
	halts := func() {
		t.Helper()
		e.Must(controller.Start())
		e.Eventually(rgd, `status: {rollout: {state: Halted, revision: 2, ready: 0, message: "~deployment"}}`)
		e.Quiet()
		touched := sets.New[string]()
		for _, r := range writes(e, controller, harness.Resource("deployments")) {
			if bytes.Contains(r.Body, []byte(broken)) {
				touched.Insert(r.Name)
			}
		}
		// Fewer are touched if the restart takes longer than the deadline.
		assert.LessOrEqual(t, len(touched), tenth)
		assert.GreaterOrEqual(t, len(touched), tenth/2)
		t.Logf("the broken revision has touched %d instances", len(touched))
	}

	killAfterMoves(e, tenth/2, func() { e.Apply(fleetOf(broken)) })
	halts()
	controller.Kill()
	halts()

	harness.Output(t, e.Command(harness.Weft(t), "rollout", "undo", rgd.Name))
	e.Eventually(rgd, fmt.Sprintf(`status: {rollout: {state: Complete, revision: 3, ready: %d}}`, fleet))
	for _, web := range webs {
		e.Eventually(web, `status: {graph: {revision: 3}, conditions: [{type: Ready, status: "True"}]}`)
		e.Eventually(e.Ref("apps/v1", "Deployment", web.Name), fmt.Sprintf(`spec: {template: {spec: {containers: [{image: %q}]}}}`, good))
	}
}
