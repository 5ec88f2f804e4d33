name: expires at its moment, and the hook's time counts from then
instance: instance.yaml
steps:
  - {healthy: [server], wait: 1h, expect: {state: ACTIVE, absent: [backup]}}
  - wait: 4m
    expect: {state: DELETING, reason: UnderDeletion, children: {backup: {metadata: {name: server-backup}}, disk: {}}}
  - {wait: 2m, expect: {state: DELETING, reason: ResourceFailed, message: skip-hooks}}
  - {healthy: [backup], expect: {state: GONE, absent: [disk, server, backup]}}
---
name: the clock can be set
instance: instance.yaml
steps:
  - {now: 2030-01-31T12:00:00Z, healthy: [server, backup]}
  - {now: 2030-01-31T13:59:00+01:00, expect: {state: ACTIVE}}
  - {now: 2030-01-31T13:00:01Z, expect: {state: GONE}}
---
name: failures heal
instance: instance.yaml
steps:
  - {wait: 9m, expect: {state: IN_PROGRESS}}
  - {wait: 2m, expect: {state: ERROR, reason: ReadyTimeout}}
  - {healthy: [server], expect: {state: ACTIVE}}
  - {report: {server: {reason: Evicted, message: no memory}}, expect: {reason: ResourceFailed, error: no memory}}
  - {report: {server: {reason: null}}, expect: {state: ACTIVE}}
---
name: Protect holds back an expiry and a deletion
instance: instance.yaml
steps:
  - patch: {spec: {policy: Protect}}
    healthy: [server, backup]
    wait: 2h
    expect: {state: IN_PROGRESS, reason: DeletionUnconfirmed}
  - {delete: true, expect: {state: DELETING, reason: DeletionUnconfirmed, children: {disk: {}}, absent: [backup]}}
  - patch: {metadata: {annotations: {weft.kro.run/confirm-delete: PersistentVolumeClaim/disk}}}
    expect: {state: GONE}
---
name: an Orphan stays
instance: instance.yaml
patch: {spec: {policy: Orphan}}
healthy: [backup]
delete: true
expect: {state: GONE, released: [disk]}
---
name: a hook can be skipped
instance: instance.yaml
steps:
  - {delete: true, expect: {state: DELETING}}
  - {patch: {metadata: {annotations: {weft.kro.run/skip-hooks: "true"}}}, expect: {state: GONE}}
---
name: a suspended instance does not expire
instance: instance.yaml
steps:
  - healthy: [server, backup]
  - {patch: {metadata: {annotations: {kro.run/reconcile: suspended}}}, wait: 2h, expect: {reason: ReconciliationSuspended, children: {disk: {}}}}
  - {patch: {metadata: {annotations: null}}, expect: {state: GONE}}
---
name: no disk
instance: instance.yaml
patch: {spec: {disk: false}}
expect: {absent: [disk]}
