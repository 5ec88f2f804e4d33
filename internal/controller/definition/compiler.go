package definition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/pkg/api"
)

// compilerKey tells apart the specs that need graphs of their own.
type compilerKey struct {
	hash, order string
	// acceptedBefore is as for Compile.
	acceptedBefore bool
}

// compilers are those of a definition's current spec and of its revisions.
type compilers struct {
	current *compiler
	// stored is by revision number.
	stored map[int64]*compiler
}

// of returns the compiler of a revision. One that this pass has issued is the current spec.
func (c compilers) of(r revision.Stored) *compiler { return cmp.Or(c.stored[r.Number], c.current) }

// compilersFor keeps the compilers that are still good, and drops those that
// nothing needs. An error says that one of them may have missed a change of a kind.
func (c *Controller) compilersFor(ctx context.Context, s *state, d snapshot) (graphs compilers, retry error) {
	kept := map[compilerKey]*compiler{}
	keep := func(key compilerKey, source func() *api.ResourceGraphDefinition) *compiler {
		if kept[key] == nil {
			next := &compiler{controller: c, interests: &s.interests, source: source, acceptedBefore: key.acceptedBefore}
			known := s.compilers[key]
			// What passed the rules for a new spec need not be compiled again once it is a revision.
			if asNew := s.compilers[compilerKey{hash: key.hash, order: key.order}]; asNew != nil && asNew.succeeded() {
				known = asNew
			}
			var err error
			kept[key], err = known.or(ctx, next)
			retry = errors.Join(retry, err)
		}
		return kept[key]
	}
	object, newest, current := d.object, d.history.Newest(), d.current()
	acceptedBefore := d.current() || d.servedByKro() || d.backup.Hash == d.hash
	graphs.current = keep(compilerKey{d.hash, revision.Order(d.rgd.Spec), acceptedBefore}, func() *api.ResourceGraphDefinition {
		rgd := &api.ResourceGraphDefinition{}
		_ = object.Decode(rgd) // load has decoded the same object
		if current && len(rgd.Spec.Schema.Imports) > 0 {
			rgd.Spec.Schema.Imports = newest.Definition().Spec.Schema.Imports // These are frozen.
		}
		return rgd
	})
	graphs.stored = map[int64]*compiler{}
	for _, r := range d.history {
		if r.Hash == d.hash && acceptedBefore {
			graphs.stored[r.Number] = graphs.current
		} else {
			graphs.stored[r.Number] = keep(compilerKey{r.Hash, r.Order, true}, r.Definition)
		}
	}
	s.compilers = kept
	return graphs, retry
}

// compiler compiles one spec when it is first needed. When a kind that the
// spec uses changes, another compiler takes its place.
type compiler struct {
	controller *Controller
	interests  *interests
	// source decodes the spec, which is far larger decoded than stored.
	source         func() *api.ResourceGraphDefinition
	acceptedBefore bool
	// earlier is the graph from before a kind changed. It serves if the spec no longer compiles.
	earlier *frontend.Definition

	mu     sync.Mutex
	result *compiled
}

// compiled is the result of a compilation.
type compiled struct {
	graph    *frontend.Definition
	err      error
	warnings []string
	kinds    catalog.Uses
}

// lacksKind reports whether the compilation asked for a kind that is not installed.
func (c compiled) lacksKind() bool {
	return slices.Contains(slices.Collect(maps.Values(c.kinds)), nil)
}

// Graph implements instance.Compiler.
func (c *compiler) Graph(ctx context.Context) (*frontend.Definition, error) {
	result := c.compile(ctx)
	if result.graph == nil && c.earlier != nil {
		return c.earlier, nil
	}
	return result.graph, result.err
}

func (c *compiler) compile(ctx context.Context) compiled {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.result != nil {
		return *c.result
	}
	rgd := c.source()
	started := time.Now()
	lookups := c.controller.Catalog.Lookups(ctx, c.interests.add)
	g, diagnostics := Compile(rgd, c.acceptedBefore, lookups, c.controller.Limits)
	result := compiled{graph: g, kinds: lookups.Uses}
	var mistakes []string
	for _, diagnostic := range diagnostics {
		lookups.Failed = lookups.Failed || diagnostic.Code == graph.CodeKindLookup
		if diagnostic.Warning {
			result.warnings = append(result.warnings, diagnostic.String())
		} else {
			mistakes = append(mistakes, diagnostic.String())
		}
	}
	metrics := c.controller.Metrics
	metrics.BuildSeconds.Observe(time.Since(started).Seconds())
	metrics.Builds.WithLabelValues(rgd.Name).Inc()
	if g == nil {
		metrics.BuildErrors.WithLabelValues(rgd.Name).Inc()
		result.err = errors.New(strings.Join(mistakes, "\n"))
	}
	if lookups.Failed {
		return compiled{err: fmt.Errorf("%w: %s", owners.ErrLookup, strings.Join(mistakes, "\n"))}
	}
	c.result = &result
	return result
}

// cached returns the result if the spec has been compiled, and otherwise nil.
func (c *compiler) cached() *compiled {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.result
}

func (c *compiler) succeeded() bool {
	result := c.cached()
	return result != nil && result.graph != nil
}

// or returns the compiler itself, or its successor if it is nil or a kind that it used has changed.
func (c *compiler) or(ctx context.Context, successor *compiler) (*compiler, error) {
	if c == nil {
		return successor, nil
	}
	result := c.cached()
	if result == nil {
		return c, nil
	}
	if changed, err := c.controller.Catalog.HasChanged(ctx, result.kinds); !changed {
		return c, err
	}
	successor.earlier, _ = c.Graph(ctx)
	return successor, nil
}
