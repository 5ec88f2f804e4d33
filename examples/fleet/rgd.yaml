apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: fleetapp
spec:
  schema:
    apiVersion: v1alpha1
    kind: FleetApp
    spec:
      image: string | required=true
      sites: '[]Site | required=true listType=map listMapKey=cluster'
    types:
      Site:
        cluster: string | required=true description="The name of the Secret with the cluster's kubeconfig."
        replicas: integer | default=1 minimum=1
    status:
      ready: '${servers.transformMapEntry(i, s, {s.metadata.labels.site: s.status.availableReplicas})}'

  resources:
    # One Deployment in each cluster, all under the same name.
    - id: servers
      forEach:
        - site: ${schema.spec.sites}
      cluster:
        kubeconfigSecret:
          name: ${site.cluster}
      readyWhen:
        - ${each.status.availableReplicas == each.spec.replicas}
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${schema.metadata.name}
          labels:
            site: ${site.cluster}
        spec:
          replicas: ${site.replicas}
          selector:
            matchLabels:
              app: ${schema.metadata.name}
          template:
            metadata:
              labels:
                app: ${schema.metadata.name}
            spec:
              containers:
                - name: app
                  image: ${schema.spec.image}

    # This one stays with the instance. It gives a site traffic only once the site is ready.
    - id: weights
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${schema.metadata.name}-weights
        data: '${servers.transformMapEntry(i, s, {s.metadata.labels.site: string(s.status.availableReplicas)})}'
