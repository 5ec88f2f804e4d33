{{- $name := include "weft.conversionName" . }}
{{- /* The API server calls this only for kinds whose versions differ. Every replica of every shard answers. */}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
spec:
  selector: {{- include "weft.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: conversion}
{{- if eq .Values.rbac.mode "aggregation" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
rules:
  # The controller makes and renews the webhook's certificate authority in this Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name | quote }}]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "weft.serviceAccountName" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
