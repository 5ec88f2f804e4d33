package conversion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

const (
	// pageSize is how many instances are rewritten between two reports of progress.
	pageSize = 100
	// writers keeps a migration from crowding out the work that somebody waits for.
	writers = 4
)

// Storage reads and rewrites the stored instances of a kind. It reads whole
// objects from the API server, since the caches drop their field managers.
type Storage struct{ Client dynamic.Interface }

// Probe has the API server convert one instance, if there is any, and gives it a few seconds to learn of the version.
func (s Storage) Probe(ctx context.Context, resource schema.GroupVersionResource) error {
	const patience = 10 * time.Second
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		_, err := s.Client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err == nil {
		return nil
	}
	return cmp.Or(last, fmt.Errorf("it gave no answer within %v", patience))
}

// Migrate rewrites the next page of instances, and returns the progress after
// it. When Continue is empty there, the round is over, and Failed counts the instances that it missed.
func (s Storage) Migrate(ctx context.Context, resource schema.GroupVersionResource, progress api.MigrationStatus) (api.MigrationStatus, error) {
	if progress.Continue == "" {
		progress.Migrated, progress.Failed, progress.Message = 0, 0, ""
	}
	page, err := s.Client.Resource(resource).List(ctx, metav1.ListOptions{Limit: pageSize, Continue: progress.Continue})
	// The server soon forgets the moment at which a list began, and then offers to go on with newer objects.
	if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && progress.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsBadRequest(err)) {
		progress.Continue = expired.ErrStatus.Continue
		return progress, err
	}
	if err != nil {
		return progress, err
	}
	failures := forEach(page.Items, func(object *unstructured.Unstructured) error {
		// A write that changes nothing is stored anew if the version differs. One to status passes no check of the spec.
		_, err := s.Client.Resource(resource).Namespace(object.GetNamespace()).UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: kube.Manager})
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return nil // Somebody else's write has done the same.
		}
		return err
	})
	if ctx.Err() != nil {
		return progress, ctx.Err()
	}
	if progress.Continue = page.GetContinue(); progress.Failed == 0 {
		progress.Message = ""
	}
	progress.Migrated += int64(len(page.Items) - len(failures))
	progress.Failed += int64(len(failures))
	if remaining := page.GetRemainingItemCount(); remaining != nil {
		progress.Total = progress.Migrated + progress.Failed + *remaining
	}
	progress.Total = max(progress.Total, progress.Migrated+progress.Failed)
	if len(failures) > 0 {
		progress.Message = "cannot rewrite " + failures[0].Error()
	}
	return progress, nil
}

// forEach calls write for the objects, a few at a time, and returns the failures in order, each with its object's name.
func forEach(objects []unstructured.Unstructured, write func(*unstructured.Unstructured) error) (failures []error) {
	results := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range objects {
		group.Go(func() error {
			results[i] = write(&objects[i])
			return nil
		})
	}
	_ = group.Wait() // The errors are in results.
	for i, err := range results {
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", strings.TrimPrefix(objects[i].GetNamespace()+"/"+objects[i].GetName(), "/"), withoutValues(err)))
		}
	}
	return failures
}

// withoutValues rewords a refusal, which may quote a sensitive field.
func withoutValues(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return err
	}
	var fields []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		fields = append(fields, cause.Field)
	}
	return fmt.Errorf("the API server finds it invalid at %s; correct that", strings.Join(fields, ", "))
}
