package live

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/internal/tool/delta"
)

// Each of these edits takes the engine more than one write. The server forgets one dry run before the next, so the diff has to add them up.
func TestDiffForeseesWhatSeveralWritesDo(t *testing.T) {
	u := newUser(t)
	const (
		restored   = `metadata: {managedFields: [{}]}`
		deployment = `apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0, selector: {matchLabels: {a: b}}, %s template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, %s}]}}}`
		service    = `apiVersion: v1, kind: Service, spec: {%s ports: [{port: 80}]}`
	)
	workload := func(spec, container string) string { return fmt.Sprintf(deployment, spec, container) }
	children := map[string]struct {
		before, hand, after string
		// gone is text that the child must have lost. It is empty for one that is replaced.
		gone string
	}{
		"strategy": {workload("", ""), "", workload("strategy: {type: Recreate},", ""), "rollingUpdate"},
		"sidecar":  {workload("", ""), `spec: {template: {spec: {containers: [{name: s, image: s}, {name: c, image: i}]}}}`, workload("strategy: {type: Recreate},", ""), "rollingUpdate"},
		"repaired": {workload("", "workingDir: /old"), `spec: {template: {spec: {containers: [{name: c, image: i, workingDir: /hand}]}}}`, workload("", "workingDir: /new"), "/hand"},
		"history":  {workload("revisionHistoryLimit: 2,", ""), restored, workload("", ""), "revisionHistoryLimit:2"},
		"variable": {workload("", "env: [{name: OLD, value: a}, {name: B, value: b}]"), restored, workload("", "env: [{name: B, value: b}]"), "OLD"},
		"probe":    {workload("", "livenessProbe: {httpGet: {port: 80}}"), restored, workload("", ""), "livenessProbe"},
		"ports":    {workload("", "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 8181}]"), restored, workload("", "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"), "containerPort:8181"},
		"nodeport": {fmt.Sprintf(service, "type: NodePort,"), restored, fmt.Sprintf(service, ""), "nodePort"},
		"budget":   {`apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {}}`, restored, `apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1}`, "selector"},
		"frozen":   {`apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b, c: d}`, restored, `apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}`, ""},
		"headless": {fmt.Sprintf(service, ""), "", fmt.Sprintf(service, "clusterIP: None,"), ""},
	}
	var resources []string
	for id, child := range children {
		resources = append(resources,
			fmt.Sprintf(`- {id: %s, updatePolicy: Replace, includeWhen: ["${schema.spec.size == 1}"], template: {metadata: {name: %[1]s}, %s}}`, id, child.before),
			fmt.Sprintf(`- {id: %sNext, updatePolicy: Replace, includeWhen: ["${schema.spec.size == 2}"], template: {metadata: {name: %[1]s}, %s}}`, id, child.after))
	}
	u.serve(u.edited(app, "# rollout", "readiness: Exists", "# resources", strings.Join(resources, "\n    ")), "a")

	// A repair before the edit would leave it less to do.
	u.Apply(u.edited(instance("App", "a", "{}"), "name: a,", "name: a, annotations: {kro.run/reconcile: suspended},"))
	u.Condition(u.app("a"), "Ready", "False", "suspended")
	before := map[string]*unstructured.Unstructured{}
	for id, child := range children {
		object := u.Objects("{metadata: {name: x}, " + child.before + "}")[0]
		ref := u.Ref(object.GetAPIVersion(), object.GetKind(), id)
		if child.hand != "" {
			u.Patch(ref, child.hand)
		}
		before[id] = u.Get(ref)
	}
	edit := instance("App", "a", "{size: 2}")
	shown := u.diff(1, edit)
	assert.NotContains(t, shown, "workingDir, by", "a field that is repaired is not left alone")
	u.Apply(edit)
	u.Ready(u.app("a"))

	for id, child := range children {
		was := before[id]
		now := u.Get(u.Ref(was.GetAPIVersion(), was.GetKind(), id))
		if child.gone == "" {
			assert.NotEqual(t, was.GetUID(), now.GetUID(), id)
			assert.Contains(t, shown, "delete and recreate "+id+"Next")
			continue
		}
		assert.NotContains(t, fmt.Sprint(now.Object["spec"]), child.gone, id)
		differences, err := delta.Between(map[string]any{"spec": was.Object["spec"]}, map[string]any{"spec": now.Object["spec"]})
		require.NoError(t, err)
		want := []string{fmt.Sprintf("  change %sNext (%s)", id, was.GetKind())}
		for _, difference := range differences {
			for _, line := range delta.Lines(difference, func(text string) string { return text }) {
				want = append(want, "      "+line)
			}
		}
		assert.Contains(t, shown, strings.Join(want, "\n")+"\n    in App NS/a: "+id+"\n")
	}
}
