package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/suggest"
)

// An aggregated API that hangs must not hold its callers for long.
const discoveryTimeout = 10 * time.Second

// search is one look-up, under its group's lock.
type search struct {
	*Catalog
	group  *group
	wanted schema.GroupVersionKind
	// others are the kinds that it came across, for a suggestion.
	others []schema.GroupVersionKind
}

func (s *search) run(ctx context.Context) (graph.Kind, bool, error) {
	if kind, found, err := s.amongCRDs(ctx); found || err != nil {
		return kind, found, err
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return s.inDiscovery(ctx)
}

func (s *search) unknown() error {
	name := s.wanted.GroupKind().String()
	if s.wanted.Version != "" {
		name = s.wanted.Kind + " of " + s.wanted.GroupVersion().String()
	}
	var names []string
	for _, other := range s.others {
		if other.Kind == s.wanted.Kind {
			return fmt.Errorf("kind %s is %w; the cluster serves it as %s", name, graph.ErrUnknownKind, other.GroupVersion())
		}
		names = append(names, other.Kind)
	}
	if closest := suggest.Closest(s.wanted.Kind, names); closest != "" {
		return fmt.Errorf("kind %s is %w; did you mean %s?", name, graph.ErrUnknownKind, closest)
	}
	return fmt.Errorf("kind %s is %w; install its CRD, or correct apiVersion and kind", name, graph.ErrUnknownKind)
}

// customKind is what is kept of a CRD.
type customKind struct {
	uid             types.UID
	generation      int64
	resourceVersion string
	established     bool
	// versions has the served ones, the storage version first. Only a kind that was asked for has schemas.
	versions []graph.Kind
}

func (s *search) amongCRDs(ctx context.Context) (graph.Kind, bool, error) {
	candidates := slices.DeleteFunc(s.crds.List(), func(crd *kube.Object) bool {
		_, group, _ := strings.Cut(crd.Name, ".")
		return group != s.wanted.Group
	})
	for name := range s.group.crds {
		if s.CRD(name) == nil {
			delete(s.group.crds, name)
		}
	}
	// Metadata does not say which kind a CRD defines, but its name nearly always does.
	singular := strings.ToLower(s.wanted.Kind)
	slices.SortFunc(candidates, func(a, b *kube.Object) int {
		return cmp.Or(commonPrefix(b.Name, singular)-commonPrefix(a.Name, singular), len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name))
	})
	for _, candidate := range candidates {
		custom, err := s.read(ctx, candidate)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return graph.Kind{}, false, err
		}
		if !custom.established {
			continue
		}
		for _, kind := range custom.versions {
			if kind.Kind == s.wanted.Kind && cmp.Or(s.wanted.Version, kind.Version) == kind.Version {
				return kind, true, nil
			}
			s.others = append(s.others, kind.GroupVersionKind)
		}
	}
	return graph.Kind{}, false, nil
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (s *search) read(ctx context.Context, metadata *kube.Object) (*customKind, error) {
	if known := s.group.crds[metadata.Name]; known != nil && known.uid == metadata.UID && known.generation >= metadata.Generation &&
		(known.established || known.resourceVersion == metadata.ResourceVersion) &&
		!slices.ContainsFunc(known.versions, func(kind graph.Kind) bool { return kind.Kind == s.wanted.Kind && kind.Schema == nil }) {
		return known, nil
	}
	object, err := s.client.Get(ctx, kube.RefTo(CRDs, metadata))
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := object.Decode(crd); err != nil {
		return nil, err
	}
	custom := &customKind{uid: crd.UID, generation: crd.Generation, resourceVersion: crd.ResourceVersion, established: apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established)}
	for _, version := range crd.Spec.Versions {
		kind, served := kinds.FromCRD(crd, version.Name)
		kind.Describer = storedCRD{s.Catalog, crd.Name}
		if kind.Kind != s.wanted.Kind {
			kind.Schema = nil
		}
		switch {
		case !served || !version.Served:
		case version.Storage:
			custom.versions = slices.Insert(custom.versions, 0, kind)
		default:
			custom.versions = append(custom.versions, kind)
		}
	}
	s.group.crds[crd.Name] = custom
	return custom, nil
}

// servedVersion is one version of a built-in or aggregated API.
type servedVersion struct {
	resources []metav1.APIResource
	schemas   map[string]*cel.Schema
}

