package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// The default limits on owners that make owners.
const (
	DefaultMaxDepth       = 16
	DefaultMaxDescendants = 10_000
)

// Nesting bounds the instances that come from one, since two definitions that make
// each other's instances would fill the cluster. It is safe for concurrent use.
type Nesting struct {
	MaxDepth, MaxDescendants int

	mu sync.Mutex
	// descendants has the ApplySet ids below each outermost owner, as far as this process serves them or has made them.
	descendants map[string]map[string]bool
}

// position is an owner's place among nested ones.
type position struct {
	root  string
	depth int
}

func (p position) String() string  { return p.root + " " + strconv.Itoa(p.depth) }
func (p position) below() position { return position{p.root, p.depth + 1} }

func positionOf(object *kube.Object) (position, bool) {
	root, text, _ := strings.Cut(object.Annotation(apply.AnnotationNesting), " ")
	depth, err := strconv.Atoi(text)
	return position{root, depth}, err == nil && depth > 0
}

func (p *pass) nesting() position {
	if own, nested := positionOf(p.owner.Object); nested {
		return own
	}
	return position{root: p.home.owner.ID}
}

// Saw counts an owner that exists, or stops counting one that has gone.
func (n *Nesting) Saw(kind schema.GroupKind, object *kube.Object, exists bool) {
	at, nested := positionOf(object)
	if !nested {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	id := apply.SetID(kind, object.Namespace, object.Name)
	if exists {
		n.add(at.root, id)
	} else if delete(n.descendants[at.root], id); len(n.descendants[at.root]) == 0 {
		delete(n.descendants, at.root)
	}
}

func (n *Nesting) add(root, id string) {
	if n.descendants[root] == nil {
		if n.descendants == nil {
			n.descendants = map[string]map[string]bool{}
		}
		n.descendants[strings.Clone(root)] = map[string]bool{}
	}
	n.descendants[root][id] = true
}

// admit counts an owner before it is created, so that concurrent passes cannot pass the limit together.
func (n *Nesting) admit(at position, id string) error {
	if at.depth > n.MaxDepth {
		return fmt.Errorf("it would be nested deeper than the limit of %d (--max-instance-depth); end the chain with includeWhen", n.MaxDepth)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.descendants[at.root][id] && len(n.descendants[at.root]) >= n.MaxDescendants {
		return fmt.Errorf("the outermost owner would have more descendants than the limit of %d (--max-instance-descendants)", n.MaxDescendants)
	}
	n.add(at.root, id)
	return nil
}

// admitNested returns an error if creating the child would pass a limit on nesting.
func (w writer) admitNested() error {
	if w.want.Nesting == "" || w.owner.Nesting == nil {
		return nil
	}
	if err := w.owner.Nesting.admit(w.nesting().below(), apply.SetID(w.want.Kind.GroupKind(), w.want.Namespace, w.want.Name)); err != nil {
		return fmt.Errorf("%s is not created: %w", w.want, err)
	}
	return nil
}

// parentOf returns the owner that an object's labels name, or nil.
func (c *cluster) parentOf(ctx context.Context, object *kube.Object) (*apply.Member, error) {
	set := object.Label(api.LabelPartOf)
	gvk := schema.GroupVersionKind{Group: object.Label(api.LabelInstanceGroup), Kind: object.Label(api.LabelInstanceKind)}
	if set == "" || gvk.Kind == "" {
		return nil, nil
	}
	kind, err := c.target.Kind(ctx, gvk)
	if errors.Is(err, graph.ErrUnknownKind) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// The label with the owner's name may be shortened, so the owner is found by its id.
	found, err := c.controller.List(ctx, kube.Ref{Resource: kind.Resource(), Namespace: object.Label(api.LabelInstanceNamespace)}, api.LabelApplySetID+"="+set)
	for _, candidate := range found {
		if parent := (apply.Member{Kind: kind, Object: candidate}); parent.SetID() == set {
			return &parent, nil
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("cannot find the %s that %s is nested in: %w", kind.Kind, object.Name, apply.Plain(err))
	}
	return nil, nil
}

// ancestorsOf returns the owners that an object is nested in, the nearest first.
func (c *cluster) ancestorsOf(ctx context.Context, object *kube.Object) (ancestors []apply.Member, err error) {
	for {
		parent, err := c.parentOf(ctx, object)
		// Anybody can write labels that go round in a circle.
		if parent == nil || slices.ContainsFunc(ancestors, func(seen apply.Member) bool { return seen.UID == parent.UID }) {
			return ancestors, err
		}
		ancestors, object = append(ancestors, *parent), parent.Object
	}
}

var errNotYetListed = errors.New("the outer instance does not list this one")

// verifiedAncestors returns the ApplySets that the owner is nested in. Whoever
// creates an instance can write its labels, so each outer one's status has to agree.
func (p *pass) verifiedAncestors(ctx context.Context) ([]string, error) {
	memory := p.owner.Memory
	if sets := locked(memory, func() []string { return memory.ancestors }); sets != nil {
		return sets, nil
	}
	ancestors, err := p.home.ancestorsOf(ctx, p.owner.Object)
	if err != nil {
		return nil, err
	}
	var sets []string
	inner := p.owner.Object
	for _, outer := range ancestors {
		if !outerLists(outer, inner) {
			return nil, errNotYetListed
		}
		sets, inner = append(sets, outer.SetID()), outer.Object
	}
	memory.update(func() { memory.ancestors = sets })
	return sets, nil
}

func outerLists(outer apply.Member, inner *kube.Object) bool {
	hash := record.UIDHash(inner.UID)
	return slices.ContainsFunc(report.Resources(outer.Object), func(entry api.ResourceStatus) bool { return strings.Contains(entry.UIDs, hash) })
}

// keptPolicies returns the value of record.Notes.Kept.
func (p *pass) keptPolicies(ctx context.Context, members []member, variant string) (kept []api.DeletionPolicy) {
	if _, nested := positionOf(p.owner.Object); !nested {
		return nil
	}
	for _, policy := range []api.DeletionPolicy{api.DeletionOrphan, api.DeletionProtect} {
		if slices.ContainsFunc(members, func(m member) bool {
			return (p.policyOf(ctx, m, variant) == policy || m.keeps(policy)) && (policy != api.DeletionProtect || !p.isConfirmed(m.UID))
		}) {
			kept = append(kept, policy)
		}
	}
	return kept
}

// keeps reports whether a member is a nested owner with a descendant of a policy.
func (m member) keeps(policy api.DeletionPolicy) bool {
	return m.IsOwner() && record.Keeps(m.Object, policy)
}

// heldBecause returns what a nested owner says if its deletion waits for one of some reasons, or "".
func (m member) heldBecause(reasons ...string) string {
	if !m.Deleting || !m.IsOwner() {
		return ""
	}
	for _, condition := range gjson.Get(m.JSON(), "status.conditions").Array() {
		if slices.Contains(reasons, condition.Get("reason").Str) && condition.Get("observedGeneration").Int() == m.Generation {
			return condition.Get("message").Str
		}
	}
	return ""
}
