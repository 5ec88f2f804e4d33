# Rendered from ../chart by `make manifests`. Do not edit.
---
# Source: weft/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "weft"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/instance: weft
      app.kubernetes.io/name: weft

---
# Source: weft/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "weft"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
---
# Source: weft/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "weft"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
---
# Source: weft/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "weft"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "weft"}
subjects:
  - {kind: ServiceAccount, name: "weft", namespace: "weft-system"}

---
# Source: weft/templates/conversion.yaml
apiVersion: v1
kind: Service
metadata:
  name: "weft-conversion"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
spec:
  selector:
    app.kubernetes.io/name: "weft"
    app.kubernetes.io/instance: "weft"
  ports:
    - {name: https, port: 443, targetPort: conversion}

---
# Source: weft/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "weft"
  namespace: "weft-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/instance: weft
    app.kubernetes.io/name: weft
    app.kubernetes.io/part-of: weft
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/instance: weft
      app.kubernetes.io/name: weft
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/instance: weft
        app.kubernetes.io/name: weft
        app.kubernetes.io/part-of: weft
    spec:
      serviceAccountName: "weft"
      # Longer than the controller's default time to shut down.
      terminationGracePeriodSeconds: 70
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: controller
                  app.kubernetes.io/instance: weft
                  app.kubernetes.io/name: weft
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
        - name: weft
          image: "localhost/weft:devel"
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - "--leader-elect=true"
            - "--health-probe-bind-address=:8079"
            - "--leader-election-namespace=weft-system"
            - "--metrics-bind-address=:8078"
            - "--conversion-service=weft-system/weft-conversion"
            - "--conversion-bind-address=:9443"
          env:
            # Go then collects garbage harder as it nears the limit.
            - name: GOMEMLIMIT
              value: "966367641"
          ports:
            - {name: metrics, containerPort: 8078}
            - {name: conversion, containerPort: 9443}
            - {name: health, containerPort: 8079}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
