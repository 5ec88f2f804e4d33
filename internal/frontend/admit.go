package frontend

import (
	"fmt"
	"slices"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend/conversion"
)

// Admit returns an instance, which may be in any served version, as this
// definition's expressions are to read it. newest is the definition of the
// newest revision, which may be d itself.
//
// Without a view, no pass may run. A view together with an error says that a
// pass may run, but that the instance is not Ready, for the reason given.
// The view may be the instance itself, which is never changed.
func (d *Definition) Admit(instance map[string]any, newest *Definition) (view map[string]any, err error) {
	if newest == nil {
		newest = d
	}
	own := d.Kind().Version
	if newest.converter == nil {
		if !slices.Contains(newest.versions, own) {
			return nil, versionGone(own)
		}
		view = conversion.WithoutRemainders(instance)
		if version := conversion.VersionOf(view); version != own && version != "" {
			if !slices.Contains(newest.versions, version) {
				return nil, fmt.Errorf("it is stored as %s, and no revision that compiles says how to read that as %s; see the status of its definition", version, own)
			}
			view = conversion.Relabel(view, d.Kind().GroupVersion().String())
		}
		return view, d.checkKnown(view, newest, nil)
	}

	converter := newest.converter
	if !converter.Serves(own) {
		return nil, versionGone(own)
	}
	current, err := converter.Convert(instance, converter.Current())
	if err != nil {
		return nil, err
	}
	// A revision from before reads what was written in its own version, whatever became of that in the current one.
	inOwnVersion := slices.Contains(converter.Converted(), own)
	if !inOwnVersion {
		defaulted := converter.Default(current)
		if err := newest.checkConverted(defaulted); err != nil {
			return nil, err
		}
		// An earlier revision goes by its own defaults.
		if d == newest {
			current = defaulted
		}
	}
	if view, err = converter.Convert(current, own); err != nil {
		return nil, err
	}
	if view = conversion.WithoutRemainders(view); !inOwnVersion {
		return view, d.checkKnown(view, newest, nil)
	}
	if failures := converter.Uncomputed(current, own); len(failures) > 0 {
		return nil, fmt.Errorf("its revision reads it as %s, to which its spec cannot be converted: %s; correct it, or move it to the newest revision", own, describe(failures))
	}
	// The API server has not checked this version if the instance was written in another.
	schema := newest.schemaIn(own)
	if reasons := schema.Check(schema.Default(view["spec"])); len(reasons) > 0 {
		return nil, fmt.Errorf("its revision reads it as %s, in which its spec is not valid: %s; correct it, or move it to the newest revision", own, summary(reasons))
	}
	return view, d.checkKnown(view, newest, converter.Inexpressible(current, own))
}

func versionGone(version string) error {
	return fmt.Errorf("its revision reads it as %s, which is no longer served; move it to a newer revision, or list %[1]s under previousVersions", version)
}

// checkConverted does the API server's checks, which it makes only on the version that was sent.
func (d *Definition) checkConverted(current map[string]any) error {
	version := d.Kind().Version
	if from, failures := d.converter.Unconverted(current); len(failures) > 0 {
		return fmt.Errorf("its spec cannot be converted from %s to %s: %s; correct it in %[1]s, or set the field in %[2]s", from, version, describe(failures))
	}
	if reasons := d.schemaIn(version).Check(current["spec"]); len(reasons) > 0 {
		return fmt.Errorf("its spec is not valid as %s: %s; correct it", version, summary(reasons))
	}
	return nil
}

// checkKnown names the fields that are set to no effect, since d is older than they are.
func (d *Definition) checkKnown(view map[string]any, newest *Definition, unknown [][]string) error {
	if d == newest {
		return nil
	}
	version := d.Kind().Version
	var names []string
	for _, field := range slices.Concat(unknown, conversion.Unknown(view["spec"], newest.schemaIn(version), d.schemaIn(version))) {
		names = append(names, conversion.FieldName(field))
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("it sets %s, which its revision does not know; that takes effect once the instance moves to a newer revision", graph.Listed(names))
}

// LosesFieldsTo reports whether an instance that is written for newest may lack a field that d counts on:
// the field is gone, has another type, or is now left to a default.
func (d *Definition) LosesFieldsTo(newest *Definition) bool {
	version := d.Kind().Version
	return !slices.Contains(newest.versions, version) || !newest.schemaIn(version).Keeps(d.schemaIn(version))
}

// schemaIn returns the spec of a served version. Most definitions never need one, so it is built on first use.
func (d *Definition) schemaIn(version string) *conversion.Schema {
	schema, built := d.schemas.Load(version)
	if !built {
		schema, _ = d.schemas.LoadOrStore(version, conversion.NewSchema(conversion.SpecOf(d.CRD(), version)))
	}
	return schema.(*conversion.Schema)
}

func describe(failures []conversion.Failure) string {
	var reasons []string
	for _, failure := range failures {
		reasons = append(reasons, fmt.Sprintf("%s: %v", conversion.FieldName(failure.Field), cel.Redact(failure.Err)))
	}
	return summary(reasons)
}

func summary(reasons []string) string {
	const most = 5
	if len(reasons) > most {
		reasons = append(reasons[:most:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return strings.Join(reasons, "; ")
}
