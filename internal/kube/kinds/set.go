package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"example.com/weft/graph"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/suggest"
)

// Set is a graph.Catalog of the built-in kinds and of added CRDs. The zero value
// is ready, and it is safe for concurrent use.
type Set struct {
	mu   sync.Mutex
	crds map[schema.GroupKind]*entry
}

type entry struct {
	load func() (*apiextensionsv1.CustomResourceDefinition, error)
	// versions caches a graph.Kind for each version's name.
	versions sync.Map
}

// Add adds a CRD, in place of any earlier one for its kind.
func (s *Set) Add(crd *apiextensionsv1.CustomResourceDefinition) {
	s.AddLazy(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind},
		func() (*apiextensionsv1.CustomResourceDefinition, error) { return crd, nil })
}

// AddLazy adds a CRD that is loaded once, when its kind is first asked for.
func (s *Set) AddLazy(kind schema.GroupKind, load func() (*apiextensionsv1.CustomResourceDefinition, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.crds == nil {
		s.crds = map[schema.GroupKind]*entry{}
	}
	s.crds[kind] = &entry{load: sync.OnceValues(load)}
}

func (s *Set) entry(kind schema.GroupKind) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.crds[kind]
}

// CRD returns the CRD that was added for a kind, or nil.
func (s *Set) CRD(kind schema.GroupKind) (*apiextensionsv1.CustomResourceDefinition, error) {
	if e := s.entry(kind); e != nil {
		return e.load()
	}
	return nil, nil
}

// Kind implements graph.Catalog. For a kind that it lacks, the error names a near one.
func (s *Set) Kind(gvk schema.GroupVersionKind) (graph.Kind, error) {
	if kind, ok := Builtin(gvk); ok {
		return kind, nil
	}
	if e := s.entry(gvk.GroupKind()); e != nil {
		if kind, ok := e.versions.Load(gvk.Version); ok {
			return kind.(graph.Kind), nil
		}
		crd, err := e.load()
		if err != nil {
			return graph.Kind{}, err
		}
		if kind, ok := FromCRD(crd, gvk.Version); ok {
			e.versions.Store(gvk.Version, kind)
			return kind, nil
		}
	}
	err := fmt.Errorf("kind %s of %s is %w", gvk.Kind, gvk.GroupVersion(), graph.ErrUnknownKind)
	if hint := s.Hint(gvk); hint != "" {
		err = fmt.Errorf("%w; %s", err, hint)
	}
	return graph.Kind{}, err
}

// Hint asks whether a near kind or apiVersion was meant. It is empty if none is near.
func (s *Set) Hint(gvk schema.GroupVersionKind) string {
	groups := map[string][]string{} // by kind
	s.mu.Lock()
	for kind := range s.crds {
		groups[kind.Kind] = append(groups[kind.Kind], kind.Group)
	}
	s.mu.Unlock()
	for _, kind := range openapi.BuiltinKinds() {
		groups[kind.Kind] = append(groups[kind.Kind], kind.Group)
	}
	inGroup := slices.DeleteFunc(slices.Collect(maps.Keys(groups)), func(kind string) bool {
		return !slices.Contains(groups[kind], gvk.Group)
	})

	if found := groups[gvk.Kind]; len(found) > 0 {
		group := slices.Min(found)
		if slices.Contains(found, gvk.Group) {
			group = gvk.Group
		}
		if apiVersion := s.newest(schema.GroupKind{Group: group, Kind: gvk.Kind}); apiVersion != "" {
			return fmt.Sprintf("did you mean apiVersion %s?", apiVersion)
		}
	}
	if near := suggest.Closest(gvk.Kind, inGroup); near != "" {
		return fmt.Sprintf("did you mean kind %s?", near)
	}
	for _, kind := range slices.Sorted(maps.Keys(groups)) {
		if kind != gvk.Kind && strings.EqualFold(kind, gvk.Kind) {
			return fmt.Sprintf("did you mean kind %s of %s?", kind, s.newest(schema.GroupKind{Group: slices.Min(groups[kind]), Kind: kind}))
		}
	}
	return ""
}

// newest returns the most stable apiVersion in which a kind is served, or "".
func (s *Set) newest(kind schema.GroupKind) string {
	best := ""
	consider := func(name string) {
		if version.CompareKubeAwareVersionStrings(name, cmp.Or(best, name)) >= 0 {
			best = name
		}
	}
	for _, builtin := range openapi.BuiltinKinds() {
		if builtin.GroupKind() == kind {
			consider(builtin.Version)
		}
	}
	// A CRD that cannot be read has nothing to suggest.
	if crd, err := s.CRD(kind); err == nil && crd != nil {
		for _, v := range crd.Spec.Versions {
			if v.Served {
				consider(v.Name)
			}
		}
	}
	if best == "" {
		return ""
	}
	return kind.WithVersion(best).GroupVersion().String()
}
