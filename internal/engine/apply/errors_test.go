package apply

import (
	"errors"
	"io"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

func invalid(causes ...*validation.Error) error {
	return apierrors.NewInvalid(configMaps.GroupKind(), "app", causes)
}

func denied(message string) error {
	return apierrors.NewForbidden(schema.GroupResource{}, "app", errors.New("admission webhook \"guard\" denied the request: "+message))
}

var (
	specPath    = validation.NewPath("spec")
	errNoAnswer = &url.Error{Op: "Patch", URL: "https://127.0.0.1:54321/api", Err: io.EOF}
)

func TestRefusalsAreWordedPlainly(t *testing.T) {
	const refused = "the API server refused to update ConfigMap app: "
	for name, c := range map[string]struct {
		err  error
		want string
	}{
		"a missing namespace": {apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "east"), "cannot update ConfigMap app: namespace east does not exist"},
		"no address or port":  {errNoAnswer, "cannot update ConfigMap app: no answer from the API server"},
		"a webhook's words":   {apierrors.NewBadRequest("no Fridays"), refused + "no Fridays"},
		"causes in one order, once each": {
			invalid(validation.Required(specPath.Child("b"), ""), validation.Invalid(specPath.Child("a"), -1, "too low"), validation.Required(specPath.Child("b"), "")),
			refused + "spec.a: Invalid value: -1: too low; spec.b: Required value",
		},
		"a cause without a field": {invalid(validation.Forbidden(nil, "no")), refused + "Forbidden: no"},
		"an immutable field, without its struct": {
			invalid(validation.Invalid(specPath, map[string]any{"a": []string{"long"}}, "field is immutable")),
			refused + "spec: field is immutable",
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := Refusal("update", kube.Ref{Namespace: "east", Name: "app"}, configMaps, c.err)
			assert.EqualError(t, err, c.want)
			assert.ErrorIs(t, err, c.err)
		})
	}
}

func TestWhatAFailedWriteMeans(t *testing.T) {
	for name, c := range map[string]struct {
		err                      error
		immutable, stale, unsure bool
	}{
		"an immutable field":                      {err: invalid(validation.Invalid(specPath, "a", "field is immutable")), immutable: true},
		"whatever the object is called":           {err: Refusal("update", kube.Ref{Name: "frozen"}, configMaps, invalid(validation.Invalid(specPath, "a", "field is immutable"))), immutable: true},
		"a Service's address":                     {err: invalid(validation.Invalid(specPath, "a", "may not change once set")), immutable: true},
		"a StatefulSet's claims":                  {err: invalid(validation.Forbidden(specPath, "updates to statefulset spec for fields other than 'replicas' are forbidden")), immutable: true},
		"a bad value is not replaced":             {err: invalid(validation.Invalid(specPath, -1, "must be positive"))},
		"a Pod's containers":                      {err: invalid(validation.Forbidden(specPath, "pod updates may not add or remove containers")), immutable: true},
		"a rule without a message":                {err: invalid(validation.Invalid(specPath.Child("zone"), "a", "failed rule: self == oldSelf")), immutable: true},
		"an admission check that says so":         {err: denied("spec.zone is immutable"), immutable: true},
		"or names the field beside vaguer words":  {err: denied("the zone cannot be changed"), immutable: true},
		"vague words alone are no reason":         {err: denied("you cannot change the team label")},
		"nor is a change freeze":                  {err: denied("the zone cannot be changed during the freeze")},
		"nor a name that is part of a word":       {err: denied("objects cannot be changed outside their timezone's hours")},
		"nor a refusal for the time being":        {err: denied("objects are immutable during the release")},
		"nor one of this value alone":             {err: invalid(validation.Invalid(specPath, 1, "cannot change to a smaller value"))},
		"a word in the user's value is no freeze": {err: invalid(validation.Invalid(specPath, map[string]any{"env": "MAINTENANCE"}, "field is immutable")), immutable: true},
		"nor is one in a Pod's changes":           {err: invalid(validation.Forbidden(specPath, "pod updates may not change fields\n+ until true")), immutable: true},
		"nor a missing right":                     {err: apierrors.NewForbidden(schema.GroupResource{}, "immutable-app", errors.New(`User "a" cannot patch resource "configmaps"`))},
		"nor a field that did not change":         {err: invalid(validation.Invalid(specPath.Child("other"), "a", "field is immutable"))},
		"nor a namesake, whose uid differs":       {err: invalid(validation.Invalid(validation.NewPath("metadata", "uid"), "a", "field is immutable")), stale: true},
		"a conflict":                              {err: apierrors.NewConflict(schema.GroupResource{}, "app", io.EOF), stale: true},
		"throttling stores nothing":               {err: apierrors.NewTooManyRequests("later", 1)},
		"a timeout may have stored it":            {err: apierrors.NewTimeoutError("slow", 1), unsure: true},
		"so may a request without answer":         {err: errNoAnswer, unsure: true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.immutable, IsImmutable(c.err, []graph.FieldPath{{{Name: "spec"}, {Name: "zone"}}}, nil))
			assert.Equal(t, c.stale, IsStale(c.err))
			assert.Equal(t, c.unsure, MayHaveHappened(c.err))
		})
	}
}

