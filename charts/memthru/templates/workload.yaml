{{- include "memthru.workloadOf" . }}
{{- if include "memthru.jobsApart" . }}
{{- $jobs := set (omit . "Component") "Component" "jobs" }}
---
{{ include "memthru.workloadOf" $jobs }}
---
# Only for Prometheus to find the pods by.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "memthru.fullname" . }}-jobs
  labels: {{- include "memthru.labels" $jobs | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "memthru.selector" $jobs | nindent 4 }}
  ports:
    - {name: http, port: 8400, targetPort: http}
{{- end }}

{{/* The proxy's pods, or with a Component of "jobs", those of the jobs. */}}
{{- define "memthru.workloadOf" }}
{{- $jobs := eq (default "" .Component) "jobs" }}
{{- $name := include "memthru.fullname" . }}
{{- $postgres := include "memthru.postgres" . }}
{{- $auth := include "memthru.authSecret" . }}
{{- $given := printf "%s-given" $name -}}
apiVersion: apps/v1
kind: {{ if $postgres }}Deployment{{ else }}StatefulSet{{ end }}
metadata:
  name: {{ $name }}{{ if $jobs }}-jobs{{ end }}
  labels: {{- include "memthru.labels" . | nindent 4 }}
spec:
  {{- if $jobs }}
  replicas: {{ dig "replicaCount" 1 .Values.jobs }}
  {{- else if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  {{- if $postgres }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- else }}
  serviceName: {{ $name }}
  # Under OrderedReady, a pod that a bad upgrade broke would hold up the rollback.
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "memthru.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "memthru.labels" . | fromYaml) (default dict .Values.podLabels) | toYaml | nindent 8 }}
      annotations:
        # Settings are read at start-up, so a change must replace the pods.
        checksum/settings: {{ list .Values.config .Values.policies .Values.upstream .Values.database | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "memthru.podBasics" . | nindent 6 }}
      # The pause before SIGTERM, the streams, and the last saves.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml .Values.topologySpreadConstraints | nindent 8 }}
      {{- else if $postgres }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "memthru.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: memthru
          image: {{ include "memthru.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          ports:
            - {name: http, containerPort: 8400}
          env:
            {{- $plain := dict
              "MEMTHRU_ANTHROPIC_UPSTREAM" .Values.upstream.anthropicUrl
              "MEMTHRU_CONFIG" "/etc/memthru/memthru.toml"
              "MEMTHRU_DATA" "/data/memthru"
              "MEMTHRU_DRAIN_SECONDS" (.Values.drainSeconds | int | toString)
              "MEMTHRU_EMBEDDER" .Values.embedder
              "MEMTHRU_HOST" "0.0.0.0"
              "MEMTHRU_MAKE_KEY" "false"
              "MEMTHRU_POLICY" .Values.policy
              "MEMTHRU_POLICY_DIR" (empty .Values.policies | ternary "" "/etc/memthru/policies")
              "MEMTHRU_PORT" "8400"
              "MEMTHRU_ROLE" ($jobs | ternary "jobs" (empty (include "memthru.jobsApart" .) | ternary "" "requests"))
              "MEMTHRU_UPSTREAM" .Values.upstream.url
              "MEMTHRU_WORKERS" ($jobs | ternary 1 (default 1 .Values.workers) | int | toString)
            }}
            {{- range $variable, $name := dict "MEMTHRU_EXTRACT_TOKENS_PER_DAY" "extractTokensPerDay" "MEMTHRU_MAX_USER_MB" "maxUserMb" }}
            {{- $limit := dig $name nil (default dict $.Values.limits) }}
            {{- if not (kindIs "invalid" $limit) }}
            {{- $_ := set $plain $variable ($limit | int64 | toString) }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            {{- $_ := unset $plain .name }}
            {{- end }}
            {{- range $variable, $value := $plain }}
            {{- if $value }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_KEYS" $auth "keys" false) | nindent 12 }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_SECRET" $auth "secret" false) | nindent 12 }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_ADMIN_KEY" $auth "admin-key" true) | nindent 12 }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_METRICS_KEY" $auth "metrics-key" (not .Values.serviceMonitor.enabled)) | nindent 12 }}
            {{- with .Values.upstream }}
            {{- if .existingSecret }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_UPSTREAM_KEY" .existingSecret .existingSecretKey false) | nindent 12 }}
            {{- else if .key }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_UPSTREAM_KEY" $given "upstream-key" false) | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- with .Values.database }}
            {{- if .existingSecret }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_DATABASE_URL" .existingSecret .existingSecretKey false) | nindent 12 }}
            {{- else if .url }}
            {{- include "memthru.secretEnv" (list "MEMTHRU_DATABASE_URL" $given "database-url" false) | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.extraEnvFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $probe, $path := dict "startup" "/healthz" "liveness" "/healthz" "readiness" "/readyz" }}
          {{ $probe }}Probe:
            httpGet: {path: {{ $path }}, port: http}
            {{- get $.Values.probes $probe | toYaml | nindent 12 }}
          {{- end }}
          lifecycle:
            # Keeps accepting connections until the Service has stopped sending them.
            preStop:
              exec:
                command: [sleep, "5"]
          {{- with (and $jobs .Values.jobs.resources) | default .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/memthru, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
            items:
              - {key: memthru.toml, path: memthru.toml}
              {{- range $policy, $_ := .Values.policies }}
              - {key: policy-{{ $policy }}.toml, path: policies/{{ $policy }}.toml}
              {{- end }}
        - name: data
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ default $name .Values.persistence.existingClaim | quote }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
