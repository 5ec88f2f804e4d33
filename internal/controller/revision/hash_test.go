package revision_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/controller/revision"
	"example.com/weft/pkg/api"
)

const mailroom = `
schema:
  apiVersion: v1alpha1
  kind: Mailroom
  spec:
    audit: boolean | default=false
    desks: '[]string | required=true minItems=1'
    tokenLength: integer | default=20 minimum=8
  status:
    auditor: ${auditor.metadata.name}
    deskCount: ${size(deskConfigs)}
    tokenSecret: ${token.metadata.name}
resources:
  - id: token
    template:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${schema.metadata.name}-token"}
      stringData: {token: "${random.seededString(schema.spec.tokenLength, schema.metadata.uid)}"}
  - id: deskConfigs
    forEach: [{desk: "${schema.spec.desks}"}]
    template:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${schema.metadata.name}-${desk}"}
      data: {desk: "${desk}", secretName: "${token.metadata.name}"}
  - id: auditor
    includeWhen: ["${schema.spec.audit}"]
    template:
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: "${schema.metadata.name}-auditor"}
`

// krosHash is the label of the revision that kro issued for mailroom.
const krosHash = "c82ad8c5db5acd63"

func specOf(t *testing.T, text string) api.DefinitionSpec {
	t.Helper()
	var spec api.DefinitionSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &spec))
	return spec
}

func TestHashIsKros(t *testing.T) {
	for name, change := range map[string]func(*api.DefinitionSpec){
		"as written":                 func(*api.DefinitionSpec) {},
		"with the server's defaults": func(s *api.DefinitionSpec) { s.Schema.Group, s.Schema.Scope = "kro.run", "Namespaced" },
		"in another order":           func(s *api.DefinitionSpec) { s.Resources[0], s.Resources[2] = s.Resources[2], s.Resources[0] },
		"with a rollout":             func(s *api.DefinitionSpec) { s.Rollout = &api.Rollout{Paused: true} },
		"with its JSON spelt otherwise": func(s *api.DefinitionSpec) {
			s.Resources[2].Template.Raw = []byte(`{"metadata": {"name": "\u0024{schema.metadata.name}-auditor"}, "kind": "ServiceAccount", "apiVersion": "v1"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := specOf(t, mailroom)
			change(&spec)
			assert.Equal(t, krosHash, revision.Hash(spec))
		})
	}
}

func TestHashCoversEachFieldThatIsSet(t *testing.T) {
	seen := map[string]string{krosHash: "nothing"}
	for before, additions := range map[string][]string{
		"schema:\n": {
			"delimiters: Angle", "readiness: Healthy", "deletionPolicy: Orphan", "serviceAccountName: a", "ownerReferences: true", "metadataPropagation: {labels: [a]}",
			"variants: [{name: a}]", "variants: [{name: b}]", "variants: [{name: a, when: b}]", "variants: [{name: a, status: {b: c}}]",
			"variants: [{name: a, resources: [{id: b, def: {c: 1}}]}]", "variants: [{name: a, resources: [{id: b, def: {c: 2}}]}]",
			"variants: [{name: a}, {name: b}]", "variants: [{name: b}, {name: a}]",
		},
		"  kind: Mailroom\n": {
			"  group: a.b", "  scope: Cluster", "  types: {A: {b: string}}", "  shortNames: [a]", "  categories: [a]", "  metadata: {labels: {a: b}}",
			"  additionalPrinterColumns: [{name: a}]", "  plural: a", "  additionalVersions: [{name: v1}]", "  scale: {specReplicasPath: a}",
		},
		"    forEach:": {
			"    readyWhen: [a]", "    includeWhen: [a]", "    dependsOn: [token]", "    deletionPolicy: Orphan",
			"    adoptionPolicy: IfUnowned", "    updatePolicy: Replace", "    ignoreFields: [data]",
		},
	} {
		for _, addition := range additions {
			hash := revision.Hash(specOf(t, strings.Replace(mailroom, before, addition+"\n"+before, 1)))
			assert.Empty(t, seen[hash], "has the hash of %q", addition)
			seen[hash] = addition
		}
	}
}

func TestNew(t *testing.T) {
	rgd := &api.ResourceGraphDefinition{Spec: specOf(t, mailroom+"rollout: {paused: true}")}
	rgd.Name = "mailroom"
	issued := revision.New(rgd, 12)
	assert.Equal(t, "mailroom-r00012", issued.Name)
	assert.Equal(t, krosHash, issued.Labels[revision.LabelHash])
	assert.Equal(t, specOf(t, mailroom), issued.Definition().Spec, "the rollout is read live")
	assert.NotNil(t, rgd.Spec.Rollout)
}

func TestNewKeepsLongNamesValidAndApart(t *testing.T) {
	seen := map[string]bool{}
	// One of these is cut right after a dot.
	for _, name := range []string{strings.Repeat("a.", 125) + "x", strings.Repeat("a.", 125) + "y", "b" + strings.Repeat("a.", 125) + "x"} {
		rgd := &api.ResourceGraphDefinition{}
		rgd.Name = name
		issued := revision.New(rgd, 1)
		assert.Empty(t, validation.IsDNS1123Subdomain(issued.Name))
		assert.Empty(t, validation.IsValidLabelValue(issued.Labels[api.LabelDefinitionName]))
		seen[issued.Name] = true
	}
	assert.Len(t, seen, 3)
}
