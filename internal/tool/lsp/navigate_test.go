package lsp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHover(t *testing.T) {
	e := newEditor(t)
	for excerpt, want := range map[string][]string{
		"$<schema.spec.si‸ze>":    {"size: integer | default=2\n", `How many \*Pods\* run.`},
		"😀 ${d‸b.status.host}":    {"db: Database", "example.com/v1"},
		"😀 ${db.status.‸host}":    {"host: string", "Where it listens."},
		"${schema.metadata.na‸me": {"name: string", "Name must be unique within a namespace"},
		"string(d‸b.number":       {"db: object"},
		"db.num‸ber":              {"number: integer"},
		".jo‸in(":                 {"list(string).join(string) -> string"},
		"        da‸ta:":          {"data: map(string, string)", "Data contains the configuration data"},
		"depends‸On":              {"dependsOn: list(string)", "ready first"},
		"id: pa‸ges":              {"pages: list(ConfigMap)"},
		"- po‸rt:":                {"port: object"},
		"integer | def‸ault":      {"default"},
		"it''s d‸b":               nil,
		`+ "d‸b"`:                 nil,
	} {
		got := ask[*hoverResult](e, "hover", e.write("shop.yaml", at(t, shop, excerpt)))
		if !assert.Equal(t, want == nil, got == nil, excerpt) {
			continue
		}
		for _, part := range want {
			assert.Contains(t, got.Contents.Value, part, excerpt)
		}
	}
}

// marked returns the lines that have a location, with brackets around it.
func (e *editor) marked(locations []location) (lines []string) {
	for _, l := range locations {
		data, err := os.ReadFile(pathOf(l.URI))
		require.NoError(e.t, err)
		f := openFile(l.URI, 0, string(data))
		line := strings.Split(f.edited([]textEdit{{l.Range, "«" + f.textIn(l.Range) + "»"}}), "\n")[l.Range.Start.Line]
		lines = append(lines, filepath.Base(f.path)+" "+strings.TrimSpace(line))
	}
	return lines
}

func TestDefinition(t *testing.T) {
	e := newEditor(t)
	for _, c := range []struct{ name, text, want string }{
		{"shop.yaml", at(t, shop, "😀 ${db‸.status"), "shop.yaml - id: «db»"},
		{"shop.yaml", at(t, shop, "[‸db]"), "shop.yaml - id: «db»"},
		{"shop.yaml", at(t, shop, "${port.‸name}"), "shop.yaml Port: {«name»: string, number: integer}"},
		{"shop.yaml", at(t, shop, "${‸port.name}"), "shop.yaml - «port»: ${schema.spec.ports}"},
		{"shop.yaml", at(t, shop, "common.‸suffix"), "shop.yaml def: {«suffix»: -web}"},
		{"shop.yaml", at(t, shop, "[]‸Port"), "shop.yaml «Port»: {name: string, number: integer}"},
		{"shop.yaml", at(t, shop, "[‸db]") + "          broken: \"${", "shop.yaml - id: «db»"},
		{"instance.yaml", at(t, shopInstance, "‸ports"), `shop.yaml «ports»: "[]Port"`},
	} {
		assert.Equal(t, []string{c.want}, e.marked(ask[[]location](e, "definition", e.write(c.name, c.text))))
	}
}

func TestReferences(t *testing.T) {
	e := newEditor(t)
	assert.Equal(t, []string{
		"shop.yaml host: ${«db».status.host}",
		"shop.yaml dependsOn: [«db»]",
		"shop.yaml db: 'it''s db 😀 ${«db».status.host}'",
		`shop.yaml .join(«db».metadata.name + "db")}`,
	}, e.marked(ask[[]location](e, "references", e.write("shop.yaml", at(t, shop, "id: ‸db")))), "not a key, a text or a macro's variable")

	request := e.write("shop.yaml", at(t, shop, "spec.‸size"))
	request["context"] = object{"includeDeclaration": true}
	assert.Equal(t, []string{
		"instance.yaml «size»: 3",
		`mall.yaml schema: {apiVersion: v1, kind: Mall, spec: {size: integer}, status: {size: "${inner.spec.«size»}"}}`,
		`mall.yaml template: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a}, spec: {«size»: "${schema.spec.size}"}}`,
		`shop.yaml «size»: integer | default=2 description="How many *Pods* run."`,
		"shop.yaml replicas: $<schema.spec.«size»>",
		`shop.yaml ${schema.spec.ports.map(db, string(db.number + schema.spec["«size»"]))`,
	}, e.marked(ask[[]location](e, "references", request)), "not the field of the same name in another kind")
}

