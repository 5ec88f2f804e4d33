name: a nested instance prunes
instance: {apiVersion: kro.run/v1, kind: Site, metadata: {name: a}, spec: {}}
steps:
  - expect: {state: ACTIVE, children: {store/note: {}}}
  - {patch: {spec: {note: false}}, expect: {state: ACTIVE, absent: [store/note]}}
---
name: a deletion waits for the hook of a nested instance
instance: {apiVersion: kro.run/v1, kind: Site, metadata: {name: a}, spec: {}}
steps:
  - {delete: true, expect: {state: DELETING, children: {store/farewell: {}, store/note: {}}}}
  - {healthy: [store/farewell], expect: {state: GONE}}
---
name: a volume moves into a nested instance and back, with no deletion to confirm
instance: {apiVersion: kro.run/v1, kind: Site, metadata: {name: a}, spec: {}}
steps:
  - expect: {children: {disk: {metadata: {creationTimestamp: "2000-01-01T00:00:00Z"}}}}
    wait: 1h
  - definitions: [moved/rgds.yaml]
    expect: {state: ACTIVE, absent: [disk], children: {store/disk: {metadata: {creationTimestamp: "2000-01-01T00:00:00Z"}}}}
  - definitions: [rgds.yaml]
    expect: {state: ACTIVE, absent: [store/disk], children: {disk: {metadata: {creationTimestamp: "2000-01-01T00:00:00Z"}}}}