func (s *search) inDiscovery(ctx context.Context) (graph.Kind, bool, error) {
	if !s.mayBeInDiscovery() {
		return graph.Kind{}, false, nil
	}
	versions := []string{s.wanted.Version}
	if s.wanted.Version == "" {
		var err error
		if versions, err = s.servedVersions(ctx); err != nil {
			return graph.Kind{}, false, err
		}
	}
	for _, version := range versions {
		groupVersion := schema.GroupVersion{Group: s.wanted.Group, Version: version}
		served, err := s.servedVersion(ctx, groupVersion)
		if err != nil {
			return graph.Kind{}, false, err
		}
		for _, resource := range served.resources {
			if resource.Kind != s.wanted.Kind {
				s.others = append(s.others, groupVersion.WithKind(resource.Kind))
				continue
			}
			kind := graph.Kind{GroupVersionKind: groupVersion.WithKind(resource.Kind), Plural: resource.Name, Namespaced: resource.Namespaced}
			if served.schemas[kind.Kind] == nil {
				served.schemas[kind.Kind], err = s.schemaOf(ctx, kind.GroupVersionKind)
			}
			kind.Schema, kind.Describer = served.schemas[kind.Kind], published{s.Catalog}
			return kind, true, err
		}
	}
	return graph.Kind{}, false, nil
}

// mayBeInDiscovery is false for a group that only CRDs serve. Discovery lags
// behind those, and would show a kind that has just gone.
func (s *search) mayBeInDiscovery() bool {
	// The group of APIServices has none itself. And we may lack the right to list these.
	if _, builtin := kinds.Builtin(s.wanted); builtin || s.wanted.Group == apiServices.Group || s.crds.Err() != nil || s.services.Err() != nil {
		return true
	}
	return slices.ContainsFunc(s.services.List(), func(service *kube.Object) bool {
		_, group, _ := strings.Cut(service.Name, ".")
		return group == s.wanted.Group && service.Label("kube-aggregator.kubernetes.io/automanaged") != "true"
	})
}

func (s *search) servedVersions(ctx context.Context) ([]string, error) {
	if s.wanted.Group == "" {
		return []string{"v1"}, nil
	}
	if s.group.versions == nil {
		var group metav1.APIGroup
		if err := s.discovery.RESTClient().Get().AbsPath("/apis", s.wanted.Group).Do(ctx).Into(&group); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		s.group.versions = []string{}
		for _, version := range group.Versions {
			s.group.versions = append(s.group.versions, version.Version)
		}
	}
	return s.group.versions, nil
}

func (s *search) servedVersion(ctx context.Context, groupVersion schema.GroupVersion) (*servedVersion, error) {
	if served := s.group.served[groupVersion.Version]; served != nil {
		return served, nil
	}
	served := &servedVersion{schemas: map[string]*cel.Schema{}}
	list, err := s.discovery.ServerResourcesForGroupVersionWithContext(ctx, groupVersion.String())
	if err == nil {
		// Neither a subresource nor a kind that cannot be listed, such as a review, can be part of a graph.
		served.resources = slices.DeleteFunc(list.APIResources, func(resource metav1.APIResource) bool {
			return strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list")
		})
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	s.group.served[groupVersion.Version] = served
	return served, nil
}

// schemaOf prefers the embedded schema, which saves megabytes of OpenAPI,
// unless the server is newer and may have fields that it lacks.
func (s *search) schemaOf(ctx context.Context, gvk schema.GroupVersionKind) (*cel.Schema, error) {
	if kind, builtin := kinds.Builtin(gvk); builtin {
		if server, err := s.serverVersion(ctx); err != nil || !server.GreaterThan(version.MustParse(openapi.KubernetesVersion)) {
			return kind.Schema, err
		}
	}
	root := "/openapi/v3/apis"
	if gvk.Group == "" {
		root = "/openapi/v3/api"
	}
	document, err := s.discovery.RESTClient().Get().AbsPath(root, gvk.Group, gvk.Version).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if found, err := openapi.FromDocument(document, gvk); err == nil {
		return found, nil
	}
	// An aggregated API need not publish a schema.
	return openapi.Object(&apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}), nil
}

// serverVersion returns the server's major and minor version.
func (c *Catalog) serverVersion(ctx context.Context) (*version.Version, error) {
	if known := c.version.Load(); known != nil {
		return known, nil
	}
	info, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	server, err := version.ParseMajorMinor(info.GitVersion)
	if err != nil {
		return nil, err
	}
	c.version.Store(server)
	return server, nil
}
