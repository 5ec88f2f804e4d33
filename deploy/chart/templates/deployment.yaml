{{- $pod := .Values.deployment }}
{{- $elect := .Values.config.enableLeaderElection }}
{{- if and (not $elect) (gt (int $pod.replicaCount) 1) }}
{{- fail "without config.enableLeaderElection, replicas would fight each other: set deployment.replicaCount to 1" }}
{{- end }}
{{- $flags := .Files.Get "flags.yaml" | fromYaml }}
{{- $metricsPort := include "weft.port" .Values.config.metricsBindAddress }}
{{- $healthPort := include "weft.port" .Values.config.healthProbeBindAddress }}
{{- if lt (int $pod.replicaCount) (int (.Values.config.shardCount | default 0)) }}
{{- fail "each partition needs a replica: set deployment.replicaCount to at least config.shardCount" }}
{{- end }}
{{- range $shard := prepend .Values.shards "" }}
{{- $suffix := empty $shard | ternary "" (printf "-%s" $shard) }}
{{- $name := print (include "weft.fullname" $) $suffix }}
{{- $selector := set (include "weft.selector" $ | fromYaml) "app.kubernetes.io/component" (print "controller" $suffix) }}
{{- $labels := merge (dict) $selector (include "weft.labels" $ | fromYaml) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ $pod.replicaCount }}
  strategy:
    type: {{ $elect | ternary "RollingUpdate" "Recreate" }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector $pod.podLabels $labels | toYaml | nindent 8 }}
      {{- with $pod.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "weft.serviceAccountName" $ | quote }}
      # Longer than the controller's default time to shut down.
      terminationGracePeriodSeconds: 70
      securityContext: {{- toYaml $pod.podSecurityContext | nindent 8 }}
      {{- $optional := pick $pod "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- if not $pod.affinity }}
      {{- /* With all replicas on one node, its loss would also stop the conversion webhook. */}}
      {{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $selector) }}
      {{- $_ := set $optional "affinity" (dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $apart)))) }}
      {{- end }}
      {{- range $field, $value := merge (dict "imagePullSecrets" $.Values.imagePullSecrets "volumes" $pod.extraVolumes) $optional }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: weft
          image: {{ include "weft.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - controller
            {{- range $key, $value := include "weft.config" $ | fromYaml }}
            {{- with get $flags $key }}
            - {{ printf "--%s=%s" . $value | quote }}
            {{- end }}
            {{- end }}
            - "--conversion-service={{ $.Release.Namespace }}/{{ include "weft.conversionName" $ }}"
            - "--conversion-bind-address=:{{ $.Values.conversion.port }}"
            {{- with $shard }}
            - "--shard={{ . }}"
            {{- end }}
            {{- if $.Values.debug.pprof.enabled }}
            - "--pprof-bind-address=127.0.0.1:6060"
            {{- end }}
            {{- range $pod.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- $env := $pod.extraEnv | default list }}
          {{- $limited := dig "limits" "memory" "" ($pod.resources | default dict) }}
          {{- range $env }}{{ if eq .name "GOMEMLIMIT" }}{{ $limited = "" }}{{ end }}{{ end }}
          {{- if or $env $limited }}
          env:
            {{- if $limited }}
            # Go then collects garbage harder as it nears the limit.
            - name: GOMEMLIMIT
              value: {{ include "weft.goMemoryLimit" $limited | quote }}
            {{- end }}
            {{- with $env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            {{- with $metricsPort }}
            - {name: metrics, containerPort: {{ . }}}
            {{- end }}
            - {name: conversion, containerPort: {{ $.Values.conversion.port }}}
          {{- with $healthPort }}
            - {name: health, containerPort: {{ . }}}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          {{- end }}
          resources: {{- toYaml $pod.resources | nindent 12 }}
          securityContext: {{- toYaml $pod.securityContext | nindent 12 }}
          {{- with $pod.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
{{- if $.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