func TestAWaitForDeletionNamesTheFinalizers(t *testing.T) {
	assert.Equal(t, "ConfigMap app to be deleted (held by finalizer a, b)", Deleting(configMaps, objectOf(t, mapOf(t, `metadata: {name: app, finalizers: [a, b]}`))))
}

func TestARuleOfTheCRDTellsWhatItsMessageDoesNot(t *testing.T) {
	const refused = "the zone cannot be changed"
	for name, c := range map[string]struct {
		rules, message string
		immutable      bool
	}{
		"a plain rule":               {`{rule: self == oldSelf, message: ask us}`, "ask us", true},
		"a computed message":         {`{rule: self == oldSelf, messageExpression: x}`, "ask us", true},
		"a field that is set once":   {`{rule: "!has(oldSelf.zone) || (self.zone == oldSelf.zone)"}`, "failed rule: !has(oldSelf.zone) || (self.zone == oldSelf.zone)", true},
		"the one of two that failed": {`{rule: self.size >= oldSelf.size}, {rule: self.zone == oldSelf.zone}`, "failed rule: self.zone == oldSelf.zone", true},
		"the other":                  {`{rule: self.size >= oldSelf.size}, {rule: self.zone == oldSelf.zone}`, "failed rule: self.size >= oldSelf.size", false},
		"a rule on direction":        {`{rule: self.size >= oldSelf.size, message: ` + refused + `}`, refused, false},
		"a rule with a way out":      {`{rule: self.unlocked || self.zone == oldSelf.zone, message: ` + refused + `}`, refused, false},
		"a rule on the value":        {`{rule: self.size() > 0, message: ask us}, {rule: self == oldSelf}`, "ask us", false},
	} {
		crd := objectOf(t, mapOf(t, `spec: {versions: [{schema: {openAPIV3Schema: {properties: {spec: {x-kubernetes-validations: [`+c.rules+`]}}}}}]}`))
		refusal := invalid(validation.Invalid(specPath, "object", c.message))
		assert.Equal(t, c.immutable, IsImmutable(refusal, []graph.FieldPath{{{Name: "spec"}, {Name: "zone"}}}, crd), name)
	}
}

func TestWhatTheOldObjectMayStandInTheWayOf(t *testing.T) {
	old := objectOf(t, mapOf(t, `spec: {ports: [{nodePort: 30123}]}`))
	quota := apierrors.NewForbidden(schema.GroupResource{}, "app", errors.New("exceeded quota: q"))
	assert.True(t, OnlyBlockedBy(invalid(validation.Invalid(specPath, 30123, "provided port is already allocated")), old, nil))
	assert.False(t, OnlyBlockedBy(invalid(validation.Invalid(specPath, 30124, "provided port is already allocated")), old, nil), "somebody else has that one")
	assert.True(t, OnlyBlockedBy(quota, old, nil))
	assert.False(t, OnlyBlockedBy(quota, old, []graph.FieldPath{{{Name: "spec"}, {Name: "resources"}}}), "it may need more than the old one frees")
	assert.False(t, OnlyBlockedBy(invalid(validation.Required(specPath, "")), old, nil))
}
