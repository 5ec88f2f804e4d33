apiVersion: v1
kind: Secret
metadata: {name: shop-login, namespace: store}
data: {password: Y29ycmVjdC1ob3JzZQ==, username: c2hvcA==}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-config, namespace: store}
data:
  url: postgres://app:correct-horse@shop-db.store.svc:5432/app
  db_host: shop-db
  start.sh: |
    echo "Welcome to the shop, ${USER}"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-flags, namespace: store}
data: {country: "NO", version: "1.10"}
---
apiVersion: v1
kind: Service
metadata: {name: shop-db, namespace: store}
spec:
  clusterIP: None
  selector: {app: shop-db}
  ports: [{port: 5432, protocol: TCP}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shop-db, namespace: store}
spec:
  replicas: 1
  serviceName: shop-db
  selector: {matchLabels: {app: shop-db}}
  template:
    metadata: {labels: {app: shop-db}}
    spec:
      containers:
        - name: postgres
          image: postgres:17
          envFrom: [{secretRef: {name: shop-login}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop, namespace: store}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop, namespace: store}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: shop, namespace: store}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop-web, namespace: store}
spec:
  replicas: 2
  selector: {matchExpressions: [{key: app, operator: In, values: [shop-web]}]}
  template:
    metadata: {labels: {app: shop-web}}
    spec:
      serviceAccountName: shop
      containers:
        - name: app
          image: example.com/shop:1.10
          args: ["--db=shop-db:5432"]
          env: [{name: DB_HOST, value: shop-db}]
      volumes: [{name: config, configMap: {name: shop-config}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop-web, namespace: store}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-web}
