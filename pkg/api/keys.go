package api

// Finalizer holds back the deletion of a definition or an instance until Weft has cleaned up.
const Finalizer = "kro.run/finalizer"

// Annotations and labels that users set.
const (
	// AnnotationReconcile on an instance, set to suspended or disabled, stops all but its deletion.
	AnnotationReconcile = "kro.run/reconcile"
	// AnnotationAllowBreaking on a definition, set to true or to a change's digest, lets one breaking schema change through.
	AnnotationAllowBreaking = "kro.run/allow-breaking-changes"
	// AnnotationDeletionPolicy on an instance, set to Orphan, spares every child.
	AnnotationDeletionPolicy = "weft.kro.run/deletion-policy"
	// AnnotationRevision pins an instance to a revision number.
	AnnotationRevision = "weft.kro.run/revision"
	// AnnotationVariant moves an instance to the variant of that name.
	AnnotationVariant = "weft.kro.run/variant"
	// AnnotationTakeover, set to approved, lets Weft change the children that kro left.
	AnnotationTakeover = "weft.kro.run/takeover"
	// AnnotationConfirmDelete lets stateful objects be deleted. On an instance it
	// lists KIND/NAME or KIND/NAME@UID, and on a definition resource ids.
	AnnotationConfirmDelete = "weft.kro.run/confirm-delete"
	// AnnotationRegenerate on an instance lists the resource ids whose lost objects may be made afresh, once.
	AnnotationRegenerate = "weft.kro.run/regenerate"
	// AnnotationAdopt on an instance lists, as KIND/NAME@UID, the unowned objects that it may take.
	AnnotationAdopt = "weft.kro.run/adopt"
	// AnnotationSkipHooks on an instance, set to true, lets its deletion go on without the runOn: Delete resources.
	AnnotationSkipHooks = "weft.kro.run/skip-hooks"
	// AnnotationAbandonCluster on an instance lists the kubeconfig Secrets whose clusters are given up.
	AnnotationAbandonCluster = "weft.kro.run/abandon-cluster"
	// AnnotationStateful on a CRD, true or false, says whether its objects hold data.
	AnnotationStateful = "weft.kro.run/stateful"
	// AnnotationAllowInstancesFrom on a Namespace lists the namespaces, or *, whose instances may reach into it.
	AnnotationAllowInstancesFrom = "weft.kro.run/allow-instances-from"
	// LabelShard on a definition names the controller that serves it. Children carry it too.
	LabelShard = "weft.kro.run/shard"
)

// Labels that Weft writes.
const (
	LabelOwned             = "kro.run/owned"
	LabelVersion           = "kro.run/kro-version"
	LabelDefinitionID      = "kro.run/resource-graph-definition-id"
	LabelDefinitionName    = "kro.run/resource-graph-definition-name"
	LabelInstanceID        = "kro.run/instance-id"
	LabelInstanceName      = "kro.run/instance-name"
	LabelInstanceNamespace = "kro.run/instance-namespace"
	LabelInstanceGroup     = "kro.run/instance-group"
	LabelInstanceVersion   = "kro.run/instance-version"
	LabelInstanceKind      = "kro.run/instance-kind"
	LabelNodeID            = "kro.run/node-id"
	LabelCollectionIndex   = "kro.run/collection-index"
	LabelCollectionSize    = "kro.run/collection-size"
	LabelManagedBy         = "app.kubernetes.io/managed-by"
	LabelApplySetID        = "applyset.kubernetes.io/id"
	LabelPartOf            = "applyset.kubernetes.io/part-of"
)

// AnnotationTooling names the tool that wrote an instance's ApplySet inventory.
const AnnotationTooling = "applyset.kubernetes.io/tooling"
