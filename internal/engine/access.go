package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/kube"
)

// Caches are filled with Weft's own rights, and shared. So before an owner with
// a service account sees anything from one, the server is asked whether the account may.

// mayGet returns an error unless the account may see a child.
func (p *pass) mayGet(ctx context.Context, c *cluster, child graph.Child) error {
	if c.owner.Account == "" {
		return nil
	}
	// Rights are mostly given for a whole kind, so that one answer serves many children.
	review := accessReview{verb: "get", ref: kube.Ref{Resource: child.Kind.Resource()}, broad: true}
	if child.Count > 1 && child.Namespace != p.owner.Object.Namespace && p.review(ctx, c, review) == nil {
		return nil
	}
	if review.ref.Namespace = child.Namespace; p.review(ctx, c, review) == nil {
		return nil
	}
	review.ref.Name, review.broad = child.Name, false
	return p.retryIfDenied(p.review(ctx, c, review))
}

// mayRead is mayGet for a reference. It asks again for each new state of the
// objects, so nothing that was written after a right was withdrawn gets through.
func (p *pass) mayRead(ctx context.Context, c *cluster, watch Watch, objects []*kube.Object) error {
	if c.owner.Account == "" {
		return nil
	}
	review := accessReview{verb: "get", ref: kube.Ref{Resource: watch.Resource, Namespace: watch.Namespace, Name: watch.Name}}
	if watch.Name == "" {
		review.verb = "list"
	}
	state := sha256.New()
	for _, object := range objects {
		fmt.Fprintln(state, object.UID, object.ResourceVersion)
	}
	state.Sum(review.state[:0])
	return p.retryIfDenied(p.review(ctx, c, review))
}

// retryIfDenied is needed because no event follows when a right is given.
func (p *pass) retryIfDenied(err error) error {
	if err != nil {
		p.journal.retry(err)
	}
	return err
}

func (p *pass) review(ctx context.Context, c *cluster, review accessReview) error {
	review.user = c.owner.Account
	allowed, err := p.owner.Access.ask(review, p.now, func() (bool, error) { return c.client.Allowed(ctx, review.verb, review.ref) })
	if err != nil {
		return fmt.Errorf("cannot check the rights of %s: %w", review.user, apply.Plain(err))
	}
	if allowed {
		return nil
	}
	target := review.ref.Resource.GroupResource().String()
	if review.ref.Name != "" {
		target += fmt.Sprintf(" %q", review.ref.Name)
	}
	if review.ref.Namespace != "" {
		target += " in namespace " + review.ref.Namespace
	}
	return fmt.Errorf("forbidden: %s cannot %s %s; give that service account the right", review.user, review.verb, target)
}

type accessReview struct {
	user, verb string
	ref        kube.Ref
	state      [sha256.Size]byte
	// broad says that a narrower review follows a no, so that the no may be remembered too.
	broad bool
}

const accessLifetime = time.Minute

// Access remembers the access reviews that were answered with yes, for a minute
// at most. The zero value is ready, and it is safe for concurrent use.
type Access struct {
	mu      sync.Mutex
	answers map[accessReview]bool
	expires time.Time
	asking  singleflight.Group
}

// ask returns a remembered answer, or else the server's. Passes that ask at the same time share one request.
func (a *Access) ask(review accessReview, now time.Time, server func() (bool, error)) (bool, error) {
	if allowed, known := a.recall(review, now); known {
		return allowed, nil
	}
	answer, err, _ := a.asking.Do(fmt.Sprintf("%#v", review), func() (any, error) {
		allowed, err := server()
		a.mu.Lock()
		defer a.mu.Unlock()
		if err == nil && (allowed || review.broad) {
			a.answers[review] = allowed
		}
		return allowed, err
	})
	return answer == true, err
}

func (a *Access) recall(review accessReview, now time.Time) (allowed, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.answers == nil || now.After(a.expires) {
		a.answers, a.expires = map[accessReview]bool{}, now.Add(accessLifetime)
	}
	allowed, known = a.answers[review]
	return allowed, known
}
