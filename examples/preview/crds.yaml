# A made-up operator's kind, with only the fields that the example uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.databases.example.org
spec:
  group: databases.example.org
  names: {kind: Database, plural: databases}
  scope: Namespaced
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
                storage: {type: string}
            status:
              type: object
              properties:
                phase: {type: string}
                message: {type: string}
                host: {type: string}
