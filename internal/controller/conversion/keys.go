package conversion

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// A new certificate authority joins the CRDs' bundles long before it signs
// anything, so that no API server ever meets a certificate that it does not trust yet.
const (
	day = 24 * time.Hour
	// authorityLife is how long one is valid. With renewAt left it gets a successor, which takes over with handOverAt left.
	authorityLife = 3 * 365 * day
	renewAt       = 365 * day
	handOverAt    = 180 * day
	// clockSkew is how far the API server's clock may be behind.
	clockSkew = time.Hour
)

// keys is what all replicas share. It is immutable.
type keys struct {
	// token is part of the webhook's address, which only those who may read a CRD can know.
	token string
	// authorities has the oldest first. Each has its Leaf.
	authorities []tls.Certificate
}

// due reports whether renewed would change anything.
func (k *keys) due(now time.Time) bool {
	return k.token == "" || len(k.authorities) == 0 || now.After(k.authorities[0].Leaf.NotAfter) ||
		k.authorities[len(k.authorities)-1].Leaf.NotAfter.Sub(now) < renewAt
}

// renewed returns the keys without expired authorities, and with whatever they lack.
func (k *keys) renewed(now time.Time) (*keys, error) {
	next := &keys{token: k.token}
	if next.token == "" {
		next.token = strings.ToLower(rand.Text())
	}
	next.authorities = slices.DeleteFunc(slices.Clone(k.authorities), func(ca tls.Certificate) bool { return now.After(ca.Leaf.NotAfter) })
	if !next.due(now) {
		return next, nil
	}
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "weft-conversion " + now.UTC().Format(time.DateOnly)}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	next.authorities = append(next.authorities, *ca)
	return next, nil
}

// signer returns the authority that signs certificates now.
func (k *keys) signer(now time.Time) *tls.Certificate {
	for i, ca := range k.authorities {
		if ca.Leaf.NotAfter.Sub(now) > handOverAt {
			return &k.authorities[i]
		}
	}
	return &k.authorities[len(k.authorities)-1]
}

// serving makes a server's certificate, which is good for as long as its authority.
func serving(host string, ca *tls.Certificate) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "weft-conversion"}, NotBefore: ca.Leaf.NotBefore, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	return issue(template, ca)
}

// issue makes a key and its certificate, which without an authority signs itself.
func issue(template *x509.Certificate, ca *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func certificatePEM(certificate tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw})
}

// bundle returns the authorities that an API server is to trust.
func (k *keys) bundle() (bundle []byte) {
	for _, ca := range k.authorities {
		bundle = append(bundle, certificatePEM(ca)...)
	}
	return bundle
}

// data returns the keys as the content of a Secret, in which the authorities' names sort by age.
func (k *keys) data() map[string][]byte {
	data := map[string][]byte{"token": []byte(k.token)}
	for _, ca := range k.authorities {
		key, _ := keyutil.MarshalPrivateKeyToPEM(ca.PrivateKey) // We made it, or read it from PEM.
		data["ca-until-"+ca.Leaf.NotAfter.UTC().Format(time.DateOnly)+".pem"] = append(certificatePEM(ca), key...)
	}
	return data
}

// readKeys takes what is usable from the content of a Secret.
func readKeys(data map[string][]byte) *keys {
	k := &keys{token: string(data["token"])}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if ca, err := tls.X509KeyPair(data[name], data[name]); err == nil && ca.Leaf.IsCA {
			k.authorities = append(k.authorities, ca)
		}
	}
	return k
}
