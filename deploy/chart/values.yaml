# The names of these values are those of kro's chart, where it has them.

image:
  # No image is published. Build one with `make image`, and push it to your registry.
  repository: localhost/weft
  # The default is the chart's appVersion. Put it in quotes.
  tag: ""
  # sha256:..., which pins the image whatever the tag says.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}

rbac:
  # unrestricted: every right in the cluster.
  # aggregation: what the controller itself needs, and the rules of each
  # ClusterRole labelled rbac.kro.run/aggregate-to-controller: "true".
  mode: unrestricted
  # In aggregation mode, lets the controller act as any ServiceAccount. Only
  # Graphs, serviceAccountName and config.defaultServiceAccount need it.
  impersonate: true

# Each name adds a Deployment that serves the definitions labelled weft.kro.run/shard: NAME.
# The main Deployment serves those without that label.
shards: []

deployment:
  # One leads and the others stand by.
  replicaCount: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  # Empty, the replicas prefer different nodes.
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

conversion:
  # The API server must reach this port of the Pods once a definition has previous versions with other fields.
  port: 9443

# Flags of `weft controller`. flags.yaml lists every key; one that is not set keeps the controller's default.
config:
  enableLeaderElection: true
  # What holds where a definition states nothing. Empty is the safe default; kro's are Delete, Exists and Allow.
  defaultDeletionPolicy: ""
  defaultReadiness: ""
  defaultCrossNamespace: ""
  # "0" turns either off.
  metricsBindAddress: ":8078"
  healthProbeBindAddress: ":8079"
  # Where other clusters may be: host names, *.SUFFIX, addresses and CIDR ranges. Empty means anywhere.
  allowedClusterHosts: []

metrics:
  service:
    create: false
    annotations: {}
  # Needs the Prometheus operator's CRDs, and brings the Service with it.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}

debug:
  pprof:
    # On the Pod's loopback, port 6060. Reach it with kubectl port-forward.
    enabled: false
