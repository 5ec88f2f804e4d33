package apply

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

func TestWhoseObjectItIs(t *testing.T) {
	child := childOf(t, configMaps, ``)
	// edited is our manifest without one of our records.
	edited := func(field, key string) map[string]any {
		manifest := owner.manifest(child)
		delete(mapAt(mapAt(manifest, "metadata"), field), key)
		return manifest
	}
	renamed := owner.manifest(child)
	mapAt(renamed, "metadata")["name"] = "backup"
	rival := NewOwner(mailroom, &kube.Object{Namespace: "east", Name: "branch"})

	for name, c := range map[string]struct {
		live *kube.Object
		// obstacle is why it may not be written.
		obstacle  string
		deletable bool
	}{
		"we applied it":                          {live: applied(t, child), deletable: true},
		"kro applied it":                         {live: appliedBy(t, kube.ChildManager, edited("annotations", annotationApplied)), deletable: true},
		"a restore dropped its managedFields":    {live: objectOf(t, owner.manifest(child)), deletable: true},
		"another controller copied our labels":   {live: appliedBy(t, "copier", edited("annotations", annotationApplied))},
		"it is a whole copy, under another name": {live: appliedBy(t, kube.ChildManager, renamed)},
		"we released it":                         {live: objectOf(t, edited("labels", api.LabelPartOf))},
		"it is nobody's":                         {live: appliedBy(t, "kubectl", child.Object), obstacle: "ConfigMap app already exists"},
		"it is a Graph's":                        {live: appliedBy(t, kube.GraphManagerPrefix+"0a", child.Object), obstacle: "belongs to another Graph"},
		"it is another instance's": {
			live: appliedBy(t, kube.ChildManager, rival.manifest(child)), obstacle: "belongs to another instance, Mailroom east/branch",
		},
		"it is in another tool's ApplySet": {
			live: objectOf(t, mapOf(t, `metadata: {name: app, labels: {applyset.kubernetes.io/part-of: theirs}}`)), obstacle: "belongs to the ApplySet theirs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.deletable, owner.Made(Member{Kind: configMaps, Object: c.live}))
			if obstacle := owner.Obstacle(child, c.live); c.obstacle == "" {
				assert.Nil(t, obstacle)
			} else {
				assert.ErrorContains(t, obstacle, c.obstacle)
			}
		})
	}
}

func TestOwnerReferences(t *testing.T) {
	for name, c := range map[string]struct {
		written, namespace string
		asked              bool
		deletion           api.DeletionPolicy
		want               []string
	}{
		"none by default":                   {namespace: "default"},
		"a controller when asked for":       {namespace: "default", asked: true, want: []string{"hq-uid controls"}},
		"never a second controller":         {written: `{uid: x, controller: true}`, namespace: "default", asked: true, want: []string{"x controls", "hq-uid"}},
		"not twice":                         {written: `{uid: hq-uid}`, namespace: "default", asked: true, want: []string{"hq-uid"}},
		"not across namespaces":             {namespace: "other", asked: true},
		"not on a cluster-scoped child":     {asked: true},
		"not on an Orphan, even if written": {written: `{uid: hq-uid}, {uid: x}`, namespace: "default", asked: true, deletion: api.DeletionOrphan, want: []string{"x"}},
		"nor on one that is protected":      {written: `{uid: hq-uid}`, namespace: "default", asked: true, deletion: api.DeletionProtect},
	} {
		t.Run(name, func(t *testing.T) {
			instance, child := owner, childOf(t, configMaps, `metadata: {ownerReferences: [`+c.written+`]}`)
			child.Namespace, child.OwnerReference, child.Deletion = c.namespace, c.asked, c.deletion
			var got []string
			for _, reference := range kube.OwnerReferences(objectOf(t, instance.manifest(child))) {
				text := string(reference.UID)
				if reference.Controller != nil && *reference.Controller {
					text += " controls"
				}
				got = append(got, text)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestRecordsOverruleTheTemplateAndFitLabels(t *testing.T) {
	const text = `metadata: {labels: {team: a, applyset.kubernetes.io/part-of: theirs, weft.kro.run/shard: theirs}}`
	instance, child := owner, childOf(t, configMaps, text)
	instance.Name, child.ID = strings.Repeat("long.", 40)+"name", strings.Repeat("id", 40)
	labels := objectOf(t, instance.manifest(child)).Labels()
	assert.Equal(t, "a", labels["team"])
	assert.Equal(t, owner.ID, labels[api.LabelPartOf])
	assert.NotContains(t, labels, api.LabelShard)
	for key, value := range labels {
		assert.Empty(t, validation.IsValidLabelValue(value), key)
		if key != "team" {
			assert.Contains(t, ownershipLabels, key, "a release would leave it behind")
		}
	}
	assert.Equal(t, childOf(t, configMaps, text).Object, child.Object)
}

func TestASecretsMetadataSaysNothingOfItsValues(t *testing.T) {
	assert.Equal(t, owner.manifest(childOf(t, secrets, `data: {pin: MTIzNA==}`))["metadata"], owner.manifest(childOf(t, secrets, `data: {pin: MDAwMA==}`))["metadata"])
}

func TestPasswordsAreMadeOnce(t *testing.T) {
	child := childOf(t, secrets, `data: {user: YQ==}`)
	child.Passwords = map[string]int{"old": 8, "new": 40}
	want := owner.desire(child)
	live := mapOf(t, `{metadata: {uid: u, resourceVersion: "7"}, data: {old: cm90YXRlZA==}}`)
	state, err := want.Compare(objectOf(t, live))
	require.NoError(t, err)
	manifest := want.UpdateOf(state)

	data := mapAt(manifest, "data")
	assert.Equal(t, "cm90YXRlZA==", data["old"])
	made, err := base64.StdEncoding.DecodeString(data["new"].(string))
	require.NoError(t, err)
	assert.Regexp(t, `^[A-Za-z0-9]{40}$`, string(made))
	assert.NotEqual(t, made, password(40))
	assert.Equal(t, "7", mapAt(manifest, "metadata")["resourceVersion"], "a stale cache must not undo a rotation")
	assert.Equal(t, mapOf(t, `user: YQ==`), child.Object["data"])
}

func TestViewHidesOnlyWhatKroDidNotWrite(t *testing.T) {
	sharded := owner
	sharded.Shard = "east"
	view, err := View(objectOf(t, sharded.manifest(childOf(t, configMaps, `metadata: {annotations: {a: b}}`))))
	require.NoError(t, err)
	metadata := mapAt(view, "metadata")
	assert.Equal(t, map[string]any{"a": "b", annotationWave: "1"}, metadata["annotations"])
	assert.Contains(t, metadata["labels"], api.LabelPartOf)
	assert.NotContains(t, metadata["labels"], api.LabelShard)
}
