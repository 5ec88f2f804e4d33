apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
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
                version: {type: string}
                replicas: {type: integer}
                storage: {type: object, properties: {size: {type: string}}}
                extra: {x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                host: {type: string}
                version: {type: string}
                ready: {type: boolean}
                since: {type: string, format: date-time}
                load: {type: number}
                raw: {x-kubernetes-preserve-unknown-fields: true}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      severity: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
