// Package kube sends single requests to the API server and keeps the answers
// as compact objects.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/pkg/api"
)

// Object is an object as the API server last showed it.
type Object = dynamiccontroller.Object

// The field managers. Under other names, the fields that kro applied would
// stay behind when a template drops them.
const (
	// ChildManager applies children.
	ChildManager = "kro.run/applyset"
	// InstanceManager applies the finalizer, labels and inventory of an instance.
	InstanceManager = "kro.run/labeller"
	// GraphManagerPrefix starts the manager that applies one Graph's children.
	GraphManagerPrefix = "kro-graphengine.tmpl."
	// GraphPatchPrefix and InstancePatchPrefix start the managers of patches.
	GraphPatchPrefix    = "kro-graphengine.patch."
	InstancePatchPrefix = "weft.kro.run/patch."
	// Manager writes everything else.
	Manager = "kro"
)

// Codec keeps what tells our children from objects that only carry their labels.
var Codec = dynamiccontroller.Codec{
	Manager: ChildManager, ManagerPrefix: GraphManagerPrefix, Contributors: []string{GraphPatchPrefix, InstancePatchPrefix}, Label: api.LabelPartOf,
}

// The server itself gives up on a request after a minute.
const requestTimeout = 70 * time.Second

// Ref names an object, or without Name a collection.
type Ref struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
}

// Client is a cheap value. Its methods that return a Client leave it unchanged.
type Client struct {
	rest   rest.Interface
	gates  []Gate
	user   string
	dryRun bool
}

// Gate bounds the number of requests in flight.
type Gate chan struct{}

// NewClient returns a client that is throttled only as far as config says.
func NewClient(config *rest.Config) (Client, error) {
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	config.GroupVersion, config.Timeout = nil, 0
	config.QPS = cmp.Or(config.QPS, -1)
	client, err := rest.UnversionedRESTClientFor(config)
	return Client{rest: client}, err
}

// Informers returns informers that use the client's connection and own rights.
// The value of a label is an object's topic.
func (c Client) Informers(ctx context.Context, label string) *dynamiccontroller.Informers {
	codec := Codec
	codec.Label = label
	return dynamiccontroller.NewInformers(ctx, c.rest, codec)
}

// As returns a client that acts as a user, or with its own rights if that is empty.
func (c Client) As(user string) Client {
	c.user = user
	return c
}

// DryRun returns a client whose writes are checked and answered, but not stored.
func (c Client) DryRun() Client {
	c.dryRun = true
	return c
}

// Behind returns a client whose requests pass a gate before its earlier ones.
func (c Client) Behind(gate Gate) Client {
	c.gates = append([]Gate{gate}, c.gates...)
	return c
}

func (c Client) request(verb string, ref Ref) *rest.Request {
	root := "/apis"
	if ref.Resource.Group == "" {
		root = "/api"
	}
	request := c.rest.Verb(verb).AbsPath(root, ref.Resource.Group, ref.Resource.Version).
		NamespaceIfScoped(ref.Namespace, ref.Namespace != "").Resource(ref.Resource.Resource)
	if ref.Name != "" {
		request.Name(ref.Name)
	}
	if c.user != "" {
		request.SetHeader(transport.ImpersonateUserHeader, c.user)
	}
	return request
}

func (c Client) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	for _, gate := range c.gates {
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func (c Client) object(ctx context.Context, request *rest.Request) (*Object, error) {
	answer, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return Codec.Object(answer)
}

func (c Client) write(ctx context.Context, request *rest.Request, manager, contentType string, body any) (*Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	if c.dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return c.object(ctx, request.Param("fieldManager", manager).SetHeader("Content-Type", contentType).Body(data))
}

// Get reads one object.
func (c Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	return c.object(ctx, c.request(http.MethodGet, ref))
}

// ManagedFields reads one object, with the entries that an Object leaves out.
func (c Client) ManagedFields(ctx context.Context, ref Ref) (*Object, []metav1.ManagedFieldsEntry, error) {
	answer, err := c.send(ctx, c.request(http.MethodGet, ref))
	if err != nil {
		return nil, nil, err
	}
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(answer, &partial); err != nil {
		return nil, nil, err
	}
	object, err := Codec.Object(answer)
	return object, partial.ManagedFields, err
}

// List reads the objects that a label selector picks, as they are now.
func (c Client) List(ctx context.Context, ref Ref, selector string) ([]*Object, error) {
	answer, err := c.send(ctx, c.request(http.MethodGet, ref).Param("labelSelector", selector))
	if err != nil {
		return nil, err
	}
	objects, _, err := Codec.List(answer)
	return objects, err
}

// User asks the server who the client is.
func (c Client) User(ctx context.Context) (string, error) {
	review := authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectReview"}}
	answer, err := c.Create(ctx, Ref{Resource: authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews")}, review)
	if err != nil {
		return "", err
	}
	return gjson.Get(answer.JSON(), "status.userInfo.username").Str, nil
}

// Allowed asks whether the client's user may use a verb on ref.
func (c Client) Allowed(ctx context.Context, verb string, ref Ref) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: ref.Resource.Group, Resource: ref.Resource.Resource, Namespace: ref.Namespace, Name: ref.Name,
		}},
	}
	answer, err := c.Create(ctx, Ref{Resource: authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews")}, review)
	if err != nil {
		return false, err
	}
	return gjson.Get(answer.JSON(), "status.allowed").Bool(), nil
}
