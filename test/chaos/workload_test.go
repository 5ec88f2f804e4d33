package chaos

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	group       = "chaos.test"
	maxInFlight = 5
	// markForeign is an annotation on the objects that no instance made.
	markForeign = group + "/foreign"
	// markRestored and markReplaced are annotations by which the driver signs its own
	// writes. Each holds the uid of the App that the object belonged to until then.
	markRestored = group + "/restored"
	markReplaced = group + "/replaced"
	payload      = "intact"
	// forever is the time to live of an App that is not to expire.
	forever = "1000h"
	// graphRelease stands in for a release in a Graph, which has no definition.
	graphRelease release = "graph"
)

// The roles of an App's children. A child is named APP-ROLE, or APP-shard-KEY.
const (
	volume   = "volume" // Orphan
	database = "database"
	config   = "config"
	server   = "server"
	cache    = "cache"    // if the spec asks for it
	shard    = "shard"    // one for each key in the spec
	sidecar  = "sidecar"  // in some releases
	password = "password" // generated, and so stateful
	disk     = "disk"     // stateful, if the spec asks for it
	backup   = "backup"   // runs on deletion, if the spec asks for it
	board    = "board"    // no child, but somebody else's object, which is patched if the spec asks for it
)

// needs has all that a role depends on, directly or not.
var needs = map[string][]string{
	config:  {database},
	cache:   {database},
	shard:   {database},
	server:  {database, config},
	sidecar: {database, config, server},
}

// spec is an App's. Version is never used twice. If it ends in +extra, each child has one more field.
type spec struct {
	Version string   `json:"version"`
	Cache   bool     `json:"cache"`
	Shards  []string `json:"shards"`
	Disk    bool     `json:"disk"`
	Patch   bool     `json:"patch"`
	Backup  bool     `json:"backup"`
	TTL     string   `json:"ttl"`
}

// release names one content of the definition, and says what is special about it: r7+sidecar.
type release string

func (r release) hasSidecar() bool { return strings.Contains(string(r), "+sidecar") }

// broken releases have a server that never becomes ready.
func (r release) broken() bool { return strings.Contains(string(r), "+broken") }

// stamp is on every child, and tells what it was rendered from.
type stamp struct {
	Version string
	Release release
}

// uses has the role whose name each role's template reads.
var uses = map[string]string{config: database, shard: database, server: config, sidecar: server}

// rendering returns the data that a child must have, but for a generated password.
func rendering(app, role string, s stamp) map[string]string {
	data := map[string]string{"version": s.Version, "release": string(s.Release), "payload": payload, "uses": ""}
	if used := uses[role]; used != "" {
		data["uses"] = app + "-" + used
	}
	if hasExtra(s.Version) {
		data["extra"] = payload
	}
	return data
}

// wanted returns the names of an App's children.
func wanted(name string, s spec, r release) []string {
	names := []string{name + "-" + volume, name + "-" + database, name + "-" + config, name + "-" + server, name + "-" + password}
	if s.Disk {
		names = append(names, name+"-"+disk)
	}
	if s.Cache {
		names = append(names, name+"-"+cache)
	}
	for _, key := range s.Shards {
		names = append(names, name+"-"+shard+"-"+key)
	}
	if r.hasSidecar() {
		names = append(names, name+"-"+sidecar)
	}
	return names
}

// partCRD is a stateless kind that takes time to become ready and to go; see operate.
const partCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parts.chaos.test, annotations: {weft.kro.run/stateful: "false"}}
spec:
  group: chaos.test
  scope: Namespaced
  names: {kind: Part, plural: parts}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            data: {type: object, additionalProperties: {type: string}}
            status: {type: object, properties: {observedGeneration: {type: integer}}}
`

// diskCRD says nothing about its data, so its kind counts as stateful.
var diskCRD = strings.NewReplacer("part", "disk", "Part", "Disk", `, annotations: {weft.kro.run/stateful: "false"}`, "").Replace(partCRD)

// graphAccount lets the namespace's Graphs act.
const graphAccount = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: graphs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ns}}}]
`

// definition is the state of the RGD.
type definition struct {
	release release
	// fields counts unused fields in the schema. One more changes the CRD.
	fields                  int
	staged, paused, invalid bool
}

