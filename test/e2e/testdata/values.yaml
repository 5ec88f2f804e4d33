# Every value of the chart, set to something that works.
image: {repository: registry.example.com/weft, tag: "1", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
additionalLabels: {team: platform}
serviceAccount: {name: composer, annotations: {example.com/role: "a: b"}}
rbac: {mode: aggregation, impersonate: false}
shards: [blue]
deployment:
  replicaCount: 1
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  affinity: {podAntiAffinity: {}}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]
  priorityClassName: system-cluster-critical
  podLabels: {tier: "no"}
  podAnnotations: {example.com/note: "{{ text }}"}
  extraArgs: [--zap-time-encoding=iso8601]
  extraEnv: [{name: GOMEMLIMIT, value: 900MiB}]
  extraVolumes: [{name: tmp, emptyDir: {}}]
  extraVolumeMounts: [{name: tmp, mountPath: /tmp}]
metrics: {service: {create: true}, serviceMonitor: {enabled: true, labels: {release: prometheus}}}
debug: {pprof: {enabled: true}}
config:
  allowCRDDeletion: true
  clientBurst: 150
  clientQps: 100
  defaultAdoptionPolicy: IfUnowned
  defaultCrossNamespace: Allow
  defaultDeletionPolicy: Delete
  defaultReadiness: Exists
  defaultServiceAccount: deployer
  development: false
  dynamicControllerConcurrentReconciles: 8
  dynamicControllerDefaultQueueMaxRetries: 20
  dynamicControllerDefaultResyncPeriod: 36000
  dynamicControllerRateLimiterBurstLimit: 100
  dynamicControllerRateLimiterMaxDelay: 1000s
  dynamicControllerRateLimiterMinDelay: 200ms
  dynamicControllerRateLimiterRateLimit: 10
  enableControllerWarmup: false
  featureGates: {CELOmitFunction: true, InstanceConditionEvents: false}
  gracefulShutdownTimeout: 30s
  graphRevisionConcurrentReconciles: 1
  installCRDs: true
  instance: {requeueInterval: 3s}
  leaderElectionLeaseDuration: 15s
  leaderElectionNamespace: kube-public
  leaderElectionRenewDeadline: 10s
  leaderElectionRetryPeriod: 2s
  logEncoder: json
  logLevel: info
  allowedClusterHosts: ["*.example.com", 10.0.0.0/8]
  maxExpressionCost: 5000000
  maxExpressionLength: 40000
  maxInstanceDepth: 8
  maxInstanceDescendants: 500
  maxMessageLength: 2048
  maxNestingDepth: 32
  maxRequestsInFlight: 50
  maxResultBytes: 2000000
  metricsBindAddress: ":9090"
  resourceGraphDefinitionConcurrentReconciles: 1
  resourceGraphDefinitionProgressRequeueDelay: 3s
  rgd: {maxCollectionDimensionSize: 10, maxCollectionSize: 1000, maxGraphRevisions: 5, maxResources: 500}
  shardCount: 1
