package conversion

import (
	"context"
	"fmt"

	"golang.org/x/sync/singleflight"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/lru"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
)

// maxConverters bounds the memory of rules that are no longer asked for.
const maxConverters = 1024

// converters compiles the rules of CRDs on demand. A request names the digest of
// the rules that the API server has, so nothing here can be stale, and nothing is watched.
type converters struct {
	client kube.Client
	limits graph.Limits

	compiled *lru.Cache
	reading  singleflight.Group
}

func newConverters(client kube.Client, limits graph.Limits) *converters {
	return &converters{client: client, limits: limits, compiled: lru.New(maxConverters)}
}

func (c *converters) get(ctx context.Context, crd, digest string) (*conversion.Converter, error) {
	key := crd + "/" + digest
	converter, found := c.compiled.Get(key)
	if !found {
		var err error
		// Other requests share the answer, so it must not end with this one.
		if converter, err, _ = c.reading.Do(key, func() (any, error) { return c.read(context.WithoutCancel(ctx), crd) }); err != nil {
			return nil, err
		}
	}
	return converter.(*conversion.Converter), nil
}

// read returns the converter of a CRD as it is now. That also serves an API server which has yet to hear of its last change.
func (c *converters) read(ctx context.Context, name string) (*conversion.Converter, error) {
	object, err := c.client.Get(ctx, kube.Ref{Resource: catalog.CRDs, Name: name})
	var crd apiextensionsv1.CustomResourceDefinition
	if err == nil {
		err = object.Decode(&crd)
	}
	if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	converter, err := conversion.FromCRD(&crd, c.limits)
	if err == nil {
		c.compiled.Add(name+"/"+conversion.Digest(&crd), converter)
	}
	return converter, err
}
