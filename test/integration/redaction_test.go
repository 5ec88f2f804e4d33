package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"

	"example.com/weft/test/internal/harness"
)

// told is all that the controller has said about an instance.
func (s *scene) told(app harness.Ref) string {
	s.t.Helper()
	s.event(s.Namespace, app.Name, "Warning")
	metrics, err := s.Controller.Metrics()
	s.Must(err)
	said := []string{s.Controller.Log(), metrics, s.json(s.Get(app).Object["status"]), s.json(s.Get(app).GetAnnotations())}
	for _, request := range s.Requests(harness.Writes) {
		if request.Resource == "events" {
			said = append(said, string(request.Body))
		} else if request.Subresource == "status" {
			said = append(said, gjson.GetBytes(request.Body, "status").Raw)
		}
	}
	return strings.Join(said, "\n")
}

func TestSecretValuesAppearInNoReport(t *testing.T) {
	s := startAlone(t, "--zap-log-level=debug", "--feature-gates=InstanceConditionEvents=true")
	const value = `Hunter2 "very" secret!`
	s.put("Secret", "source", "stringData: {k: '"+value+"'}")
	s.define(`
schema: {status: {number: $<reveal(int(string(source.data.k)))>}}
resources:
- {id: source, externalRef: {kind: Secret}}
- {id: values, def: {text: $<string(source.data.k)>}}
- {id: label, template: {metadata: {labels: {k: $<values.text>}}}}
- {id: encoded, template: {kind: Gadget, spec: {mode: $<base64.encode(source.data.k)>}}}
- {id: changed, template: {kind: Gadget, spec: {mode: 'x${values.text.upperAscii()}'}}}
- {id: name, template: {metadata: {name: $<values.text>}}}
- {id: key, template: {data: {'${values.text}': v}}}
- {id: lookup, template: {data: {k: '${{"a": "b"}[values.text]}'}}}
- {id: parsed, template: {data: {k: $<string(json.unmarshal(values.text))>}}}
- {id: time, template: {data: {k: $<string(timestamp(values.text))>}}}
- {id: named, externalRef: {metadata: {name: $<values.text>}}}
- {id: selected, externalRef: {metadata: {selector: {matchLabels: {k: $<values.text>}}}}}
- {id: words, forEach: [{word: '${values.text.split(" ")}'}], template: {metadata: {name: $<word>}}}`)
	app := s.app("one", "")
	s.Eventually(app, `status: {graph: {resources: [{id: label, state: Failed}, {id: encoded, state: Failed}, {id: changed, state: Failed}, {id: words, state: Failed}]}}`)
	told := strings.ToLower(s.told(app))
	for _, form := range []string{"hunter2", strings.ToLower(encode(value))} {
		for line := range strings.SplitSeq(told, "\n") {
			assert.NotContains(t, line, form)
		}
	}
}

func TestValueWrittenToASecretIsNotEchoedFromARefusal(t *testing.T) {
	s := start(t)
	s.webhook(func(r *admissionv1.AdmissionRequest) (string, string) {
		return "", "cannot accept " + string(r.Object.Raw) + " with swordfish-42"
	})
	s.define(`
schema: {spec: {password: string}}
resources: [{id: login, template: {kind: Secret, stringData: {given: $<schema.spec.password>, made: $<random.password(40)>}}}]`)
	app := s.app("one", "password: swordfish-42")
	s.notReady(app, "^login: .*cannot accept")
	message := s.json(s.Get(app).Object["status"])
	assert.NotContains(t, message, "swordfish")
	assert.NotContains(t, message, encode("swordfish-42"))
	assert.NotRegexp(t, `[A-Za-z0-9+/]{54}==`, message, "the generated password")
}

func TestRefusedDeletionOfASecretIsRedacted(t *testing.T) {
	s := start(t)
	s.webhook(func(r *admissionv1.AdmissionRequest) (string, string) {
		if r.Operation == admissionv1.Delete {
			return "", "still in use: " + string(r.OldObject.Raw)
		}
		return "", ""
	})
	s.define(`
schema: {spec: {login: boolean}}
resources: [{id: login, includeWhen: [$<schema.spec.login>], template: {kind: Secret, stringData: {k: swordfish-42}}}]`)
	app := s.readyApp("one", "login: true")
	s.notReady(s.app("one", "login: false"), "still in use")
	assert.NotContains(t, s.told(app), encode("swordfish-42"))
	s.Delete(app)
	s.Condition(app, "ResourcesReady", "Unknown", "still in use")
	assert.NotContains(t, s.told(app), encode("swordfish-42"))
}
