# For weft test. In the sandbox, each cluster's own controllers report on its Deployments.
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
spec:
  match: {apiVersion: apps/v1, kind: Deployment}
  status:
    observedGeneration: ${metadata.generation}
    availableReplicas: ${spec.replicas}
