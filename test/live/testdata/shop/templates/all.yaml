{{- define "labels" }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
{{- $name := .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
  annotations:
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-login
  labels: {{- include "labels" . | nindent 4 }}
data:
  username: {{ $name | b64enc }}
  password: {{ "correct-horse" | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-config
  labels: {{- include "labels" . | nindent 4 }}
data:
  url: http://{{ $name }}.{{ .Release.Namespace }}.svc:80/cart
  country: "NO"
  start.sh: |
    echo "Welcome to the {{ $name }}, ${USER}"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}-data
  labels: {{- include "labels" . | nindent 4 }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  selector: {app.kubernetes.io/instance: {{ $name }}}
  ports: [{name: http, port: 80, targetPort: http, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ $name }}}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      containers:
        - name: app
          image: example.com/{{ $name }}:{{ .Values.tag | default "1.10" }}
          ports: [{name: http, containerPort: 8080}]
          envFrom: [{configMapRef: {name: {{ $name }}-config}}]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ $name }}-login, key: password}}}
            - {name: DEBUG, value: "true"}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: {{ $name }}-data}}]
