package dynamiccontroller

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Watch picks the objects that one informer holds.
type Watch struct {
	Resource schema.GroupVersionResource
	// Namespace, Name and Labels narrow the watch when they are set. Labels is a selector.
	Namespace, Name, Labels string
	// Partition keeps only its objects in the cache. The server cannot select by it, and sends all.
	Partition Partition
	// MetadataOnly keeps nothing but metadata, without long annotations.
	MetadataOnly bool
}

const (
	partialKind = "PartialObjectMetadata"
	listTimeout = time.Minute
)

// listWatch feeds a reflector without decoding objects into maps, which would
// be most of the controller's work. The reflector makes one request at a time.
type listWatch struct {
	client   rest.Interface
	codec    Codec
	informer *informer
	log      klog.Logger

	// notBefore is when the wait that the server asked for ends.
	notBefore time.Time
	// logged is the cause that was last logged, until a watch starts again.
	logged metav1.StatusReason
}

// pause waits out a Retry-After.
func (lw *listWatch) pause(ctx context.Context) error {
	if wait := time.Until(lw.notBefore); wait > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}

// refused notes a request that failed.
func (lw *listWatch) refused(ctx context.Context, err error) {
	if throttled(err) {
		lw.notBefore = time.Now().Add(max(retryAfter(err), time.Second))
	}
	cause := cmp.Or(apierrors.ReasonForError(err), "NoAnswer")
	if cause != lw.logged && !errors.Is(ctx.Err(), context.Canceled) && !initializing(err) && !apierrors.IsResourceExpired(err) {
		lw.logged = cause
		lw.log.Info("cannot watch a kind, and will keep trying", "resource", lw.informer.watch.Resource.GroupResource().String(), "error", err)
	}
}

func (lw *listWatch) request(options metav1.ListOptions, kind string) *rest.Request {
	w := lw.informer.watch
	options.LabelSelector = w.Labels
	if w.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", w.Name).String()
	}
	root := "/apis"
	if w.Resource.Group == "" {
		root = "/api"
	}
	request := lw.client.Get().AbsPath(root, w.Resource.Group, w.Resource.Version).
		NamespaceIfScoped(w.Namespace, w.Namespace != "").Resource(w.Resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		// The reflector retries, and refused decides how soon.
		MaxRetries(0)
	if w.MetadataOnly {
		request.SetHeader("Accept", "application/json;as="+kind+";g=meta.k8s.io;v=v1")
	}
	return request
}

func (lw *listWatch) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// Any other version may be answered from a cache that lacks our last writes.
	options.ResourceVersion, options.ResourceVersionMatch = "", ""
	if err := lw.pause(ctx); err != nil {
		return nil, err
	}
	if options.Continue == "" {
		lw.informer.listStarted()
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	result := lw.request(options, partialKind+"List").Do(ctx)
	body, fromHeaders := result.Raw()
	if err := result.Error(); err != nil {
		// An error that is read from the body knows nothing of the Retry-After header.
		if !initializing(err) && retryAfter(fromHeaders) > retryAfter(err) {
			err = fromHeaders
		}
		lw.refused(ctx, err)
		lw.informer.failed(err)
		return nil, err
	}
	objects, listMeta, err := lw.codec.List(body)
	if err != nil {
		lw.informer.failed(err)
		return nil, err
	}
	list := &metainternalversion.List{ListMeta: listMeta}
	for _, object := range objects {
		if lw.informer.watch.Partition.Has(object.Namespace, object.Name) {
			list.Items = append(list.Items, item{object})
		}
	}
	return list, nil
}

func (lw *listWatch) startWatch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, end := context.WithCancel(ctx)
	if !lw.informer.watchStarts(end) {
		end()
		return nil, apierrors.NewResourceExpired("the kind's CRD has changed")
	}
	if lw.pause(ctx) != nil {
		return watch.NewEmptyWatch(), nil
	}
	options.Watch = true
	body, err := lw.request(options, partialKind).Stream(ctx)
	if err != nil {
		defer end()
		if ctx.Err() != nil || utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) {
			return watch.NewEmptyWatch(), nil
		}
		lw.refused(ctx, err)
		return nil, err
	}
	lw.logged = ""
	events := &eventStream{codec: lw.codec, lines: bufio.NewReader(body), close: func() {
		_ = body.Close()
		end()
	}, ended: lw.informer.watchEnded}
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), events, events), nil
}

// IsWatchListSemanticsUnSupported keeps the reflector to lists, which every server answers.
func (*listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// eventStream reads a watch, in which the server ends each event with a newline.
type eventStream struct {
	codec        Codec
	lines        *bufio.Reader
	close, ended func()
}

func (s *eventStream) Decode() (watch.EventType, runtime.Object, error) {
	line, err := s.lines.ReadBytes('\n')
	if err != nil {
		s.ended()
		// However it broke, the watch can go on from the last whole event.
		return "", nil, io.EOF
	}
	var eventType, payload gjson.Result
	for key, value := range gjson.ParseBytes(line).ForEach {
		switch key.Str {
		case "type":
			eventType = value
		case "object":
			payload = value
		}
	}
	switch typ := watch.EventType(eventType.Str); typ {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		object, err := s.codec.parse(payload, metav1.TypeMeta{})
		return typ, item{object}, err
	case watch.Error:
		status := &metav1.Status{}
		return typ, status, json.Unmarshal([]byte(payload.Raw), status)
	default:
		return "", nil, errors.New("the watch sent an event of no known type")
	}
}

func (s *eventStream) Close() { s.close() }

func (s *eventStream) AsObject(err error) runtime.Object {
	return &metav1.Status{Status: metav1.StatusFailure, Message: fmt.Sprintf("reading a watch: %v", err)}
}
