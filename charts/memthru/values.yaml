# With these defaults: one replica on SQLite, with a volume and a generated key for default/default.

image:
  # A published chart names its image. From a checkout, build the Dockerfile, push it, and name it here.
  repository: memthru
  tag: "" # the chart's appVersion if empty
  digest: "" # sha256:..., used instead of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""

upstream:
  # An OpenAI-compatible base URL, litellm or echo. OpenAI if empty.
  url: ""
  # Where requests in Anthropic's protocol go. If empty, they follow the routes and url, and else go to Anthropic.
  anthropicUrl: ""
  # The provider's key, from your Secret or given here. With neither, each client sends its own.
  existingSecret: ""
  existingSecretKey: key
  key: ""

database:
  # A postgresql:// URL, from your Secret or given here, makes this a Deployment with no volume.
  existingSecret: ""
  existingSecretKey: url
  url: ""

auth:
  # A Secret to use instead of the generated one. Its entries:
  #   keys         tenant:secret or tenant/user:secret, comma-separated
  #   secret       keys the fingerprints; must never change for a given database
  #   admin-key    optional; opens every space
  #   metrics-key  optional; opens /metrics, and the ServiceMonitor needs it
  # Set this wherever the chart is rendered without a cluster, as Argo CD does, because each
  # such rendering would generate new secrets.
  existingSecret: ""

# The default policy: a shipped one, or one of those below.
policy: hybrid
# Further policies, each as the text of its TOML file.
policies: {}
#  brief: |
#    version = 1

# auto, english, multilingual, upstream:MODEL or none; the image's own, auto, if empty.
# The image downloads nothing, so any other model must be built into it.
embedder: ""

# Caps on each user. 0 is none, and null is memthru's default.
limits:
  extractTokensPerDay: null # for memthru's own model calls: 200000
  maxUserMb: null # of notes: 2048

# Any other setting of memthru.toml. Secrets belong in extraEnv.
config:
  log_format: json
#  window: 128000
#  chroma_url: http://chroma:8000

extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# SQLite only. The claim outlives the release.
persistence:
  size: 10Gi
  storageClass: "" # the cluster's default if empty
  existingClaim: ""

# More than one needs a database.
replicaCount: 1
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCPUUtilizationPercentage: 70
# Processes in each of those pods. Each can fill a core and holds its own indexes, so raise resources to match.
workers: 1
# With a database, embedding, extraction and the nightly pass can run in pods of their own.
# A job that needs a client's own provider key still runs in the pod that saw the key.
jobs:
  enabled: false
  replicaCount: 1
  resources: {} # as the proxy's if empty
# With a database only.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# How long open streams may go on after a pod is told to stop.
drainSeconds: 120

resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 2Gi

probes:
  # Ten minutes, because a migration runs before the port opens.
  startup: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 300}
  liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  readiness: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}

# These two meet the restricted Pod Security profile.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  name: ""
  annotations: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, a Deployment's pods prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""

service:
  type: ClusterIP
  port: 8400
  annotations: {}

ingress:
  enabled: false
  className: ""
  hosts: [] # such as [memory.example.com]
  tls: []
  # Streams must not be buffered or cut, and an import can be 2 GiB. Other controllers have their own names.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: 2g

httpRoute:
  enabled: false
  parentRefs: [] # such as [{name: public, namespace: gateways}]
  hostnames: []
  annotations: {}
  # Covers a whole streamed reply.
  timeout: 1h

networkPolicy:
  enabled: false
  # Peers that may connect besides the pods of this namespace, such as the gateway and Prometheus.
  from: []
  # If not empty, the only places that memthru may reach besides DNS. List the provider and the database.
  egress: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# A ConfigMap with the Grafana dashboard, labelled for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
