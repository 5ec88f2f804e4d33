apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: database}
spec:
  schema:
    apiVersion: v1
    kind: Database
    spec: {size: integer | default=1}
    status: {host: "${service.metadata.name}"}
  resources:
    - id: server
      readyWhen: ["${server.status.readyReplicas == server.spec.replicas}"]
      template:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: "${schema.metadata.name}"}
        spec:
          replicas: ${schema.spec.size}
          selector: {matchLabels: {app: db}}
          template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: postgres}]}}
    - id: service
      template:
        apiVersion: v1
        kind: Service
        metadata: {name: "${server.metadata.name}-rw"}
        spec: {ports: [{port: 5432}]}
---
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: site}
spec:
  schema:
    apiVersion: v1
    kind: Site
    spec:
      stored: boolean | default=true
  resources:
    - id: db
      includeWhen: ["${schema.spec.stored}"]
      template: {apiVersion: kro.run/v1, kind: Database, metadata: {name: "${schema.metadata.name}-db"}, spec: {size: 3}}
    - id: endpoint
      dependsOn: [db]
      externalRef: {apiVersion: v1, kind: Service, metadata: {name: "${schema.metadata.name}-db-rw"}}
    - id: settings
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "${schema.metadata.name}"}
        data: {host: "${db.status.host}", port: "${endpoint.spec.ports[0].port}"}
