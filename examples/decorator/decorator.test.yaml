name: only a team's namespace is decorated
instance: graph.yaml
objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: payments, labels: {example.org/team: payments}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
expect:
  state: ACTIVE
  children:
    quotas:
      - metadata: {namespace: payments}
        spec: {hard: {pods: "50"}}
    podSecurity:
      - metadata: {name: payments, labels: {example.org/team: payments, pod-security.kubernetes.io/warn: restricted}}
