package controller

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/lease"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/kube/remote"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// Options are the controller's settings. They are set through flags alone, so
// that there is one interface to keep stable.
type Options struct {
	flags *pflag.FlagSet

	metricsAddress, probeAddress, pprofAddress string
	logLevel, logEncoder                       string
	shutdownTimeout                            time.Duration

	conversionService, conversionURL, conversionAddress string

	installCRDs, deleteCRDs  bool
	defaultAccount           string
	defaults                 engine.Defaults
	maxDepth, maxDescendants int
	featureGates             string
	clusterHosts             []string

	leaderElect           bool
	leaseNamespace, shard string
	timing                lease.Timing
	shardCount            int

	instanceWorkers, definitionWorkers, requestsInFlight, burst int
	qps                                                         float32
	minDelay, maxDelay                                          time.Duration

	limits                      graph.Limits
	maxRevisions, messageLength int
}

// NewOptions adds the controller's flags to a set, and returns the options that parsing it fills in.
func NewOptions(flags *pflag.FlagSet) *Options {
	o := &Options{flags: flags}
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":8078", "where /metrics is served; 0 for nowhere")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8079", "where /healthz and /readyz are served; 0 for nowhere")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "", "where /debug/pprof is served; off by default")
	flags.StringVar(&o.logLevel, "zap-log-level", "info", "debug, info, warn or error")
	flags.StringVar(&o.logEncoder, "zap-encoder", "console", "the format of the log: console or json")
	flags.DurationVar(&o.shutdownTimeout, "graceful-shutdown-timeout", time.Minute, "how long passes under way may take after a signal")

	flags.StringVar(&o.conversionService, "conversion-service", "", "the Service, NAMESPACE/NAME, through whose port 443 the API server reaches the conversion webhook")
	flags.StringVar(&o.conversionURL, "conversion-url", "", "https://HOST:PORT, at which the API server reaches the conversion webhook of a controller outside the cluster")
	flags.StringVar(&o.conversionAddress, "conversion-bind-address", ":9443", "where the conversion webhook is served, with --conversion-service or --conversion-url")

	flags.BoolVar(&o.installCRDs, "install-crds", true, "install or upgrade Weft's own CRDs and admission policy at start")
	flags.BoolVar(&o.deleteCRDs, "allow-crd-deletion", false, "delete a definition's CRD with it, once its instances are gone")
	flags.StringVar(&o.defaultAccount, "default-service-account", "", "the account, NAME or NAMESPACE/NAME, for definitions without serviceAccountName")
	flags.StringSliceVar(&o.clusterHosts, "allowed-cluster-hosts", nil, "where other clusters may be: host names, *.SUFFIX, addresses and CIDR ranges; anywhere but at link-local addresses by default")
	DefaultFlags(flags, &o.defaults)
	flags.StringVar(&o.featureGates, "feature-gates", "", "a list of NAME=true|false; GraphKind=false leaves Graphs unserved; InstanceConditionEvents sends an Event at each change of a condition")

	flags.BoolVar(&o.leaderElect, "leader-elect", false, "write only while holding the shard's Lease, and stand by otherwise")
	flags.StringVar(&o.leaseNamespace, "leader-election-namespace", "", "the namespace of the Lease; the controller's own by default")
	flags.DurationVar(&o.timing.Duration, "leader-election-lease-duration", 15*time.Second, "how long a standby waits for a leader that has gone silent")
	flags.DurationVar(&o.timing.RenewDeadline, "leader-election-renew-deadline", 10*time.Second, "how long a leader goes on without renewing the Lease")
	flags.DurationVar(&o.timing.RetryPeriod, "leader-election-retry-period", 2*time.Second, "how often the Lease is renewed")
	flags.StringVar(&o.shard, "shard", "", "serve the definitions and Graphs labelled "+api.LabelShard+"=NAME, instead of the unlabelled ones")
	flags.IntVar(&o.shardCount, "shard-count", 1, "divide the instances and Graphs among this many replicas, by a hash of their namespace; needs --leader-elect")

	flags.IntVar(&o.instanceWorkers, "dynamic-controller-concurrent-reconciles", 64, "workers for instances and Graphs; a kind may occupy half, and a kind in one namespace a quarter")
	flags.IntVar(&o.definitionWorkers, "resource-graph-definition-concurrent-reconciles", 8, "workers for definitions")
	flags.IntVar(&o.requestsInFlight, "max-requests-in-flight", 256, "requests under way at once; a kind in one namespace may have a quarter")
	flags.Float32Var(&o.qps, "client-qps", 0, "requests a second; 0 for no limit")
	flags.IntVar(&o.burst, "client-burst", 150, "requests that may exceed --client-qps")
	flags.DurationVar(&o.minDelay, "dynamic-controller-rate-limiter-min-delay", 200*time.Millisecond, "the wait before the first retry")
	flags.DurationVar(&o.maxDelay, "dynamic-controller-rate-limiter-max-delay", 5*time.Minute, "the longest wait between retries")

	limits := graph.DefaultLimits()
	flags.Uint64Var(&o.limits.Cost, "max-expression-cost", limits.Cost, "limit: units of work in one expression")
	flags.IntVar(&o.limits.Length, "max-expression-length", limits.Length, "limit: bytes in one expression; a definition's may have eight times as many tokens in all")
	flags.IntVar(&o.limits.ResultBytes, "max-result-bytes", limits.ResultBytes, "limit: the size of an expression's result")
	flags.IntVar(&o.limits.Depth, "max-nesting-depth", limits.Depth, "limit: the nesting of templates, expressions and values")
	flags.IntVar(&o.limits.Resources, "rgd-max-resources", limits.Resources, "limit: resources in one definition")
	flags.IntVar(&o.limits.CollectionSize, "rgd-max-collection-size", limits.CollectionSize, "limit: items in one collection")
	flags.IntVar(&o.limits.Dimensions, "rgd-max-collection-dimension-size", limits.Dimensions, "limit: dimensions of one forEach")
	flags.IntVar(&o.maxDepth, "max-instance-depth", engine.DefaultMaxDepth, "limit: how deep instances are nested in each other")
	flags.IntVar(&o.maxDescendants, "max-instance-descendants", engine.DefaultMaxDescendants, "limit: instances nested in one, at any depth")
	flags.IntVar(&o.messageLength, "max-message-length", 4096, "limit: bytes in a message about an instance; a definition's may have eight times as many")
	flags.IntVar(&o.maxRevisions, "rgd-max-graph-revisions", 5, "revisions kept for each definition, beside those in use")

	takeover.AddIgnoredFlags(flags)
	return o
}

