apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: certificate
spec:
  schema:
    group: tls.example.org
    apiVersion: v1alpha1
    kind: SecureApp
    spec:
      image: string | required=true
      host: string | required=true description="The name in the certificate."
      lifetime: duration | default=90d description="How long a certificate is valid. cert-manager wants an hour or more."
      renewBefore: duration | default=30d description="How long before its end a certificate is renewed."
    status:
      expires: ${certificate.status.notAfter}
      secretName: ${certificate.spec.secretName}

  resources:
    - id: issuer
      readyWhen:
        - ${healthy(issuer)}
      template:
        apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata:
          name: ${schema.metadata.name}
        spec:
          selfSigned: {}

    - id: certificate
      readyWhen:
        - ${healthy(certificate)}
      template:
        apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata:
          name: ${schema.metadata.name}
        spec:
          issuerRef:
            name: ${issuer.metadata.name}
          secretName: ${schema.metadata.name}-tls
          dnsNames:
            - ${schema.spec.host}
          # cert-manager cannot read 90d. string() writes it in seconds.
          duration: ${string(schema.spec.lifetime)}
          renewBefore: ${string(schema.spec.renewBefore)}
          privateKey: {algorithm: ECDSA}

    # cert-manager writes this Secret, and writes it again at each renewal.
    - id: issued
      externalRef:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${certificate.spec.secretName}

    - id: deployment
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${schema.metadata.name}
        spec:
          selector:
            matchLabels:
              app: ${schema.metadata.name}
          template:
            metadata:
              labels:
                app: ${schema.metadata.name}
              annotations:
                # Most servers read their certificate only at the start, so a new one has to restart them.
                tls.example.org/checksum: ${hex.encode(hash.sha256(string(issued.data["tls.crt"])))}
            spec:
              containers:
                - name: app
                  image: ${schema.spec.image}
                  volumeMounts:
                    - {name: tls, mountPath: /etc/tls, readOnly: true}
              volumes:
                - name: tls
                  secret:
                    secretName: ${certificate.spec.secretName}
