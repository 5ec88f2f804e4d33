package conversion

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

type oneConverter struct{ *conversion.Converter }

func (o oneConverter) get(context.Context, string, string) (*conversion.Converter, error) {
	return o.Converter, nil
}

func renaming(t testing.TB) *conversion.Converter {
	rgd := &api.ResourceGraphDefinition{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{kind: App, apiVersion: v1, spec: {crew: {size: integer}, tags: "map[string]string"},
previousVersions: [{apiVersion: v1alpha1, spec: {count: integer, legacy: string, tags: "map[string]string"}, renamed: {count: crew.size}, dropped: [legacy]}]}`), &rgd.Spec.Schema))
	definition, diagnostics := frontend.CompileDefinition(rgd, &kinds.Set{}, graph.Limits{})
	require.NotNil(t, definition, "%v", diagnostics)
	return definition.Converter()
}

func TestOnlyConversionReviewsAreAnswered(t *testing.T) {
	h := &handler{authority: &authority{now: time.Now}, converters: oneConverter{renaming(t)}}
	keys, err := h.authority.current(t.Context())
	require.NoError(t, err)
	post := func(token, body string, length int64) (int, string) {
		request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.SetPathValue("token", token)
		request.ContentLength = length
		h.ServeHTTP(answer, request)
		return answer.Code, answer.Body.String()
	}
	const review = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": {"uid": "7", "desiredAPIVersion": "kro.run/v1", "objects": [
		{"apiVersion": "kro.run/v1alpha1", "kind": "App", "metadata": {"name": "a", "labels": {"k": "v"}}, "spec": {"count": 9007199254740993}, "status": {"state": "ACTIVE"}},
		{"apiVersion": "kro.run/v1alpha1", "kind": "App"}]}}`

	code, body := post(keys.token, review, -1)
	require.Equal(t, http.StatusOK, code)
	assert.JSONEq(t, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": {"uid": "7", "result": {"status": "Success"}, "convertedObjects": [
		{"apiVersion": "kro.run/v1", "kind": "App", "metadata": {"name": "a", "labels": {"k": "v"}}, "spec": {"crew": {"size": 9007199254740993}}, "status": {"state": "ACTIVE"}},
		{"apiVersion": "kro.run/v1", "kind": "App", "metadata": {}}]}}`, body)
	assert.Contains(t, body, "9007199254740993", "a large integer is not rounded")

	_, body = post(keys.token, strings.Replace(review, `"kro.run/v1"`, `"kro.run/v9"`, 1), -1)
	assert.True(t, json.Valid([]byte(body)))
	assert.Contains(t, body, "Failure")

	for want, request := range map[int]struct {
		token, body string
		length      int64
	}{
		http.StatusNotFound:              {"guess", review, -1},
		http.StatusBadRequest:            {keys.token, `{"kind": "AdmissionReview"}`, -1},
		http.StatusRequestEntityTooLarge: {keys.token, review, MaxRequestBytes + 1},
	} {
		code, _ := post(request.token, request.body, request.length)
		assert.Equal(t, want, code)
	}
}

func TestACertificateIsTrustedByBundlesFromMonthsBefore(t *testing.T) {
	now := time.Now()
	a := &authority{now: func() time.Time { return now }}
	var bundles [][]byte
	signers := map[string]bool{}
	for range 12 * 8 {
		keys, err := a.current(t.Context())
		require.NoError(t, err)
		require.Equal(t, keys.bundle(), readKeys(keys.data()).bundle(), "the Secret holds all of it, in order")
		assert.LessOrEqual(t, len(keys.authorities), 2)
		bundles = append(bundles, keys.bundle())

		certificate, err := a.certificate(t.Context(), "weft.example.svc")
		require.NoError(t, err)
		signers[certificate.Leaf.Issuer.CommonName] = true
		for _, bundle := range bundles[max(len(bundles)-5, 0):] {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(bundle)
			_, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: "weft.example.svc", Roots: roots, CurrentTime: now})
			require.NoError(t, err)
		}
		now = now.Add(30 * day)
	}
	assert.Greater(t, len(signers), 2)
}

func TestTheAddressFollowsTheAPIServer(t *testing.T) {
	start := func(server string, service types.NamespacedName) *Webhook {
		w, err := Start(t.Context(), &rest.Config{Host: server}, Options{Service: service, BindAddress: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		t.Cleanup(w.Stop)
		// Keys in memory keep the test from sending a request.
		w.authority.secrets = nil
		return w
	}
	service := types.NamespacedName{Namespace: "weft-system", Name: "weft-conversion"}
	config, err := start("https://127.0.0.1:6443", service).Conversion(t.Context(), "apps.kro.run", "1")
	require.NoError(t, err)
	assert.Regexp(t, `^https://127.0.0.1:\d+/convert/\w+/apps.kro.run/1$`, *config.Webhook.ClientConfig.URL)

	w := start("https://cluster.invalid", service)
	config, err = w.Conversion(t.Context(), "apps.kro.run", "1")
	require.NoError(t, err)
	assert.Equal(t, "weft-conversion", config.Webhook.ClientConfig.Service.Name)
	assert.Empty(t, webhook.ValidateWebhookService(nil, service.Namespace, service.Name, config.Webhook.ClientConfig.Service.Path, *config.Webhook.ClientConfig.Service.Port))
	assert.Equal(t, "weft-conversion.weft-system.svc", w.host)

	_, err = start("https://cluster.invalid", types.NamespacedName{}).Conversion(t.Context(), "apps.kro.run", "1")
	assert.ErrorIs(t, err, ErrNoAddress)
}

