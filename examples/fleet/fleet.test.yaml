name: the servers follow the list of sites
instance: instance.yaml
steps:
  - name: each site gets a Deployment, and no traffic yet
    expect:
      children:
        servers:
          - {metadata: {labels: {site: cluster-1}}, spec: {replicas: 2}}
          - {metadata: {labels: {site: cluster-2}}, spec: {replicas: 1}}
      absent: [weights]

  - name: the sites are ready
    standIns: [stand-ins.yaml]
    expect:
      state: ACTIVE
      status:
        ready: {cluster-1: 2, cluster-2: 1}
      children:
        weights:
          data: {cluster-1: "2", cluster-2: "1"}

  - name: one leaves the list
    patch:
      spec:
        sites: [{cluster: cluster-2}]
    expect:
      state: ACTIVE
      children:
        servers:
          - {metadata: {labels: {site: cluster-2}}}
        weights:
          data: {cluster-1: null, cluster-2: "1"}
