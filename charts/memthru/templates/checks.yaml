{{- if and (not (include "memthru.postgres" .)) (or (gt (int .Values.replicaCount) 1) .Values.autoscaling.enabled) }}
{{- fail "SQLite serves one replica. For replicaCount above 1 or autoscaling, set database.existingSecret to a Secret that holds a PostgreSQL URL." }}
{{- end }}
{{- if and (include "memthru.jobsApart" .) (not (include "memthru.postgres" .)) }}
{{- fail "jobs.enabled needs a database; on SQLite, raise workers to use more cores." }}
{{- end }}
{{- if and .Values.autoscaling.enabled (gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas)) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas." }}
{{- end }}
{{- if and .Values.autoscaling.enabled (not (dig "requests" "cpu" "" (default dict .Values.resources))) }}
{{- fail "autoscaling measures against resources.requests.cpu; set it." }}
{{- end }}
{{- if and .Values.database.existingSecret .Values.database.url }}
{{- fail "Set database.existingSecret or database.url, not both." }}
{{- end }}
{{- if and .Values.upstream.existingSecret .Values.upstream.key }}
{{- fail "Set upstream.existingSecret or upstream.key, not both." }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.hosts) }}
{{- fail "ingress.enabled needs at least one name in ingress.hosts." }}
{{- end }}
{{- if and .Values.httpRoute.enabled (not .Values.httpRoute.parentRefs) }}
{{- fail "httpRoute.enabled needs the Gateway in httpRoute.parentRefs." }}
{{- end }}
{{- $elsewhere := dict "upstream" "upstream.url" "upstream_key" "upstream.existingSecret" "database_url" "database.existingSecret" "keys" "auth.existingSecret" "secret" "auth.existingSecret" "admin_key" "auth.existingSecret" "metrics_key" "auth.existingSecret" "make_key" "auth.existingSecret" "policy" "policy" "policy_dir" "policies" "drain_seconds" "drainSeconds" "port" "service.port" "host" "extraEnv" "data" "persistence" "workers" "workers" "role" "jobs.enabled" }}
{{- range $setting, $value := $elsewhere }}
{{- if hasKey (default dict $.Values.config) $setting }}
{{- fail (printf "The chart sets config.%s itself; use the value %s." $setting $value) }}
{{- end }}
{{- end }}
{{- range (default dict .Values.config).routes }}
{{- if .key }}
{{- fail "config goes into a ConfigMap. Give a route's key in extraEnv, and name that variable in its key_env." }}
{{- end }}
{{- end }}
