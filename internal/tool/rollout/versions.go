package rollout

import (
	"fmt"
	"maps"
	"slices"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/pkg/api"
)

// schemaSeenFrom returns the accepted schema in the version of an earlier one.
func (d *Definition) schemaSeenFrom(earlier api.Schema, kinds graph.Catalog) (api.Schema, error) {
	accepted := d.Accepted()
	if earlier.APIVersion == accepted.Spec.Schema.APIVersion {
		return accepted.Spec.Schema, nil
	}
	// Conversion needs nothing of the resources, which may be what has broken.
	alone := &api.ResourceGraphDefinition{Spec: api.DefinitionSpec{Schema: accepted.Spec.Schema, Delimiters: accepted.Spec.Delimiters}}
	alone.Spec.Schema.Status.Raw = nil
	compiled, diagnostics := frontend.CompileRevision(alone, kinds, graph.Limits{})
	if compiled == nil {
		return api.Schema{}, diagnostic.Err(diagnostics)
	}
	return seenFrom(earlier, accepted.Spec.Schema, compiled.Converter())
}

// seenFrom restates the current schema with an earlier one's version as its own,
// so that an undo across a change of version can widen like any other. The version
// that is current now becomes a previous one, with the rules of its conversion turned round.
// converter is the current schema's, and may be nil.
func seenFrom(earlier, current api.Schema, converter *conversion.Converter) (api.Schema, error) {
	// alike are the versions that have the current fields, and others those that have their own.
	alike := []api.PreviousVersion{{APIVersion: current.APIVersion}}
	for _, version := range current.AdditionalVersions {
		alike = append(alike, api.PreviousVersion{APIVersion: version.Name, Deprecated: version.Deprecated})
	}
	var others []api.PreviousVersion
	for _, version := range current.PreviousVersions {
		if converter != nil && slices.Contains(converter.Converted(), version.APIVersion) {
			others = append(others, version)
		} else {
			alike = append(alike, version)
		}
	}
	isEarlier := func(v api.PreviousVersion) bool { return v.APIVersion == earlier.APIVersion }
	turned := current
	turned.APIVersion, turned.AdditionalVersions = earlier.APIVersion, nil
	at := slices.IndexFunc(others, isEarlier)
	if at < 0 {
		turned.PreviousVersions = append(slices.DeleteFunc(alike, isEarlier), others...)
		return turned, nil
	}

	link := others[at]
	if link.Spec.Raw != nil {
		turned.Spec = link.Spec
	}
	turned.PreviousVersions = nil
	for _, version := range alike {
		if version.Spec.Raw == nil {
			version.Spec = current.Spec
		}
		version.ToCurrent, version.FromCurrent, version.Dropped = link.FromCurrent, link.ToCurrent, converter.Unplaced(link.APIVersion)
		version.Renamed = map[string]string{}
		for old, now := range link.Renamed {
			version.Renamed[now] = old
		}
		turned.PreviousVersions = append(turned.PreviousVersions, version)
	}
	for _, other := range others {
		if !isEarlier(other) && !serves(earlier, other.APIVersion) {
			return turned, fmt.Errorf("it is of %s, and nothing says how to convert that to %s, which is served now; pin the instances to it instead", earlier.APIVersion, other.APIVersion)
		}
	}
	return turned, nil
}

func serves(schema api.Schema, version string) bool {
	return schema.APIVersion == version ||
		slices.ContainsFunc(schema.AdditionalVersions, func(v api.Version) bool { return v.Name == version }) ||
		slices.ContainsFunc(schema.PreviousVersions, func(v api.PreviousVersion) bool { return v.APIVersion == version })
}

// keepVersions adds the previous versions and the imports that the earlier schema lacks, and widens those that it has.
func (k *widener) keepVersions(earlier *api.Schema, current api.Schema) {
	earlier.PreviousVersions = slices.Clone(earlier.PreviousVersions)
	for _, version := range current.PreviousVersions {
		at := slices.IndexFunc(earlier.PreviousVersions, func(v api.PreviousVersion) bool { return v.APIVersion == version.APIVersion })
		switch {
		case !serves(*earlier, version.APIVersion):
			earlier.PreviousVersions = append(earlier.PreviousVersions, version)
			k.kept = append(k.kept, "version "+version.APIVersion)
		case at >= 0 && earlier.PreviousVersions[at].Spec.Raw != nil:
			was := &earlier.PreviousVersions[at]
			was.Spec = k.mergeRaw("the spec of "+version.APIVersion, was.Spec, version.Spec)
		}
	}
	if len(current.Imports) > 0 {
		imports := maps.Clone(current.Imports)
		maps.Copy(imports, earlier.Imports)
		// The definition itself cannot hold a frozen type, so the controller will take it anew.
		for name, from := range imports {
			from.Frozen = nil
			imports[name] = from
		}
		earlier.Imports = imports
	}
}
