deleteWhen: ["${backup.metadata.name == 'a'}", "${schema.metadata.name}"]
resources:
  - {id: backup, runOn: Delete, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}
  - {id: report, runOn: Delete, dependsOn: [backup], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}}
  - {id: early, def: {a: "${backup.metadata.name}"}}
  - {id: typo, runOn: delete, readyTimeout: 2 days, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}}
  - {id: nosy, failedWhen: [{condition: "${has(typo.data)}"}], template: {apiVersion: v1, kind: ConfigMap, metadata: {name: d}}}
  - {id: ref, readyTimeout: 1m, runOn: Delete, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: e}}}
  - id: timed
    deletionPolicy: "${time.now() > schema.metadata.creationTimestamp ? 'Delete' : 'Orphan'}"
    ignoreFields: ["metadata.finalizers[*]", "metadata.ownerReferences[*].name", "metadata.ownerReferences[*].nme", "data[*].a"]
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: f}}
  - {id: abroad, cluster: {kubeconfigSecret: {name: A_B, namespace: other}}, template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: a}}}
  - {id: values, cluster: {kubeconfigSecret: {name: a}}, def: {}}
