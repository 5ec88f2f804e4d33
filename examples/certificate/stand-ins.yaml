# What cert-manager reports and writes. The Secret holds no real certificate.
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
metadata:
  name: cert-manager-issuer
spec:
  match: {apiVersion: cert-manager.io/v1, kind: Issuer}
  status:
    conditions:
      - {type: Ready, status: "True", observedGeneration: "${metadata.generation}"}
---
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
metadata:
  name: cert-manager-certificate
spec:
  match: {apiVersion: cert-manager.io/v1, kind: Certificate}
  delay: 1s
  status:
    notAfter: "2040-01-01T00:00:00Z"
    conditions:
      - {type: Ready, status: "True", observedGeneration: "${metadata.generation}"}
  secret:
    name: ${spec.secretName}
    stringData: {tls.crt: "simulated for ${spec.dnsNames.0}", tls.key: simulated}
