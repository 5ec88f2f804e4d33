apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: app}
spec:
  schema:
    apiVersion: v1
    kind: App
    types:
      Port: {name: string, number: integer}
      OldPort: {name: string, port: integer}
    spec:
      scale: {min: integer, max: integer}
      tier: string | default=small
      ports: "[]Port"
      hosts: "[]string"
      startup: {script: string}
      engine: string
    previousVersions:
      - apiVersion: v1alpha1
        spec:
          replicas: integer
          tier: string | default=large
          ports: "[]OldPort"
          hosts: "[]string"
          script: string
          db: {engine: string}
          legacy: string
        renamed: {replicas: scale.min, "ports[*].port": "ports[*].number", script: startup.script, db.engine: engine}
        dropped: [legacy]
