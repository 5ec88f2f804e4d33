package live

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/remote"
)

const (
	// workerPatience is how long a pass that uses another cluster keeps its worker.
	workerPatience = 100 * time.Millisecond
	// passesPerConnection bounds the passes that can be waiting for one cluster, since the workers no longer do.
	passesPerConnection = 64
)

// share is one owner's use of one kubeconfig Secret. Its fields belong to the lock of Remotes.
type share struct {
	remotes *Remotes
	owner   *Subscriptions
	ref     graph.ClusterRef
	// connection is nil if the Secret gives no credentials.
	connection *connection
	// groups has the API groups whose kinds the owner has asked about.
	groups map[string]bool
	// patience runs while a pass is under way, and slow is set when it has run out.
	patience *time.Timer
	slow     bool

	// These belong to the pass. The Secret is parsed only when its version changes.
	used        bool
	version     string
	credentials remote.Credentials
	refusal     error
}

func (s *share) wake() { s.owner.Notify(dynamiccontroller.Event{}) }

// enter returns the session for one pass. It never waits.
func (s *share) enter(secret *kube.Object) (*session, error) {
	version := "absent"
	if secret != nil {
		version = string(secret.UID) + " " + secret.ResourceVersion
	}
	changed := version != s.version
	if changed {
		s.version = version
		s.credentials, s.refusal = remote.Read(s.ref, secret)
	}

	r := s.remotes
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shares[s] = true
	if changed && s.connection != nil && s.connection.credentials != s.credentials {
		s.disconnect()
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	if s.connection == nil {
		s.connection = r.connect(s.credentials, types.NamespacedName{Namespace: s.ref.Namespace, Name: s.ref.Name})
		s.connection.users[s], s.credentials = true, s.connection.credentials
	}
	switch c := s.connection; {
	case c.err != nil:
		return nil, remote.Explain(s.ref, c.err)
	case c.session == nil || c.session.ctx.Err() != nil:
		return nil, dynamiccontroller.ErrSyncing
	case len(c.active) >= passesPerConnection:
		c.queued[s] = true
		return nil, dynamiccontroller.ErrSyncing
	default:
		s.activate()
		return c.session, nil
	}
}

// activate counts the pass among those under way, and sees to it that a cluster which hangs holds no worker.
func (s *share) activate() {
	c := s.connection
	if c.active[s] {
		return
	}
	c.active[s] = true
	delete(c.queued, s)
	if c.slow > 0 {
		s.stepAside()
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(workerPatience, func() {
		s.remotes.mu.Lock()
		defer s.remotes.mu.Unlock()
		if s.patience == timer {
			s.stepAside()
		}
	})
	s.patience = timer
}

func (s *share) stepAside() {
	s.slow = true
	s.connection.slow++
	if s.owner.StepAside != nil {
		s.owner.StepAside()
	}
}

// deactivate undoes activate, and gives the place to an owner that was turned away.
func (s *share) deactivate() {
	c := s.connection
	if c == nil || !c.active[s] {
		return
	}
	if s.patience != nil {
		s.patience.Stop()
	}
	if s.slow {
		c.slow--
	}
	s.patience, s.slow = nil, false
	delete(c.active, s)
	for next := range c.queued {
		delete(c.queued, next)
		next.wake()
		// The one that is woken may not come, so the last to leave wakes all.
		if len(c.active) > 0 {
			break
		}
	}
}

func (s *share) disconnect() {
	c := s.connection
	if c == nil {
		return
	}
	s.deactivate()
	s.connection = nil
	delete(c.queued, s)
	if delete(c.users, s); len(c.users) == 0 {
		c.stop()
		delete(s.remotes.connections, c.credentials)
	}
}

// endPass ends the pass under way, and the share too unless it is kept.
func (s *share) endPass(keep bool) {
	s.remotes.mu.Lock()
	defer s.remotes.mu.Unlock()
	if s.deactivate(); !keep {
		s.disconnect()
		delete(s.remotes.shares, s)
	}
}

// shareOf returns the owner's share for a Secret, and keeps it through this pass.
func (s *Subscriptions) shareOf(remotes *Remotes, ref graph.ClusterRef) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shares[ref] == nil {
		if s.shares == nil {
			s.shares = map[graph.ClusterRef]*share{}
		}
		// The names may be parts of a large object.
		ref = graph.ClusterRef{Namespace: strings.Clone(ref.Namespace), Name: strings.Clone(ref.Name), Key: strings.Clone(ref.Key)}
		s.shares[ref] = &share{remotes: remotes, owner: s, ref: ref, groups: map[string]bool{}}
	}
	s.shares[ref].used = true
	return s.shares[ref]
}

// Remote implements engine.Targets.
func (t targets) Remote(_ context.Context, ref graph.ClusterRef, secret *kube.Object) (engine.Target, error) {
	owner := t.home.subscriptions
	share := owner.shareOf(t.home.cluster.Remotes, ref)
	session, err := share.enter(secret)
	if err != nil {
		return nil, err
	}
	return remoteTarget{target: target{cluster: session.Cluster, client: session.Client, subscriptions: owner}, share: share}, nil
}

// remoteTarget is another cluster, as one owner sees it.
type remoteTarget struct {
	target
	share *share
}

// Kind also has the owner woken when the kind arrives, changes or goes. At home its definition sees to that.
func (t remoteTarget) Kind(ctx context.Context, gvk schema.GroupVersionKind) (graph.Kind, error) {
	t.share.remotes.mu.Lock()
	if !t.share.groups[gvk.Group] {
		t.share.groups[strings.Clone(gvk.Group)] = true
	}
	t.share.remotes.mu.Unlock()
	return t.target.Kind(ctx, gvk)
}
