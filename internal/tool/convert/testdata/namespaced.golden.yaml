apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: sites.example.org
spec:
  # Some text below looks like an expression of the other spelling.
  delimiters: Angle
  schema:
    group: example.org
    apiVersion: v1beta1
    kind: Site
    shortNames: [st]
    categories: [composite]
    additionalPrinterColumns:
      - {name: SYNCED, type: string, jsonPath: '.status.conditions[?(@.type=="GraphResolved")].status'}
      - {name: READY, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: COMPOSITION, type: string, jsonPath: .status.graph.variant}
      - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
    spec:
      title: string | required=true maxLength=40
      # Fields that Crossplane adds.
      crossplane: {compositionRef: {name: string}, compositionSelector: {matchLabels: 'map[string]string'}, compositionRevisionRef: {name: string}, compositionRevisionSelector: {matchLabels: 'map[string]string'}, compositionUpdatePolicy: string, resourceRefs: '[]object'}
    additionalVersions:
      - {name: v1alpha1, deprecated: true}
  # Providers resolve matchControllerRef by the controller reference.
  ownerReferences: true
  resources:
    # An instance asks for a variant by name, or else by labels.
    - id: wanted
      def:
        name: $<schema.spec.?crossplane.?compositionRef.?name.orValue("")>
        labels: $<schema.spec.?crossplane.?compositionSelector.?matchLabels.orValue({}).transformList(k, v, k + "=" + v)>
    # Nothing reads this. It keeps Weft from warning that these fields are unused.
    - id: ignored
      def:
        given: $<[has(schema.spec.?crossplane.compositionRevisionRef), has(schema.spec.?crossplane.compositionRevisionSelector), has(schema.spec.?crossplane.compositionUpdatePolicy), has(schema.spec.?crossplane.resourceRefs)]>
  variants:
    - name: static
      when: $<wanted.name == "static" || wanted.name == "" && size(wanted.labels) == 0>
      status:
        connectionSecretRef:
          name: $<connectionSecret.metadata.name>
          namespace: $<connectionSecret.metadata.namespace>
      resources:
        - id: page
          readyWhen:
            - $<healthy(page)>
          template:
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: $<schema.metadata.name>-page
            data:
              start.sh: exec httpd -p "${PORT}"
              index.html: <h1>$<schema.spec.title></h1>
        - id: connectionSecret
          template:
            apiVersion: v1
            kind: Secret
            metadata:
              name: $<schema.metadata.name>-details
            type: connection.crossplane.io/v1alpha1
            stringData:
              page: $<page.metadata.name>
