package operators

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// portal is the instance in examples/certificate.
type portal struct {
	*harness.Env
	t                                    *testing.T
	app, certificate, secret, deployment harness.Ref
}

// checksum is that of the certificate for which the Pods were last restarted.
func (p portal) checksum() string {
	return text(p.Exists(p.deployment), "spec", "template", "metadata", "annotations", "tls.example.org/checksum")
}

// settled waits until the Pods and the instance's status follow what is in the Secret, and returns that.
func (p portal) settled() (issued *x509.Certificate) {
	p.t.Helper()
	p.Until("the instance to follow its Secret", func() error {
		expires := text(p.Ready(p.app), "status", "expires")
		encoded, err := base64.StdEncoding.DecodeString(text(p.Exists(p.secret), "data", "tls.crt"))
		p.Must(err)
		block, _ := pem.Decode(encoded)
		require.NotNil(p.t, block)
		issued, err = x509.ParseCertificate(block.Bytes)
		p.Must(err)
		if want := issued.NotAfter.Format(time.RFC3339); expires != want {
			return fmt.Errorf("status.expires is %s, not %s", expires, want)
		}
		if got, want := p.checksum(), fmt.Sprintf("%x", sha256.Sum256(encoded)); got != want {
			return fmt.Errorf("the Pods' checksum is %s, not %s", got, want)
		}
		return nil
	})
	return issued
}

func TestCertManager(t *testing.T) {
	e := begin(t)
	installCRDs(t, e, "github.com/cert-manager/cert-manager", "deploy/crds/*.yaml")
	e.Active(e.ApplyFile("examples/certificate/rgd.yaml"))
	p := portal{
		Env: e, t: t, app: e.ApplyFile("examples/certificate/instance.yaml"), secret: e.Secret("portal-tls"),
		certificate: e.Ref("cert-manager.io/v1", "Certificate", "portal"), deployment: e.Ref("apps/v1", "Deployment", "portal"),
	}

	t.Log("An Issuer that has no status yet is not healthy.")
	e.Condition(p.app, "Ready", "False", "waiting for Issuer portal")
	e.StaysAbsent(p.certificate)

	t.Log("cert-manager issues the certificate.")
	certManager := startOperator(t, "cert-manager")
	first := p.settled()
	require.Equal(t, []string{"portal.example.org"}, first.DNSNames)
	require.Equal(t, 90*24*time.Hour, first.NotAfter.Sub(first.NotBefore))
	e.Quiet()
	require.Equal(t, 1, writesTo(e, "certificates"), "what cert-manager writes is not drift")
	require.Equal(t, 1, writesTo(e, "issuers"))

	// cert-manager gives the generation only in its conditions, not in status.observedGeneration.
	t.Log("A Ready that is left from the last generation lets no change through.")
	certManager.Kill()
	e.Patch(p.app, `spec: {host: www.example.org, image: "nginx:1.30"}`)
	e.Condition(p.app, "Ready", "False", "waiting for Certificate portal")
	e.Eventually(p.certificate, `{spec: {dnsNames: [www.example.org]}, status: {conditions: [{type: Ready, status: "True"}]}}`)
	e.Stays(p.deployment, `spec: {template: {spec: {containers: [{image: "nginx:1.29"}]}}}`)
	startOperator(t, "cert-manager")
	require.Equal(t, []string{"www.example.org"}, p.settled().DNSNames)
	e.Eventually(p.deployment, `spec: {template: {spec: {containers: [{image: "nginx:1.30"}]}}}`)

	t.Log("A renewal on cert-manager's own clock restarts the Pods.")
	e.Patch(p.app, `spec: {lifetime: 1h, renewBefore: 59m40s}`)
	short := p.settled()
	require.Equal(t, time.Hour, short.NotAfter.Sub(short.NotBefore))
	before := p.checksum()
	e.Until("a renewal", func() error {
		if p.checksum() == before {
			return fmt.Errorf("the checksum is still %s", before)
		}
		return nil
	})
	e.Patch(p.app, `spec: {renewBefore: 20m}`)
	renewed := p.settled()
	require.True(t, renewed.NotAfter.After(short.NotAfter))

	t.Log("A Secret that is lost is issued again, and the Deployment stays meanwhile.")
	uid := e.Get(p.deployment).GetUID()
	e.Delete(p.secret)
	require.NotEqual(t, renewed.SerialNumber, p.settled().SerialNumber)
	require.Equal(t, uid, e.Get(p.deployment).GetUID())

	t.Log("Deleting the instance leaves cert-manager's Secret.")
	e.Delete(p.app)
	e.Gone(p.app)
	for _, child := range []harness.Ref{p.deployment, p.certificate, e.Ref("cert-manager.io/v1", "Issuer", "portal")} {
		require.Nil(t, e.Get(child), child)
	}
	require.NotContains(t, cluster.Controller.Log(), text(e.Exists(p.secret), "data", "tls.key"))
	require.Zero(t, writesTo(e, "secrets"))
}
