apiVersion: kro.run/v1alpha1
kind: Graph
metadata: {name: teams}
spec:
  nodes:
    - id: spaces
      ref: {apiVersion: v1, kind: Namespace, metadata: {selector: {matchLabels: {team: "true"}}}}
    - id: label
      forEach: [{space: "${spaces}"}]
      patch: {apiVersion: v1, kind: Namespace, metadata: {name: "${space.metadata.name}", labels: {tier: gold}}}
    - id: inner
      graph:
        nodes:
          - id: count
            template: {apiVersion: v1, kind: ConfigMap, metadata: {name: count}, data: {teams: "${string(size(spaces))}"}}
    - id: port
      patch: {apiVersion: v1, kind: Service, metadata: {name: shared}, spec: {ports: [{name: teams, port: 81}]}}