func TestAVariantsIDsAreItsOwn(t *testing.T) {
	e := newEditor(t)
	text := shop + `  variants:
    - {name: a, resources: [{id: own, def: {x: 1}}], status: {x: '${own.x}'}}
    - {name: b, resources: [{id: own, def: {x: 1}}], status: {x: '${own.x}'}}
`
	e.save("shop.yaml", text)
	assert.Equal(t, []string{"shop.yaml - {name: b, resources: [{id: own, def: {x: 1}}], status: {x: '${«own».x}'}}"},
		e.marked(ask[[]location](e, "references", e.write("shop.yaml", at(t, text, "b, resources: [{id: ‸own")))))
}

func TestRename(t *testing.T) {
	e := newEditor(t)
	e.save("instance.yaml", "# saved meanwhile\r\n"+shopInstance)
	request := e.write("shop.yaml", at(t, shop, "db.‸number"))
	request["newName"] = "port"
	changes := ask[workspaceEdit](e, "rename", request).Changes
	assert.Len(t, changes, 2)
	assert.Equal(t, strings.ReplaceAll(shop, "number", "port"), openFile("", 0, shop).edited(changes[e.uri("shop.yaml")]))
	assert.Equal(t, "\n"+edit(t, shopInstance, "number", "port"), openFile("", 0, "\n"+shopInstance).edited(changes[e.uri("instance.yaml")]))
}

func TestRenameFollowsPathsAndRules(t *testing.T) {
	const text = `apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: fleet}
spec:
  schema:
    apiVersion: v1
    kind: Fleet
    spec:
      NOW: {size: integer, max: integer}
      box: {crew: integer, count: integer}
    validations: [{rule: "self.NOW.size < self.box.crew && has(oldSelf.NOW)", message: crew}]
    scale: {specReplicasPath: .spec.NOW.size, statusReplicasPath: .status.crew}
    additionalPrinterColumns: [{name: crew, type: integer, jsonPath: .spec.NOW.size}, {name: b, type: integer, jsonPath: .spec.box.crew}]
    previousVersions:
      - apiVersion: v1alpha1
        spec: {OLD: {a: integer, b: string, c: string}}
        renamed: {OLD.a: NOW.size}
        dropped: [OLD.c]
        toCurrent: {NOW: {max: "${int(self.spec.OLD.b)}"}}
        fromCurrent: {OLD.b: "${string(self.spec.NOW.max)}"}
`
	fleet := func(now, old string) string { return strings.NewReplacer("NOW", now, "OLD", old).Replace(text) }
	e, before := newEditor(t), fleet("crew", "count")
	for excerpt, want := range map[string]string{"‸crew: {size": fleet("team", "count"), "{‸count: {a": fleet("crew", "team")} {
		request := e.write("fleet.yaml", at(t, before, excerpt))
		request["newName"] = "team"
		assert.Equal(t, want, openFile("", 0, before).edited(ask[workspaceEdit](e, "rename", request).Changes[e.uri("fleet.yaml")]))
	}
}

func TestRenameRefuses(t *testing.T) {
	e := newEditor(t)
	for _, c := range []struct{ text, name, want string }{
		{at(t, shop, "id: ‸db"), "my db", "is not a name"},
		{at(t, shop, "id: ‸db"), "pages", "would cause"},
		{at(t, shop, "id: ‸db"), "schema", "would cause"},
		{at(t, shop, "‸tier:"), "size", `duplicate key "size"`},
		{at(t, shop, "‸tier:"), "on", "YAML reads the unquoted on as true"},
		{at(t, shop, "status.‸host"), "address", "only an id"},
		{at(t, shop, "id: ‸db") + "          broken: \"${db.kind}", "store", "first mend"},
	} {
		request := e.write("shop.yaml", c.text)
		request["newName"] = c.name
		assert.ErrorContains(t, e.conn.Call(t.Context(), "textDocument/rename", request, nil), c.want)
	}
}
