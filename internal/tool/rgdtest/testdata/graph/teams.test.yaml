name: a Graph patches what a selector finds
instance: graph.yaml
steps:
  - expect: {state: IN_PROGRESS, resources: {port: Waiting}, children: {label: [], inner/count: {data: {teams: "0"}}}}
  - objects:
      - {apiVersion: v1, kind: Namespace, metadata: {name: east, labels: {team: "true"}}}
      - {apiVersion: v1, kind: Service, metadata: {name: shared}, spec: {ports: [{name: web, port: 80}]}}
    expect:
      state: ACTIVE
      conditions: {Ready: "True"}
      children:
        label: [{metadata: {name: east, labels: {team: "true", tier: gold}}}]
        inner/count: {data: {teams: "1"}}
        port: {spec: {ports: [{name: web}, {name: teams}]}}
  - objects: [{apiVersion: v1, kind: Namespace, metadata: {name: east}}]
    expect: {absent: [label]}
  - patch: {spec: {nodes: [{id: only, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${nothing}"}}}]}}
    expect: {error: nothing, children: {inner/count: {}}}
  - patch: {spec: {nodes: [{id: only, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: only}}}]}}
    expect: {state: ACTIVE, children: {only: {}}, absent: [inner/count, port]}
  - {delete: true, expect: {state: GONE}}
---
name: a patch yields to the owner of a field
instance: graph.yaml
objects: [{apiVersion: v1, kind: Namespace, metadata: {name: east, labels: {team: "true", tier: iron}}}]
expect: {reason: FieldManagerConflict, message: metadata.labels.tier, absent: [label]}
