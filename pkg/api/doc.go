// Package api holds the types that Weft stores in a cluster, and the label
// keys, condition types and reasons that it writes.
//
// +kubebuilder:object:generate=true
// +groupName=kro.run
// +versionName=v1alpha1
package api

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion is where ResourceGraphDefinitions are served.
var GroupVersion = schema.GroupVersion{Group: "kro.run", Version: "v1alpha1"}

// Definitions is the resource of ResourceGraphDefinitions.
var Definitions = GroupVersion.WithResource("resourcegraphdefinitions")

// Revisions is the resource of GraphRevisions, which hold the accepted specs of definitions.
var Revisions = schema.GroupVersionResource{Group: "internal.kro.run", Version: "v1alpha1", Resource: "graphrevisions"}

// RevisionKind is the kind of a GraphRevision.
const RevisionKind = "GraphRevision"

// DefinitionKind is the kind of a ResourceGraphDefinition.
const DefinitionKind = "ResourceGraphDefinition"
