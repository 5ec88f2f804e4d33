package versions

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
)

// Conversion is one manifest in another version.
type Conversion struct {
	*project.Instance
	// To is the manifest as it is to be written.
	To map[string]any
	// origin returns the field of the old spec that a field of the new one comes from, or nil.
	origin func(field []string) []string
}

// Plan converts the project's instances that are in another version than to.
// A manifest carries no remainders, so one that would lose a value is an error.
func Plan(p *project.Project, to string) (conversions []Conversion, problems []diagnostic.Diagnostic) {
	for _, instance := range p.Instances {
		d, def := instance.Document, instance.Definition
		from := d.GroupVersionKind().Version
		if from == to {
			continue
		}
		if versions := def.Graph.Versions(); !slices.Contains(versions, to) {
			problems = append(problems, d.Problem(fieldpath.Of("apiVersion"), conversion.CodeConversion,
				fmt.Sprintf("%s has no version %s", def.Kind.Kind, to), "choose from "+strings.Join(versions, ", ")+", or give only the files of the kind that has it"))
			continue
		}
		c := Conversion{Instance: instance, To: conversion.Relabel(d.Object, def.Kind.Group+"/"+to), origin: func(field []string) []string { return field }}
		if converter := def.Graph.Converter(); converter != nil {
			c.origin = func(field []string) []string { return converter.Origin(field, from, to) }
			problems = append(problems, c.convert(p, converter, to)...)
		}
		conversions = append(conversions, c)
	}
	return conversions, problems
}

func (c *Conversion) convert(p *project.Project, converter *conversion.Converter, to string) (problems []diagnostic.Diagnostic) {
	report := func(isWarning bool, field []string, message, hint string) {
		at := fieldpath.Names(append([]string{"spec"}, field...))
		problem := c.Document.Problem(at, conversion.CodeConversion, conversion.FieldName(field)+" "+message, hint)
		problem.Warning = isWarning
		problems = append(problems, problem)
	}
	// The defaulted object shows what the manifest means, and the written one what it says.
	written, meant := c.Document.Object, c.Object
	for _, version := range []string{converter.Current(), to} {
		from := conversion.VersionOf(written)
		next, err := converter.Convert(written, version)
		if err == nil {
			meant, err = converter.Convert(meant, version)
		}
		if err != nil {
			report(false, nil, "cannot be converted: "+err.Error(), "")
			return problems
		}
		changes, failures := converter.RoundTrip(written, version)
		if from == version {
			continue
		}
		for _, failure := range failures {
			report(false, failure.Field, fmt.Sprintf("of %s cannot be computed: %v", version, failure.Err), "correct the value, or convert this manifest by hand")
		}
		for _, change := range changes {
			switch {
			case len(failures) > 0:
			case change.Dropped:
				report(true, change.Field, "is left out, since "+version+" has dropped it", "")
			case change.After == nil && !change.Read:
				report(false, change.Field, "has no place in "+version, "remove it first, or leave the manifest in "+from)
			case change.After != nil:
				report(true, change.Field, fmt.Sprintf("is not held exactly by %s: it would convert back otherwise", version), "check the new value")
			}
		}
		written = next
	}

	c.To = conversion.WithoutRemainders(written)
	defaulted, refusals := p.Admit(c.Definition, c.To, nil)
	if spec := withDefaultsOf(c.To["spec"], defaulted["spec"], meant["spec"]); spec != nil {
		c.To = maps.Clone(c.To)
		c.To["spec"] = spec
		_, refusals = p.Admit(c.Definition, c.To, nil)
	}
	for _, refusal := range refusals {
		report(false, nil, "would not be valid as "+to+": "+refusal.Message, "correct it, or convert this manifest by hand")
	}
	return problems
}

// withDefaultsOf writes out the old version's defaults wherever the new version would fill in something else.
func withDefaultsOf(written, defaulted, meant any) any {
	if meant == nil || reflect.DeepEqual(defaulted, meant) {
		return written
	}
	if items, isList := written.([]any); isList {
		meantItems, _ := meant.([]any)
		defaultedItems, _ := defaulted.([]any)
		if len(meantItems) != len(items) || len(defaultedItems) != len(items) {
			return meant
		}
		items = slices.Clone(items)
		for i := range items {
			items[i] = withDefaultsOf(items[i], defaultedItems[i], meantItems[i])
		}
		return items
	}
	fields, isObject := meant.(map[string]any)
	if !isObject {
		return meant
	}
	writtenFields, _ := written.(map[string]any)
	defaultedFields, _ := defaulted.(map[string]any)
	result := map[string]any{}
	maps.Copy(result, writtenFields)
	for name, value := range fields {
		if value = withDefaultsOf(writtenFields[name], defaultedFields[name], value); value != nil {
			result[name] = value
		}
	}
	if len(result) == 0 && written == nil && defaulted != nil {
		return nil
	}
	return result
}
