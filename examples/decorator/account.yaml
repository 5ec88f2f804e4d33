apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: decorator
  namespace: platform
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: decorator
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [get, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: decorator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: decorator}
subjects: [{kind: ServiceAccount, name: decorator, namespace: platform}]
