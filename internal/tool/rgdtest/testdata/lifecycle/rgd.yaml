apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: loan}
spec:
  deleteWhen: ["${time.now() > schema.metadata.creationTimestamp + schema.spec.ttl}"]
  schema:
    apiVersion: v1
    kind: Loan
    spec:
      ttl: duration | default="1h"
      disk: boolean | default=true
      policy: string | default=Confirm
  resources:
    - id: disk
      includeWhen: ["${schema.spec.disk}"]
      deletionPolicy: ${schema.spec.policy}
      template: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}, spec: {}}
    - id: server
      readyTimeout: 10m
      readyWhen: ["${server.status.phase == 'Running'}"]
      failedWhen: [{condition: "${server.status.reason == 'Evicted'}", message: "${server.status.message}"}]
      template: {apiVersion: v1, kind: Pod, metadata: {name: server}, spec: {containers: [{name: a, image: a}]}}
    - id: backup
      runOn: Delete
      readyTimeout: 5m
      template:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: "${server.metadata.name}-backup"}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
