package lsp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const town = `apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: town}
spec:
  nodes:
    - id: db
      ref: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}
    - id: block
      graph:
        nodes:
          - id: page
            template: {apiVersion: v1, kind: ConfigMap, metadata: {name: page}, data: {host: "${db.status.host}"}}
    - id: sign
      patch:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: sign}
        data:
          page: ${block.page.metadata.name}
`

func TestCompletionInAGraph(t *testing.T) {
	e := newEditor(t)
	for text, want := range map[string]string{
		at(t, town, "${‸db."):                                "db block",
		at(t, town, "db.status.‸host"):                       "host",
		at(t, town, "block.‸page"):                           "page",
		at(t, town, "block.page.‸metadata"):                  "data",
		at(t, town, "ConfigMap, ‸metadata"):                  "immutable",
		at(t, town, "kind: ‸Database"):                       "Database",
		town + "        ‸":                                   "binaryData",
		town + "      ‸":                                     "readyWhen",
		edit(t, town, "id: page", "id: page\n            ‸"): "readyWhen",
		shop + "    - id: p\n      patch:\n        apiVersion: example.com/v1\n        kind: Database\n        spec:\n          ‸": "engine",
	} {
		assert.Subset(t, labelsOf(ask[[]completionItem](e, "completion", e.write("town.yaml", text))), strings.Fields(want), text)
	}
}

func TestRenameInAGraph(t *testing.T) {
	e := newEditor(t)
	for old, uses := range map[string]string{"page": ".page.", "block": "{block.", "db": "{db."} {
		request := e.write("town.yaml", at(t, town, "id: ‸"+old))
		request["newName"] = "other"
		assert.Equal(t, strings.NewReplacer("id: "+old, "id: other", uses, strings.Replace(uses, old, "other", 1)).Replace(town),
			openFile("", 0, town).edited(ask[workspaceEdit](e, "rename", request).Changes[e.uri("town.yaml")]))
	}
}
