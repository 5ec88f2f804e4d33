package clients

import (
	"context"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/test/clients/internal/gadget"
	"example.com/weft/test/clients/internal/webapp"
	"example.com/weft/test/internal/harness"
)

func TestCommittedTypesAreCurrent(t *testing.T) {
	for name, source := range map[string]string{"gadget": gadgetCRD, "webapp": webAppExample} {
		written := strings.Fields(mustGenerate(t, "go", source, "--out", filepath.Join(t.TempDir(), name)))
		require.Len(t, written, 3)
		for _, file := range written {
			assert.Equal(t, read(t, filepath.Join("internal", name, filepath.Base(file))), read(t, file), "run go generate ./test/clients")
		}
	}
}

// requests makes typed requests for one resource, in the test's namespace.
func requests(e *harness.Env, resource schema.GroupVersionResource, register func(*runtime.Scheme) error) func(verb string) *rest.Request {
	scheme := runtime.NewScheme()
	e.Must(register(scheme))
	config := cluster.Config(controlplane.Admin)
	config.APIPath, config.GroupVersion = "/apis", new(resource.GroupVersion())
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	e.Must(err)
	return func(verb string) *rest.Request {
		return client.Verb(verb).Namespace(e.Namespace).Resource(resource.Resource)
	}
}

func TestAwkwardObjectsSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	e.Apply(read(t, gadgetCRD))
	e.Apply(read(t, "testdata/gadgets.yaml"))
	request := requests(e, gadget.GadgetResource, gadget.AddToScheme)

	var list gadget.GadgetList
	e.Must(request("GET").Do(t.Context()).Into(&list))
	require.Len(t, list.Items, 3)
	copied := list.DeepCopyObject().(*gadget.GadgetList)
	require.Equal(t, &list, copied)
	assertNothingShared(t, "list", reflect.ValueOf(list), reflect.ValueOf(*copied))

	for _, g := range copied.Items {
		ref := e.Ref("clients.test/v1", "Gadget", g.Name)
		before := e.Get(ref).Object
		e.Must(request("PUT").Name(g.Name).Body(&g).Do(t.Context()).Error())
		assert.Equal(t, before, e.Get(ref).Object, "written back, %s changed", g.Name)

		// Dynamic clients and informers go through the converter, which has a decoder of its own.
		var converted gadget.Gadget
		e.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(before, &converted))
		after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&converted)
		e.Must(err)
		assert.Equal(t, before, after, "converted, %s changed", g.Name)
	}

	// The values are in the typed fields, not merely carried along.
	full, zeros := list.Items[1].Spec, list.Items[2]
	assert.Equal(t, new(int64(9007199254740993)), full.Serial)
	assert.Equal(t, new(gadget.GadgetSpecTypeNotEqual), full.Type)
	assert.Equal(t, []*string{new("capital"), new("hyphen"), new("camel")}, []*string{full.FooBar, full.FooBar_2, full.FooBar_3})
	assert.Len(t, full.Extra, 2)

	zeros.Spec.Limit = new(int64(4))
	e.Must(request("PUT").Name(zeros.Name).Body(&zeros).Do(t.Context()).Into(&zeros))
	assert.Equal(t, new(int64(4)), zeros.Spec.Limit, "a field that is set replaces its null")
}

func assertNothingShared(t *testing.T, path string, a, b reflect.Value) {
	kind := a.Kind()
	if kind == reflect.Pointer && !a.IsNil() && a.Elem().Type().Size() > 0 || (kind == reflect.Slice || kind == reflect.Map) && a.Len() > 0 {
		assert.NotEqual(t, a.Pointer(), b.Pointer(), "the copy shares %s", path)
	}
	switch kind {
	case reflect.Pointer:
		assertNothingShared(t, path, a.Elem(), b.Elem())
	case reflect.Slice:
		for i := range a.Len() {
			assertNothingShared(t, path+"[]", a.Index(i), b.Index(i))
		}
	case reflect.Map:
		for _, key := range a.MapKeys() {
			assertNothingShared(t, path+"."+key.String(), a.MapIndex(key), b.MapIndex(key))
		}
	case reflect.Struct:
		for f := range a.Type().Fields() {
			if f.IsExported() {
				assertNothingShared(t, path+"."+f.Name, a.FieldByIndex(f.Index), b.FieldByIndex(f.Index))
			}
		}
	}
}

// createCheckout is the manual's example.
func createCheckout(ctx context.Context, config *rest.Config, namespace string) error {
	scheme := runtime.NewScheme()
	if err := webapp.AddToScheme(scheme); err != nil {
		return err
	}
	config.APIPath, config.GroupVersion = "/apis", &webapp.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return err
	}
	app := &webapp.WebApp{
		ObjectMeta: metav1.ObjectMeta{Name: "checkout"},
		Spec:       &webapp.WebAppSpec{Image: "nginx:1.29"},
	}
	return client.Post().Namespace(namespace).Resource(webapp.WebAppResource.Resource).Body(app).Do(ctx).Into(app)
}

func TestTheManualShowsTestedCode(t *testing.T) {
	_, example, _ := strings.Cut(read(t, "../../docs/clients.md"), "```go")
	example, _, found := strings.Cut(example, "\n```")
	require.True(t, found)
	assert.Contains(t, read(t, "types_test.go"), strings.ReplaceAll(example, "\n", "\n\t"))
}

func TestAServedInstanceSurvivesARoundTrip(t *testing.T) {
	t.Parallel()
	e := cluster.Test(t)
	controller := e.StartController()
	e.Apply(read(t, webAppExample+"/cluster-crd.yaml"))
	e.Active(e.Apply(read(t, webAppExample+"/rgd.yaml")))
	e.Must(createCheckout(t.Context(), cluster.Config(controlplane.Admin), e.Namespace))
	ref := e.Ref("kro.run/v1alpha1", "WebApp", "checkout")
	e.PatchStatus(e.Ref("postgresql.cnpg.io/v1", "Cluster", "checkout-db"), "{readyInstances: 1, writeService: db}")
	e.Eventually(ref, "status: {dbHost: db, ready: 0}")
	// From here on, any change is the client's.
	e.Must(controller.Stop())

	before := e.Get(ref).Object
	request := requests(e, webapp.WebAppResource, webapp.AddToScheme)
	var app webapp.WebApp
	e.Must(request("GET").Name("checkout").Do(t.Context()).Into(&app))
	assert.Equal(t, new(int64(2)), app.Spec.Replicas, "a nil field takes its default")
	assert.Equal(t, new("db"), app.Status.DBHost)
	assert.Len(t, app.Status.Graph.Resources, 4)

	e.Must(request("PUT").Name("checkout").Body(&app).Do(t.Context()).Error())
	e.Must(request("PUT").Name("checkout").SubResource("status").Body(&app).Do(t.Context()).Error())
	assert.Equal(t, before, e.Get(ref).Object)
}
