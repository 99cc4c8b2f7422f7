{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "memthru.fullname" . }}
  labels: {{- merge (include "memthru.labels" . | fromYaml) (default dict .Values.serviceMonitor.labels) | toYaml | nindent 4 }}
spec:
  selector: {{- include "memthru.everyComponent" . | nindent 4 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        type: Bearer
        credentials:
          name: {{ include "memthru.authSecret" . | quote }}
          key: metrics-key
{{- end }}
