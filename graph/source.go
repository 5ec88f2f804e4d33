package graph

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// Source is what a front end makes of its API object. Each part carries its
// place in that object's document, so that mistakes are reported where they were made.
type Source struct {
	// At is the place of the settings.
	At    Place
	Owner Owner
	// Common is always walked, and after it the first of Variants that fits.
	Common   Section
	Variants []Section
	Settings
	Dialect
}

// Owner describes the objects that the program is walked for.
type Owner struct {
	// Kind needs no Schema yet, since that may depend on the types of status.
	Kind Kind
	// Variable is the type of the variable schema. Without one, expressions cannot read the owner.
	Variable *cel.Schema
	// Spec supplies the defaults and enums of the owner's spec. It may be nil.
	Spec *apiextensionsv1.JSONSchemaProps
	// Sensitive has the owner's fields that are marked as secret. The step "*" is every item or value.
	Sensitive [][]string
}

// Section is a list of nodes, with the status fields that they feed.
type Section struct {
	// At is the place of a variant, or of the common nodes.
	At Place
	// Name and When are set only for a variant.
	Name, When string
	Nodes      []Node
	Status     runtime.RawExtension
	StatusAt   Place
}

// Node is one id, as it was written.
type Node struct {
	At Place
	api.Resource
	// Group says that the node only holds Nodes, in a scope of their own.
	Group bool
	Nodes []Node
}

// Settings hold for all nodes.
type Settings struct {
	Delimiters      api.Delimiters
	Readiness       api.Readiness
	DeletionPolicy  api.DeletionPolicy
	CrossNamespace  api.CrossNamespace
	OwnerReferences bool
	Propagation     api.MetadataPropagation
	DeleteWhen      []string
}

// Dialect has the rules in which front ends differ.
type Dialect struct {
	// CheckID checks an id or the name of an iterator. what says which it is.
	CheckID func(id, what string, at Place)
	// Choices lists the fields of which a node has one, and ReferenceField is the one for a reference.
	Choices, ReferenceField string
	// ReadyGates makes a node that is not ready hold back its readers. It always holds back those that list it in dependsOn.
	ReadyGates bool
	// ComputedKinds allows expressions in apiVersion and kind.
	ComputedKinds bool
	// SelectorsSpanNamespaces makes a selector without a namespace look in all.
	SelectorsSpanNamespaces bool
	// DefsRepeat allows forEach and readyWhen on a def.
	DefsRepeat bool
	// WaitReasons gives every wait a reason: WaitingForReadiness or DataPending, unless it has its own.
	WaitReasons bool
}
