package rbac

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/tool/project"
)

func rulesFor(t *testing.T, account string) (rules [][]string, warnings []string) {
	t.Helper()
	documents, _ := source.Parse("rgd", []byte(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: a}
spec:
  serviceAccountName: "`+account+`"
  schema: {apiVersion: v1, kind: App}
  resources:
  - {id: read, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: a}}}
  - {id: kept, deletionPolicy: Orphan, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
  - {id: role, template: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}}}`))
	p := project.FromDocuments(documents, project.Options{})
	require.NoError(t, diagnostic.Err(p.Problems))
	roles, warnings := Roles(p.Definitions[0].RGD, p.Definitions[0].Graph)
	rules = make([][]string, len(roles))
	for i, role := range roles {
		assert.Equal(t, i == 0, role.Labels[labelAggregate] == "true", "only the controller's role is aggregated")
		for _, rule := range role.Rules {
			rules[i] = append(rules[i], fmt.Sprint(append(rule.Resources, rule.ResourceNames...), rule.Verbs))
		}
	}
	return rules, warnings
}

func TestTheControllerGetsWhatEachResourceNeeds(t *testing.T) {
	rules, warnings := rulesFor(t, "")
	assert.Equal(t, [][]string{{
		"[configmaps] [get list watch create patch]",
		"[secrets] [get list watch]",
		"[apps] [get list watch patch]",
		"[apps/status] [update]",
		"[roles] [get list watch create patch delete]",
	}}, rules)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "escalate")
}

func TestWithAnAccountTheControllerCreatesNothing(t *testing.T) {
	rules, _ := rulesFor(t, "deployer")
	assert.NotContains(t, fmt.Sprint(rules[0]), "create")
	assert.Contains(t, rules[0], "[serviceaccounts deployer] [impersonate]")
	assert.Equal(t, []string{"[configmaps] [get create patch]", "[secrets] [get]", "[roles] [get create patch delete]"}, rules[1])
}

func TestPatchesExpiryAndOtherClusters(t *testing.T) {
	documents, _ := source.Parse("rgd", []byte(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: a}
spec:
  schema: {apiVersion: v1, kind: App, spec: {done: boolean | default=false}}
  deleteWhen: ["${schema.spec.done}"]
  resources:
  - {id: mark, patch: {apiVersion: v1, kind: Service, metadata: {name: a}, status: {loadBalancer: {}}}}
  - {id: far, cluster: {kubeconfigSecret: {name: a}}, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}`))
	p := project.FromDocuments(documents, project.Options{})
	require.NoError(t, diagnostic.Err(p.Problems))
	roles, _ := Roles(p.Definitions[0].RGD, p.Definitions[0].Graph)
	var rules []string
	for _, rule := range roles[0].Rules {
		rules = append(rules, fmt.Sprint(rule.Resources, rule.Verbs))
	}
	assert.Equal(t, []string{
		"[secrets] [get list watch]", "[services] [get list watch patch]", "[services/status] [patch]", "[apps] [get list watch patch delete]", "[apps/status] [update]",
	}, rules)
}

func TestAGraphGetsARoleInAnotherCluster(t *testing.T) {
	documents, _ := source.Parse("graph", []byte(`
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: a, namespace: team}
spec:
  nodes:
  - {id: near, template: {apiVersion: v1, kind: Secret, metadata: {name: a}}}
  - {id: wanted, def: {noun: Pod}}
  - {id: far, cluster: {kubeconfigSecret: {name: a}}, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
  - {id: some, cluster: {kubeconfigSecret: {name: a}}, template: {apiVersion: v1, kind: "${wanted.noun}", metadata: {name: a}}}
  - id: group
    graph:
      nodes: [{id: mark, cluster: {kubeconfigSecret: {name: a}}, patch: {apiVersion: v1, kind: Service, metadata: {name: a}, status: {loadBalancer: {}}}}]`))
	p := project.FromDocuments(documents, project.Options{})
	require.NoError(t, diagnostic.Err(p.Problems))
	roles, warnings := GraphRemoteRoles(p.Graphs[0].Object, p.Graphs[0].Program)
	require.Len(t, roles, 1)
	assert.Equal(t, "weft:graph:team:a:remote", roles[0].Name)
	var rules []string
	for _, rule := range roles[0].Rules {
		rules = append(rules, fmt.Sprint(append(rule.Resources, rule.ResourceNames...), rule.Verbs))
	}
	assert.Equal(t, []string{
		"[configmaps] [get list watch create patch delete]", "[services] [get list watch patch]", "[services/status] [patch]",
		"[customresourcedefinitions] [get list watch]", "[apiservices] [list watch]", "[namespaces kube-system] [get]",
	}, rules)
	assert.Equal(t, []string{"some is left out, since its kind is computed; add the rights for each kind that it may have"}, warnings)
}
