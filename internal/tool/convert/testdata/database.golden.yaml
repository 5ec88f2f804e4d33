apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: xdatabases.platform.example.org
spec:
  schema:
    group: platform.example.org
    apiVersion: v1alpha1
    kind: XDatabase
    scope: Cluster
    categories: [composite]
    additionalPrinterColumns:
      - {name: SYNCED, type: string, jsonPath: '.status.conditions[?(@.type=="GraphResolved")].status'}
      - {name: READY, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: COMPOSITION, type: string, jsonPath: .status.graph.variant}
      - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
    spec:
      parameters: Parameters | required=true
      # Fields that Crossplane adds.
      compositionRef: {name: string}
      compositionSelector: {matchLabels: 'map[string]string'}
      writeConnectionSecretToRef: {name: string, namespace: string}
      claimRef: {apiVersion: string, kind: string, namespace: string, name: string}
      # These have no effect, and are here so that existing manifests still apply.
      compositionRevisionRef: {name: string}
      compositionRevisionSelector: {matchLabels: 'map[string]string'}
      compositionUpdatePolicy: string
      publishConnectionDetailsTo: object
      resourceRefs: '[]object'
      environmentConfigRefs: '[]object'
    types:
      Parameters:
        region: string | required=true enum="eu,us" description="Where the data lives."
        storageGB: integer | default=20 minimum=1
        account: string
        tags: map[string]string
  # Providers resolve matchControllerRef by the controller reference.
  ownerReferences: true
  metadataPropagation:
    labels: [crossplane.io/composite, crossplane.io/claim-name, crossplane.io/claim-namespace]
  resources:
    # An instance asks for a variant by name, or else by labels.
    - id: wanted
      def:
        name: '${schema.spec.?compositionRef.?name.orValue(has(schema.spec.compositionSelector) ? "" : "managed")}'
        labels: ${schema.spec.?compositionSelector.?matchLabels.orValue({}).transformList(k, v, k + "=" + v)}
    # Nothing reads this. It keeps Weft from warning that these fields are unused.
    - id: ignored
      def:
        given: ${[has(schema.spec.compositionRevisionRef), has(schema.spec.compositionRevisionSelector), has(schema.spec.compositionUpdatePolicy), has(schema.spec.publishConnectionDetailsTo), has(schema.spec.resourceRefs), has(schema.spec.environmentConfigRefs), has(schema.spec.claimRef)]}
  variants:
    - name: managed
      when: ${wanted.name == "managed" || wanted.name == "" && sets.contains(["tier=managed"], wanted.labels)}
      status:
        networkID: ${string(network.status.atProvider.id)}
        host: ${string(server.status.atProvider.host)}
        connectionSecretRef:
          name: ${connectionSecret.metadata.name}
          namespace: ${connectionSecret.metadata.namespace}
      resources:
        - id: common
          def:
            region: '${{"eu": "eu-north-1", "us": "us-east-2"}[schema.spec.parameters.region]}'
            providerConfigRef: '${has(schema.spec.parameters.account) ? {"name": schema.spec.parameters.account} : omit()}'
        - id: network
          readyWhen:
            - ${network.status.conditions.exists(c, c.type == "Ready" && c.status == "True")}
          template:
            apiVersion: cloud.example.org/v1
            kind: Network
            metadata:
              name: ${schema.metadata.name}-network
            spec:
              forProvider:
                cidr: 10.0.0.0/24
                region: ${common.region}
              providerConfigRef: ${common.?providerConfigRef}
        - id: server
          readyWhen:
            - ${server.status.conditions.exists(c, c.type == "Ready" && c.status == "True")}
          template:
            apiVersion: cloud.example.org/v1
            kind: Server
            metadata:
              name: ${schema.metadata.name}-server
            spec:
              forProvider:
                tags: '${schema.spec.parameters.?tags.orValue({}).deepMerge({"owner": "platform"})}'
                region: ${common.region}
                networkID: ${network.status.atProvider.id}
                storageMB: ${schema.spec.parameters.storageGB * 1024}
              providerConfigRef: ${common.?providerConfigRef}
              writeConnectionSecretToRef:
                name: ${schema.metadata.uid}-server
                namespace: ${schema.spec.?writeConnectionSecretToRef.?namespace.orValue("default")}
        - id: serverSecret
          externalRef:
            apiVersion: v1
            kind: Secret
            metadata:
              name: ${server.spec.writeConnectionSecretToRef.name}
              namespace: ${server.spec.writeConnectionSecretToRef.namespace}
        - id: connectionSecret
          template:
            apiVersion: v1
            kind: Secret
            metadata:
              name: ${schema.spec.?writeConnectionSecretToRef.?name.orValue(schema.metadata.uid)}
              namespace: ${schema.spec.?writeConnectionSecretToRef.?namespace.orValue("default")}
            type: connection.crossplane.io/v1alpha1
            stringData:
              host: ${server.?status.?atProvider.?host}
            data:
              password: '${present(serverSecret) ? serverSecret.?data.?password : optional.none()}'