func (d definition) String() string {
	var text strings.Builder
	text.WriteString("apiVersion: kro.run/v1alpha1\nkind: ResourceGraphDefinition\nmetadata: {name: app}\nspec:\n")
	if d.staged {
		fmt.Fprintf(&text, "  rollout: {maxInFlight: %d, progressDeadline: 3s, paused: %t, stages: [{selector: {matchLabels: {tier: canary}}}]}\n", maxInFlight, d.paused)
	}
	text.WriteString(`  deleteWhen: ["${time.now() > schema.metadata.creationTimestamp + schema.spec.ttl}"]
  schema:
    apiVersion: v1
    group: chaos.test
    kind: App
    status:
      served: ${server.status.observedGeneration}
    spec:
      version: string
      cache: boolean
      shards: "[]string"
      disk: boolean
      patch: boolean
      backup: boolean
      ttl: duration
`)
	for n := range d.fields {
		fmt.Fprintf(&text, "      unused%d: string\n", n)
	}
	text.WriteString("  resources:\n" + resources(d.release))
	if d.invalid {
		text.WriteString("    - {id: typo, def: {name: '${nothing.metadata.name}'}}\n")
	}
	return text.String()
}

// graphSpec returns the spec of a Graph that has the same resources as an App.
func graphSpec(name string, s spec) string {
	settings, _ := json.Marshal(s) // It has only plain fields.
	return fmt.Sprintf("readyGates: true\nnodes:\n    - {id: settings, def: %s}\n", settings) +
		strings.NewReplacer("${schema.metadata.name}", name, "schema.spec.", "settings.").Replace(resources(graphRelease))
}

func resources(r release) string {
	text := fmt.Sprintf("    - {id: release, def: {name: %q}}\n", r) +
		resource(volume, "ConfigMap", "deletionPolicy: Orphan") +
		resource(database, "Part") +
		resource(config, "ConfigMap") +
		resource(server, "Part") +
		resource(password, "Secret") +
		resource(cache, "Secret", "dependsOn: [database]", `includeWhen: ["${schema.spec.cache}"]`) +
		resource(shard, "ConfigMap", `forEach: [{key: "${schema.spec.shards}"}]`) +
		resource(disk, "Disk", `includeWhen: ["${schema.spec.disk}"]`) +
		resource(backup, "Part", "runOn: Delete", `includeWhen: ["${schema.spec.backup}"]`) +
		`    - {id: board, includeWhen: ["${schema.spec.patch}"], patch: {apiVersion: v1, kind: ConfigMap, ` +
		`metadata: {name: "${schema.metadata.name}-board"}, data: {note: "${schema.spec.version}"}}}` + "\n"
	if r.hasSidecar() {
		text += resource(sidecar, "Part")
	}
	return text
}

func resource(role, kind string, fields ...string) string {
	apiVersion, name, content, finalizers := "v1", "${schema.metadata.name}-"+role, "data", ""
	switch kind {
	case "Part":
		apiVersion, finalizers = group+"/v1", ", finalizers: [chaos.test/operator]"
		fields = append(fields, fmt.Sprintf(`readyWhen: ["${%s.status.observedGeneration == %[1]s.metadata.generation}"]`, role))
	case "Disk":
		apiVersion = group + "/v1"
	case "Secret":
		content = "stringData"
	}
	used := ""
	if uses[role] != "" {
		used = "${" + uses[role] + ".metadata.name}"
	}
	data := fmt.Sprintf(`version: "${schema.spec.version}", release: "${release.name}", payload: %s, uses: %q, `+
		`extra: "${schema.spec.version.endsWith('+extra') ? optional.of('%[1]s') : optional.none()}"`, payload, used)
	switch role {
	case shard:
		name += "-${key}"
	case password:
		data += `, password: "${random.password(16)}"`
	}
	fields = append(fields, fmt.Sprintf(`template: {apiVersion: %s, kind: %s, metadata: {name: %q%s}, %s: {%s}}`, apiVersion, kind, name, finalizers, content, data))
	return fmt.Sprintf("    - {id: %s, %s}\n", role, strings.Join(fields, ", "))
}
