---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: graphrevisions.internal.kro.run
spec:
  group: internal.kro.run
  names:
    kind: GraphRevision
    listKind: GraphRevisionList
    plural: graphrevisions
    shortNames:
    - gr
    singular: graphrevision
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.snapshot.name
      name: RGD
      priority: 1
      type: string
    - jsonPath: .spec.revision
      name: REVISION
      type: integer
    - jsonPath: .metadata.labels.kro\.run/graph-revision-hash
      name: HASH
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GraphRevision is one accepted spec of a ResourceGraphDefinition.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the number and the content of a revision.
            properties:
              revision:
                description: Revision counts up from 1 for each definition.
                format: int64
                minimum: 1
                type: integer
              snapshot:
                description: Snapshot is the definition as it was accepted.
                properties:
                  generation:
                    description: Generation of the definition.
                    format: int64
                    type: integer
                  importedTypes:
                    additionalProperties:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    description: ImportedTypes has each of the schema's imports as
                      it then was, in OpenAPI.
                    type: object
                  name:
                    description: Name of the definition.
                    type: string
                  spec:
                    description: Spec of the definition, without its rollout.
                    properties:
                      crossNamespace:
                        description: |-
                          CrossNamespace says whether an instance's input may steer reads and writes
                          into other namespaces when there is no service account. The default is Deny.
                        enum:
                        - Deny
                        - Allow
                        type: string
                      deleteWhen:
                        description: DeleteWhen has Weft delete an instance as soon
                          as all its entries are true.
                        items:
                          type: string
                        type: array
                      deletionPolicy:
                        description: |-
                          DeletionPolicy is the default for all resources: Delete, Confirm, Protect,
                          Orphan, or an expression over schema.
                        type: string
                      delimiters:
                        description: Delimiters says which spellings open an expression.
                          The default is Both.
                        enum:
                        - Both
                        - Angle
                        - Brace
                        type: string
                      metadataPropagation:
                        description: |-
                          MetadataPropagation names the labels and annotations that children take
                          from their instance.
                        properties:
                          annotations:
                            description: Annotations are annotation keys.
                            items:
                              type: string
                            type: array
                          labels:
                            description: Labels are label keys.
                            items:
                              type: string
                            type: array
                        type: object
                      ownerReferences:
                        description: |-
                          OwnerReferences gives each child that can have one a controller reference
                          to its instance. Orphan children never get one.
                        type: boolean
                      readiness:
                        description: Readiness says when a resource without readyWhen
                          is ready. The default is Reported.
                        enum:
                        - Reported
                        - Exists
                        - Healthy
                        type: string
                      resources:
                        description: Resources are what each instance is made of,
                          in any order.
                        items:
                          description: |-
                            Resource is one node of the graph: an object to apply, an object to read,
                            fields for somebody else's object, or named values.
                          properties:
                            adoptionPolicy:
                              description: AdoptionPolicy says whether an existing
                                object may be taken over.
                              enum:
                              - Never
                              - IfUnowned
                              type: string
                            cluster:
                              description: Cluster puts the objects in another cluster.
                              properties:
                                kubeconfigSecret:
                                  description: KubeconfigSecret holds the address
                                    and the credentials.
                                  properties:
                                    key:
                                      description: Key has the kubeconfig. It may
                                        be left out.
                                      type: string
                                    name:
                                      description: Name of the Secret.
                                      type: string
                                    namespace:
                                      description: Namespace is stated only by a cluster-scoped
                                        kind. Any other uses its own.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - kubeconfigSecret
                              type: object
                            def:
                              description: Def names values for other expressions
                                to read. It makes no object.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            deletionPolicy:
                              description: DeletionPolicy is Delete, Confirm, Protect,
                                Orphan, or an expression over schema.
                              type: string
                            dependsOn:
                              description: DependsOn lists ids that must be ready
                                first, though no data is read from them.
                              items:
                                type: string
                              type: array
                            externalRef:
                              description: ExternalRef reads objects that something
                                else manages.
                              properties:
                                apiVersion:
                                  description: APIVersion of the objects.
                                  type: string
                                kind:
                                  description: Kind of the objects.
                                  type: string
                                metadata:
                                  description: Metadata picks the objects.
                                  properties:
                                    name:
                                      description: Name of the one object.
                                      type: string
                                    namespace:
                                      description: Namespace to look in.
                                      type: string
                                    selector:
                                      description: Selector picks any number of objects.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give exactly one of name and selector
                                    rule: (has(self.name) && size(self.name) > 0)
                                      != has(self.selector)
                                name:
                                  description: Name is refused in a new revision.
                                    Write metadata.name.
                                  type: string
                                namespace:
                                  description: Namespace is refused in a new revision.
                                    Write metadata.namespace.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              type: object
                              x-kubernetes-validations:
                              - message: give metadata, with a name or a selector
                                rule: has(self.metadata) != has(self.name)
                            failedWhen:
                              description: FailedWhen says what a failure looks like.
                                One entry that holds is enough.
                              items:
                                description: FailureRule is one way in which a resource
                                  can fail.
                                properties:
                                  condition:
                                    description: Condition is an expression over the
                                      resource itself.
                                    type: string
                                  message:
                                    description: Message says what is wrong. It may
                                      hold expressions.
                                    type: string
                                required:
                                - condition
                                type: object
                              type: array
                            forEach:
                              description: ForEach makes one object for each combination
                                of the lists' items.
                              items:
                                additionalProperties:
                                  type: string
                                description: Dimension maps one iterator name to the
                                  expression that gives its list.
                                maxProperties: 1
                                minProperties: 1
                                type: object
                              type: array
                            id:
                              description: ID is the name by which expressions refer
                                to the resource.
                              type: string
                            ignoreFields:
                              description: IgnoreFields are set at creation, and then
                                neither changed nor removed.
                              items:
                                type: string
                              type: array
                            includeWhen:
                              description: IncludeWhen must all be true for the resource
                                to exist.
                              items:
                                type: string
                              type: array
                            patch:
                              description: |-
                                Patch adds fields to an object that something else manages. It waits for that
                                object, never creates or deletes it, and takes its fields back in the end.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            readyTimeout:
                              description: ReadyTimeout is how long a new or changed
                                object may take to become ready, such as 20m.
                              type: string
                            readyWhen:
                              description: ReadyWhen must all be true before dependents
                                are created or changed.
                              items:
                                type: string
                              type: array
                            runOn:
                              description: |-
                                RunOn, set to Delete, makes the object only when the instance is deleted.
                                Nothing else goes until it is ready.
                              enum:
                              - Delete
                              type: string
                            template:
                              description: Template is the object to apply. Its strings
                                may hold expressions.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            updatePolicy:
                              description: UpdatePolicy says how a change reaches
                                an existing object. The default is Apply.
                              enum:
                              - Apply
                              - CreateOnly
                              - Replace
                              type: string
                          required:
                          - id
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of template, externalRef, patch
                              and def
                            rule: '(has(self.template) ? 1 : 0) + (has(self.externalRef)
                              ? 1 : 0) + (has(self.patch) ? 1 : 0) + (has(self.def)
                              ? 1 : 0) == 1'
                        type: array
                      rollout:
                        description: |-
                          Rollout brings a new revision to instances step by step. Without it, all
                          follow at once.
                        properties:
                          maxInFlight:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              MaxInFlight is how many instances may be moved and not yet Ready: a count
                              or a percentage, rounded down but at least 1. The default is 10%.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a count from 1 to 1000000, or a percentage
                                from 1% to 100%
                              rule: 'type(self) == int ? self >= 1 && self <= 1000000
                                : self.matches(''^(100|[1-9][0-9]?)%$'')'
                          paused:
                            description: Paused stops more instances from being moved.
                            type: boolean
                          progressDeadline:
                            description: |-
                              ProgressDeadline is how long an instance may take to be Ready again before
                              the rollout halts. The default is 10m.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a positive duration, such as 90s or
                                10m
                              rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                                && duration(self) > duration('0s')
                          stages:
                            description: Stages go one after the other. Instances
                              that match none go last.
                            items:
                              description: Stage is a set of instances that finishes
                                before the next starts.
                              properties:
                                selector:
                                  description: Selector picks instances by their labels.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - selector
                              type: object
                            type: array
                          windows:
                            description: Windows are the times in which instances
                              are moved. Without any, every time is.
                            items:
                              description: Window is a recurring time in which a rollout
                                may move instances.
                              properties:
                                cron:
                                  description: 'Cron says when it opens: minute, hour,
                                    day of the month, month and day of the week.'
                                  maxLength: 256
                                  type: string
                                duration:
                                  description: Duration is how long it stays open.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be a positive duration, such as
                                      30m or 3h
                                    rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                                      && duration(self) > duration('0s')
                                timeZone:
                                  description: TimeZone is the IANA name of the zone
                                    in which Cron is read. The default is UTC.
                                  maxLength: 64
                                  type: string
                              required:
                              - cron
                              - duration
                              type: object
                            maxItems: 32
                            type: array
                        type: object
                      schema:
                        description: Schema is the API that developers see.
                        properties:
                          additionalPrinterColumns:
                            description: AdditionalPrinterColumns replace the columns
                              of kubectl get.
                            items:
                              description: CustomResourceColumnDefinition specifies
                                a column for server side printing.
                              properties:
                                description:
                                  description: description is a human readable description
                                    of this column.
                                  type: string
                                format:
                                  description: |-
                                    format is an optional OpenAPI type definition for this column. The 'name' format is applied
                                    to the primary identifier column to assist in clients identifying column is the resource name.
                                    See https://github.com/OAI/OpenAPI-Specification/blob/master/versions/2.0.md#data-types for details.
                                  type: string
                                jsonPath:
                                  description: |-
                                    jsonPath is a simple JSON path (i.e. with array notation) which is evaluated against
                                    each custom resource to produce the value for this column.
                                  type: string
                                name:
                                  description: name is a human readable name for the
                                    column.
                                  type: string
                                priority:
                                  description: |-
                                    priority is an integer defining the relative importance of this column compared to others. Lower
                                    numbers are considered higher priority. Columns that may be omitted in limited space scenarios
                                    should be given a priority greater than 0.
                                  format: int32
                                  type: integer
                                type:
                                  description: |-
                                    type is an OpenAPI type definition for this column.
                                    See https://github.com/OAI/OpenAPI-Specification/blob/master/versions/2.0.md#data-types for details.
                                  type: string
                              required:
                              - jsonPath
                              - name
                              - type
                              type: object
                            type: array
                          additionalVersions:
                            description: AdditionalVersions are served with the same
                              schema.
                            items:
                              description: Version is one more version under which
                                a kind is served.
                              properties:
                                deprecated:
                                  description: Deprecated makes the API server warn
                                    clients that use this version.
                                  type: boolean
                                name:
                                  description: Name is the version, such as v1.
                                  pattern: ^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          apiVersion:
                            description: |-
                              APIVersion is the version alone, such as v1alpha1. It is the version that is
                              stored and that templates read. When it changes, list the old one under previousVersions.
                            pattern: ^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$
                            type: string
                          categories:
                            description: Categories are the groups of kinds, such
                              as all, that this one belongs to.
                            items:
                              maxLength: 63
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: set
                          description:
                            description: Description says what the kind is for, in
                              kubectl explain.
                            type: string
                          group:
                            default: kro.run
                            description: Group is the API group of the new kind.
                            type: string
                            x-kubernetes-validations:
                            - message: group is immutable
                              rule: self == oldSelf
                          imports:
                            additionalProperties:
                              description: Import names the type of a field of another
                                kind.
                              properties:
                                apiVersion:
                                  description: APIVersion is the other kind's group
                                    and version, such as apps/v1.
                                  type: string
                                kind:
                                  description: Kind is the other kind.
                                  type: string
                                path:
                                  description: Path leads to the field, with [*] for
                                    the items of a list or the values of a map.
                                  type: string
                              required:
                              - apiVersion
                              - kind
                              - path
                              type: object
                            description: Imports declares named types that are taken
                              from other kinds.
                            type: object
                          kind:
                            description: Kind is the name of the new kind.
                            pattern: ^[A-Z][a-zA-Z0-9]{0,62}$
                            type: string
                            x-kubernetes-validations:
                            - message: kind is immutable
                              rule: self == oldSelf
                          metadata:
                            description: Metadata is copied to the generated CRD.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations of the CRD.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels of the CRD.
                                type: object
                            type: object
                          plural:
                            description: Plural overrides the plural that is derived
                              from the kind.
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          previousVersions:
                            description: PreviousVersions are still served, and converted
                              to and from the current one.
                            items:
                              description: |-
                                PreviousVersion is an older form of a kind. Fields that have the same path
                                and type in both forms carry over by themselves. Paths start below spec.
                              properties:
                                apiVersion:
                                  description: APIVersion is the version alone, such
                                    as v1alpha1.
                                  pattern: ^v[0-9]+(alpha[0-9]+|beta[0-9]+)?$
                                  type: string
                                deprecated:
                                  description: Deprecated makes the API server warn
                                    clients that use this version.
                                  type: boolean
                                dropped:
                                  description: Dropped lists the fields of this version
                                    that the current one has no use for.
                                  items:
                                    type: string
                                  type: array
                                fromCurrent:
                                  description: FromCurrent computes fields of this
                                    version. In its expressions, self is the object
                                    in the current version.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                renamed:
                                  additionalProperties:
                                    type: string
                                  description: Renamed maps a path of this version
                                    to its path in the current one. It works both
                                    ways.
                                  type: object
                                spec:
                                  description: Spec declares this version's fields,
                                    in SimpleSchema. The default is the current spec.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                toCurrent:
                                  description: ToCurrent computes fields of the current
                                    version. In its expressions, self is the object
                                    in this version.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - apiVersion
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-map-keys:
                            - apiVersion
                            x-kubernetes-list-type: map
                          scale:
                            description: Scale turns on the scale subresource, for
                              kubectl scale and autoscalers.
                            properties:
                              labelSelectorPath:
                                description: |-
                                  labelSelectorPath defines the JSON path inside of a custom resource that corresponds to Scale `status.selector`.
                                  Only JSON paths without the array notation are allowed.
                                  Must be a JSON Path under `.status` or `.spec`.
                                  Must be set to work with HorizontalPodAutoscaler.
                                  The field pointed by this JSON path must be a string field (not a complex selector struct)
                                  which contains a serialized label selector in string form.
                                  More info: https://kubernetes.io/docs/tasks/access-kubernetes-api/custom-resources/custom-resource-definitions#scale-subresource
                                  If there is no value under the given path in the custom resource, the `status.selector` value in the `/scale`
                                  subresource will default to the empty string.
                                type: string
                              specReplicasPath:
                                description: |-
                                  specReplicasPath defines the JSON path inside of a custom resource that corresponds to Scale `spec.replicas`.
                                  Only JSON paths without the array notation are allowed.
                                  Must be a JSON Path under `.spec`.
                                  If there is no value under the given path in the custom resource, the `/scale` subresource will return an error on GET.
                                type: string
                              statusReplicasPath:
                                description: |-
                                  statusReplicasPath defines the JSON path inside of a custom resource that corresponds to Scale `status.replicas`.
                                  Only JSON paths without the array notation are allowed.
                                  Must be a JSON Path under `.status`.
                                  If there is no value under the given path in the custom resource, the `status.replicas` value in the `/scale` subresource
                                  will default to 0.
                                type: string
                            required:
                            - specReplicasPath
                            - statusReplicasPath
                            type: object
                          scope:
                            default: Namespaced
                            description: Scope says whether instances live in a namespace.
                            enum:
                            - Namespaced
                            - Cluster
                            type: string
                            x-kubernetes-validations:
                            - message: scope is immutable
                              rule: self == oldSelf
                          shortNames:
                            description: ShortNames are other names by which kubectl
                              knows the kind.
                            items:
                              maxLength: 63
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: set
                          spec:
                            description: Spec declares the fields of an instance's
                              spec, in SimpleSchema.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          status:
                            description: Status declares the fields of an instance's
                              status, as expressions.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          types:
                            description: Types declares named types that spec may
                              use.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          validations:
                            description: Validations are rules over the whole spec,
                              which the API server checks.
                            items:
                              description: Validation is a rule over an instance's
                                spec.
                              properties:
                                message:
                                  description: Message is shown when the rule does
                                    not hold. The default shows the rule.
                                  type: string
                                rule:
                                  description: Rule is CEL, without ${ }, in which
                                    self is the spec.
                                  minLength: 1
                                  type: string
                              required:
                              - rule
                              type: object
                            type: array
                        required:
                        - apiVersion
                        - kind
                        type: object
                      serviceAccountName:
                        description: |-
                          ServiceAccountName is the account, in the instance's namespace, whose rights
                          are used to read and write resources. A cluster-scoped kind writes namespace/name.
                        type: string
                      variants:
                        description: |-
                          Variants are alternative implementations. An instance gets the first one
                          whose condition holds, and keeps it.
                        items:
                          description: Variant is one implementation of an API.
                          properties:
                            name:
                              description: Name is recorded on the instances that
                                get this variant.
                              minLength: 1
                              type: string
                            resources:
                              description: Resources are added to the common ones.
                                Their ids are private to the variant.
                              items:
                                description: |-
                                  Resource is one node of the graph: an object to apply, an object to read,
                                  fields for somebody else's object, or named values.
                                properties:
                                  adoptionPolicy:
                                    description: AdoptionPolicy says whether an existing
                                      object may be taken over.
                                    enum:
                                    - Never
                                    - IfUnowned
                                    type: string
                                  cluster:
                                    description: Cluster puts the objects in another
                                      cluster.
                                    properties:
                                      kubeconfigSecret:
                                        description: KubeconfigSecret holds the address
                                          and the credentials.
                                        properties:
                                          key:
                                            description: Key has the kubeconfig. It
                                              may be left out.
                                            type: string
                                          name:
                                            description: Name of the Secret.
                                            type: string
                                          namespace:
                                            description: Namespace is stated only
                                              by a cluster-scoped kind. Any other
                                              uses its own.
                                            type: string
                                        required:
                                        - name
                                        type: object
                                    required:
                                    - kubeconfigSecret
                                    type: object
                                  def:
                                    description: Def names values for other expressions
                                      to read. It makes no object.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  deletionPolicy:
                                    description: DeletionPolicy is Delete, Confirm,
                                      Protect, Orphan, or an expression over schema.
                                    type: string
                                  dependsOn:
                                    description: DependsOn lists ids that must be
                                      ready first, though no data is read from them.
                                    items:
                                      type: string
                                    type: array
                                  externalRef:
                                    description: ExternalRef reads objects that something
                                      else manages.
                                    properties:
                                      apiVersion:
                                        description: APIVersion of the objects.
                                        type: string
                                      kind:
                                        description: Kind of the objects.
                                        type: string
                                      metadata:
                                        description: Metadata picks the objects.
                                        properties:
                                          name:
                                            description: Name of the one object.
                                            type: string
                                          namespace:
                                            description: Namespace to look in.
                                            type: string
                                          selector:
                                            description: Selector picks any number
                                              of objects.
                                            properties:
                                              matchExpressions:
                                                description: matchExpressions is a
                                                  list of label selector requirements.
                                                  The requirements are ANDed.
                                                items:
                                                  description: |-
                                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                                    relates the key and values.
                                                  properties:
                                                    key:
                                                      description: key is the label
                                                        key that the selector applies
                                                        to.
                                                      type: string
                                                    operator:
                                                      description: |-
                                                        operator represents a key's relationship to a set of values.
                                                        Valid operators are In, NotIn, Exists and DoesNotExist.
                                                      type: string
                                                    values:
                                                      description: |-
                                                        values is an array of string values. If the operator is In or NotIn,
                                                        the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                        the values array must be empty. This array is replaced during a strategic
                                                        merge patch.
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                description: |-
                                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                                  map is equivalent to an element of matchExpressions, whose key field is "key", the
                                                  operator is "In", and the values array contains only "value". The requirements are ANDed.
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                        type: object
                                        x-kubernetes-validations:
                                        - message: give exactly one of name and selector
                                          rule: (has(self.name) && size(self.name)
                                            > 0) != has(self.selector)
                                      name:
                                        description: Name is refused in a new revision.
                                          Write metadata.name.
                                        type: string
                                      namespace:
                                        description: Namespace is refused in a new
                                          revision. Write metadata.namespace.
                                        type: string
                                    required:
                                    - apiVersion
                                    - kind
                                    type: object
                                    x-kubernetes-validations:
                                    - message: give metadata, with a name or a selector
                                      rule: has(self.metadata) != has(self.name)
                                  failedWhen:
                                    description: FailedWhen says what a failure looks
                                      like. One entry that holds is enough.
                                    items:
                                      description: FailureRule is one way in which
                                        a resource can fail.
                                      properties:
                                        condition:
                                          description: Condition is an expression
                                            over the resource itself.
                                          type: string
                                        message:
                                          description: Message says what is wrong.
                                            It may hold expressions.
                                          type: string
                                      required:
                                      - condition
                                      type: object
                                    type: array
                                  forEach:
                                    description: ForEach makes one object for each
                                      combination of the lists' items.
                                    items:
                                      additionalProperties:
                                        type: string
                                      description: Dimension maps one iterator name
                                        to the expression that gives its list.
                                      maxProperties: 1
                                      minProperties: 1
                                      type: object
                                    type: array
                                  id:
                                    description: ID is the name by which expressions
                                      refer to the resource.
                                    type: string
                                  ignoreFields:
                                    description: IgnoreFields are set at creation,
                                      and then neither changed nor removed.
                                    items:
                                      type: string
                                    type: array
                                  includeWhen:
                                    description: IncludeWhen must all be true for
                                      the resource to exist.
                                    items:
                                      type: string
                                    type: array
                                  patch:
                                    description: |-
                                      Patch adds fields to an object that something else manages. It waits for that
                                      object, never creates or deletes it, and takes its fields back in the end.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  readyTimeout:
                                    description: ReadyTimeout is how long a new or
                                      changed object may take to become ready, such
                                      as 20m.
                                    type: string
                                  readyWhen:
                                    description: ReadyWhen must all be true before
                                      dependents are created or changed.
                                    items:
                                      type: string
                                    type: array
                                  runOn:
                                    description: |-
                                      RunOn, set to Delete, makes the object only when the instance is deleted.
                                      Nothing else goes until it is ready.
                                    enum:
                                    - Delete
                                    type: string
                                  template:
                                    description: Template is the object to apply.
                                      Its strings may hold expressions.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  updatePolicy:
                                    description: UpdatePolicy says how a change reaches
                                      an existing object. The default is Apply.
                                    enum:
                                    - Apply
                                    - CreateOnly
                                    - Replace
                                    type: string
                                required:
                                - id
                                type: object
                                x-kubernetes-validations:
                                - message: give exactly one of template, externalRef,
                                    patch and def
                                  rule: '(has(self.template) ? 1 : 0) + (has(self.externalRef)
                                    ? 1 : 0) + (has(self.patch) ? 1 : 0) + (has(self.def)
                                    ? 1 : 0) == 1'
                              type: array
                            status:
                              description: Status adds fields to the schema's status.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            when:
                              description: |-
                                When is an expression over schema, common references and defs. Without it
                                the variant always applies.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                    required:
                    - schema
                    type: object
                required:
                - name
                - spec
                type: object
            required:
            - revision
            - snapshot
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
          status:
            default:
              observedGeneration: 0
            description: Status says whether the revision compiles.
            properties:
              conditions:
                description: Conditions say whether the revision compiles.
                items:
                  description: |-
                    Condition is one aspect of an object's state. Unlike metav1.Condition it
                    may lack a reason and a message, as those that authors build often do.
                  properties:
                    lastTransitionTime:
                      description: LastTransitionTime is when Status last changed.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        Message is the cause, for people.
                        It is written even when it is empty, so that an expression can always read it.
                      type: string
                    observedGeneration:
                      description: ObservedGeneration is the generation that the condition
                        speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: Reason is the cause, for programs.
                      type: string
                    status:
                      description: Status is True, False or Unknown.
                      type: string
                    type:
                      description: Type names the aspect.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  speaks of. It is 0 until the controller has seen one.
                format: int64
                type: integer
              resources:
                description: Resources lists the resources that have dependencies.
                items:
                  description: Dependent is a resource and what it depends on.
                  properties:
                    dependencies:
                      description: Dependencies must be ready before it.
                      items:
                        description: Dependency names a resource that another needs.
                        properties:
                          id:
                            description: ID is the needed resource's id.
                            type: string
                        type: object
                      type: array
                    id:
                      description: ID is the resource's id.
                      type: string
                  type: object
                type: array
              topologicalOrder:
                description: TopologicalOrder lists the resource ids in the order
                  they are applied.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.snapshot.name
    served: true
    storage: true
    subresources:
      status: {}
