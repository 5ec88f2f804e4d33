package lsp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/project"
)

func TestDiagnosticsAreThoseOfValidate(t *testing.T) {
	e := newEditor(t)
	assert.Empty(t, e.diagnostics("shop.yaml", shop))
	assert.Empty(t, e.diagnostics("town.yaml", town))

	text := strings.NewReplacer("db.status.host", "db.status.hots", "replicas:", "replicsa:", "integer |", "intger |").Replace(shop) + "---\nkind: [\n"
	e.save("shop.yaml", text)
	want := project.Load(project.Options{Paths: []string{filepath.Join(e.dir, "shop.yaml")}, CRDs: []string{e.dir}}).Problems
	got := e.diagnostics("shop.yaml", text)
	require.Len(t, want, 5)
	require.Len(t, got, len(want))
	for i, problem := range want {
		assert.Equal(t, []any{problem.Code, problem.Line}, []any{got[i].Code, got[i].Range.Start.Line + 1})
		assert.Contains(t, got[i].Message, problem.Cause())
	}
}

func TestQuickFixesMendMisspeltNames(t *testing.T) {
	e := newEditor(t)
	for _, c := range []struct{ name, text, right, wrong string }{
		{"shop.yaml", shop, "😀 ${db.status.host}", "😀 ${db.status.hots}"},
		{"shop.yaml", shop, "😀-${schema.", "😀-${shema."},
		{"shop.yaml", shop, "$<schema.spec.size>", "$<schema.spec.sise>"},
		{"shop.yaml", shop, ".join(", ".jion("},
		{"shop.yaml", shop, "replicas:", "replicsa:"},
		{"shop.yaml", shop, "dependsOn:", "dependOn:"},
		{"shop.yaml", shop, "kind: ConfigMap", "kind: ConfigMpa"},
		{"shop.yaml", shop, "size: integer", "size: intger"},
		{"shop.yaml", shop, "default=2", "defaultt=2"},
		{"town.yaml", town, "${block.page", "${blokc.page"},
		{"instance.yaml", shopInstance, "size:", "szie:"},
		{"instance.yaml", shopInstance, "kind: Shop", "kind: Shpo"},
	} {
		text := edit(t, c.text, c.right, c.wrong)
		actions := ask[[]codeAction](e, "codeAction", object{"textDocument": object{"uri": e.uri(c.name)}, "context": object{"diagnostics": e.diagnostics(c.name, text)}})
		if assert.Len(t, actions, 1, c.wrong) {
			assert.Equal(t, c.text, openFile("", 0, text).edited(actions[0].Edit.Changes[e.uri(c.name)]))
		}
		e.write(c.name, c.text)
	}
}

func TestAQuickFixIsNotOfferedForTextThatHasMoved(t *testing.T) {
	e := newEditor(t)
	text := edit(t, shopInstance, "size:", "szie:")
	old := e.diagnostics("instance.yaml", text)
	require.Len(t, old, 1)
	request := e.write("instance.yaml", "# new\n"+text)
	request["context"] = object{"diagnostics": old}
	assert.Empty(t, ask[[]codeAction](e, "codeAction", request))
}

func TestDiagnosticsFollowOtherFiles(t *testing.T) {
	e := newEditor(t)
	says := func(text string) func(publishedDiagnostics) bool {
		return func(message publishedDiagnostics) bool {
			return len(message.Diagnostics) > 0 && strings.Contains(message.Diagnostics[0].Message, text)
		}
	}
	none := func(message publishedDiagnostics) bool { return len(message.Diagnostics) == 0 }
	assert.Empty(t, e.diagnostics("instance.yaml", shopInstance))

	e.write("shop.yaml", strings.ReplaceAll(shop, "size", "count"))
	e.awaitDiagnostics("instance.yaml", says(`unknown field "spec.size"`))
	e.notify("textDocument/didClose", "shop.yaml")
	e.awaitDiagnostics("shop.yaml", none)
	e.awaitDiagnostics("instance.yaml", none)

	require.NoError(t, os.Remove(filepath.Join(e.dir, "crds", "db.yaml")))
	e.notify("workspace/didChangeWatchedFiles", "crds/db.yaml")
	e.awaitDiagnostics("instance.yaml", says("a definition that this file needs has an error"))
	e.save("crds/new.yaml", databaseCRD)
	e.notify("textDocument/didSave", "instance.yaml")
	e.awaitDiagnostics("instance.yaml", none)
}

func TestOtherYAMLIsLeftAlone(t *testing.T) {
	e := newEditor(t)
	assert.Empty(t, e.diagnostics("chart/service.yaml", "apiVersion: v1\nkind: Service\n{{- if .Values.x }}\n"))
}

func TestOddRequests(t *testing.T) {
	e := newEditor(t)
	var refused *jsonrpc2.Error
	require.ErrorAs(t, e.conn.Call(t.Context(), "textDocument/formatting", nil, nil), &refused)
	assert.EqualValues(t, jsonrpc2.CodeMethodNotFound, refused.Code)
	require.ErrorAs(t, e.conn.Call(t.Context(), "textDocument/hover", object{"position": "here"}, nil), &refused)
	assert.EqualValues(t, jsonrpc2.CodeInvalidParams, refused.Code)

	e.write("shop.yaml", shop)
	for _, name := range []string{"shop.yaml", "absent.yaml"} {
		for _, where := range []position{{-1, -1}, {1000, 0}, {2, 1000}} {
			request := object{"textDocument": object{"uri": e.uri(name)}, "position": where}
			assert.Empty(t, ask[[]completionItem](e, "completion", request))
			assert.Nil(t, ask[*hoverResult](e, "hover", request))
		}
	}
}
