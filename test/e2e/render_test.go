package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func names(objects map[string]map[string]any) []string { return slices.Sorted(maps.Keys(objects)) }

func TestRenderAndTestExpandNestedInstances(t *testing.T) {
	u, dir := newUser(t), inRepository("test/e2e/testdata/nested")
	first := u.run("", "render", dir)
	assert.Equal(t, []string{"Database/blog-db", "StatefulSet/blog-db"}, names(byName(t, first)))
	assert.Contains(t, first.Stderr, "db/server (Waiting)")
	assert.Equal(t, []string{"Database/blog-db"}, names(byName(t, u.run("", "render", dir, "--nested=false"))))

	whole := u.run("", "render", dir, "--assume-ready")
	assert.Equal(t, map[string]any{"host": "blog-db-rw", "port": "5432"}, byName(t, whole)["ConfigMap/blog"]["data"])
	assert.Empty(t, whole.Stderr, "nothing had to be made up")

	tested := u.run("", "test", dir)
	assert.Zero(t, tested.Code, tested.Stdout)
	misspelt := u.run("{name: a, files: ["+dir+"/rgds.yaml], instance: "+dir+"/instance.yaml, expect: {absent: [db/servic]}}", "test", "-")
	assert.Contains(t, misspelt.Stdout, `did you mean "db/service"?`)
}

func TestRenderEndsOnInstancesThatNestForEver(t *testing.T) {
	result := newUser(t).run(`
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: a}
spec:
  schema: {apiVersion: v1, kind: A, spec: {more: boolean | default=true}}
  resources:
    - {id: b, includeWhen: ["${schema.spec.more}"], template: {apiVersion: kro.run/v1, kind: B, metadata: {name: "${schema.metadata.name}b"}, spec: {}}}
---
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: b}
spec:
  schema: {apiVersion: v1, kind: B}
  resources:
    - {id: a, template: {apiVersion: kro.run/v1, kind: A, metadata: {name: "${schema.metadata.name}a"}, spec: {}}}
---
{apiVersion: kro.run/v1, kind: A, metadata: {name: a}, spec: {}}`, "render", "-")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "nested deeper than")
}

func TestAssumeReadyRendersEveryExampleWhole(t *testing.T) {
	u := newUser(t)
	webapp := u.run("", "render", inRepository("examples/webapp"), "--assume-ready")
	assert.Equal(t, []string{"Cluster/checkout-db", "ConfigMap/checkout-config", "Deployment/checkout", "Service/checkout"}, names(byName(t, webapp)))
	assert.Contains(t, webapp.Stdout, "DB_HOST: assumed-database-writeservice")
	assert.Contains(t, webapp.Stderr, "made up: database.status.writeService")
	for _, example := range []string{"backup", "queues", "simplenetwork", "starfighter"} {
		result := u.run("", "render", inRepository("examples/"+example), "--assume-ready")
		assert.Zero(t, result.Code, result.Stderr)
		assert.NotContains(t, result.Stderr, "(Waiting)", example)
	}
}

func TestRenderTakesGraphsAndATime(t *testing.T) {
	u := newUser(t)
	timed := strings.Replace(someGraph, "{id: second,", `{id: second, includeWhen: ["${time.now() > timestamp('2030-01-01T00:00:00Z')}"],`, 1)
	assert.Equal(t, []string{"ConfigMap/first"}, names(byName(t, u.run(timed, "render", "-", "--now", "2029-12-31T00:00:00Z"))))
	assert.Equal(t, []string{"ConfigMap/first", "ConfigMap/second"}, names(byName(t, u.run(timed, "render", "-", "--now", "2030-01-02T00:00:00Z"))))
}
