// Package conversion lets a cluster hold a kind in several versions.
//
// Webhook answers the API server's conversion requests. While it is down,
// garbage collection and GitOps stall for a whole cluster, so it depends on as
// little as it can: it reads a kind's rules from the kind's CRD, and needs no
// cache, no Lease and no definition. Any replica of any shard can answer for any kind.
//
// Storage rewrites stored instances, so that an old version can be retired.
//
// The conversion itself is pure, and lives in the package of the same name under frontend.
package conversion

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// Options say how the API server reaches the webhook. The first of these that
// applies is used: URL, a loopback port if the API server is on loopback, Service.
type Options struct {
	URL string
	// Service leads from its port 443 to BindAddress.
	Service     types.NamespacedName
	BindAddress string
	// Namespace holds the certificate's Secret if there is no Service.
	Namespace string
	Limits    graph.Limits
	Log       *slog.Logger
}

// Webhook serves conversion requests. It is safe for concurrent use.
type Webhook struct {
	options   Options
	authority *authority
	server    *http.Server
	// host is the name in the certificate. It is empty if the API server has no way here.
	host string
	// baseURL is nil when the API server goes through the Service.
	baseURL func() (string, error)
	// used says that the API server has connected.
	used atomic.Bool
}

// Start serves until Stop is called. It sends no request before a kind needs conversion.
func Start(ctx context.Context, config *rest.Config, options Options) (*Webhook, error) {
	// The client is the webhook's own. Requests that wait for a conversion must not keep it from reading a CRD.
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	w := &Webhook{options: options, authority: &authority{life: ctx, now: time.Now, log: options.Log}}
	mux := http.NewServeMux()
	mux.Handle("POST /convert/{token}/{crd}/{digest}", &handler{authority: w.authority, converters: newConverters(client, options.Limits)})
	w.server = &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: w.certificate},
		ErrorLog:  slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	}
	// The API server may send a request for each object of a list, and HTTP/2 would cost more than converting it.
	w.server.Protocols = new(http.Protocols)
	w.server.Protocols.SetHTTP1(true)

	switch {
	case options.URL != "":
		w.host, w.baseURL = hostOf(options.URL), func() (string, error) { return strings.TrimSuffix(options.URL, "/"), nil }
	case isLoopback(hostOf(config.Host)):
		// The port is this process's alone, so its certificate need not be shared either.
		w.host, w.baseURL = "127.0.0.1", sync.OnceValues(func() (string, error) {
			address, err := w.listen("127.0.0.1:0")
			return "https://" + address, err
		})
		return w, nil
	case options.Service.Name != "":
		w.host = options.Service.Name + "." + options.Service.Namespace + ".svc"
	default:
		return w, nil
	}
	secret := options.Service
	if secret.Name == "" {
		secret = types.NamespacedName{Namespace: options.Namespace, Name: "weft-conversion"}
	}
	w.authority.secrets, w.authority.name = core.Secrets(secret.Namespace), secret.Name
	if _, err := w.listen(options.BindAddress); err != nil {
		return nil, fmt.Errorf("--conversion-bind-address: %w; give another address", err)
	}
	return w, nil
}

func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (w *Webhook) listen(address string) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	go func() { _ = w.server.ServeTLS(listener, "", "") }() // It ends only when it is shut down.
	return listener.Addr().String(), nil
}

func (w *Webhook) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	w.used.Store(true)
	certificate, err := w.authority.certificate(hello.Context(), w.host)
	if err != nil {
		w.options.Log.Warn("the conversion webhook has no certificate", "error", err)
	}
	return certificate, err
}

// Stop finishes the requests under way.
func (w *Webhook) Stop() {
	const grace = 5 * time.Second
	if w.baseURL == nil && w.used.Load() {
		time.Sleep(grace) // A Service goes on sending requests to a Pod for a moment after that is told to end.
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = w.server.Shutdown(ctx) // The process ends either way.
}

// OnChange sets a function to call when Conversion would answer otherwise than before. It must not block.
func (w *Webhook) OnChange(changed func()) { w.authority.changed.Store(&changed) }

// ErrNoAddress says that the controller was not told how the API server can reach it.
var ErrNoAddress = errors.New("converting between versions needs a webhook, and the API server has no way to this controller; " +
	"install Weft from its chart, or pass --conversion-service or --conversion-url")

// Conversion returns what a CRD has to say so that its objects are converted here.
// The digest is that of its rules: with it in the address, no replica can answer from older ones.
func (w *Webhook) Conversion(ctx context.Context, crdName, digest string) (*apiextensionsv1.CustomResourceConversion, error) {
	if w.host == "" {
		return nil, ErrNoAddress
	}
	keys, err := w.authority.current(ctx)
	if err != nil {
		return nil, fmt.Errorf("the conversion webhook has no certificate: %w", err)
	}
	path := "/convert/" + keys.token + "/" + crdName + "/" + digest
	client := &apiextensionsv1.WebhookClientConfig{CABundle: keys.bundle()}
	if w.baseURL == nil {
		client.Service = &apiextensionsv1.ServiceReference{Namespace: w.options.Service.Namespace, Name: w.options.Service.Name, Path: &path, Port: new(int32(443))}
	} else {
		base, err := w.baseURL()
		if err != nil {
			return nil, fmt.Errorf("the conversion webhook cannot listen: %w", err)
		}
		client.URL = new(base + path)
	}
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: client, ConversionReviewVersions: []string{"v1"}},
	}, nil
}
