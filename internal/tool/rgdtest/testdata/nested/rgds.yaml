apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: store}
spec:
  schema: {apiVersion: v1, kind: Store, spec: {disk: boolean | default=false, note: boolean | default=false}}
  resources:
    - id: disk
      includeWhen: ["${schema.spec.disk}"]
      template: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}, spec: {}}
    - id: note
      includeWhen: ["${schema.spec.note}"]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}}
    - id: farewell
      runOn: Delete
      template: {apiVersion: batch/v1, kind: Job, metadata: {name: farewell}, spec: {template: {}}}
---
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: site}
spec:
  schema: {apiVersion: v1, kind: Site, spec: {note: boolean | default=true}}
  resources:
    - id: disk
      template: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}, spec: {}}
    - id: store
      template: {apiVersion: kro.run/v1, kind: Store, metadata: {name: store}, spec: {note: "${schema.spec.note}"}}
