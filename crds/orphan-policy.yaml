# Kubernetes keeps no lasting trace of --cascade=orphan: its garbage collector soon removes the finalizer that asks for it.
# A controller that is down meanwhile would delete the children. So that request is refused, in favour of an annotation that lasts.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: orphan.weft.kro.run
spec:
  # A fault of this policy must never keep anything from being deleted.
  failurePolicy: Ignore
  matchConstraints:
    # An instance can be of any API group.
    resourceRules:
      - {operations: [DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}
    excludeResourceRules:
      # No instance is in these groups, and they have most of a cluster's deletions.
      - operations: [DELETE]
        apiGroups: ["", apps, batch, coordination.k8s.io, discovery.k8s.io, events.k8s.io]
        apiVersions: ["*"]
        resources: ["*"]
      # These have the same finalizer, but no children to lose.
      - operations: [DELETE]
        apiGroups: [kro.run, internal.kro.run]
        apiVersions: ["*"]
        resources: [resourcegraphdefinitions, graphrevisions]
  matchConditions:
    - name: orphans
      expression: >-
        has(request.options) && request.options != null && (
          has(request.options.propagationPolicy) && request.options.propagationPolicy == 'Orphan' ||
          has(request.options.orphanDependents) && request.options.orphanDependents == true)
    # The garbage collector asks for orphaning only of an object that has the finalizer "orphan" already.
    - name: served-by-weft
      expression: >-
        has(oldObject.metadata.finalizers) && !('orphan' in oldObject.metadata.finalizers) &&
        oldObject.metadata.finalizers.exists(f, f in ['kro.run/finalizer', 'kro.run/graph-finalizer'])
  validations:
    - expression: >-
        has(oldObject.metadata.annotations) && 'weft.kro.run/deletion-policy' in oldObject.metadata.annotations &&
        oldObject.metadata.annotations['weft.kro.run/deletion-policy'].lowerAscii() == 'orphan'
      reason: Forbidden
      messageExpression: >-
        'an orphaning deletion leaves no trace that Weft can rely on. To keep the children, first run: kubectl annotate --overwrite ' +
        request.resource.resource + '.' + request.resource.group + ' ' + oldObject.metadata.name +
        (has(oldObject.metadata.namespace) ? ' -n ' + oldObject.metadata.namespace : '') + ' weft.kro.run/deletion-policy=Orphan'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: orphan.weft.kro.run
spec:
  policyName: orphan.weft.kro.run
  validationActions: [Deny]
