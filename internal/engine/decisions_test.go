package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/target/memory"
	"example.com/weft/pkg/api"
)

// shorthand has the parts that the templates of the cases share.
var shorthand = strings.NewReplacer(
	"CONFIG", `apiVersion: v1, kind: ConfigMap`,
	"NAMESPACE", `apiVersion: v1, kind: Namespace`,
	"VOLUME", `apiVersion: v1, kind: PersistentVolumeClaim, spec: {}`,
	"PASSWORD", `apiVersion: v1, kind: Secret, stringData: {password: "${random.password(8)}"}`,
	"NAMED", `metadata: {name: "${schema.spec.name}"}`,
	"IF_ON", `includeWhen: ["${schema.spec.wanted}"]`,
)

func compile(t *testing.T, spec string) *graph.Program {
	t.Helper()
	const schema = `{apiVersion: v1, kind: App, spec: {name: 'string | default="a"', wanted: boolean | default=true, items: "[]string | default=[]"}}`
	rgd := &api.ResourceGraphDefinition{}
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {name: app}, spec: {schema: `+schema+`, `+shorthand.Replace(spec)+`}}`), rgd))
	compiled, diagnostics := frontend.CompileDefinition(rgd, &kinds.Set{}, graph.Limits{})
	require.NotNil(t, compiled, "%v", diagnostics)
	return compiled.Program
}

func mapOf(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	require.NoError(t, utilyaml.Unmarshal([]byte(shorthand.Replace(text)), &object))
	return object
}

// step is one edit, and what the passes that follow must do.
type step struct {
	// definition replaces the program if it is set.
	definition, spec, annotations string
	// changes has the writes in any order. One that is still to come ends with when.
	changes string
	// reason is that of the instance, which is Ready if it is empty.
	reason string
}

func words(changes []engine.Change) []string {
	var all []string
	for _, change := range changes {
		object := change.After
		if change.Before != nil {
			object = change.Before
		}
		when := map[engine.When]string{engine.Later: " later", engine.Perhaps: " perhaps", engine.OnceConfirmed: " once confirmed"}[change.When]
		all = append(all, fmt.Sprintf("%s %s%s", change.Action, object.Name, when))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

const (
	switchedVolume = `resources: [{id: disk, IF_ON, template: {VOLUME, metadata: {name: disk}}}, {id: note, IF_ON, template: {CONFIG, metadata: {name: note}}}]`
	namedVolume    = `resources: [{id: disk, template: {VOLUME, NAMED}}, {id: app, template: {CONFIG, metadata: {name: app}, data: {claim: "${disk.metadata.name}"}}}]`
	volumes        = `resources: [{id: disk, forEach: [{name: "${schema.spec.items}"}], template: {VOLUME, metadata: {name: "${name}"}}}]`
	twoVariants    = `variants: [{name: old, resources: [{id: disk, template: {VOLUME, metadata: {name: old}}}]}, {name: new, resources: [{id: disk, template: {VOLUME, NAMED}}]}]`
	unconfirmed    = api.ReasonDeletionUnconfirmed
	confirmDisk    = `weft.kro.run/confirm-delete: PersistentVolumeClaim/disk`
)

func TestDecisions(t *testing.T) {
	for name, c := range map[string]struct {
		defaults engine.Defaults
		given    []string
		steps    []step
	}{
		"a settled instance causes no write": {steps: []step{{definition: namedVolume, changes: "create a, create app"}, {}}},
		"a stateless child goes at once, and a volume once confirmed": {steps: []step{
			{definition: switchedVolume, changes: "create disk, create note"},
			{spec: `wanted: false`, changes: "delete disk once confirmed, delete note", reason: unconfirmed},
			{spec: `wanted: false`, annotations: confirmDisk, changes: "delete disk"},
			{annotations: confirmDisk, changes: "create disk, create note"},
			{spec: `wanted: false`, annotations: confirmDisk, changes: "delete disk once confirmed, delete note", reason: unconfirmed},
		}},
		"a confirmation that an instance is born with covers nothing": {steps: []step{
			{definition: switchedVolume, annotations: confirmDisk, changes: "create disk, create note"},
			{spec: `wanted: false`, annotations: confirmDisk, changes: "delete disk once confirmed, delete note", reason: unconfirmed},
		}},
		"an immutable field is refused, unless the child may be replaced": {steps: []step{
			{definition: `resources: [{id: note, template: {CONFIG, metadata: {name: note}, immutable: true, data: {a: "${schema.spec.name}"}}}]`, changes: "create note"},
			{spec: `name: b`, reason: api.ReasonNotReady},
			{definition: `resources: [{id: note, updatePolicy: Replace, template: {CONFIG, metadata: {name: note}, immutable: true, data: {a: b}}}]`, changes: "replace note"},
		}},
		"the flag gives kro's behaviour": {defaults: engine.Defaults{Deletion: api.DeletionDelete}, steps: []step{
			{definition: switchedVolume, changes: "create disk, create note"},
			{spec: `wanted: false`, changes: "delete disk, delete note"},
		}},
		"a rename is held whole, and undoing it ends the wait": {steps: []step{
			{definition: namedVolume, changes: "create a, create app"},
			{spec: `name: b`, changes: "delete a once confirmed", reason: unconfirmed},
			{},
			{spec: `name: b`, annotations: `weft.kro.run/confirm-delete: PersistentVolumeClaim/a`, changes: "create b, delete a, update app"},
		}},
		"so is a change of both id and name": {steps: []step{
			{definition: `resources: [{id: disk, template: {VOLUME, metadata: {name: old}}}]`, changes: "create old"},
			{definition: `resources: [{id: data, template: {VOLUME, metadata: {name: new}}}]`, changes: "delete old once confirmed", reason: unconfirmed},
		}},
		"a collection that keeps an item grows while another waits": {steps: []step{
			{definition: volumes, spec: `items: [a, b]`, changes: "create a, create b"},
			{spec: `items: [a, c]`, changes: "create c, delete b once confirmed", reason: unconfirmed},
		}},
		"one that keeps none is renamed": {steps: []step{
			{definition: volumes, spec: `items: [a, b]`, changes: "create a, create b"},
			{spec: `items: [c, d]`, changes: "delete a once confirmed, delete b once confirmed", reason: unconfirmed},
		}},
		"what a kept volume depends on is kept too": {steps: []step{
			{definition: `resources: [{id: note, IF_ON, template: {CONFIG, NAMED}}, {id: disk, template: {VOLUME, metadata: {name: "${note.metadata.name}-disk"}}}]`, changes: "create a, create a-disk"},
			{spec: `wanted: false`, changes: "delete a later, delete a-disk once confirmed", reason: unconfirmed},
		}},
		"the policy outlives its resource": {steps: []step{
			{definition: `resources: [{id: a, deletionPolicy: Orphan, template: {CONFIG, metadata: {name: a}}}, {id: b, deletionPolicy: Protect, template: {CONFIG, metadata: {name: b}}}]`, changes: "create a, create b"},
			{definition: `resources: []`, changes: "delete b once confirmed, release a", reason: unconfirmed},
		}},
		"kro's annotation means Orphan": {steps: []step{
			{definition: `resources: [{id: a, IF_ON, template: {CONFIG, metadata: {name: a, annotations: {kro.run/deletion-policy: Orphaned}}}}]`, changes: "create a"},
			{spec: `wanted: false`, changes: "release a"},
		}},
		"a released child takes its Namespace and its password along": {steps: []step{
			{definition: `resources: [
				{id: space, IF_ON, template: {NAMESPACE, metadata: {name: space}}},
				{id: login, IF_ON, template: {PASSWORD, metadata: {name: login}}},
				{id: disk, deletionPolicy: Orphan, dependsOn: [login], template: {VOLUME, metadata: {name: disk, namespace: "${space.metadata.name}"}}}]`,
				changes: "create disk, create login, create space"},
			{spec: `wanted: false`, changes: "release disk, release login, release space"},
		}},
		"another Secret's placeholder is no copy of a password": {steps: []step{
			{definition: `resources: [{id: a, IF_ON, template: {PASSWORD, metadata: {name: a}}}, {id: b, template: {PASSWORD, metadata: {name: b}}}]`, changes: "create a, create b"},
			{spec: `wanted: false`, changes: "delete a once confirmed", reason: unconfirmed},
		}},
		"a password is carried to its new name unasked": {steps: []step{
			{definition: `resources: [{id: login, template: {PASSWORD, NAMED}}]`, changes: "create a"},
			{spec: `name: b`, changes: "create b, delete a"},
		}},
		"asking for another variant is consent, but not to one that fails": {steps: []step{
			{definition: twoVariants, changes: "create old"},
			{spec: `name: NOT_A_NAME`, annotations: `weft.kro.run/variant: new`, changes: "delete old later", reason: api.ReasonNotReady},
			{annotations: `weft.kro.run/variant: new`, changes: "create a, delete old"},
		}},
		"nothing is pruned while its fate is unknown": {steps: []step{
			{definition: `resources: [{id: a, forEach: [{name: "${schema.spec.items}"}], template: {CONFIG, metadata: {name: "${name}"}}}]`, spec: `items: [a]`, changes: "create a"},
			{definition: `resources: [{id: list, externalRef: {CONFIG, metadata: {name: list}}},
				{id: a, forEach: [{name: "${list.data.names.split(',')}"}], template: {CONFIG, metadata: {name: "${name}"}}}]`, changes: "delete a perhaps", reason: api.ReasonNotReady},
		}},
		"a template that becomes a reference is released": {steps: []step{
			{definition: `resources: [{id: a, template: {VOLUME, NAMED}}]`, changes: "create a"},
			{definition: `resources: [{id: a, externalRef: {apiVersion: v1, kind: PersistentVolumeClaim, NAMED}}]`, changes: "release a"},
		}},
		"input leads only into a namespace that has agreed": {
			given: []string{`{NAMESPACE, metadata: {name: closed}}`, `{NAMESPACE, metadata: {name: open, annotations: {weft.kro.run/allow-instances-from: "east, default"}}}`},
			steps: []step{
				{definition: `resources: [{id: a, template: {CONFIG, metadata: {name: a, namespace: "${schema.spec.name}"}}}]`, spec: `name: closed`, reason: api.ReasonNamespaceNotAllowed},
				{spec: `name: open`, changes: "create a"},
			},
		},
		"a patch waits for its target, and takes its fields back": {given: []string{`{CONFIG, metadata: {name: b}}`}, steps: []step{
			{definition: `resources: [{id: pin, IF_ON, patch: {CONFIG, NAMED, data: {pinned: "yes"}}}]`, reason: api.ReasonNotReady},
			{spec: `name: b`, changes: "patch b"},
			{spec: `name: b`},
			{spec: `{name: b, wanted: false}`, changes: "withdraw b"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			world := &memory.World{Invent: true, Defaults: c.defaults}
			for _, object := range c.given {
				world.Add(mapOf(t, object))
			}
			for n, s := range c.steps {
				if s.definition != "" {
					world.Program = compile(t, s.definition)
				}
				result := world.Settle(t.Context(), mapOf(t, fmt.Sprintf(
					`{apiVersion: kro.run/v1, kind: App, metadata: {name: one, namespace: default, generation: %d, annotations: {%s}}, spec: {%s}}`, n+1, s.annotations, strings.Trim(s.spec, "{}"))))
				assert.Equal(t, s.changes, strings.Join(words(result.Changes), ", "), "step %d: %s", n+1, result.Message)
				assert.Equal(t, s.reason, result.Reason, "step %d: %s", n+1, result.Message)
			}
		})
	}
}

func TestAWaitingDeletionNamesItsCommand(t *testing.T) {
	world := &memory.World{Invent: true, Definition: memory.Definition{Program: compile(t, switchedVolume)}}
	const instance = `{apiVersion: kro.run/v1, kind: App, metadata: {name: one, namespace: shop, annotations: {%s}}, spec: {wanted: %t}}`
	world.Settle(t.Context(), mapOf(t, fmt.Sprintf(instance, "", true)))
	message := world.Settle(t.Context(), mapOf(t, fmt.Sprintf(instance, "", false))).Message
	_, annotation, found := strings.Cut(message, "kubectl annotate --overwrite apps.kro.run one -n shop ")
	require.True(t, found, message)
	result := world.Settle(t.Context(), mapOf(t, fmt.Sprintf(instance, strings.Replace(annotation, "=", ": ", 1), false)))
	assert.Equal(t, []string{"delete disk"}, words(result.Changes))
}
