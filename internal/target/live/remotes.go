package live

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/remote"
)

// Remotes has the connections to other clusters. Owners with equal credentials
// share one, which stops with the last of them.
type Remotes struct {
	ctx   context.Context
	hosts remote.Hosts
	log   *slog.Logger

	// mu guards the connections and their shares too. It is never held across a request.
	mu          sync.Mutex
	connections map[remote.Credentials]*connection
	shares      map[*share]bool
}

// NewRemotes returns connections that last at most until ctx ends.
func NewRemotes(ctx context.Context, hosts remote.Hosts, log *slog.Logger) *Remotes {
	return &Remotes{ctx: ctx, hosts: hosts, log: log, connections: map[remote.Credentials]*connection{}, shares: map[*share]bool{}}
}

// Len returns the number of connections.
func (r *Remotes) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.connections)
}

// Reachable says of each kubeconfig Secret in use whether its cluster answers.
func (r *Remotes) Reachable() map[types.NamespacedName]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	reachable := map[types.NamespacedName]bool{}
	for s := range r.shares {
		secret := types.NamespacedName{Namespace: s.ref.Namespace, Name: s.ref.Name}
		others, seen := reachable[secret]
		reachable[secret] = (others || !seen) && s.connection != nil && s.connection.session != nil
	}
	return reachable
}

// connection keeps a session open with one cluster. Passes never dial: they
// take its state as it is, and their owners are woken when that changes.
type connection struct {
	credentials remote.Credentials
	stop        context.CancelFunc

	// session is nil while err says why. Both are nil while the first attempt is under way.
	session *session
	err     error

	users map[*share]bool
	// active has the users whose pass is under way, and queued those that were turned away.
	active, queued map[*share]bool
	// slow counts the active ones that have given up their worker.
	slow int
}

// connect returns the connection for some credentials, and starts it if need be.
func (r *Remotes) connect(credentials remote.Credentials, secret types.NamespacedName) *connection {
	c := r.connections[credentials]
	if c == nil {
		ctx, stop := context.WithCancel(r.ctx)
		c = &connection{credentials: credentials, stop: stop, users: map[*share]bool{}, active: map[*share]bool{}, queued: map[*share]bool{}}
		r.connections[credentials] = c
		go r.keepOpen(ctx, c, r.log.With("secret", secret.String()))
	}
	return c
}

var reconnects = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Cap: 5 * time.Second, Steps: math.MaxInt32}

// keepOpen opens one session after another, until ctx ends.
func (r *Remotes) keepOpen(ctx context.Context, c *connection, log *slog.Logger) {
	for delays := reconnects; ; {
		s, err := openSession(ctx, c.credentials, r.hosts)
		if err == nil {
			opened := time.Now()
			s.Catalog.OnChange(func(change catalog.Change) { r.kindsChanged(c, change.Group) })
			r.announce(c, s, nil, log)
			<-s.ctx.Done()
			err = context.Cause(s.ctx)
			lasted := time.Since(opened) > time.Minute
			if lasted {
				delays = reconnects
			}
			// Neither is an outage. A busy cluster uses up any allowance in the end, and only needs fresh caches.
			if errors.Is(err, errReplaced) || errors.Is(err, remote.ErrFlood) && lasted {
				err = nil
			}
		}
		if ctx.Err() != nil {
			return
		}
		r.announce(c, nil, err, log)
		select {
		case <-ctx.Done():
			return
		case <-time.After(delays.Step()):
		}
	}
}

// announce sets the state of a connection, and wakes its users if that is news.
func (r *Remotes) announce(c *connection, s *session, err error, log *slog.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && c.err != nil && remote.Cause(err) == remote.Cause(c.err) {
		return
	}
	if err != nil {
		log.Warn("cannot reach a cluster, and will keep trying", "cause", remote.Cause(err))
	} else if s != nil {
		log.Info("connected to a cluster", "uid", s.identity)
	}
	c.session, c.err = s, err
	for user := range c.users {
		user.wake()
	}
}

// kindsChanged wakes the users that have asked about a kind of a group.
func (r *Remotes) kindsChanged(c *connection, group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for user := range c.users {
		if user.groups[group] {
			user.wake()
		}
	}
}
