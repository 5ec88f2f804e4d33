name: expires, after a last backup
instance: instance.yaml
steps:
  - standIns: [stand-ins.yaml]
    healthy: [deployment]
    wait: 47h
    expect: {state: ACTIVE, absent: [lastBackup]}

  - name: nothing goes while the backup runs
    wait: 2h
    expect:
      state: DELETING
      children:
        database: {}
        lastBackup: {metadata: {name: pr-1234-last-backup}}

  - healthy: [lastBackup]
    expect: {state: GONE}
---
name: a longer ttl puts the expiry off
instance: instance.yaml
steps:
  - standIns: [stand-ins.yaml]
    healthy: [deployment]
    wait: 47h
  - patch: {spec: {ttl: 96h}}
    wait: 48h
    expect: {state: ACTIVE}
---
name: a failed backup keeps the database until somebody decides
instance: instance.yaml
steps:
  - standIns: [stand-ins.yaml]
    report:
      lastBackup: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}
    delete: true
    expect:
      state: DELETING
      reason: ResourceFailed
      children: {database: {}}
  - patch: {metadata: {annotations: {weft.kro.run/skip-hooks: "true"}}}
    expect: {state: GONE}
---
name: a failed database says why, and heals
instance: instance.yaml
steps:
  - report:
      database: {phase: Failed, message: the quota is used up}
    expect: {reason: ResourceFailed, error: the quota is used up, absent: [deployment]}
  - report:
      database: {phase: Running, host: db}
    healthy: [deployment]
    expect: {state: ACTIVE}
---
name: a database that never comes up times out, and the preview still expires
instance: instance.yaml
steps:
  - wait: 19m
    expect: {state: IN_PROGRESS}
  - wait: 2m
    expect: {state: ERROR, reason: ReadyTimeout}
  - wait: 48h
    expect: {state: GONE}
