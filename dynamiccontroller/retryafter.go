package dynamiccontroller

import (
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// retryAfter returns the longest wait that the API server has asked for in an error or any that it wraps, or 0.
func retryAfter(err error) time.Duration {
	var longest time.Duration
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first of several
	case apierrors.APIStatus:
		if details := err.Status().Details; details != nil {
			longest = time.Duration(details.RetryAfterSeconds) * time.Second
		}
	case interface{ Unwrap() error }:
		longest = retryAfter(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			longest = max(longest, retryAfter(inner))
		}
	}
	return longest
}

// initializing reports whether the server is filling its own cache of a kind, as
// it does for a few milliseconds after each change of a CRD. It says so with a 429
// that only these words tell from overload, and asks for a whole second.
func initializing(err error) bool {
	return apierrors.IsTooManyRequests(err) && strings.Contains(err.Error(), "storage is (re)initializing")
}

// throttled reports whether the server has asked us to slow down, which says nothing against the kind.
func throttled(err error) bool {
	return (apierrors.IsTooManyRequests(err) || retryAfter(err) > 0) && !initializing(err)
}
