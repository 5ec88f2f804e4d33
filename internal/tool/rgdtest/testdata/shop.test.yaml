name: the life of an instance
instance: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a, namespace: team}, spec: {queues: [one, two], debug: true, tier: large}}
steps:
  - name: a reference that is missing holds back only its readers
    expect:
      variant: large
      conditions: {Ready: False}
      resources: {settings: Waiting, workers: Waiting, quota: Ready}
      absent: [login, service]
      children: {queues: [{metadata: {name: one, namespace: team}}, {metadata: {name: two}}]}
  - name: all comes up
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {user: admin}}]
    healthy: [workers]
    expect:
      state: ACTIVE
      children: {login: {stringData: {user: admin, password: xxxx}}}
  - name: a change prunes, and spares what is ignored or only created
    patch: {spec: {queues: [], debug: null, replicas: 2}}
    expect:
      absent: [debug]
      children:
        queues: []
        first: {data: {replicas: "1", other: null}}
        workers: {spec: {replicas: 1}}
        service: {spec: {ports: [{port: 82}]}}
  - name: a dependency that is down for reasons of its own freezes no change
    report: {workers: {readyReplicas: null}}
    patch: {spec: {replicas: 3}}
    expect:
      state: IN_PROGRESS
      children: {service: {spec: {ports: [{port: 83}]}}}
  - name: a refused change leaves the instance as it was
    patch: {spec: {zone: b}}
    expect: {error: immutable, variant: large}
  - name: the annotation moves it to another variant
    report: {workers: {readyReplicas: 1}}
    patch: {metadata: {annotations: {weft.kro.run/variant: small}}, spec: {tier: small}}
    expect: {state: ACTIVE, variant: small, absent: [quota]}
---
name: a child that the server would refuse
instance: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a}, spec: {queues: [Upper]}}
expect: {state: ERROR, error: lowercase RFC 1123}
---
name: a stand-in writes the status
instance: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a}}
standIns: [{match: {apiVersion: apps/v1, kind: StatefulSet}, status: {currentRevision: "${metadata.name}-1"}}]
expect: {children: {workers: {status: {currentRevision: workers-1}}}}
