package conversion

import (
	"cmp"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/suggest"
	"example.com/weft/pkg/api"
)

// CodeConversion is the code of a diagnostic about converting between versions.
const CodeConversion = "conversion"

// Compile returns the Converter for the versions of a CRD, and reports mistakes
// below at, which is the place of previousVersions.
func Compile(crd *apiextensionsv1.CustomResourceDefinition, rules Rules, limits graph.Limits, at graph.Place) *Converter {
	c := &Converter{
		group: crd.Spec.Group, current: newVersion(rules.Current, SpecOf(crd, rules.Current)),
		previous: map[string]*link{}, same: map[string]bool{}, carried: map[string][]carriedRule{}, digest: digest(rules.String()),
	}
	for _, v := range crd.Spec.Versions {
		c.same[v.Name] = true
	}
	scope := cel.NewScope(cel.Delimiters(rules.Delimiters), limits.WithDefaults().ForExpressions())
	for i, previous := range rules.Previous {
		spec := SpecOf(crd, previous.APIVersion)
		if spec == nil {
			continue
		}
		if max(len(previous.APIVersion), len(rules.Current)) > maxVersionLength {
			at.Item(i).Field("apiVersion").Errorf(graph.CodeLimit, "a version that is converted may have a name of at most %d characters", maxVersionLength)
		}
		old := newVersion(previous.APIVersion, spec)
		l := compileLink(&previous, old, c.current, scope, at.Item(i))
		l.warnOfGaps(SpecOf(crd, rules.Current), nil, at.Item(i).Field("apiVersion"))
		l.carryRules(SpecOf(crd, rules.Current), spec, path{})
		c.carried[old.name] = l.carried
		if !old.shape.same(c.current.shape) || len(l.toCurrent.moves) > 1 || len(l.dropped)+len(l.toCurrent.computed)+len(l.fromCurrent.computed) > 0 {
			c.previous[old.name] = l
			delete(c.same, old.name)
		}
	}
	return c
}

// rename is one entry of renamed.
type rename struct {
	from, to path
	at       graph.Place
}

func compileLink(rules *api.PreviousVersion, old, current *version, scope *cel.Scope, at graph.Place) *link {
	l := &link{}
	for i, text := range rules.Dropped {
		if field := old.find(text, at.Field("dropped").Item(i)); field != nil {
			l.dropped = append(l.dropped, field)
		}
	}
	renames := compileRenames(rules.Renamed, old, current, l.dropped, at.Field("renamed"))
	var inverses []rename
	for _, r := range renames {
		inverses = append(inverses, rename{from: r.to, to: r.from, at: r.at})
	}
	l.toCurrent, l.fromCurrent = &mapping{source: old, target: current}, &mapping{source: current, target: old}
	l.toCurrent.compileExpressions(rules.ToCurrent, renames, scope, at.Field("toCurrent"))
	l.fromCurrent.compileExpressions(rules.FromCurrent, inverses, scope, at.Field("fromCurrent"))

	for _, r := range l.toCurrent.compileMoves(renames, l.dropped, nil) {
		r.at.Errorf(graph.CodeType, "%s is %s in %s, but %s is %s in %s; convert it with toCurrent and fromCurrent instead",
			r.from, old.shape.at(r.from), old.name, r.to, current.shape.at(r.to), current.name)
	}
	l.fromCurrent.compileMoves(inverses, nil, l.dropped)
	for _, field := range l.toCurrent.unplaced(nil, l.dropped) {
		cause := "has no place in " + current.name
		if was, now := old.shape.at(field), current.shape.at(field); now != nil && !now.same(was) {
			cause = "is " + was.String() + ", but " + now.String() + " in " + current.name
		}
		names := slices.DeleteFunc(slices.Clone(field), func(step string) bool { return step == every })
		at.Field("spec").Field(names...).AsKey().Errorf(CodeConversion,
			"%s of %s %s, so its value would be lost; list it under renamed, read it in toCurrent, or list it under dropped", field, old.name, cause)
	}
	return l
}

// find reads the path of one of the version's fields. It reports one that is wrong, and returns nil.
func (v *version) find(text string, at graph.Place) path {
	steps, err := fieldpath.Parse(text)
	if err != nil {
		at.Errorf(graph.CodeInvalid, "%q is not a path: %v", text, err)
		return nil
	}
	var field path
	for _, step := range steps {
		parent := v.shape.at(field)
		switch {
		case step.Name == "" && !step.Every:
			at.Errorf(graph.CodeInvalid, "%q names one item; write [*] for all of them", text)
			return nil
		case step.Every && parent.element != nil:
			field = field.with(every)
		case parent.fields[step.Name] != nil:
			field = field.with(step.Name)
		default:
			reportUnknown(v, field, cmp.Or(step.Name, every), at)
			return nil
		}
	}
	return field
}

func reportUnknown(v *version, parent path, name string, at graph.Place) {
	names := slices.Sorted(maps.Keys(v.shape.at(parent).fields))
	hint := ""
	switch near := suggest.Closest(name, names); {
	case len(parent) == 0 && name == "spec":
		hint = "; paths start below spec"
	case v.shape.at(parent).element != nil:
		hint = "; write " + parent.with(every).String() + " for what it holds"
	case near != "":
		hint = "; did you mean " + parent.with(near).String() + "?"
	case len(names) > 0:
		hint = "; the fields there are " + graph.Listed(names)
	}
	at.Errorf(graph.CodeUnknownField, "%s has no field %s%s", v.name, parent.with(name), hint)
}

func compileRenames(renamed map[string]string, old, current *version, dropped []path, at graph.Place) []rename {
	var renames []rename
	for _, text := range slices.Sorted(maps.Keys(renamed)) {
		r := rename{at: at.Field(text)}
		r.from, r.to = old.find(text, r.at.AsKey()), current.find(renamed[text], r.at)
		switch {
		case r.from == nil || r.to == nil:
		case !slices.Equal(collections(old.shape, r.from), collections(current.shape, r.to)):
			r.at.Errorf(graph.CodeType, "%s and %s do not lead through the same lists and maps; convert it with toCurrent and fromCurrent instead", r.from, r.to)
		case r.from.withinAny(dropped):
			r.at.AsKey().Errorf(graph.CodeDuplicate, "%s is both renamed and dropped; keep one", r.from)
		case slices.ContainsFunc(renames, func(other rename) bool { return slices.Equal(other.to, r.to) || slices.Equal(other.from, r.from) }):
			r.at.Errorf(graph.CodeDuplicate, "%s or %s is renamed twice; a field has one name in each version", r.from, r.to)
		default:
			renames = append(renames, r)
		}
	}
	return renames
}

// collections returns the kinds of the lists and maps that a path leads through.
func collections(root *shape, field path) (kinds []string) {
	for i, step := range field {
		if step == every {
			kinds = append(kinds, root.at(field[:i]).kind)
		}
	}
	return kinds
}
