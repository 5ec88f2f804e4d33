---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: graphs.kro.run
spec:
  group: kro.run
  names:
    kind: Graph
    listKind: GraphList
    plural: graphs
    singular: graph
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Graph is a set of resources that read each other, with no API
          of its own.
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
            description: Spec is the nodes, and the account that applies them.
            properties:
              nodes:
                description: Nodes may come in any order.
                items:
                  description: Node is one id of a Graph.
                  properties:
                    adoptionPolicy:
                      description: AdoptionPolicy says whether an existing object
                        may be taken over.
                      enum:
                      - Never
                      - IfUnowned
                      type: string
                    cluster:
                      description: Cluster puts the objects in another cluster.
                      properties:
                        kubeconfigSecret:
                          description: KubeconfigSecret holds the address and the
                            credentials.
                          properties:
                            key:
                              description: Key has the kubeconfig. It may be left
                                out.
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
                      description: Def names values for other expressions to read.
                        It makes no object.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    deletionPolicy:
                      description: DeletionPolicy is Delete, Confirm, Protect or Orphan.
                      type: string
                    dependsOn:
                      description: DependsOn lists ids that must be ready first, though
                        no data is read from them.
                      items:
                        type: string
                      type: array
                    failedWhen:
                      description: FailedWhen says what a failure looks like. One
                        entry that holds is enough.
                      items:
                        description: FailureRule is one way in which a resource can
                          fail.
                        properties:
                          condition:
                            description: Condition is an expression over the resource
                              itself.
                            type: string
                          message:
                            description: Message says what is wrong. It may hold expressions.
                            type: string
                        required:
                        - condition
                        type: object
                      type: array
                    forEach:
                      description: ForEach repeats the node for each combination of
                        the lists' items.
                      items:
                        additionalProperties:
                          type: string
                        description: Dimension maps one iterator name to the expression
                          that gives its list.
                        maxProperties: 1
                        minProperties: 1
                        type: object
                      type: array
                    graph:
                      description: Graph holds further nodes, under the key nodes,
                        in a scope of their own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    id:
                      description: ID is the name by which expressions refer to the
                        node.
                      pattern: ^[A-Za-z][A-Za-z0-9]*$
                      type: string
                    ignoreFields:
                      description: IgnoreFields are set at creation, and then neither
                        changed nor removed.
                      items:
                        type: string
                      type: array
                    includeWhen:
                      description: IncludeWhen must all be true for the node and its
                        readers to exist.
                      items:
                        type: string
                      type: array
                    patch:
                      description: Patch adds fields to an object that something else
                        manages.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    readyTimeout:
                      description: ReadyTimeout is how long a new or changed object
                        may take to become ready, such as 20m.
                      type: string
                    readyWhen:
                      description: ReadyWhen must all be true for the Graph to be
                        Ready.
                      items:
                        type: string
                      type: array
                    ref:
                      description: Ref reads objects that something else manages.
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
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                            rule: (has(self.name) && size(self.name) > 0) != has(self.selector)
                      required:
                      - apiVersion
                      - kind
                      - metadata
                      type: object
                    runOn:
                      description: RunOn, set to Delete, makes the object only when
                        the Graph is deleted.
                      enum:
                      - Delete
                      type: string
                    template:
                      description: Template is the object to apply. Its strings may
                        hold expressions.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    updatePolicy:
                      description: UpdatePolicy says how a change reaches an existing
                        object. The default is Apply.
                      enum:
                      - Apply
                      - CreateOnly
                      - Replace
                      type: string
                  required:
                  - id
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of template, ref, patch, def and graph
                    rule: '(has(self.template) ? 1 : 0) + (has(self.ref) ? 1 : 0)
                      + (has(self.patch) ? 1 : 0) + (has(self.def) ? 1 : 0) + (has(self.graph)
                      ? 1 : 0) == 1'
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              readyGates:
                description: ReadyGates makes a node's readyWhen hold back its readers.
                type: boolean
              serviceAccountName:
                description: |-
                  ServiceAccountName is the account, in the Graph's namespace, whose rights are
                  used to read and write. The default is the account named default.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            required:
            - nodes
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status says what was applied, and what is not ready.
            properties:
              appliedServiceAccount:
                description: AppliedServiceAccount is the user that last wrote, and
                  that will clean up.
                type: string
              conditions:
                description: Conditions say whether the Graph is accepted and converged.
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
              contributions:
                description: Contributions are the objects that patches added fields
                  to.
                items:
                  description: Contribution is an object that a patch adds fields
                    to.
                  properties:
                    apiVersion:
                      type: string
                    fieldManager:
                      description: FieldManager owns the fields.
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    subresource:
                      description: Subresource is status, or empty for the object
                        itself.
                      type: string
                  required:
                  - apiVersion
                  - fieldManager
                  - kind
                  - name
                  type: object
                type: array
              managedResources:
                description: ManagedResources are the objects that templates made,
                  in the order they are applied.
                items:
                  description: ManagedResource is an object that a Graph made, or
                    is about to.
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    nodeID:
                      description: 'NodeID is the node''s path: its id after those
                        of the graphs around it, with slashes.'
                      type: string
                    uid:
                      description: UID is empty until the object is made.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  - nodeID
                  type: object
                maxItems: 5000
                type: array
              nodes:
                description: Nodes shows the state of each node.
                items:
                  description: ResourceStatus shows one resource id of an instance.
                  properties:
                    apiVersion:
                      type: string
                    cluster:
                      description: Cluster names the kubeconfig Secret of a resource
                        in another cluster.
                      type: string
                    count:
                      description: Count and Ready are set for a collection.
                      format: int32
                      type: integer
                    id:
                      type: string
                    kind:
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      description: Namespace is set only when it is not the instance's
                        own.
                      type: string
                    ready:
                      format: int32
                      type: integer
                    readyAt:
                      description: |-
                        ReadyAt identifies the last rendering at which the resource was ready. It is
                        set only for a resource whose readiness holds back dependents.
                      type: string
                    state:
                      description: ResourceState sums up one resource of an instance.
                      type: string
                    uids:
                      description: UIDs has short hashes of each child's name and
                        uid, by which a child that has lost its labels is still known.
                      type: string
                  required:
                  - id
                  - state
                  type: object
                type: array
              observedGeneration:
                description: |-
                  ObservedGeneration is the generation that the status speaks of.
                  It is written even as 0, because a status without it would pass for that of a Graph that is ready.
                format: int64
                type: integer
              record:
                description: Record is a copy of what Weft keeps in an annotation,
                  which kubectl replace drops.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
