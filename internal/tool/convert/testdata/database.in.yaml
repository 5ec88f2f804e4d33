apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xdatabases.platform.example.org
spec:
  group: platform.example.org
  names: {kind: XDatabase, plural: xdatabases}
  claimNames: {kind: Database, plural: databases}
  defaultCompositionRef: {name: managed}
  connectionSecretKeys: [host, password]
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [parameters]
              properties:
                parameters:
                  type: object
                  required: [region]
                  properties:
                    region: {type: string, enum: [eu, us], description: Where the data lives.}
                    storageGB: {type: integer, default: 20, minimum: 1}
                    account: {type: string}
                    tags: {type: object, additionalProperties: {type: string}}
            status:
              type: object
              properties:
                networkID: {type: string}
                host: {type: string}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: managed
  labels: {tier: managed}
spec:
  compositeTypeRef: {apiVersion: platform.example.org/v1alpha1, kind: XDatabase}
  writeConnectionSecretsToNamespace: default
  patchSets:
    - name: placement
      patches:
        - fromFieldPath: spec.parameters.region
          toFieldPath: spec.forProvider.region
          transforms: [{type: map, map: {eu: eu-north-1, us: us-east-2}}]
        - fromFieldPath: spec.parameters.account
          toFieldPath: spec.providerConfigRef.name
  resources:
    - name: network
      base:
        apiVersion: cloud.example.org/v1
        kind: Network
        spec:
          forProvider: {cidr: 10.0.0.0/24}
      patches:
        - {type: PatchSet, patchSetName: placement}
        - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.id, toFieldPath: status.networkID}
    - name: server
      base:
        apiVersion: cloud.example.org/v1
        kind: Server
        spec:
          forProvider:
            tags: {owner: platform}
      patches:
        - {type: PatchSet, patchSetName: placement}
        - fromFieldPath: status.networkID
          toFieldPath: spec.forProvider.networkID
          policy: {fromFieldPath: Required}
        - fromFieldPath: spec.parameters.storageGB
          toFieldPath: spec.forProvider.storageMB
          transforms: [{type: math, math: {multiply: 1024}}]
        - fromFieldPath: spec.parameters.tags
          toFieldPath: spec.forProvider.tags
          policy: {mergeOptions: {keepMapValues: true}}
        - fromFieldPath: metadata.uid
          toFieldPath: spec.writeConnectionSecretToRef.name
          transforms: [{type: string, string: {fmt: "%s-server"}}]
        - fromFieldPath: spec.writeConnectionSecretToRef.namespace
          toFieldPath: spec.writeConnectionSecretToRef.namespace
        - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.host, toFieldPath: status.host}
      connectionDetails:
        - {name: host, fromFieldPath: status.atProvider.host}
        - fromConnectionSecretKey: password
