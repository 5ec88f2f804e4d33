package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/test/internal/harness"
)

func (u user) container(args ...string) corev1.Container {
	return documents[appsv1.Deployment](u.t, u.template(args...), "Deployment")[0].Spec.Template.Spec.Containers[0]
}

func TestChartKeepsTheImageAsWritten(t *testing.T) {
	u := newUser(t)
	digest := "sha256:" + strings.Repeat("ab", 32)
	for set, want := range map[string]string{
		"image.tag=1.10":                      "localhost/weft:1.10",
		"image.tag=20261230":                  "localhost/weft:20261230",
		"image.digest=" + digest:              "localhost/weft@" + digest,
		"image.tag=v1,image.digest=" + digest: "localhost/weft:v1@" + digest,
	} {
		assert.Equal(t, want, u.container("--set", set).Image)
	}
	for _, tag := range []string{"1.10", "2.0", "20261230"} {
		u.write("quoted.yaml", `image: {tag: "`+tag+`"}`)
		assert.Equal(t, "localhost/weft:"+tag, u.container("-f", "quoted.yaml").Image)

		u.write("bare.yaml", "image: {tag: "+tag+"}")
		result := harness.Exec(t, u.command(harness.Tool(t, "helm"), "template", inRepository("deploy/chart"), "--kube-version", kubeVersion, "-f", "bare.yaml"))
		assert.Contains(t, result.Stderr, "put it in quotes", tag)
	}
}

func TestChartLeavesRoomAboveGoMemoryLimit(t *testing.T) {
	u := newUser(t)
	for limit, want := range map[string]string{"1Gi": "966367641", "1.5G": "1350000000", "500M": "450000000", "2000000000": "1800000000"} {
		u.write("values.yaml", "deployment: {resources: {limits: {memory: "+limit+"}}}")
		assert.Contains(t, u.container("-f", "values.yaml").Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: want})
	}
}

func TestChartLabelsEveryObject(t *testing.T) {
	rendered := newUser(t).template("--set", "rbac.mode=aggregation,metrics.serviceMonitor.enabled=true,image.tag=v1_"+strings.Repeat("x-", 40))
	for _, object := range documents[metav1.PartialObjectMetadata](t, rendered, "") {
		for _, key := range []string{"name", "instance", "version", "component", "part-of", "managed-by"} {
			value := object.Labels["app.kubernetes.io/"+key]
			assert.NotEmpty(t, value, "%s %s lacks %s", object.Kind, object.Name, key)
			assert.Empty(t, validation.IsValidLabelValue(value))
		}
		for key := range object.Labels {
			assert.NotContains(t, key, "rbac.authorization.k8s.io/aggregate-to", "users must not get Graphs")
		}
	}
	// A selector cannot change, so an upgrade would fail.
	assert.Len(t, documents[appsv1.Deployment](t, rendered, "Deployment")[0].Spec.Selector.MatchLabels, 3)
}

func TestChartKeepsReplicasApartUnlessToldOtherwise(t *testing.T) {
	u := newUser(t)
	deployment := documents[appsv1.Deployment](t, u.template(), "Deployment")[0]
	apart := deployment.Spec.Template.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm
	assert.Equal(t, corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: deployment.Spec.Selector}, apart)

	u.write("values.yaml", "deployment: {affinity: {nodeAffinity: {}}}")
	assert.Nil(t, documents[appsv1.Deployment](t, u.template("-f", "values.yaml"), "Deployment")[0].Spec.Template.Spec.Affinity.PodAntiAffinity)
}

func TestChartRefusesAnOldCluster(t *testing.T) {
	result := harness.Exec(t, newUser(t).command(harness.Tool(t, "helm"), "template", inRepository("deploy/chart"), "--kube-version", "1.29.9"))
	require.Contains(t, result.Stderr, "kubeVersion")
}
