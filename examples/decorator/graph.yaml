apiVersion: kro.run/v1alpha1
kind: Graph
metadata:
  name: team-defaults
  namespace: platform
spec:
  serviceAccountName: decorator
  nodes:
    - id: labelled
      ref:
        apiVersion: v1
        kind: Namespace
        metadata:
          selector:
            matchExpressions: [{key: example.org/team, operator: Exists}]
    # Nothing can be created in a namespace that is being deleted.
    - id: teams
      def:
        names: ${labelled.filter(n, !has(n.metadata.deletionTimestamp)).map(n, n.metadata.name)}
    - id: quotas
      forEach: [{team: "${teams.names}"}]
      template:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team-defaults, namespace: "${team}"}
        spec:
          hard: {pods: "50"}
    - id: podSecurity
      forEach: [{team: "${teams.names}"}]
      patch:
        apiVersion: v1
        kind: Namespace
        metadata:
          name: ${team}
          labels: {pod-security.kubernetes.io/warn: restricted}
