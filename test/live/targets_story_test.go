package live

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// innerDefinition serves the nested instances. Its password is stateful, and so is an instance that has one.
const innerDefinition = `{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}-inner}, spec: {
  schema: {group: {{ns}}.test, apiVersion: v1, kind: Inner, spec: {value: string, wanted: boolean, fixed: 'string | validation="self == oldSelf" message="pick once"'}},
  resources: [
    {id: note, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-note"}, data: {v: "${schema.spec.value}"}}},
    {id: login, includeWhen: ["${schema.spec.wanted}"],
     template: {apiVersion: v1, kind: Secret, metadata: {name: "${schema.metadata.name}-login"}, stringData: {password: "${random.password(8)}"}}},
    {id: farewell, runOn: Delete, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}-farewell"}}}]}}`

// story is a random definition and instance, which are edited in turn.
type story struct {
	*rand.Rand
	// resources has the YAML of the resource with the id rN at N, or "".
	resources [5]string
	// readable says which of them later ones may read.
	readable [5]bool
	spec     map[string]string
	// confirmed is the instance's confirm-delete annotation.
	confirmed string
	// Every edit raises one of these, and the status shows both. That tells when the controller has seen it.
	edition, tick int
}

func (s *story) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *story) editResource(n int) {
	name := s.pick("r%d", "r%d", "r%d-${schema.spec.name}")
	fields := s.pick("", "", `includeWhen: ["${schema.spec.wanted}"],`)
	value := s.pick("one", "two", "${schema.spec.value}")
	if other := s.IntN(len(s.resources)); other < n && s.readable[other] {
		value = fmt.Sprintf(s.pick("${r%d.data.v}", "${r%d.metadata.name}"), other)
	}
	policies := s.pick("", "", "deletionPolicy: Orphan,", "deletionPolicy: Confirm,", "deletionPolicy: Protect,") + s.pick("", "adoptionPolicy: IfUnowned,")
	replace := "updatePolicy: Replace,"
	if strings.Contains(policies, "Orphan") {
		replace = ""
	}
	object := `{apiVersion: v1, kind: %s, metadata: {name: "%s"}, %s}`
	body, readable := "", false
	switch name = fmt.Sprintf(name, n); s.IntN(13) {
	case 0:
	case 1:
		body = "patch: " + fmt.Sprintf(object, "ConfigMap", "shared", fmt.Sprintf(`data: {k%d: "%s"}`, n, value))
	case 2:
		body = policies + " template: " + fmt.Sprintf(object, "Secret", name, `stringData: {password: "${random.password(8)}"}`)
	case 3:
		body = policies + ` forEach: [{entry: "${schema.spec.items}"}], template: ` + fmt.Sprintf(object, "ConfigMap", name+"-${entry}", `data: {v: "`+value+`"}`)
	case 4, 5:
		body, readable = policies+s.pick(replace, replace, replace, "")+" template: "+fmt.Sprintf(object, "ConfigMap", name, `immutable: true, data: {v: "`+value+`"}`), true
	case 6:
		body = policies + replace + " template: " + fmt.Sprintf(object, "Secret", name, `type: "example.com/`+value+`", stringData: {password: "${random.password(8)}"}`)
	case 7, 8:
		body = policies + s.pick(replace, replace, "") + fmt.Sprintf(` template: {apiVersion: {{ns}}.test/v1, kind: Inner, metadata: {name: "%s"}, spec: {value: "%s", wanted: %s, fixed: "%s"}}`,
			name, value, s.pick("true", "false", `"${schema.spec.wanted}"`), s.pick("f", "${schema.spec.value}"))
	case 9:
		// A released hook stays to show that it has run.
		body = s.pick("", "deletionPolicy: Orphan,") + " runOn: Delete, template: " + fmt.Sprintf(object, "ConfigMap", "last-"+name, `data: {v: "`+value+`"}`)
	default:
		body, readable = policies+s.pick("", "", "updatePolicy: CreateOnly,")+" template: "+fmt.Sprintf(object, "ConfigMap", name, `data: {v: "`+value+`"}`), true
	}
	if s.resources[n], s.readable[n] = "", readable; body != "" {
		s.resources[n] = fmt.Sprintf("{id: r%d, %s %s}", n, fields, body)
	}
	for later := n + 1; later < len(s.resources) && !readable; later++ {
		if strings.Contains(s.resources[later], fmt.Sprintf("${r%d.", n)) {
			s.editResource(later)
		}
	}
}

func (s *story) editSpec(field string) {
	s.spec[field] = s.pick(map[string][]string{"name": {"a", "b"}, "value": {"p", "q"}, "wanted": {"true", "true", "false"}, "items": {"[]", "[a]", "[a, b]", "[b, c]"}}[field]...)
}

// edit changes the definition or else the instance, and reports which.
func (s *story) edit(existing objects) (definition bool) {
	if definition = s.IntN(2) == 0; definition {
		s.edition++
		s.editResource(s.IntN(len(s.resources)))
		s.editResource(s.IntN(len(s.resources)))
		return true
	}
	s.tick++
	s.editSpec(s.pick("name", "wanted"))
	s.editSpec(s.pick("value", "items"))
	if s.confirmed = ""; s.IntN(3) == 0 {
		s.confirm(existing)
	}
	return false
}

func (s *story) confirm(existing objects) {
	s.confirmed = strings.Join(slices.Sorted(maps.Keys(existing)), ",")
}

func (s *story) definition() string {
	resources := slices.DeleteFunc(slices.Clone(s.resources[:]), func(text string) bool { return text == "" })
	return fmt.Sprintf(`{apiVersion: kro.run/v1alpha1, kind: ResourceGraphDefinition, metadata: {name: {{ns}}}, spec: {
  schema: {group: {{ns}}.test, apiVersion: v1, kind: App, spec: {name: string, value: string, wanted: boolean, items: "[]string", tick: integer},
    status: {seen: "%d.${string(schema.spec.tick)}"}},
  resources: [
    %s]}}`, s.edition, strings.Join(resources, ",\n    "))
}

func (s *story) instance() string {
	return fmt.Sprintf(`{apiVersion: {{ns}}.test/v1, kind: App, metadata: {name: a, namespace: {{ns}}, annotations: {weft.kro.run/confirm-delete: %q}},
  spec: {name: %s, value: %s, wanted: %s, items: %s, tick: %d}}`, s.confirmed, s.spec["name"], s.spec["value"], s.spec["wanted"], s.spec["items"], s.tick)
}
