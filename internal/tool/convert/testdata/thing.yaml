# The XRD that the tables of patches run against.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xthings.example.org}
spec:
  group: example.org
  names: {kind: XThing, plural: xthings}
  claimNames: {kind: Thing, plural: things}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                text: {type: string}
                other: {type: string}
                odd-name: {type: string}
                tier: {type: string, default: basic}
                count: {type: integer}
                ratio: {type: number}
                flag: {type: boolean}
                zones: {type: array, items: {type: string}}
                ports: {type: array, items: {type: integer}}
                tags: {type: object, additionalProperties: {type: string}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                rules:
                  type: array
                  items:
                    type: object
                    properties: {port: {type: integer}, cidr: {type: string}}
                backup:
                  type: object
                  properties: {days: {type: integer, default: 7}, vault: {type: string}}
            status:
              type: object
              properties:
                id: {type: string}
                peer: {type: string}
                size: {type: integer}
                ids: {type: array, items: {type: string}}
                state: {type: string}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
