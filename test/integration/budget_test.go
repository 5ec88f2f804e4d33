package integration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

const shop = `
readiness: Exists
schema:
  spec: {image: string | required=true}
  status: {host: $<db.status.host>, address: $<service.spec.clusterIP>}
resources:
- {id: db, template: {kind: Gadget, metadata: {name: $<schema.metadata.name>}}}
- {id: config, template: {metadata: {name: $<schema.metadata.name>}, data: {host: $<db.status.host>}}}
- id: deployment
  template:
    kind: Deployment
    metadata: {name: $<schema.metadata.name>}
    spec:
      selector: {matchLabels: {app: $<schema.metadata.name>}}
      template:
        metadata: {labels: {app: $<schema.metadata.name>}}
        spec:
          containers:
          - {name: app, image: $<schema.spec.image>, envFrom: [{configMapRef: {name: $<config.metadata.name>}}], resources: {requests: {cpu: "0.5"}}}
- id: service
  template: {kind: Service, metadata: {name: $<schema.metadata.name>}, spec: {selector: $<deployment.spec.selector.matchLabels>, ports: [{port: 80}]}}`

func (s *scene) within(budget int, phase string, do func()) {
	s.t.Helper()
	requests := s.cost(do)
	s.t.Logf("%s: %d requests of %d", phase, len(requests), budget)
	assert.LessOrEqual(s.t, len(requests), budget, "%s:\n%s", phase, strings.Join(requests, "\n"))
}

func TestRequestBudgetsOfAnInstancesLife(t *testing.T) {
	s := startAlone(t)
	s.define(shop)
	names := []string{"a", "b", "c", "d"}
	phase := func(what string, each int, do func(name string)) {
		t.Helper()
		s.within(each*len(names), what, func() {
			for _, name := range names {
				do(name)
			}
		})
	}
	phase("create", 8, func(name string) {
		app := s.app(name, "image: first")
		s.PatchStatus(s.gadget(name), `host: h`)
		s.Ready(app)
	})
	phase("settled", 0, func(string) {})
	phase("noise", 0, func(name string) { s.PatchStatus(s.ref("Deployment", name), `collisionCount: 1`) })
	phase("update", 2, func(name string) { s.readyApp(name, "image: second") })
	s.within(2, "restart with one change", func() {
		s.restart(func() { s.app("d", "image: third") })
		s.Ready(s.ref("App", "d"))
	})
	s.within(0, "expired watches", func() { s.Controller.Proxy.ExpireWatches() })
	phase("drift", 2, func(name string) {
		s.Delete(s.ref("Service", name))
		s.Eventually(s.ref("App", name), "status: {address: "+s.text(s.ref("Service", name), "spec", "clusterIP")+"}")
	})
	phase("delete", 5, func(name string) { s.remove(s.ref("App", name)) })
}

func TestRequestBudgetOfAChain(t *testing.T) {
	s := start(t)
	var spec strings.Builder
	spec.WriteString("resources:\n- {id: link0, template: {}}")
	for n := 1; n < 10; n++ {
		fmt.Fprintf(&spec, "\n- {id: link%d, template: {data: {previous: $<link%d.metadata.uid>}}}", n, n-1)
	}
	s.define(spec.String())
	s.within(13, "chain", func() { s.readyApp("one", "") })
}

func TestRequestBudgetOfACollection(t *testing.T) {
	s := start(t)
	s.define(`{schema: {spec: {count: integer}}, resources: [{id: parts, forEach: [{i: $<lists.range(schema.spec.count)>}], template: {metadata: {name: part-$<i>}}}]}`)
	s.within(51+2, "fanout", func() { s.readyApp("one", "count: 51") })
	s.within(3, "fanout+1", func() { s.readyApp("one", "count: 52") })
}

func TestWaitingAndStuckInstancesAreQuiet(t *testing.T) {
	s := start(t)
	s.put("ConfigMap", "taken", "")
	s.define(`
schema: {spec: {unset: string}}
resources:
- {id: db, readyWhen: ['${db.status.host != ""}'], template: {kind: Gadget}}
- {id: missing, externalRef: {}}
- {id: taken, template: {}}
- {id: broken, template: {data: {k: $<schema.spec.unset>}}}`)
	app := s.app("one", "")
	s.Eventually(app, `status: {graph: {resources: [{id: taken, state: Failed}, {id: broken, state: Failed}]}}`)
	s.event(s.Namespace, "one", "Warning")
	s.within(0, "stuck", func() { s.annotate(app, "poke: a") })
}

// metric returns the value of the controller's series whose line starts with the pattern, or -1.
func (s *scene) metric(pattern string) float64 {
	s.t.Helper()
	text, err := s.Controller.Metrics()
	s.Must(err)
	match := regexp.MustCompile(`(?m)^` + s.Expand(pattern) + `\S* (\S+)$`).FindStringSubmatch(text)
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(match[1], 64)
	s.Must(err)
	return value
}

func TestDeletedDefinitionsLeaveNothingRunning(t *testing.T) {
	s := startAlone(t)
	cycle := func(kinds ...string) {
		for _, kind := range kinds {
			s.submit(strings.ReplaceAll(`
schema: {kind: KIND}
resources:
- {id: a, template: {metadata: {name: $<schema.metadata.name>}}}
- {id: b, externalRef: {kind: Secret, metadata: {selector: {matchLabels: {for: KIND}}}}}`, "KIND", kind))
		}
		for _, kind := range kinds {
			instance := s.put(kind, strings.ToLower(kind), "")
			s.Ready(instance)
			s.remove(instance)
			s.remove(s.Ref("kro.run/v1alpha1", "ResourceGraphDefinition", "{{ns}}-"+strings.ToLower(kind)))
		}
	}
	cycle("Warm")
	s.Quiet()
	goroutines := s.metric("go_goroutines")
	require.Positive(t, goroutines)
	cycle("Aa", "Bb", "Cc", "Dd", "Ee", "Ff", "Gg", "Hh")
	s.Until("watches to end", func() error {
		left := s.Controller.Proxy.Watches(func(r harness.Request) bool { return s.Mine(r) || r.Group == "" })
		return expect(len(left) == 0, "still open: %v", left)
	})
	// Fewer than one a definition, since connections come and go.
	s.Until("goroutines to end", func() error {
		now := s.metric("go_goroutines")
		return expect(now < goroutines+8, "%v, after %v at first", now, goroutines)
	})
	s.Until("their metrics to go", func() error {
		return expect(s.metric(`\w+\S*{{ns}}`) < 0, "some are left")
	})
}
