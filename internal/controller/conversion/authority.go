package conversion

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// authority keeps the webhook's keys, in a Secret that all replicas share or else in memory.
// Whichever replica finds them missing or old makes new ones, and the API server picks the winner.
type authority struct {
	// life bounds the watch of the Secret.
	life context.Context
	// secrets is nil if the keys are this process's alone.
	secrets coreclient.SecretInterface
	name    string
	now     func() time.Time
	log     *slog.Logger
	changed atomic.Pointer[func()]

	held atomic.Pointer[keys]
	// syncing is held while the Secret is read and written.
	syncing  sync.Mutex
	watching sync.Once

	mu sync.Mutex
	// leaf is this process's certificate, and signer the authority that made it.
	leaf, signer *tls.Certificate
}

// current returns the keys, which it makes or renews if that is due.
func (a *authority) current(ctx context.Context) (*keys, error) {
	if held := a.held.Load(); held != nil && !held.due(a.now()) {
		return held, nil
	}
	err := a.sync(ctx)
	// Keys that are merely old are good for a long while yet.
	if held := a.held.Load(); held != nil {
		return held, nil
	}
	return nil, err
}

// sync takes the keys from the Secret, and writes that if it is missing or due.
func (a *authority) sync(ctx context.Context) error {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	before := a.held.Load()
	var next *keys
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		if a.secrets == nil {
			next, err = cmp.Or(before, &keys{}).renewed(a.now())
		} else {
			next, err = a.share(ctx, before)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("keeping it in Secret %s: %w", a.name, err)
	}
	a.held.Store(next)
	if changed := a.changed.Load(); changed != nil && before != nil && (before.token != next.token || !bytes.Equal(before.bundle(), next.bundle())) {
		(*changed)()
	}
	if a.secrets != nil {
		a.watching.Do(a.watch)
	}
	return nil
}

func (a *authority) share(ctx context.Context, held *keys) (*keys, error) {
	secret, err := a.secrets.Get(ctx, a.name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: a.name}}
	} else if err != nil {
		return nil, err
	}
	stored := readKeys(secret.Data)
	if !stored.due(a.now()) {
		return stored, nil
	}
	// A Secret that was deleted is put back as it was, since the CRDs still trust those keys.
	if missing && held != nil {
		stored = held
	}
	if stored, err = stored.renewed(a.now()); err != nil {
		return nil, err
	}
	if secret.Data = stored.data(); missing {
		_, err = a.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = a.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return stored, err
}

// watch follows what other replicas and people do to the Secret.
func (a *authority) watch() {
	selector := "metadata.name=" + a.name
	follow := func(any) {
		if err := a.sync(a.life); err != nil && a.life.Err() == nil {
			a.log.Warn("cannot refresh the conversion webhook's certificate", "error", err)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Secret{},
		// The repeat renews the keys in time when nothing else happens.
		ResyncPeriod: day,
		Handler:      cache.ResourceEventHandlerFuncs{AddFunc: follow, UpdateFunc: func(_, _ any) { follow(nil) }, DeleteFunc: follow},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.FieldSelector = selector
				return a.secrets.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = selector
				return a.secrets.Watch(ctx, options)
			},
		},
	})
	go informer.RunWithContext(a.life)
}

// certificate returns this process's certificate, whose key never leaves its memory.
func (a *authority) certificate(ctx context.Context, host string) (*tls.Certificate, error) {
	keys, err := a.current(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if signer := keys.signer(a.now()); a.signer == nil || !a.signer.Leaf.Equal(signer.Leaf) {
		leaf, err := serving(host, signer)
		if err != nil {
			return nil, err
		}
		a.leaf, a.signer = leaf, signer
	}
	return a.leaf, nil
}
