package lsp

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/stretchr/testify/require"
)

// caret marks the cursor in a test's text.
const caret = "‸"

const shop = `apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: shop}
spec:
  schema:
    apiVersion: v1
    kind: Shop
    types:
      Port: {name: string, number: integer}
    spec:
      size: integer | default=2 description="How many *Pods* run."
      tier: string | enum="gold,on" default=gold
      ports: "[]Port"
    status:
      host: ${db.status.host}
      tier: ${schema.spec.tier}
  resources:
    - id: db
      template:
        apiVersion: example.com/v1
        kind: Database
        metadata: {name: "é😀-${schema.metadata.name}"}
        spec:
          replicas: $<schema.spec.size>
    - id: common
      def: {suffix: -web}
    - id: pages
      dependsOn: [db]
      forEach:
        - port: ${schema.spec.ports}
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${port.name}${common.suffix}
        data:
          db: 'it''s db 😀 ${db.status.host}'
          folded: >-
            ${schema.spec.ports.map(db, string(db.number + schema.spec["size"]))
              .join(db.metadata.name + "db")}
`

const databaseCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: Database
    plural: databases
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer}
              engine: {type: string, enum: [postgres, mysql]}
          status:
            type: object
            properties:
              host: {type: string, description: Where it listens.}
`

const (
	shopInstance = "apiVersion: kro.run/v1\nkind: Shop\nmetadata: {name: a}\nspec:\n  size: 3\n  ports: [{name: http, number: 80}]\n"
	mall         = `apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: mall}
spec:
  schema: {apiVersion: v1, kind: Mall, spec: {size: integer}, status: {size: "${inner.spec.size}"}}
  resources:
    - id: inner
      template: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a}, spec: {size: "${schema.spec.size}"}}
`
)

// editor talks to a server as an editor does.
type editor struct {
	t         testing.TB
	dir       string
	conn      *jsonrpc2.Conn
	version   int
	open      map[string]bool
	published chan publishedDiagnostics
}

func newEditor(t testing.TB) *editor {
	e := &editor{t: t, dir: filepath.Join(t.TempDir(), "my wörk"), open: map[string]bool{}, published: make(chan publishedDiagnostics, 1000)}
	for name, text := range map[string]string{"shop.yaml": shop, "crds/db.yaml": databaseCRD, "instance.yaml": shopInstance, "other/mall.yaml": mall} {
		e.save(name, text)
	}
	near, far := net.Pipe()
	done := make(chan error, 1)
	var logged strings.Builder
	go func() { done <- Serve(context.Background(), Options{In: far, Out: far, Log: &logged}) }()
	e.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(near, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
			var message publishedDiagnostics
			err := json.Unmarshal(*request.Params, &message)
			e.published <- message
			return nil, err
		}), jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	t.Cleanup(func() {
		require.NoError(t, e.conn.Call(context.Background(), "shutdown", nil, nil))
		require.NoError(t, e.conn.Notify(context.Background(), "exit", nil))
		require.NoError(t, <-done)
		require.NoError(t, e.conn.Close())
		require.Empty(t, logged.String())
	})
	require.NoError(t, e.conn.Call(t.Context(), "initialize", object{"rootUri": uriOf(e.dir)}, nil))
	return e
}

type object = map[string]any

func (e *editor) uri(name string) string { return uriOf(filepath.Join(e.dir, name)) }

func (e *editor) save(name, text string) {
	path := filepath.Join(e.dir, name)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o644))
}

func (e *editor) notify(method, name string) {
	require.NoError(e.t, e.conn.Notify(e.t.Context(), method, object{"textDocument": object{"uri": e.uri(name)}}))
}

// write puts a text in a buffer, and returns the parameters of a request at its caret.
func (e *editor) write(name, text string) object {
	before, after, _ := strings.Cut(text, caret)
	e.version++
	method, document := "textDocument/didChange", object{"uri": e.uri(name), "version": e.version}
	message := object{"textDocument": document, "contentChanges": []object{{"text": before + after}}}
	if !e.open[name] {
		method, e.open[name], document["text"] = "textDocument/didOpen", true, before+after
	}
	require.NoError(e.t, e.conn.Notify(e.t.Context(), method, message))
	at := position{Line: strings.Count(before, "\n"), Character: width(before[strings.LastIndex(before, "\n")+1:])}
	return object{"textDocument": object{"uri": e.uri(name)}, "position": at}
}

func ask[T any](e *editor, method string, request object) (result T) {
	e.t.Helper()
	require.NoError(e.t, e.conn.Call(e.t.Context(), "textDocument/"+method, request, &result))
	return result
}

// awaitDiagnostics returns the first that are published for a file and satisfy want.
func (e *editor) awaitDiagnostics(name string, want func(publishedDiagnostics) bool) []fileDiagnostic {
	e.t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case message := <-e.published:
			if message.URI == e.uri(name) && want(message) {
				return message.Diagnostics
			}
		case <-timeout:
			require.FailNow(e.t, "the expected diagnostics did not come", name)
		}
	}
}

func (e *editor) diagnostics(name, text string) []fileDiagnostic {
	e.t.Helper()
	e.write(name, text)
	return e.awaitDiagnostics(name, func(message publishedDiagnostics) bool { return message.Version == e.version })
}

// edit replaces the first occurrence of a part of a text, which must be there.
func edit(t testing.TB, text, old, replacement string) string {
	t.Helper()
	require.Contains(t, text, old)
	return strings.Replace(text, old, replacement, 1)
}

// at puts the caret in a text, at the place that it has in an excerpt.
func at(t testing.TB, text, excerpt string) string {
	t.Helper()
	return edit(t, text, strings.Replace(excerpt, caret, "", 1), excerpt)
}
