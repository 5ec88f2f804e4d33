apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: shop}
spec:
  schema:
    apiVersion: v1
    kind: Shop
    spec:
      tier: string | default=small
      zone: string | default=a immutable=true
      queues: '[]string | default=["one"]'
      replicas: integer | default=1
      debug: boolean | default=false
    status:
      address: ${service.spec.clusterIP}
  resources:
    - id: settings
      externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
    - id: login
      template:
        apiVersion: v1
        kind: Secret
        metadata: {name: login}
        stringData: {user: "${settings.data.user}", password: "${random.password(4)}"}
    - id: queues
      forEach: [{queue: "${schema.spec.queues}"}]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${queue}"}}
    - id: first
      updatePolicy: CreateOnly
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {replicas: "${schema.spec.replicas}", tier: "${schema.spec.tier}"}}
    - id: debug
      includeWhen: ["${schema.spec.debug}"]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: debug}, data: {zone: "${schema.spec.zone}"}}
    - id: workers
      readyWhen: ["${healthy(workers)}"]
      ignoreFields: [spec.replicas]
      template:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: workers}
        spec: {replicas: "${schema.spec.replicas}", selector: {}, template: {}}
    - id: service
      dependsOn: [workers]
      template: {apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{port: "${80 + schema.spec.replicas}"}]}}
  variants:
    - name: large
      when: ${schema.spec.tier == "large"}
      resources:
        - {id: quota, template: {apiVersion: v1, kind: ResourceQuota, metadata: {name: large}}}
    - name: small
