package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/weft/internal/engine"
	"example.com/weft/pkg/api"
)

// defaultFlag sets what holds where a definition states nothing. The first choice is the safe one.
type defaultFlag struct {
	name, usage string
	value       *string
	choices     []string
}

func defaultFlags(d *engine.Defaults) []defaultFlag {
	return []defaultFlag{
		{"default-adoption-policy", "for resources without adoptionPolicy", (*string)(&d.Adoption), names(api.AdoptNever, api.AdoptIfUnowned)},
		{"default-deletion-policy", "for stateful objects without deletionPolicy", (*string)(&d.Deletion), names(api.DeletionConfirm, api.DeletionDelete, api.DeletionProtect, api.DeletionOrphan)},
		{"default-readiness", "for definitions without readiness", (*string)(&d.Readiness), names(api.ReadinessReported, api.ReadinessHealthy, api.ReadinessExists)},
		{"default-cross-namespace", "for definitions without crossNamespace", (*string)(&d.CrossNamespace), names(api.CrossNamespaceDeny, api.CrossNamespaceAllow)},
	}
}

func names[T ~string](values ...T) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

func (f defaultFlag) listChoices() string {
	last := len(f.choices) - 1
	return strings.Join(f.choices[:last], ", ") + " or " + f.choices[last]
}

// DefaultFlags adds the controller's --default-* flags to a set. The commands that foresee a pass take them too.
func DefaultFlags(flags *pflag.FlagSet, defaults *engine.Defaults) {
	for _, f := range defaultFlags(defaults) {
		flags.StringVar(f.value, f.name, f.choices[0], f.usage+": "+f.listChoices())
	}
}

// CheckDefaults returns every mistake in the flags of DefaultFlags.
func CheckDefaults(defaults engine.Defaults) (err error) {
	for _, f := range defaultFlags(&defaults) {
		if !slices.Contains(f.choices, *f.value) {
			err = errors.Join(err, fmt.Errorf("--%s is %q; give %s", f.name, *f.value, f.listChoices()))
		}
	}
	return err
}

func (o *Options) engineSettings(shardLabel string, hasPolicy bool) engine.Settings {
	return engine.Settings{
		Defaults: o.defaults, Shard: shardLabel, AdmitsOrphaning: !hasPolicy,
		Nesting: &engine.Nesting{MaxDepth: o.maxDepth, MaxDescendants: o.maxDescendants}, Access: &engine.Access{},
	}
}
