{{- define "weft.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "weft.fullname" -}}
{{- $name := include "weft.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "weft.serviceAccountName" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "weft.fullname" .) }}
{{- else }}
{{- required "serviceAccount.name: name the account to use, or set serviceAccount.create" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{- define "weft.conversionName" -}}
{{ include "weft.fullname" . | trunc 52 | trimSuffix "-" }}-conversion
{{- end }}

{{- define "weft.leaseNamespace" -}}
{{ .Values.config.leaderElectionNamespace | default .Release.Namespace }}
{{- end }}

{{- define "weft.selector" -}}
app.kubernetes.io/name: {{ include "weft.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Kubernetes' recommended labels. additionalLabels may replace all but those of the selector. */}}
{{- define "weft.labels" -}}
{{- $recommended := dict "app.kubernetes.io/component" "controller" "app.kubernetes.io/part-of" "weft" "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ := set $recommended "app.kubernetes.io/version" (include "weft.tag" . | default .Chart.AppVersion | include "weft.labelValue") }}
{{- $_ := set $recommended "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | include "weft.labelValue") }}
{{- merge (include "weft.selector" . | fromYaml) .Values.additionalLabels $recommended | toYaml }}
{{- end }}

{{- define "weft.labelValue" -}}
{{ regexReplaceAll "[^-_.A-Za-z0-9]" . "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{/*
A number in a values file arrives as a float, and by then 1.10 is 1.1 and 2.0 is 2.
What was written cannot be known, so it is refused. A whole number from --set is exact.
*/}}
{{- define "weft.tag" -}}
{{- $tag := .Values.image.tag }}
{{- if or (kindIs "string" $tag) (kindIs "int64" $tag) }}
{{- $tag }}
{{- else if not (kindIs "invalid" $tag) }}
{{- fail (printf "image.tag was read as the %s %s, which may not be what you wrote: put it in quotes, or use --set-string" (kindIs "bool" $tag | ternary "boolean" "number") (toJson $tag)) }}
{{- end }}
{{- end }}

{{- define "weft.image" -}}
{{- $digest := .Values.image.digest }}
{{- $tag := include "weft.tag" . | default (empty $digest | ternary .Chart.AppVersion "") }}
{{- .Values.image.repository }}{{ with $tag }}:{{ . }}{{ end }}{{ with $digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Nine tenths of a memory quantity, in bytes. The rest is for what Go's limit does not count, such as the program itself. */}}
{{- define "weft.goMemoryLimit" -}}
{{- $units := dict "" 1 "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- $bytes := mulf (toString . | trimSuffix $unit | float64) (get $units $unit | default 0) 0.9 | int64 }}
{{- if le $bytes 0 }}{{ fail (printf "deployment.resources.limits.memory is %v: write a quantity such as 512Mi or 2Gi" .) }}{{ end }}
{{- $bytes }}
{{- end }}

{{/* The port of a bind address. It is empty if the address is "0". */}}
{{- define "weft.port" -}}
{{ regexFind ":[0-9]+$" (toString .) | trimPrefix ":" }}
{{- end }}

{{/* What is set under config, as one map from dotted keys to text. toJson keeps 1000000 from becoming 1e+06. */}}
{{- define "weft.config" -}}
{{- $flat := dict "leaderElectionNamespace" .Release.Namespace }}
{{- range $key, $value := .Values.config }}
  {{- $entries := dict $key $value }}
  {{- if kindIs "slice" $value }}{{ $entries = dict $key (join "," $value) }}{{ end }}
  {{- if kindIs "map" $value }}
    {{- $entries = dict }}
    {{- $gates := list }}
    {{- range $field, $inner := $value }}
      {{- $_ := set $entries (printf "%s.%s" $key $field) $inner }}
      {{- $gates = append $gates (printf "%s=%v" $field $inner) }}
    {{- end }}
    {{- if eq $key "featureGates" }}{{ $entries = dict $key (join "," $gates) }}{{ end }}
  {{- end }}
  {{- range $name, $entry := $entries }}
    {{- $text := kindIs "string" $entry | ternary $entry (toJson $entry) }}
    {{- if not (has $text (list "" "null")) }}{{ $_ := set $flat $name $text }}{{ end }}
  {{- end }}
{{- end }}
{{- toYaml $flat }}
{{- end }}
