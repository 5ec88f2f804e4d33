package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/internal/tool/status"
)

// followFlags are the flags of a command that can wait for an outcome.
type followFlags struct {
	watch   bool
	timeout time.Duration
}

func (f *followFlags) bind(cmd *cobra.Command, watch bool, usage string) {
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", watch, usage)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "give up watching after this long, with exit code 1")
}

// Asking again, unlike a watch, needs no right but to get, and covers any number of objects.
const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second

// follow prints what look finds whenever that changes, until there is a verdict. Without --watch it looks once.
func (f *followFlags) follow(cmd *cobra.Command, separator string, look func(context.Context) (status.Report, error)) (status.Verdict, error) {
	if f.timeout < 0 {
		return status.Open, usagef("--timeout cannot be negative")
	}
	var expired <-chan time.Time
	if f.timeout > 0 {
		expired = time.After(f.timeout)
	}
	var shown []string
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		switch found, err := look(cmd.Context()); {
		case err != nil && (shown == nil || !mayPass(err)):
			return status.Open, err
		case err == nil && !slices.Equal(found.Lines, shown):
			if shown != nil {
				fmt.Fprint(cmd.OutOrStdout(), separator)
			}
			shown = found.Lines
			printLines(cmd.OutOrStdout(), shown...)
			fallthrough
		case err == nil:
			if found.Verdict != status.Open || !f.watch {
				return found.Verdict, nil
			}
		}
		select {
		case <-time.After(pause):
		case <-expired:
			return status.Open, fmt.Errorf("gave up waiting after %s", f.timeout)
		case <-cmd.Context().Done():
			return status.Open, errFindings
		}
	}
}

// mayPass is true of the failures that a restart of the API server causes.
func mayPass(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) || apierrors.IsTooManyRequests(err)
}
