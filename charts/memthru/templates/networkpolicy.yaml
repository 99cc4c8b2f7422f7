{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "memthru.fullname" . }}
  labels: {{- include "memthru.labels" . | nindent 4 }}
spec:
  podSelector: {{- include "memthru.everyComponent" . | nindent 4 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - {port: http, protocol: TCP}
      from:
        - podSelector: {}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
