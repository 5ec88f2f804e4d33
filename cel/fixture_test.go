package cel

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

type fields = map[string]*Schema

func object(properties fields) *Schema { return &Schema{Type: "object", Properties: properties} }

func scalar(name string) *Schema { return &Schema{Type: name} }

func port() *Schema { return object(fields{"name": scalar("string"), "port": scalar("integer")}) }

func resource(own fields) *Schema {
	own["apiVersion"], own["kind"] = scalar("string"), scalar("string")
	own["metadata"] = object(fields{
		"name": scalar("string"), "namespace": scalar("string"), "uid": scalar("string"),
		"labels":            {Type: "object", Values: scalar("string")},
		"creationTimestamp": {Type: "string", Format: "date-time"},
	})
	return object(own)
}

var verbatimDuration = &Schema{Type: "string", Format: "duration", Verbatim: true}

// testScope declares what testData holds, and cache, which does not exist.
func testScope(d Delimiters, l Limits) *Scope {
	database := resource(fields{"status": object(fields{
		"writeService": scalar("string"), "readService": scalar("string"), "instances": scalar("integer"),
		"conditions": listOf(object(fields{"type": scalar("string"), "status": scalar("string"), "reason": scalar("string")})),
	})})
	s := NewScope(d, l)
	s.Declare("schema", resource(fields{"spec": object(fields{
		"name": scalar("string"), "note": scalar("string"), "nulled": scalar("string"), "my-key": scalar("string"),
		"replicas": scalar("integer"), "ratio": scalar("number"), "tls": scalar("boolean"),
		"timeout": {Type: "string", Format: "duration"}, "day": {Type: "string", Format: "date"},
		"memory": quantityType, "cpu": quantityType, "limits": mapOf(stringType, quantityType),
		"ttl": verbatimDuration, "delays": listOf(verbatimDuration), "start": {Type: "string", Format: "date-time", Verbatim: true},
		"ports": listOf(port()), "adminPorts": listOf(port()), "main": port(), "backup": port(),
		"flags": {Type: "object", Values: scalar("string")}, "values": {Type: "object", Open: true}, "target": nil,
	})}))
	s.Declare("database", database)
	s.Declare("cache", database)
	s.Declare("replicas", listOf(database))
	s.Declare("login", resource(fields{"data": {Type: "object", Values: &Schema{Type: "string", Format: "byte"}}}))
	return s
}

const testData = `
schema:
  metadata: {name: shop, namespace: prod, labels: {team: pay, app.kubernetes.io/name: shop}, creationTimestamp: "2024-01-02T03:04:05Z"}
  spec:
    name: shop
    nulled: null
    my-key: dashed
    replicas: 3
    ratio: 2
    tls: true
    timeout: 90m
    memory: 1024Mi
    cpu: 2
    limits: {cpu: "0.5"}
    ttl: 90m
    delays: [120s, 1m, 60s]
    start: "2024-01-02T05:00:00.5+02:00"
    day: "2024-05-06"
    ports: [{name: http, port: 80}, {name: https, port: 443}]
    adminPorts: [{name: admin, port: 9000}]
    main: {name: http, port: 80}
    flags: {c: "3", a: "1", b: "2"}
    values: {image: {tag: v1}, drop: null}
    target: 8080
database:
  apiVersion: example.com/v1
  kind: Cluster
  metadata: {name: shop-db}
  status: {writeService: shop-db-rw, conditions: [{type: Ready, status: "True", reason: Up}]}
replicas:
  - {status: {writeService: first}}
  - {metadata: {name: second}}
login:
  data: {user: YWRtaW4=, odd: Pz8/Pj4+}
`

func variablesOf(t testing.TB, document string) Variables {
	t.Helper()
	var data map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(document), &data))
	return func(name string) (any, bool) {
		value, ok := data[name]
		return value, ok
	}
}

func compile(t testing.TB, s *Scope, text string) *Expression {
	t.Helper()
	e, problems := s.Compile(text)
	require.Empty(t, problems)
	require.NotNil(t, e, "no expression in %q", text)
	return e
}

// expr compiles one expression in the test scope.
func expr(t testing.TB, source string) *Expression {
	t.Helper()
	return compile(t, testScope(Both, Limits{}), "${"+source+"}")
}

func evaluate(t testing.TB, source string) (any, error) {
	t.Helper()
	return expr(t, source).Eval(variablesOf(t, testData), nil, nil)
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	out, err := json.Marshal(value)
	require.NoError(t, err)
	return string(out)
}
