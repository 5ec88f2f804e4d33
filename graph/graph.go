// Package graph compiles a set of resources that read each other, and walks the
// result for one owner.
//
// A front end describes its API object as a Source. Compile checks that against
// the schemas of the kinds that it names, and gives an immutable Program.
// Program.Walk renders each resource after those that it reads, hands it to a
// Cluster, and reports what is ready, waiting or failed. The package does no
// I/O, so the controller and the offline commands run the same code.
package graph

import (
	"slices"
	"time"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"example.com/weft/pkg/api"
)

// Program is a compiled source. It is immutable and safe for concurrent use.
type Program struct {
	kind   Kind
	limits Limits
	// readsOwner says that the variable schema is the owner.
	readsOwner bool
	// written is the part of the spec's schema that leads to a default or an enum, or nil.
	written *structuralschema.Structural

	// nodes has the common resources in order, then those of each variant.
	nodes []*node
	// ranked has them by the length of their longest chain of dependencies, and then as in nodes.
	ranked   []*node
	common   *part
	variants []*part

	deleteWhen       []*expression
	deleteWhenDigest string
	statusFields     []string
	inputs           secretInputs

	readiness       api.Readiness
	crossNamespace  api.CrossNamespace
	readyGates      bool
	waitReasons     bool
	ownerReferences bool
	propagation     api.MetadataPropagation
}

// part is the common part of a program, or one variant.
type part struct {
	// name is empty for the common part.
	name  string
	when  *expression
	names *names
	// nodes is in order.
	nodes []*node
	// insists has the resources that this part uses without calling present().
	insists map[*node]bool

	status        *tree
	conditions    []*tree
	ownConditions bool
}

// node is one compiled resource.
type node struct {
	// Resource is without Dependencies, which come from edges.
	Resource
	// index is the place in Program.nodes, and rank that in Program.ranked.
	index, rank int
	edges       []*edge
	dependents  []*node

	// body is the template, the patch, the def, or the metadata of the reference.
	body *tree
	// typeMeta has apiVersion and kind if they are computed, and cluster the fields of kubeconfigSecret.
	typeMeta, cluster *tree
	includeWhen       []*expression
	dimensions        []dimension

	readyWhen    []*expression
	failedWhen   []failureRule
	readyTimeout time.Duration

	// deletion is nil if the author stated no policy.
	deletion  *tree
	ignore    []FieldPath
	passwords map[string]int
	seeded    []string
	// allNamespaces is set for a selector that looks beyond one namespace.
	allNamespaces bool

	// sensitive is set for a Secret, and for what is computed from a secret value.
	sensitive bool
	// read says that some expression reads this resource, and probed that one calls present() on it.
	read, probed bool
	// awaited says that its readiness can hold back another resource.
	awaited bool
	// live is unset for a def that follows from the instance alone.
	live bool
}

// edge leads from a resource to one that it depends on.
type edge struct {
	to *node
	// reads is unset for an edge that only dependsOn makes, and listed is set if dependsOn has it.
	reads, listed bool
	// guarded says that the resource calls present() on the other.
	guarded bool
	fields  []string
}

// dimension is one entry of forEach.
type dimension struct {
	name string
	list *expression
}

// Role says what a resource does.
type Role string

// The roles of a resource.
const (
	RoleTemplate  Role = "template"
	RoleReference Role = "reference"
	RoleDef       Role = "def"
	RolePatch     Role = "patch"
)

// Resource describes one resource id of a definition.
type Resource struct {
	// ID follows those of the groups around it, with slashes. Variant is empty for a common resource.
	ID, Variant string
	Role        Role
	// Kind is zero for a def, and has only a GroupVersionKind if NotInstalled.
	// With ComputedKind it is zero too, and only a walk finds it out.
	Kind         Kind
	ComputedKind bool
	// Collection is set for forEach, and for a reference by selector.
	Collection bool
	// Conditional says that it, or something it depends on, has includeWhen or forEach.
	Conditional  bool
	NotInstalled bool
	// SecretName says that its name or namespace is computed from a Secret's data.
	SecretName bool
	// Remote says that its objects are in another cluster. Hook is as in Child.
	Remote, Hook bool
	// Wave is as in Child.
	Wave int

	// The policies are as written, and Deletion may be an expression. The
	// definition's deletionPolicy stands in for a template's that is unset.
	Deletion api.DeletionPolicy
	Adoption api.AdoptionPolicy
	Update   api.UpdatePolicy

	Dependencies []Dependency
}

// Dependency is a resource that another needs. It is common, or of the same variant.
type Dependency struct {
	ID string
	// Fields are the sorted paths that are read from it. There are none for
	// dependsOn, or when only the whole is read.
	Fields []string
}

// Kind returns the kind that the definition defines, with the schema of a whole instance.
func (g *Program) Kind() Kind { return g.kind }

// Resources returns the common resources in order, then those of each variant.
func (g *Program) Resources() []Resource {
	resources := make([]Resource, len(g.nodes))
	for i, n := range g.nodes {
		resources[i] = n.Resource
		for _, e := range n.edges {
			resources[i].Dependencies = append(resources[i].Dependencies, Dependency{ID: e.to.ID, Fields: slices.Clone(e.fields)})
		}
	}
	return resources
}

// Order returns the ids of Resources. Those of a variant are written variant/id.
func (g *Program) Order() []string {
	var order []string
	for _, n := range g.nodes {
		order = append(order, qualify(n.Variant, n.ID))
	}
	return order
}

// Dependents returns the resources that have dependencies, named as in Order.
func (g *Program) Dependents() []api.Dependent {
	var dependents []api.Dependent
	for _, n := range g.nodes {
		if len(n.edges) == 0 {
			continue
		}
		dependent := api.Dependent{ID: qualify(n.Variant, n.ID)}
		for _, e := range n.edges {
			dependent.Dependencies = append(dependent.Dependencies, api.Dependency{ID: qualify(e.to.Variant, e.to.ID)})
		}
		dependents = append(dependents, dependent)
	}
	return dependents
}

// Variants returns the names of the variants, as declared.
func (g *Program) Variants() []string {
	var names []string
	for _, v := range g.variants {
		names = append(names, v.name)
	}
	return names
}

// DeleteWhen identifies the program's deleteWhen. It is empty if there is none.
func (g *Program) DeleteWhen() string { return g.deleteWhenDigest }

// DefinesStatus reports whether the author defines this top-level status field,
// in the schema or in any variant.
func (g *Program) DefinesStatus(field string) bool { return slices.Contains(g.statusFields, field) }

func (g *Program) variant(name string) *part {
	for _, v := range g.variants {
		if v.name == name {
			return v
		}
	}
	return nil
}

func qualify(variant, id string) string {
	if variant == "" {
		return id
	}
	return variant + "/" + id
}

func isSecret(kind Kind) bool { return kind.Group == "" && kind.Kind == "Secret" }

// writes reports whether the resource is handed to Cluster.Apply.
func (n *node) writes() bool { return n.Role == RoleTemplate || n.Role == RolePatch }

// metadata returns the compiled name, namespace and selector. It is nil for a def.
func (n *node) metadata() *tree {
	switch {
	case n.writes():
		return n.body.child("metadata")
	case n.Role == RoleReference:
		return n.body
	}
	return nil
}

// identityTrees returns all that decides which object an item is. Some are nil.
func (n *node) identityTrees() []*tree {
	return []*tree{n.metadata().child("name"), n.metadata().child("namespace"), n.cluster, n.typeMeta}
}

// isOwner reports whether a variable is the one that holds the owner.
func (g *Program) isOwner(variable string) bool { return g.readsOwner && variable == instanceName }
