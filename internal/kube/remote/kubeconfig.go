// Package remote turns a kubeconfig Secret into a connection to another cluster.
//
// Whoever may write a Secret writes the kubeconfig, and may also run the server
// that it names. So neither is trusted. Read copies the few harmless fields into
// Credentials, and the kubeconfig itself never reaches client-go's loader, which
// would run programs, read files and fall back on the process's own account.
// Hosts says where a connection may go, and Dial bounds what comes back.
//
// The package's messages quote neither the kubeconfig nor the server's answers.
package remote

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// usualKeys are tried in order when the author names no key. Cluster API writes value, and vcluster config.
var usualKeys = []string{"kubeconfig", "value", "value.yaml", "config"}

// Credentials say where a cluster is, how to recognise it, and who we are there.
// Equal ones may share a connection.
type Credentials struct {
	server, serverName, authority string
	insecure                      bool

	certificate, key, token, username, password string
	// actAs is a rest.ImpersonationConfig as JSON, which unlike that can be compared.
	actAs string
}

// Read returns the credentials in a Secret, which is nil if it does not exist.
// The error is a *graph.Wait or a *graph.Failure.
func Read(ref graph.ClusterRef, secret *kube.Object) (Credentials, error) {
	if secret == nil {
		return Credentials{}, unreachable("waiting for Secret %s, which holds the kubeconfig of the cluster", ref.Name)
	}
	var content struct {
		Data map[string][]byte `json:"data"`
	}
	if err := secret.Decode(&content); err != nil {
		return Credentials{}, refused(ref, errors.New("it is not base64"))
	}
	keys := usualKeys
	if ref.Key != "" {
		keys = []string{ref.Key}
	} else if len(content.Data) == 1 {
		keys = append(slices.Clip(keys), slices.Collect(maps.Keys(content.Data))...)
	}
	for _, key := range keys {
		if len(content.Data[key]) == 0 {
			continue
		}
		credentials, err := parse(content.Data[key])
		if err != nil {
			return Credentials{}, refused(ref, err)
		}
		return credentials, nil
	}
	return Credentials{}, unreachable("waiting for Secret %s to have a kubeconfig under the key %s; if it is under another, set cluster.kubeconfigSecret.key", ref.Name, keys[0])
}

func unreachable(format string, args ...any) *graph.Wait {
	return &graph.Wait{Reason: api.ReasonClusterUnreachable, Message: fmt.Sprintf(format, args...)}
}

func refused(ref graph.ClusterRef, cause error) *graph.Failure {
	return &graph.Failure{Reason: api.ReasonKubeconfigRefused, Message: fmt.Sprintf("the kubeconfig in Secret %s is refused: %v", ref.Name, cause)}
}

func parse(text []byte) (Credentials, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	var config *clientcmdapi.Config
	if err == nil {
		config, err = clientcmd.Load(text)
	}
	if err != nil {
		// The parser's own words may quote a token.
		return Credentials{}, errors.New("it cannot be parsed; store what kubectl config view --minify --flatten prints")
	}
	if err := checkInert(config); err != nil {
		return Credentials{}, err
	}
	context := config.Contexts[config.CurrentContext]
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		context = slices.Collect(maps.Values(config.Contexts))[0]
	}
	if context == nil {
		return Credentials{}, errors.New("its current-context names none of its contexts; set it")
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return Credentials{}, errors.New("its context names a cluster or a user that it does not have; add that")
	}
	actAs, err := json.Marshal(rest.ImpersonationConfig{UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra})
	if err != nil {
		return Credentials{}, err
	}
	c := Credentials{
		server: strings.TrimSuffix(cluster.Server, "/"), serverName: cluster.TLSServerName,
		authority: string(cluster.CertificateAuthorityData), insecure: cluster.InsecureSkipTLSVerify,
		certificate: string(user.ClientCertificateData), key: string(user.ClientKeyData),
		token: strings.TrimSpace(user.Token), username: user.Username, password: user.Password, actAs: string(actAs),
	}
	return c, c.check()
}

// checkInert refuses whatever would run a program, read a file or go through a proxy, even in an entry that is not in use.
func checkInert(config *clientcmdapi.Config) error {
	const embed = "embed the content, as kubectl config view --minify --flatten does"
	const static = "give a token or a client certificate instead"
	var faults []string
	refuse := func(isSet bool, fault string) {
		if isSet {
			faults = append(faults, fault)
		}
	}
	for _, user := range config.AuthInfos {
		refuse(user.Exec != nil, "exec would run a program; "+static)
		refuse(user.AuthProvider != nil, "auth-provider would run a plugin; "+static)
		refuse(user.TokenFile != "", "tokenFile would read a file; give the token itself")
		refuse(user.ClientCertificate != "", "client-certificate would read a file; "+embed)
		refuse(user.ClientKey != "", "client-key would read a file; "+embed)
	}
	for _, cluster := range config.Clusters {
		refuse(cluster.CertificateAuthority != "", "certificate-authority would read a file; "+embed)
		refuse(cluster.ProxyURL != "", "proxy-url would send requests elsewhere; remove it")
	}
	if len(faults) > 0 {
		// Maps have no order, and the same kubeconfig must give the same message.
		return errors.New(slices.Min(faults))
	}
	return nil
}

func (c Credentials) check() error {
	server, err := url.Parse(c.server)
	switch {
	case err != nil || server.Scheme != "https" || server.Hostname() == "" || server.User != nil || strings.ContainsAny(c.server, "?#"):
		return errors.New("its server is not of the form https://HOST:PORT/PATH, in which the port and the path are optional")
	case c.token != "" && (c.username != "" || c.password != ""):
		return errors.New("its user has both a token and a password; remove one")
	}
	_, err = c.tlsConfig()
	return err
}

func (c Credentials) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.serverName, InsecureSkipVerify: c.insecure}
	if c.authority != "" {
		if c.insecure {
			return nil, errors.New("it has both certificate-authority-data and insecure-skip-tls-verify; remove one")
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(c.authority)) {
			return nil, errors.New("its certificate-authority-data holds no PEM certificate")
		}
	}
	if c.certificate != "" || c.key != "" {
		pair, err := tls.X509KeyPair([]byte(c.certificate), []byte(c.key))
		if err != nil {
			return nil, errors.New("its client-certificate-data and client-key-data are not a PEM certificate and its key")
		}
		// Go would withhold a certificate whose issuer the server does not list, which some proxies never do.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}
