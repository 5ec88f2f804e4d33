// Package instance is the controller of the instances of every definition.
//
// Package owners runs its passes. This one adds what a Graph does not have: it
// finds the revision that serves an instance, writes the author's status fields
// beside our own, and tells a rollout where each instance stands.
package instance

import (
	"sync/atomic"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Reconciler serves the instances of the definitions that it is given.
type Reconciler struct {
	Owners *owners.Reconciler
	// DefaultAccount holds where a definition states none.
	DefaultAccount string
}

// Served is the instances of one definition.
type Served struct {
	*owners.Served
	definition     atomic.Pointer[Definition]
	defaultAccount string
	changed        func(urgent bool)
}

// Serve starts to serve the instances of a definition. It calls changed, which
// must not block, when one of them comes, goes or makes progress, and with
// urgent set when Served.Err may have changed.
func (r *Reconciler) Serve(definition *Definition, changed func(urgent bool)) *Served {
	s := &Served{defaultAccount: r.DefaultAccount, changed: changed}
	s.definition.Store(definition)
	s.Served = r.Owners.Serve(owners.Kind{
		Kind: definition.Kind, Name: definition.Name, Finalizer: api.Finalizer, Changed: changed,
		NewHandler: func() owners.Handler { return &handler{Served: s} },
	})
	return s
}

// Update serves the instances from a newer state of their definition.
func (s *Served) Update(definition *Definition) {
	if !s.definition.Swap(definition).equal(definition) {
		s.WakeAll(func(*kube.Object) dynamiccontroller.Priority { return dynamiccontroller.Backlog })
	}
}

// Definition returns what the instances are served from.
func (s *Served) Definition() *Definition { return s.definition.Load() }

// Instances returns all instances, in no order.
func (s *Served) Instances() []*kube.Object { return s.List() }

// Progress returns what the last pass over an instance found, or nil.
func (s *Served) Progress(instance *kube.Object) *rollout.Progress {
	if h, found := s.Handler(instance).(*handler); found {
		return h.progress.Load()
	}
	return nil
}
