package live

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// gate waits for a ConfigMap named after the instance, which the test creates.
const gate = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}-gate}
spec:
  schema: {group: {{ns}}.test, apiVersion: v1, kind: Gate, shortNames: [{{ns}}g], spec: {open: boolean | default=false}}
  resources:
    - id: key
      externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-key"}}
    - id: lamp
      includeWhen: ["${schema.spec.open}"]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-lamp"}}
`

const house = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: {{ns}}-house}
spec:
  readiness: Exists
  schema: {group: {{ns}}.test, apiVersion: v1, kind: House, spec: {open: boolean | default=false}}
  resources:
    - id: front
      readyWhen: ["${front.status.state == 'ACTIVE'}"]
      template: {apiVersion: {{ns}}.test/v1, kind: Gate, metadata: {name: front}, spec: {open: "${schema.spec.open}"}}
    - id: sides
      forEach: [{side: "${['left', 'right']}"}]
      template: {apiVersion: {{ns}}.test/v1, kind: Gate, metadata: {name: "${side}"}, spec: {}}
`

func (u *user) unlock(gates ...string) {
	for _, name := range gates {
		u.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-key, namespace: {{ns}}}}", name))
	}
}

func TestStatusFindsTheRootCause(t *testing.T) {
	u := newUser(t)
	u.Active(u.Apply(gate))
	u.Active(u.Apply(house))
	u.unlock("left")
	home := u.Apply(instance("House", "home", "{}"))
	u.Condition(home, "Ready", "False", "^front: .*key: ")
	u.Eventually(home, `status: {graph: {resources: [{id: sides, ready: 2}]}}`)
	u.Ready(u.Ref(home.APIVersion, "Gate", "left"))
	u.Condition(u.Ref(home.APIVersion, "Gate", "front"), "Ready", "False", "^key: ")
	u.Condition(u.Ref(home.APIVersion, "Gate", "right"), "Ready", "False", "^key: ")

	const status = "status house.{{ns}}.test/home -n {{ns}}"
	assert.Equal(t, documented(t, "debugging.md", "weft status house/home -n shop"), u.weft(1, status).Stdout)
	assert.Contains(t, u.weft(0, "status {{ns}}g left -n {{ns}}").Stdout, "Gate NS/left: Ready")

	u.Apply(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: {{ns}}},
 rules: [{apiGroups: [{{ns}}.test], resources: [houses], resourceNames: [home], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: {{ns}}},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: User, name: reader}]}`)
	u.flags = []string{"--as", "reader"}
	u.Until("the right has arrived", func() error {
		if out, _ := u.command(status).Output(); len(out) == 0 {
			return fmt.Errorf("%s printed nothing", status)
		}
		return nil
	})
	rest := u.watch(status+" --watch", "Gate front may say more, but you may not read it.", func() { u.unlock("front") })
	assert.Contains(t, rest, "House NS/home: Ready")
}

func TestStatusOfWhatIsNoInstance(t *testing.T) {
	u := newUser(t)
	u.serve(app, "a")
	assert.Contains(t, u.weft(1, "status cm/a -n {{ns}}").Stderr, "it belongs to one: weft status app/a -n NS")
	assert.Contains(t, u.weft(1, "status app.{{ns}}.test/a").Stderr, "not found in namespace default")
	assert.Contains(t, u.weft(1, "status nothing/a").Stderr, `serves no kind "nothing"`)
	assert.Contains(t, u.weft(1, "status rgd/{{ns}}").Stderr, "weft rollout status NS")
	assert.Contains(t, u.weft(1, "status cm").Stderr, "no definition makes the kind ConfigMap")
	assert.Contains(t, u.weft(1, "status graphrevision").Stderr, "no definition makes the kind GraphRevision")
	assert.Contains(t, u.weft(1, "status graphrevision/{{ns}}-r00001").Stderr, "is not an instance of a definition")
	u.weft(2, "status app/")
}

func TestStatusOfAGraph(t *testing.T) {
	u := newUser(t)
	u.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default}]}`)
	outer := u.Apply(`
apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: outer}
spec:
  nodes:
  - id: group
    graph:
      nodes:
      - id: doors
        forEach: [{door: "${['front']}"}]
        template:
          apiVersion: kro.run/v1alpha1
          kind: Graph
          metadata: {name: "${door}"}
          spec: {nodes: [{id: key, ref: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${door}-key"}}}]}`)
	u.Condition(outer, "Ready", "False", "^group/doors: .*key: .*front-key")

	const status = "status graph/outer -n {{ns}}"
	assert.Regexp(t, `^Graph NS/outer: Waiting\nCause: key: .*front-key.*\n  in Graph NS/front, reached through group/doors\n`, u.weft(1, status).Stdout)
	assert.Contains(t, u.weft(1, "status graphs -n {{ns}}").Stdout, "0 of 2 Ready")
	assert.Contains(t, u.watch(status+" --watch", "front-key", func() { u.unlock("front") }), "Graph NS/outer: Ready")

	u.Apply(`{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: wrong}, spec: {nodes: [{id: a, def: {k: "${missing}"}}]}}`)
	u.Apply(`{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: unserved, labels: {weft.kro.run/shard: none}}, spec: {nodes: [{id: a, def: {k: v}}]}}`)
	assert.Regexp(t, `Graph NS/wrong: Failed\nCause: .*missing`, u.weft(1, "status graph/wrong -n {{ns}} --watch --timeout 90s").Stdout)
	assert.Regexp(t, `Graph NS/unserved: Pending\nCause: .*shard`, u.weft(1, "status graph/unserved -n {{ns}}").Stdout)
}
