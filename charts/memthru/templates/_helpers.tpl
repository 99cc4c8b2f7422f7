{{- define "memthru.name" -}}
{{ default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* At most 52 characters: a StatefulSet's pods carry its name and an 11-character suffix in a label. */}}
{{- define "memthru.fullname" -}}
{{- $name := include "memthru.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{ default $joined .Values.fullnameOverride | replace "." "-" | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "memthru.releaseLabels" -}}
app.kubernetes.io/name: {{ include "memthru.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The component keeps the pods of the jobs and of `helm test` out of the Service. */}}
{{- define "memthru.selector" -}}
{{ include "memthru.releaseLabels" . }}
app.kubernetes.io/component: {{ default "proxy" .Component }}
{{- end }}

{{/* A label selector for both the proxy and the jobs. */}}
{{- define "memthru.everyComponent" -}}
matchLabels: {{- include "memthru.releaseLabels" . | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [proxy, jobs]}
{{- end }}

{{/* Not empty when the jobs run in pods of their own. */}}
{{- define "memthru.jobsApart" -}}
{{ if (default dict .Values.jobs).enabled }}true{{ end }}
{{- end }}

{{- define "memthru.labels" -}}
{{ include "memthru.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "memthru.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end }}
{{- end -}}
{{- end }}

{{/* Not empty when the store is PostgreSQL. */}}
{{- define "memthru.postgres" -}}
{{ if or .Values.database.existingSecret .Values.database.url }}true{{ end }}
{{- end }}

{{- define "memthru.workload" -}}
{{ if include "memthru.postgres" . }}deployment{{ else }}statefulset{{ end }}/{{ include "memthru.fullname" . }}
{{- end }}

{{- define "memthru.authSecret" -}}
{{ default (include "memthru.fullname" .) .Values.auth.existingSecret }}
{{- end }}

{{- define "memthru.serviceAccount" -}}
{{- with .Values.serviceAccount -}}
{{ default (.create | ternary (include "memthru.fullname" $) "default") .name }}
{{- end -}}
{{- end }}

{{/* A variable from a Secret. Takes (list NAME SECRET ENTRY OPTIONAL). */}}
{{- define "memthru.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef:
      name: {{ index . 1 | quote }}
      key: {{ index . 2 | quote }}
      optional: {{ index . 3 }}
{{- end }}

{{/* Where and as whom a pod runs: the same for the proxy and for its test. */}}
{{- define "memthru.podBasics" -}}
serviceAccountName: {{ include "memthru.serviceAccount" . | quote }}
automountServiceAccountToken: false
# Service links would set MEMTHRU_PORT=tcp://... and other variables that memthru refuses.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