func TestFieldManagersMoveToTheVersionThatStays(t *testing.T) {
	var entries, want []metav1.ManagedFieldsEntry
	require.NoError(t, yaml.Unmarshal([]byte(`
- {manager: git, operation: Apply, apiVersion: kro.run/v1alpha1, fieldsV1: {"f:spec": {"f:count": {}, "f:legacy": {}, "f:tags": {"f:a": {}}}}}
- {manager: edit, operation: Update, apiVersion: kro.run/v1, fieldsV1: {"f:spec": {"f:tags": {"f:b": {}}}}}
- {manager: edit, operation: Update, apiVersion: kro.run/v1alpha1, fieldsV1: {"f:metadata": {"f:labels": {}}, "f:spec": {".": {}, "f:tags": {".": {}}}}}`), &entries))
	require.NoError(t, yaml.Unmarshal([]byte(`
- {manager: git, operation: Apply, apiVersion: kro.run/v1, fieldsV1: {"f:spec": {"f:crew": {"f:size": {}}, "f:tags": {"f:a": {}}}}}
- {manager: edit, operation: Update, apiVersion: kro.run/v1, fieldsV1: {"f:metadata": {"f:labels": {}}, "f:spec": {".": {}, "f:tags": {".": {}, "f:b": {}}}}}`), &want))
	moved, changed := movedManagers(entries, schema.GroupVersion{Group: "kro.run", Version: "v1"}, []string{"v1alpha1"}, renaming(t))
	assert.True(t, changed)
	assert.Equal(t, want, moved)
}

// BenchmarkReview has one object in a request, as the API server sends them when it reads from storage.
func BenchmarkReview(b *testing.B) {
	h := &handler{authority: &authority{now: time.Now}, converters: oneConverter{renaming(b)}}
	keys, err := h.authority.current(b.Context())
	require.NoError(b, err)
	review := `{"kind":"ConversionReview","apiVersion":"apiextensions.k8s.io/v1","request":{"uid":"7","desiredAPIVersion":"kro.run/v1alpha1","objects":[{"apiVersion":"kro.run/v1",
		"kind":"App","metadata":{"name":"a","labels":{"kro.run/owned":"true"},"annotations":{"applyset.kubernetes.io/tooling":"kro/v0.0.0+weft"},
		"managedFields":[` + strings.Repeat(`{"manager":"weft","fieldsV1":{"f:status":{"f:conditions":{},"f:graph":{"f:revision":{}}}}},`, 12) + `{}]},"spec":{"crew":{"size":3}},
		"status":{"conditions":[` + strings.Repeat(`{"lastTransitionTime":"2030-01-01T00:00:00Z","message":"","observedGeneration":1,"reason":"Ready","status":"True","type":"Ready"},`, 4) + `{}]}}]}}`
	b.ReportAllocs()
	for b.Loop() {
		request, answer := &http.Request{Body: io.NopCloser(strings.NewReader(review)), ContentLength: int64(len(review))}, httptest.NewRecorder()
		request.SetPathValue("token", keys.token)
		if h.ServeHTTP(answer, request); !bytes.Contains(answer.Body.Bytes(), []byte(`"count":3`)) {
			b.Fatal(answer.Body)
		}
	}
}