---
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: databases.platform.example.org
spec:
  schema:
    group: platform.example.org
    apiVersion: v1alpha1
    kind: Database
    categories: [claim]
    additionalPrinterColumns:
      - {name: SYNCED, type: string, jsonPath: '.status.conditions[?(@.type=="GraphResolved")].status'}
      - {name: READY, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: CONNECTION-SECRET, type: string, jsonPath: .spec.writeConnectionSecretToRef.name}
      - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
    spec:
      parameters: Parameters | required=true
      # Fields that Crossplane adds.
      compositionRef: {name: string}
      compositionSelector: {matchLabels: 'map[string]string'}
      writeConnectionSecretToRef: {name: string, namespace: string}
      resourceRef: {apiVersion: string, kind: string, name: string}
      # These have no effect, and are here so that existing manifests still apply.
      compositionRevisionRef: {name: string}
      compositionRevisionSelector: {matchLabels: 'map[string]string'}
      compositionUpdatePolicy: string
      publishConnectionDetailsTo: object
      compositeDeletePolicy: string
    types:
      Parameters:
        region: string | required=true enum="eu,us" description="Where the data lives."
        storageGB: integer | default=20 minimum=1
        account: string
        tags: map[string]string
    status:
      networkID: ${composite.status.networkID}
      host: ${composite.status.host}
  # A claim copies the Secret that its own composite made in another namespace. It cannot name any
  # other.
  crossNamespace: Allow
  resources:
    - id: names
      def:
        # The suffix keeps apart the claims of one name in different namespaces.
        composite: ${schema.spec.?resourceRef.?name.orValue(schema.metadata.name + "-" + random.seededString(5, schema.metadata.namespace))}
    - id: composite
      readyWhen:
        - ${composite.status.conditions.exists(c, c.type == "Ready" && c.status == "True")}
      template:
        apiVersion: platform.example.org/v1alpha1
        kind: XDatabase
        metadata:
          name: ${names.composite}
          labels: |-
            ${schema.metadata.?labels.orValue({}).transformMap(k, v, !k.matches("^[^/]*(kro[.]run|kubernetes[.]io|k8s[.]io)/"), v)
              .merge({"crossplane.io/composite": names.composite, "crossplane.io/claim-name": schema.metadata.name, "crossplane.io/claim-namespace": schema.metadata.namespace})}
          annotations: ${schema.metadata.?annotations.orValue({}).transformMap(k, v, !k.matches("^[^/]*(kro[.]run|kubernetes[.]io|k8s[.]io)/"), v)}
        spec:
          parameters: ${schema.spec.parameters}
          compositionRef: ${schema.spec.?compositionRef}
          compositionSelector: ${schema.spec.?compositionSelector}
          claimRef:
            apiVersion: ${schema.apiVersion}
            kind: ${schema.kind}
            namespace: ${schema.metadata.namespace}
            name: ${schema.metadata.name}
    - id: compositeSecret
      externalRef:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${composite.status.connectionSecretRef.name}
          namespace: ${composite.status.connectionSecretRef.namespace}
      includeWhen:
        - ${has(schema.spec.?writeConnectionSecretToRef.name)}
        - ${has(composite.status.connectionSecretRef)}
    - id: connectionSecret
      template:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${schema.spec.writeConnectionSecretToRef.name}
        type: connection.crossplane.io/v1alpha1
        data: ${compositeSecret.?data}
    # Nothing reads this. It keeps Weft from warning that these fields are unused.
    - id: ignored
      def:
        given: ${[has(schema.spec.compositionRevisionRef), has(schema.spec.compositionRevisionSelector), has(schema.spec.compositionUpdatePolicy), has(schema.spec.publishConnectionDetailsTo), has(schema.spec.compositeDeletePolicy), has(schema.spec.resourceRef), has(schema.spec.?writeConnectionSecretToRef.namespace)]}
