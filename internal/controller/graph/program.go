package graph

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/pkg/api"
)

// programs lets Graphs with equal specs share one compilation.
type programs struct {
	mu     sync.Mutex
	bySpec map[specKey]*program
}

type specKey struct {
	hash [sha256.Size]byte
	// acceptedBefore says that kro or Weft has served this very spec, so that rules which are newer do not refuse it.
	acceptedBefore bool
}

// program is one spec. It is compiled when it is first needed, and again when a kind that it uses has changed.
type program struct {
	key specKey
	// users belongs to the lock of programs.
	users int
	// groups has the API groups whose changes concern it, or anyGroup if it computes a kind.
	groups sync.Map

	mu     sync.Mutex
	result *compiled
}

const anyGroup = "*"

// compiled has either a program or an error.
type compiled struct {
	*graph.Program
	err      error
	warnings string
	uses     catalog.Uses
}

// exchange gives up a program, which may be nil, for that of a key.
func (s *programs) exchange(old *program, key specKey) *program {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySpec[key] == nil {
		s.bySpec[key] = &program{key: key}
	}
	next := s.bySpec[key]
	next.users++
	s.leave(old)
	return next
}

func (s *programs) release(p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leave(p)
}

func (s *programs) leave(p *program) {
	if p == nil {
		return
	}
	if p.users--; p.users == 0 {
		delete(s.bySpec, p.key)
	}
}

func (p *program) uses(group string) bool {
	if p == nil {
		return false
	}
	_, named := p.groups.Load(group)
	_, computed := p.groups.Load(anyGroup)
	return named || computed
}

// compile returns the program of a Graph.
func (h *handler) compile(ctx context.Context, object *kube.Object, acceptedBefore bool) compiled {
	key := specKey{sha256.Sum256([]byte(gjson.Get(object.JSON(), "spec").Raw)), acceptedBefore}
	p := h.program.Load()
	// What passed the rules for a new spec need not be compiled again once it is accepted.
	if p == nil || p.key.hash != key.hash {
		p = h.programs.exchange(p, key)
		h.program.Store(p)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.result != nil {
		changed, err := h.Catalog.HasChanged(ctx, p.result.uses)
		if err != nil {
			return compiled{err: fmt.Errorf("%w: %w", owners.ErrLookup, err)}
		}
		if !changed {
			return *p.result
		}
	}
	result := h.build(ctx, p, object)
	if !errors.Is(result.err, owners.ErrLookup) {
		p.result = &result
	}
	return result
}

func (c *controller) build(ctx context.Context, p *program, object *kube.Object) compiled {
	var source struct {
		Spec api.GraphSpec `json:"spec"`
	}
	if err := object.Decode(&source); err != nil {
		return compiled{err: fmt.Errorf("spec cannot be read: %w", err)}
	}
	compile := frontend.CompileGraph
	if p.key.acceptedBefore {
		compile = frontend.CompileAcceptedGraph
	}
	started := time.Now()
	lookups := c.Catalog.Lookups(ctx, func(group string) { p.groups.Store(group, true) })
	built, diagnostics := compile(&api.Graph{Spec: source.Spec}, lookups, c.Limits)
	c.Metrics.BuildSeconds.Observe(time.Since(started).Seconds())

	var mistakes, warnings []string
	for _, diagnostic := range diagnostics {
		if diagnostic.Warning {
			warnings = append(warnings, diagnostic.String())
		} else {
			mistakes = append(mistakes, diagnostic.String())
		}
	}
	switch {
	case lookups.Failed:
		return compiled{err: fmt.Errorf("%w: %s", owners.ErrLookup, strings.Join(mistakes, "\n"))}
	case built == nil:
		return compiled{err: errors.New(strings.Join(mistakes, "\n")), uses: lookups.Uses}
	}
	if slices.ContainsFunc(built.Resources(), func(r graph.Resource) bool { return r.ComputedKind }) {
		p.groups.Store(anyGroup, true)
	}
	return compiled{Program: built, warnings: strings.Join(warnings, "\n"), uses: lookups.Uses}
}
