// Package omitted takes the place of the two parts of kustomize-controller that
// import the SDKs of every cloud: decryption with SOPS, and logging in to a
// cloud's clusters. They are most of its build, and no test uses them. A
// Kustomization that asks for either fails.
package omitted

import (
	"context"
	"errors"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/auth"
	"github.com/fluxcd/pkg/cache"
	fluxclient "github.com/fluxcd/pkg/runtime/client"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/resource"
)

var errOmitted = errors.New("this build has neither decryption nor cloud logins")

// These have the names and signatures that the controller calls.

type (
	Option    struct{}
	Decryptor struct{}
)

func WithRoot(string) Option                   { return Option{} }
func WithTokenCache(cache.TokenCache) Option   { return Option{} }
func WithSOPSAgeSecret(string, string) Option  { return Option{} }
func WithVaultConfigMap(string, string) Option { return Option{} }

func New(_ client.Client, k *kustomizev1.Kustomization, _ ...Option) (*Decryptor, func(), error) {
	if k.Spec.Decryption != nil {
		return nil, nil, errOmitted
	}
	return &Decryptor{}, func() {}, nil
}

func (*Decryptor) ImportKeys(context.Context) error { return nil }
func (*Decryptor) SetAuthOptions(context.Context)   {}
func (*Decryptor) DecryptSources(string) error      { return nil }
func (*Decryptor) DecryptResource(*resource.Resource) (*resource.Resource, error) {
	return nil, errOmitted
}

func IsEncryptedSecret(*unstructured.Unstructured) bool { return false }
func IsDecryptionDisabled(map[string]string) bool       { return false }

func GetRESTConfigFetcher(...auth.Option) fluxclient.ProviderRESTConfigFetcher {
	return func(context.Context, meta.KubeConfigReference, string, client.Client) (*rest.Config, error) {
		return nil, errOmitted
	}
}
