apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: sites.example.org
spec:
  group: example.org
  names: {kind: Site, plural: sites, shortNames: [st]}
  versions:
    - name: v1alpha1
      served: true
      deprecated: true
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [title]
              properties:
                title: {type: string, maxLength: 40}
    - name: v1beta1
      served: true
      referenceable: true
      schema: *schema
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: static
spec:
  compositeTypeRef: {apiVersion: example.org/v1beta1, kind: Site}
  mode: Pipeline
  pipeline:
    - step: patch-and-transform
      functionRef: {name: function-patch-and-transform}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        writeConnectionSecretToRef:
          patches:
            - fromFieldPath: metadata.name
              toFieldPath: name
              transforms: [{type: string, string: {type: Format, fmt: "%s-details"}}]
        resources:
          - name: page
            base:
              apiVersion: v1
              kind: ConfigMap
              data:
                start.sh: exec httpd -p "${PORT}"
            patches:
              - fromFieldPath: spec.title
                toFieldPath: data[index.html]
                transforms: [{type: string, string: {type: Format, fmt: "<h1>%s</h1>"}}]
            connectionDetails:
              - {name: page, type: FromFieldPath, fromFieldPath: metadata.name}
