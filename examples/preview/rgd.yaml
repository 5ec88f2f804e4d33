apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: preview
spec:
  deleteWhen:
    - ${time.now() > schema.metadata.creationTimestamp + schema.spec.ttl}
  schema:
    apiVersion: v1alpha1
    kind: Preview
    spec:
      image: string | required=true
      ttl: duration | default="72h" description="How long after its creation the preview is deleted."
    status:
      host: ${service.metadata.name}.${schema.metadata.namespace}.svc

  resources:
    - id: database
      readyWhen:
        - ${database.status.phase == "Running"}
      # The operator has no Stalled condition, so without this a failed database would look like a slow one.
      failedWhen:
        - condition: ${database.status.phase == "Failed"}
          message: ${database.status.message}
      readyTimeout: 20m
      template:
        apiVersion: databases.example.org/v1
        kind: Database
        metadata:
          name: ${schema.metadata.name}
        spec:
          storage: 1Gi

    - id: deployment
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${schema.metadata.name}
        spec:
          selector:
            matchLabels: {preview: "${schema.metadata.name}"}
          template:
            metadata:
              labels: {preview: "${schema.metadata.name}"}
            spec:
              containers:
                - name: app
                  image: ${schema.spec.image}
                  env:
                    - {name: DB_HOST, value: "${database.status.host}"}

    - id: service
      template:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${schema.metadata.name}
        spec:
          selector: ${deployment.spec.selector.matchLabels}
          ports:
            - {port: 80, targetPort: 8080}

    - id: lastBackup
      runOn: Delete
      # A database that never came up has nothing to dump, and waiting for that would keep the preview for ever.
      includeWhen:
        - ${present(database) && database.?status.?host.hasValue()}
      template:
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: ${schema.metadata.name}-last-backup
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: dump
                  image: registry.example.org/dump:1
                  args: ["--host", "${database.status.host}", "--to", "s3://previews/${schema.metadata.namespace}/${schema.metadata.name}"]