const (
	gateConditionEvents = "InstanceConditionEvents"
	gateGraphs          = "GraphKind"
)

func (o *Options) gates() (map[string]bool, error) {
	gates := map[string]bool{}
	for item := range strings.SplitSeq(o.featureGates, ",") {
		name, value, _ := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		enabled, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return nil, fmt.Errorf("--feature-gates: write %s=true or %[1]s=false", name)
		}
		if !takeover.IsIgnoredGate(name) && name != gateConditionEvents && name != gateGraphs && name != "AllAlpha" {
			return nil, fmt.Errorf("--feature-gates: there is no gate %s; those with an effect are %s and %s", name, gateGraphs, gateConditionEvents)
		}
		gates[name] = enabled
	}
	return gates, nil
}

func (o *Options) conditionEvents() bool {
	gates, _ := o.gates()
	if enabled, stated := gates[gateConditionEvents]; stated {
		return enabled
	}
	return gates["AllAlpha"]
}

func (o *Options) servesGraphs() bool {
	gates, _ := o.gates()
	enabled, stated := gates[gateGraphs]
	return enabled || !stated
}

// Validate returns every mistake in the options.
func (o *Options) Validate() error {
	_, err := o.gates()
	mistakes := []error{err, o.validateConversion(), CheckDefaults(o.defaults)}
	mistake := func(format string, args ...any) { mistakes = append(mistakes, fmt.Errorf(format, args...)) }
	if _, err := remote.ParseHosts(o.clusterHosts); err != nil {
		mistake("--allowed-cluster-hosts: %w", err)
	}
	if _, known := o.level(); !known {
		mistake("--zap-log-level is %q; give debug, info, warn, error or a number", o.logLevel)
	}
	if o.logEncoder != "console" && o.logEncoder != "json" {
		mistake("--zap-encoder is %q; give console or json", o.logEncoder)
	}
	if o.shard != "" && len(validation.IsDNS1123Label(o.shard)) > 0 {
		mistake("--shard is %q; give at most 63 lower-case letters, digits and dashes", o.shard)
	}
	if o.defaultAccount != "" && slices.ContainsFunc(strings.SplitN(o.defaultAccount, "/", 2), func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 }) {
		mistake("--default-service-account is %q; give NAME or NAMESPACE/NAME", o.defaultAccount)
	}
	mistakes = append(mistakes, o.validateElection())
	if o.messageLength < 128 {
		mistake("--max-message-length is %d; give at least 128", o.messageLength)
	}
	o.flags.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if slices.Contains([]string{"int", "uint64", "duration"}, flag.Value.Type()) && flag.Name != "graceful-shutdown-timeout" &&
			(value == "0" || value == "0s" || strings.HasPrefix(value, "-")) {
			mistake("--%s is %s; give more than zero", flag.Name, value)
		}
	})
	return errors.Join(mistakes...)
}

func (o *Options) level() (level slog.Level, known bool) {
	// zap's numbers count verbosity.
	if verbosity, err := strconv.Atoi(o.logLevel); err == nil {
		return slog.LevelDebug * slog.Level(min(verbosity, 1)), verbosity >= 0
	}
	if o.logLevel == "panic" {
		return slog.LevelError, true
	}
	err := level.UnmarshalText([]byte(o.logLevel))
	return level, err == nil
}

// noticeIgnored logs a line for each flag or gate that was given and has no effect.
func (o *Options) noticeIgnored(log *slog.Logger) {
	gates, _ := o.gates()
	takeover.LogIgnored(log, o.flags, gates)
}
