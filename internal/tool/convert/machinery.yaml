# The fields that Crossplane adds to the spec of every composite and claim.
compositionRef: &ref {properties: {name: &text {type: string}}}
compositionSelector: &selector {properties: {matchLabels: {additionalProperties: *text}}}
writeConnectionSecretToRef: {properties: {name: *text, namespace: *text}}
claimRef: {properties: {apiVersion: *text, kind: *text, namespace: *text, name: *text}}
resourceRef: {properties: {apiVersion: *text, kind: *text, name: *text}}
compositionRevisionRef: *ref
compositionRevisionSelector: *selector
compositionUpdatePolicy: *text
compositeDeletePolicy: *text
publishConnectionDetailsTo: &object {type: object, x-kubernetes-preserve-unknown-fields: true}
resourceRefs: &objects {type: array, items: *object}
environmentConfigRefs: *objects
crossplane:
  properties:
    compositionRef: *ref
    compositionSelector: *selector
    compositionRevisionRef: *ref
    compositionRevisionSelector: *selector
    compositionUpdatePolicy: *text
    resourceRefs: *objects
