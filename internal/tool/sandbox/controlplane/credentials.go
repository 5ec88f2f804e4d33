package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The users, all with every right. They differ so that an audit log can tell them apart.
const (
	Admin      = "admin"
	Controller = "controller"
	system     = "controller-manager"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: [` + Controller + `]}, {level: None}]
`

func (c *ControlPlane) writeCredentials() error {
	var table []byte
	for _, user := range []string{Admin, Controller, system} {
		c.tokens[user] = rand.Text()
		table = fmt.Appendf(table, "%s,%s,%s,system:masters\n", c.tokens[user], user, user)
	}
	_, etcdErr := c.writeKeyPair("etcd")
	_, accountsErr := c.writeKeyPair("accounts")
	var err error
	c.authority, err = c.writeKeyPair("apiserver")
	return errors.Join(err, etcdErr, accountsErr,
		os.WriteFile(c.path("tokens.csv"), table, 0o600),
		os.WriteFile(c.path("audit.yaml"), []byte(auditPolicy), 0o600))
}

// writeKeyPair writes name.key and name.crt, and returns the certificate. It is
// its own authority, and serves both ends of a connection.
func (c *ControlPlane) writeKeyPair(name string) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "weft-sandbox-" + name},
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certPEM, err := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return certPEM, errors.Join(os.WriteFile(c.path(name+".crt"), certPEM, 0o600), os.WriteFile(c.path(name+".key"), keyPEM, 0o600))
}

// Config logs in as Admin or Controller, with no client-side throttle.
func (c *ControlPlane) Config(user string) *rest.Config {
	return &rest.Config{
		Host:            url(c.apiPort),
		BearerToken:     c.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: c.authority},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// WriteKubeconfig saves the address, authority and token of config.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "weft-sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: "default"}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
	}, path)
}
