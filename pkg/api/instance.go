package api

// InstanceStatus is the part of an instance's status that Weft writes beside
// the fields of the definition's author.
type InstanceStatus struct {
	State              InstanceState `json:"state,omitempty"`
	ObservedGeneration int64         `json:"observedGeneration,omitempty"`
	Conditions         []Condition   `json:"conditions,omitempty"`
	Graph              *GraphStatus  `json:"graph,omitempty"`
}

// InstanceState sums up an instance.
type InstanceState string

// The states of an instance.
const (
	InstanceActive     InstanceState = "ACTIVE"
	InstanceInProgress InstanceState = "IN_PROGRESS"
	InstanceError      InstanceState = "ERROR"
	InstanceDeleting   InstanceState = "DELETING"
)

// GraphStatus shows each resource of an instance, in the order they are applied.
type GraphStatus struct {
	Revision  int64            `json:"revision,omitempty"`
	Variant   string           `json:"variant,omitempty"`
	Resources []ResourceStatus `json:"resources,omitempty"`
	// Record is a copy of what Weft keeps in an annotation, which kubectl replace drops.
	Record string `json:"record,omitempty"`
}

// ResourceStatus shows one resource id of an instance.
type ResourceStatus struct {
	ID         string `json:"id"`
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Name       string `json:"name,omitempty"`
	// Namespace is set only when it is not the instance's own.
	Namespace string `json:"namespace,omitempty"`
	// Cluster names the kubeconfig Secret of a resource in another cluster.
	Cluster string `json:"cluster,omitempty"`
	// Count and Ready are set for a collection.
	Count   *int32        `json:"count,omitempty"`
	Ready   *int32        `json:"ready,omitempty"`
	State   ResourceState `json:"state"`
	Message string        `json:"message,omitempty"`
	// UIDs has short hashes of each child's name and uid, by which a child that has lost its labels is still known.
	UIDs string `json:"uids,omitempty"`
	// ReadyAt identifies the last rendering at which the resource was ready. It is
	// set only for a resource whose readiness holds back dependents.
	ReadyAt string `json:"readyAt,omitempty"`
}

// ResourceState sums up one resource of an instance.
type ResourceState string

// The states of a resource.
const (
	ResourceReady    ResourceState = "Ready"
	ResourceWaiting  ResourceState = "Waiting"
	ResourceFailed   ResourceState = "Failed"
	ResourceExcluded ResourceState = "Excluded"
	ResourceDeleting ResourceState = "Deleting"
)
