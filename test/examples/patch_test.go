package examples

import "github.com/stretchr/testify/require"

// patchStories are for the examples that write to objects which are not theirs. Each sets those up itself.
var patchStories = map[string]func(sandbox){
	"decorator": func(s sandbox) {
		const state = "get namespace/payments -o jsonpath={.status.phase},{.metadata.labels}"
		s.kubectl("apply -f examples/decorator/account.yaml")
		s.applyAndWait("", "examples/decorator/graph.yaml")
		s.kubectl("create namespace payments")
		s.kubectl("label namespace payments example.org/team=payments")
		s.eventually("-n payments get resourcequota/team-defaults -o jsonpath={.spec.hard.pods}", `^50$`)
		s.eventually(state, `warn":"restricted"`)
		s.kubectl("-n platform wait --for=condition=Ready graph/team-defaults")
		require.Contains(s.t, s.weft("", "status", "-n", "platform", "graph/team-defaults"), "podSecurity")

		s.kubectl("label namespace payments example.org/team-")
		s.eventually("-n payments get resourcequotas -o name", `^$`)
		s.eventually(state, `^Active,{"kubernetes.io/metadata.name":"payments"}$`)
	},
	"gateway": func(s sandbox) {
		const listeners = "-n edge get gateway/shared -o jsonpath={.spec.listeners[*].name}"
		s.kubectl("apply --server-side --force-conflicts -f examples/gateway/crds.yaml")
		s.applyAndWait("", "examples/gateway/rgd.yaml")
		s.kubectl("apply -f examples/gateway/gateway.yaml")
		s.applyAndWait("", "examples/gateway/instance.yaml")
		s.applyAndWait(`{apiVersion: kro.run/v1alpha1, kind: Site, metadata: {name: blog}, spec: {service: blog}}`, "-")
		s.eventually(listeners, `^fallback shop.default.example.org blog.default.example.org$`)

		s.kubectl("delete site/shop")
		s.eventually(listeners, `^fallback blog.default.example.org$`)
		s.eventually("get httproutes -o jsonpath={.items[*].metadata.name}", `^blog$`)
	},
}
