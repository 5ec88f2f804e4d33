name: each Secret leads to a cluster of its own
instance: {apiVersion: kro.run/v1, kind: Fleet, metadata: {name: a}, spec: {sites: [east, west]}}
steps:
  - objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: zone}, data: {name: hub}}]
    expect: {resources: {zone: Waiting}, absent: [settings]}
  - objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: zone, annotations: {weft.kro.run/cluster: east}}, data: {name: far}}]
    expect:
      state: ACTIVE
      clusters: {settings: [east, west], note: [.]}
      children: {settings: [{data: {site: east, zone: far}}, {data: {site: west}}]}
  - {patch: {spec: {sites: [east]}}, expect: {state: ACTIVE, clusters: {settings: [east]}}}
---
name: unreachable is not absent
instance: {apiVersion: kro.run/v1, kind: Fleet, metadata: {name: a}, spec: {sites: [east, west]}}
steps:
  - objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: zone, annotations: {weft.kro.run/cluster: east}}, data: {name: far}}]
  - {unreachable: [west], expect: {reason: ClusterUnreachable, clusters: {settings: [east, west]}}}
  - {delete: true, expect: {state: DELETING, reason: ClusterUnreachable}}
  - {unreachable: [], expect: {state: GONE}}
