{{- $name := include "weft.fullname" . }}
{{- $aggregation := eq .Values.rbac.mode "aggregation" }}
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "weft.serviceAccountName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
rules:
{{- if not $aggregation }}
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
{{- else }}
  - apiGroups: [kro.run]
    resources: [resourcegraphdefinitions, resourcegraphdefinitions/status, resourcegraphdefinitions/finalizers]
    verbs: [get, list, watch, update, patch]
  # No role of this chart gives Graphs to view, edit or admin: whoever writes one can act as any account of its namespace.
  - apiGroups: [kro.run]
    resources: [graphs, graphs/status, graphs/finalizers]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [internal.kro.run]
    resources: [graphrevisions, graphrevisions/status]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, update, patch{{ if .Values.config.allowCRDDeletion }}, delete{{ end }}]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    verbs: [update]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, update, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # A server-side apply names its object, so even create can be limited to this one.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [orphan.weft.kro.run]
    verbs: [get{{ if ne (toString .Values.config.installCRDs) "false" }}, create, patch{{ end }}]
  {{- if .Values.rbac.impersonate }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-aggregated
  labels: {{- include "weft.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kro.run/aggregate-to-controller: "true"
{{- end }}
{{- range $role := $aggregation | ternary (list $name (print $name "-aggregated")) (list $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role | quote }}
  labels: {{- include "weft.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "weft.serviceAccountName" $ | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- if and $aggregation .Values.config.enableLeaderElection }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leases
  namespace: {{ include "weft.leaseNamespace" . | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leases
  namespace: {{ include "weft.leaseNamespace" . | quote }}
  labels: {{- include "weft.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leases}
subjects:
  - {kind: ServiceAccount, name: {{ include "weft.serviceAccountName" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
