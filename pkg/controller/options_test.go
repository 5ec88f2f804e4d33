package controller

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, arguments string) *Options {
	t.Helper()
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	options := NewOptions(flags)
	require.NoError(t, flags.Parse(strings.Fields(arguments)))
	require.Empty(t, flags.Args())
	return options
}

func TestKrosFlagsAreAccepted(t *testing.T) {
	assert.NoError(t, parse(t, ``).Validate())
	assert.NoError(t, parse(t, `--metrics-bind-address :8078 --health-probe-bind-address :8079 --pprof-bind-address :6060
		--leader-elect --leader-election-namespace kro --enable-controller-warmup
		--leader-election-lease-duration 15s --leader-election-renew-deadline 10s --leader-election-retry-period 2s
		--allow-crd-deletion --graceful-shutdown-timeout 0s --client-qps 100 --client-burst 150
		--resource-graph-definition-concurrent-reconciles 1 --graph-revision-concurrent-reconciles 1 --dynamic-controller-concurrent-reconciles 1
		--dynamic-controller-default-resync-period 36000 --dynamic-controller-default-queue-max-retries 20
		--dynamic-controller-rate-limiter-min-delay 200ms --dynamic-controller-rate-limiter-max-delay 1000s
		--dynamic-controller-rate-limiter-rate-limit 10 --dynamic-controller-rate-limiter-burst-limit 100
		--instance-requeue-interval 0 --rgd-progress-requeue-delay 3s
		--rgd-max-collection-size 1000 --rgd-max-collection-dimension-size 10 --rgd-max-graph-revisions 5
		--feature-gates CELOmitFunction=true,InstanceConditionEvents=false,InstanceConditionMetrics=true,AllAlpha=false,AllBeta=true
		--zap-devel --zap-log-level info --zap-encoder json --zap-stacktrace-level error --zap-time-encoding iso8601`).Validate())
}

func TestEveryMistakeIsNamed(t *testing.T) {
	mistakes := map[string]string{
		"--zap-log-level=loud":                           `--zap-log-level is "loud"`,
		"--zap-encoder=xml":                              "give console or json",
		"--default-adoption-policy=Always":               "give Never or IfUnowned",
		"--default-service-account=a/b/c":                "give NAME or NAMESPACE/NAME",
		"--shard-count=2":                                "needs --leader-elect",
		"--shard=East":                                   `--shard is "East"`,
		"--max-message-length=10":                        "give at least 128",
		"--feature-gates=Nope=true":                      "there is no gate Nope",
		"--dynamic-controller-concurrent-reconciles=0":   "--dynamic-controller-concurrent-reconciles is 0",
		"--max-requests-in-flight=-1":                    "--max-requests-in-flight is -1",
		"--max-expression-cost=0":                        "--max-expression-cost is 0",
		"--dynamic-controller-rate-limiter-min-delay=0s": "min-delay is 0s",
	}
	all := strings.Join(slices.Sorted(maps.Keys(mistakes)), " ")
	for argument, want := range mistakes {
		assert.ErrorContains(t, parse(t, argument).Validate(), want)
		assert.ErrorContains(t, parse(t, all).Validate(), want)
	}
	assert.ErrorContains(t, parse(t, "--feature-gates=AllAlpha").Validate(), "write AllAlpha=true or AllAlpha=false")
}

func TestConditionEventsGate(t *testing.T) {
	for gates, want := range map[string]bool{
		"": false, "InstanceConditionEvents=true": true, "AllAlpha=true": true, "InstanceConditionEvents=false,AllAlpha=true": false,
	} {
		assert.Equal(t, want, parse(t, "--feature-gates="+gates).conditionEvents(), gates)
	}
}

func TestLogLevelsAreZaps(t *testing.T) {
	for text, want := range map[string]slog.Level{
		"debug": slog.LevelDebug, "INFO": slog.LevelInfo, "error": slog.LevelError, "panic": slog.LevelError, "0": slog.LevelInfo, "5": slog.LevelDebug,
	} {
		level, known := parse(t, "--zap-log-level="+text).level()
		assert.True(t, known, text)
		assert.Equal(t, want, level, text)
	}
}

func TestOnlyWhatIsGivenAndIgnoredIsLogged(t *testing.T) {
	var logs strings.Builder
	options := parse(t, "--zap-devel --leader-elect --feature-gates=CELOmitFunction=true,InstanceConditionEvents=true")
	options.noticeIgnored(options.logger(&logs, slog.LevelDebug))
	assert.Regexp(t, `^.*flag=--zap-devel because=.*\n.*gate=CELOmitFunction because=.*\n$`, logs.String())
}

func TestLeaseTimingsThatAllowTwoWritersAreRefused(t *testing.T) {
	for timing, want := range map[string]string{
		"10s 10s 2s":       "two processes could write at once",
		"15s 14s 2s":       "two processes could write at once",
		"900ms 500ms 50ms": "in whole seconds",
		"15s 2s 2s":        "could not renew in time",
		"15s 0s 2s":        "renew-deadline is 0s",
	} {
		v := strings.Fields(timing)
		flags := "--leader-election-lease-duration=" + v[0] + " --leader-election-renew-deadline=" + v[1] + " --leader-election-retry-period=" + v[2]
		assert.ErrorContains(t, parse(t, "--leader-elect "+flags).Validate(), want)
	}
}
