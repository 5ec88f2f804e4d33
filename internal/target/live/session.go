package live

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/remote"
	"example.com/weft/pkg/api"
)

const (
	// requestsInFlight bounds the requests to one other cluster.
	requestsInFlight = 64
	// slowRequest is how long a request may go unanswered before the cluster is asked whether it is still there.
	slowRequest = time.Second
	// sessionBytes bounds what a session receives, and so what its caches can hold.
	sessionBytes = 256 << 20
)

// errReplaced ends a session whose address has come to lead to another cluster.
var errReplaced = errors.New("another cluster answers")

// session is one unbroken stretch of contact with another cluster. Its caches
// end with it: after an outage the cluster may have been restored or rebuilt.
//
// Nothing polls. The session is the transport of its own requests, and asks the
// cluster for its identity only when one of them gives cause for doubt.
type session struct {
	*Cluster
	ctx context.Context
	end context.CancelCauseFunc

	next http.RoundTripper
	// direct sends requests past the session's own checks.
	direct   kube.Client
	identity string
	received atomic.Int64

	// confirming is held while the cluster is asked, so that one answer serves all who doubt.
	confirming sync.Mutex
	doubted    atomic.Bool
}

// openSession returns a session that lasts until it fails, or until ctx ends.
func openSession(ctx context.Context, credentials remote.Credentials, hosts remote.Hosts) (_ *session, err error) {
	s := &session{}
	// The informers would log the far end's own words. The connection logs each change once.
	s.ctx, s.end = context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer func() {
		if err != nil {
			s.end(err)
			err = context.Cause(s.ctx)
		}
	}()
	config, err := remote.Dial(s.ctx, credentials, hosts)
	if err != nil {
		return nil, err
	}
	if s.direct, err = kube.NewClient(config); err != nil {
		return nil, err
	}
	if s.identity, err = remote.Identify(s.ctx, s.direct); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	s.next, config.Transport = config.Transport, s
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	client = client.Behind(make(kube.Gate, requestsInFlight))
	// Until the first session is open, passes have no verdict, so this must not take long.
	defer time.AfterFunc(3*remote.Patience, func() { s.end(context.DeadlineExceeded) }).Stop()
	kinds, err := catalog.New(s.ctx, config, client)
	if err != nil {
		return nil, err
	}
	s.Cluster = NewCluster(client, kinds, client.Informers(s.ctx, api.LabelPartOf))
	s.uid.Store(&s.identity)
	return s, nil
}

// RoundTrip sends a request, unless the cluster has stopped answering or is no longer the same one.
func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := s.confirm(); err != nil {
		return nil, err
	}
	slow := time.AfterFunc(slowRequest, func() { _ = s.doubt() })
	response, err := s.next.RoundTrip(request)
	slow.Stop()
	switch {
	case err != nil && request.Context().Err() != nil:
		return nil, err
	case remote.IsExcess(err):
		s.end(err)
		return nil, s.lost()
	case err != nil, response.StatusCode == http.StatusUnauthorized, response.StatusCode >= http.StatusBadGateway:
		if lost := s.doubt(); lost != nil {
			return nil, lost
		}
		return response, err
	case remote.IsWatch(request):
		response.Body = &stream{ReadCloser: response.Body, session: s, request: request.Context()}
	case request.Method == http.MethodGet:
		s.count(response.ContentLength)
	}
	return response, nil
}

// doubt asks the cluster whether it is still there, and returns an error if the session is over.
func (s *session) doubt() error {
	s.doubted.Store(true)
	return s.confirm()
}

// confirm is doubt, but sends no request if nothing has given cause since the last one.
func (s *session) confirm() error {
	s.confirming.Lock()
	defer s.confirming.Unlock()
	if s.doubted.Swap(false) && s.ctx.Err() == nil {
		if uid, err := remote.Identify(s.ctx, s.direct); err != nil {
			s.end(err)
		} else if uid != s.identity {
			s.end(errReplaced)
		}
	}
	return s.lost()
}

// lost returns a *graph.Wait once the session is over.
func (s *session) lost() error {
	if s.ctx.Err() == nil {
		return nil
	}
	return remote.Lost(context.Cause(s.ctx))
}

func (s *session) count(bytes int64) {
	if s.received.Add(bytes) > sessionBytes {
		s.end(remote.ErrFlood)
	}
}

// stream is the body of a watch.
type stream struct {
	io.ReadCloser
	session *session
	request context.Context
}

func (s *stream) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	s.session.count(int64(n))
	switch {
	case remote.IsExcess(err):
		s.session.end(err)
	case err != nil && s.request.Err() == nil:
		// Whatever answers the next watch may be another cluster behind the same address.
		s.session.doubted.Store(true)
	}
	return n, err
}
