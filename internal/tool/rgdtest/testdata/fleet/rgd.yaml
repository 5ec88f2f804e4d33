apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: fleet}
spec:
  schema:
    apiVersion: v1
    kind: Fleet
    spec: {sites: "[]string"}
  resources:
    - id: zone
      cluster: {kubeconfigSecret: {name: east}}
      externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: zone}}
    - id: settings
      forEach: [{site: "${schema.spec.sites}"}]
      cluster: {kubeconfigSecret: {name: "${site}"}}
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {site: "${site}", zone: "${zone.data.name}"}}
    - id: note
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
