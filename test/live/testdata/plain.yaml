{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: shop-login}, stringData: {password: correct-horse}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop-config}, data: {url: "postgres://app:correct-horse@db"}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shop-data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      serviceAccountName: shop
      containers: [{name: app, image: "example.com/shop:1", ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}}]
      volumes: [{name: config, configMap: {name: shop-config}}]
