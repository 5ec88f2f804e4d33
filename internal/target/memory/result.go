package memory

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/pkg/api"
)

// Gone is the state of an owner whose deletion has ended.
const Gone api.InstanceState = "GONE"

// Result is the state in which the outermost owner came to rest.
type Result struct {
	// Outcome has the state and the message of the whole pass, and not only of its walk. Its Resources include those of nested owners.
	*graph.Outcome
	// Status is the owner's whole status.
	Status map[string]any
	// Children are in the order in which they are applied, with those of a nested owner after that owner.
	Children []*Child
	// Released has the ids of the resources that have left an object behind, which nobody manages.
	Released []string
	// Assumed names the values that World.AssumeReady has made up.
	Assumed []string
	// Changes has what the owner's own passes did in this run, and what the last of them left for later.
	Changes []engine.Change
	// Last is the result of its last pass.
	Last engine.Result
}

// Child is an object that an owner has made, or the fields that a patch puts on somebody else's.
type Child struct {
	graph.Child
	// Manifest is as the controller applies it, but for its list of fields. Live is the whole object as a cluster then holds it.
	Manifest, Live map[string]any
}

// remember keeps what a Result needs of a pass. One over a deleted or a suspended owner renders nothing.
func (w *World) remember(o *owner, result engine.Result) {
	o.last = result
	o.changes = append(slices.DeleteFunc(o.changes, func(change engine.Change) bool { return change.When != engine.Done || o != w.root }), result.Changes...)
	if result.Outcome != nil {
		o.walked = *result.Outcome
	} else if result.Resources != nil {
		o.walked.Resources = nil
		for _, entry := range result.Resources {
			o.walked.Resources = append(o.walked.Resources, graph.Result{ResourceStatus: entry})
		}
	}
	if o.rendered == nil {
		o.rendered, o.patched = map[graph.Identity]graph.Child{}, map[patchKey]graph.Child{}
	}
	for _, child := range result.Children {
		if !child.Patch {
			o.rendered[child.Identity()] = child
		} else if w.isPatchedWith(child) {
			o.patched[patchKey{child.ID, child.Identity()}] = child
		}
	}
	for _, change := range result.Changes {
		if change.Action == engine.Release && change.When == engine.Done {
			id := apply.Member{Kind: change.Kind, Object: change.Before}.Identity()
			id.Cluster = change.Cluster
			w.released[id] = o.prefix + change.ID
		}
	}
}

func (w *World) isPatchedWith(patch graph.Child) bool {
	c, id := w.locate(patch.Identity())
	for _, contribution := range c.patches[id] {
		if reflect.DeepEqual(contribution.Body, patch.Object) {
			return true
		}
	}
	return false
}

func (w *World) result() *Result {
	root := w.root
	outcome := root.walked
	outcome.State, outcome.Reason, outcome.Message, outcome.Resources = root.verdict.State, root.verdict.Reason, root.verdict.Message, nil
	result := &Result{Outcome: &outcome, Status: root.status, Changes: root.changes, Last: root.last, Assumed: slices.Compact(slices.Sorted(slices.Values(w.assumed)))}
	if root.gone {
		outcome.State, outcome.Reason, outcome.Message, result.Status = Gone, "", "", nil
	} else {
		w.collect(root, result)
	}
	for released, resource := range w.released {
		if c, id := w.locate(released); c.applied[id] != nil && c.applied[id].set == "" {
			result.Released = append(result.Released, resource)
		}
	}
	slices.Sort(result.Released)
	return result
}

// collect adds the resources and the children of an owner, and of those nested in it.
func (w *World) collect(o *owner, into *Result) {
	for _, resource := range o.walked.Resources {
		resource.ID = o.prefix + resource.ID
		into.Resources = append(into.Resources, resource)
	}
	for _, child := range w.childrenOf(o) {
		c, id := w.locate(child.Identity())
		live, _ := c.fields(id) // The last pass has reported a stand-in that fails.
		own := &Child{Child: child, Manifest: child.Object, Live: apply.HideMarks(live)}
		own.ID, into.Children = o.prefix+child.ID, append(into.Children, own)
		if child.Patch {
			continue
		}
		if own.Manifest = c.applied[id].manifest; c.applied[id].owner != nil {
			w.collect(c.applied[id].owner, into)
		}
	}
}

func (w *World) childrenOf(o *owner) []graph.Child {
	children := slices.DeleteFunc(slices.Collect(maps.Values(o.patched)), func(patch graph.Child) bool { return !w.isPatchedWith(patch) })
	for c, set := range o.sets {
		for id := range c.sets[set] {
			object := c.applied[id]
			child := graph.Child{Kind: object.kind, Cluster: c.ref, Namespace: id.Namespace, Name: id.Name}
			if rendered, found := o.rendered[child.Identity()]; found {
				child = rendered
			}
			child.ID = object.node
			children = append(children, child)
		}
	}
	order := map[string]int{}
	for n, resource := range o.walked.Resources {
		order[resource.ID] = n
	}
	slices.SortFunc(children, func(a, b graph.Child) int {
		return cmp.Or(cmp.Compare(order[a.ID], order[b.ID]), cmp.Compare(a.Index, b.Index), compareIdentities(a.Identity(), b.Identity()))
	})
	return children
}
