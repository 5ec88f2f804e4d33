name: the inner instance runs too
instance: instance.yaml
steps:
  - expect:
      resources: {db/server: Waiting}
      children: {db/server: {spec: {replicas: 3}}}
      absent: [db/service, settings]
  - healthy: [db/server]
    expect:
      state: ACTIVE
      children: {settings: {data: {host: blog-db-rw, port: "5432"}}}
  - patch: {spec: {stored: false}}
    expect:
      absent: [db, db/server, db/service, settings]
---
name: a test may play the inner controller instead
instance: instance.yaml
objects: [{apiVersion: v1, kind: Service, metadata: {name: blog-db-rw}, spec: {ports: [{port: 1}]}}]
report: {db: {host: elsewhere}}
expect:
  children: {settings: {data: {host: elsewhere, port: "1"}}}
