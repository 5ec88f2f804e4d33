package takeover

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/pflag"
)

// ignoredFlags are those of kro that mean nothing here.
var ignoredFlags = map[string]struct {
	because string
	boolean bool
}{
	"enable-controller-warmup":                     {because: "a standby always keeps its caches warm", boolean: true},
	"graph-revision-concurrent-reconciles":         {because: "revisions are reconciled with their definition"},
	"dynamic-controller-default-resync-period":     {because: "passes are started by events alone"},
	"dynamic-controller-default-queue-max-retries": {because: "a failure is retried for ever"},
	"dynamic-controller-rate-limiter-rate-limit":   {because: "each instance backs off by itself"},
	"dynamic-controller-rate-limiter-burst-limit":  {because: "each instance backs off by itself"},
	"graph-concurrent-reconciles":                  {because: "Graphs share the workers of --dynamic-controller-concurrent-reconciles"},
	"apply-concurrency":                            {because: "--max-requests-in-flight bounds the requests"},
	"cel-cost-limit":                               {because: "--max-expression-cost bounds an expression, in other units"},
	"instance-requeue-interval":                    {because: "passes are started by events alone"},
	"rgd-progress-requeue-delay":                   {because: "passes are started by events alone"},
	"zap-devel":                                    {because: "--zap-log-level and --zap-encoder set the log", boolean: true},
	"zap-stacktrace-level":                         {because: "only a panic is logged with its stack"},
	"zap-time-encoding":                            {because: "times are logged as in RFC 3339"},
}

// ignoredGates are kro's feature gates that mean nothing here, each with the reason.
var ignoredGates = map[string]string{
	"CELOmitFunction":          "omit() is always there",
	"InstanceConditionMetrics": "the metric weft_instances counts instances by state",
	"DeletionPolicy":           "the annotation kro.run/deletion-policy is always honoured",
	"AllBeta":                  "no gate is in beta",
}

// AddIgnoredFlags makes a set accept the flags of kro that have no effect, so
// that a Deployment written for kro needs only a new image.
func AddIgnoredFlags(flags *pflag.FlagSet) {
	for name, ignored := range ignoredFlags {
		flags.String(name, "", ignored.because)
		flag := flags.Lookup(name)
		flag.Hidden = true
		if ignored.boolean {
			flag.NoOptDefVal = "true"
		}
	}
}

// IsIgnoredGate reports whether a feature gate is one of kro's that has no effect.
func IsIgnoredGate(name string) bool { return ignoredGates[name] != "" }

// LogIgnored logs a line for each flag or gate that was given and has no effect.
func LogIgnored(log *slog.Logger, flags *pflag.FlagSet, gates map[string]bool) {
	flags.Visit(func(flag *pflag.Flag) {
		if ignored, found := ignoredFlags[flag.Name]; found {
			log.Info("a flag has no effect", "flag", "--"+flag.Name, "because", ignored.because)
		}
	})
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if IsIgnoredGate(name) {
			log.Info("a feature gate has no effect", "gate", name, "because", ignoredGates[name])
		}
	}
}
