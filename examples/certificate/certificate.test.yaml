name: the Pods follow their certificate
instance: instance.yaml
steps:
  - name: nothing is asked of an Issuer that has not answered
    expect:
      state: IN_PROGRESS
      message: Issuer portal
      absent: [certificate, deployment]

  - name: cert-manager issues the certificate
    standIns: [stand-ins.yaml]
    healthy: [deployment]
    expect:
      state: ACTIVE
      status: {secretName: portal-tls, expires: "2040-01-01T00:00:00Z"}
      children:
        certificate:
          spec: {dnsNames: [portal.example.org], duration: 7776000s, renewBefore: 2592000s}
        deployment:
          spec:
            template:
              metadata:
                annotations: {tls.example.org/checksum: ff76eab1e173a916a2566d9e987d46b7c6c10328625d0ef6b1831fc67945672d}

  - name: a new certificate restarts the Pods
    patch:
      spec: {host: www.example.org}
    expect:
      state: ACTIVE
      children:
        deployment:
          spec:
            template:
              metadata:
                annotations: {tls.example.org/checksum: d232462ea87871ec8a82edfcd4aad1627c988451120a95cf0ee2c7bba4d9be06}
