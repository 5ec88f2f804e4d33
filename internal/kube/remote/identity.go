package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
)

// IdentityRef names the namespace by whose uid a cluster is known.
var IdentityRef = kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: "kube-system"}

var errNotKubernetes = errors.New("it does not answer as a Kubernetes API server does")

// ErrFlood is for a cluster that sends more than its caches may hold.
var ErrFlood = errors.New("it has sent more than 256 MiB within a minute")

// Identify asks a cluster which it is. That also shows that it can be reached, and that it accepts the credentials.
func Identify(ctx context.Context, client kube.Client) (uid string, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	namespace, err := client.Get(ctx, IdentityRef)
	if err != nil {
		return "", err
	}
	// The uid goes into the owner's record, so it has to be short and plain.
	if uid = string(namespace.UID); uid == "" || len(validation.IsValidLabelValue(uid)) > 0 {
		return "", errNotKubernetes
	}
	return strings.Clone(uid), nil
}

// Explain words the failure to reach a Secret's cluster, as a *graph.Wait or a *graph.Failure.
func Explain(ref graph.ClusterRef, err error) error {
	for _, refusal := range []error{errLinkLocal, errNotAllowed} {
		if errors.Is(err, refusal) {
			return refused(ref, refusal)
		}
	}
	return unreachable("the cluster of Secret %s cannot be reached: %s", ref.Name, Cause(err))
}

// Lost is Explain for a request that was under way, whose sender is not known.
func Lost(err error) error { return unreachable("the cluster cannot be reached: %s", Cause(err)) }

// Cause says why a request failed, in words that are the same at each attempt. They hold nothing that the
// far end has sent, or a kubeconfig would be a way to read from other servers that the controller can reach.
func Cause(err error) string {
	for _, own := range []error{errLinkLocal, errNotAllowed, errRedirect, errTooLarge, ErrFlood} {
		if errors.Is(err, own) {
			return own.Error()
		}
	}
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case isUnresolved:
		return "the name of its server does not resolve"
	case isUntrusted:
		return "its certificate has expired, or does not match the kubeconfig's server and certificate-authority-data"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refuses the connection"
	case apierrors.IsUnauthorized(err):
		return "it does not accept the credentials; renew them in the Secret"
	case apierrors.IsForbidden(err):
		return "the kubeconfig's user may not get the namespace kube-system, by which a cluster is known; weft generate rbac prints the role that it needs"
	case isStatus:
		return fmt.Sprintf("it answers with status %d", status.Status().Code)
	case isNetwork, utilnet.IsTimeout(err), utilnet.IsProbableEOF(err), utilnet.IsHTTP2ConnectionLost(err), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "it does not answer"
	default:
		return errNotKubernetes.Error()
	}
}

// IsExcess reports whether a request failed because its answer was too large.
func IsExcess(err error) bool { return errors.Is(err, errTooLarge) }
