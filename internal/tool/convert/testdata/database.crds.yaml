apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networks.cloud.example.org
spec:
  group: cloud.example.org
  scope: Cluster
  names: {kind: Network, plural: networks}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                providerConfigRef:
                  type: object
                  default: {name: default}
                  required: [name]
                  properties: {name: {type: string}}
                forProvider:
                  type: object
                  properties: {cidr: {type: string}, region: {type: string}}
            status:
              type: object
              properties:
                atProvider:
                  type: object
                  properties: {id: {type: string}}
                conditions:
                  type: array
                  items:
                    type: object
                    properties: {type: {type: string}, status: {type: string}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servers.cloud.example.org
spec:
  group: cloud.example.org
  scope: Cluster
  names: {kind: Server, plural: servers}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                providerConfigRef:
                  type: object
                  default: {name: default}
                  required: [name]
                  properties: {name: {type: string}}
                writeConnectionSecretToRef:
                  type: object
                  required: [name, namespace]
                  properties: {name: {type: string}, namespace: {type: string}}
                forProvider:
                  type: object
                  properties:
                    region: {type: string}
                    networkID: {type: string}
                    storageMB: {type: number}
                    tags: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              properties:
                atProvider:
                  type: object
                  properties: {host: {type: string}}
                conditions:
                  type: array
                  items:
                    type: object
                    properties: {type: {type: string}, status: {type: string}}
