package lsp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"example.com/weft/cel"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/kube/openapi"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
)

// complete lists all that may stand at the cursor. The editor narrows the list by what is typed.
func (w *workspace) complete(f *file, at position) []completionItem {
	c, ok := f.cursorAt(at)
	if !ok {
		return []completionItem{}
	}
	before, after := f.cut(at)
	// The document has just been read with the cursor in it. Leaving it out of its file saves reading it twice.
	first, end := f.documentAround(at.Line)
	rest := openFile(f.uri, f.version, strings.Join(slices.Concat(f.lines()[:first], f.lines()[end:]), "\n"))
	items, word := newQuery(w.with(rest)).view(c.document).offer(c)
	typed := textRange{position{at.Line, width(strings.TrimSuffix(before, word))}, position{at.Line, width(before)}}
	hasColon := strings.HasPrefix(after[len(keyAfter.FindString(after)):], ":") || strings.HasPrefix(after, `"`) || strings.HasPrefix(after, "'")
	for i := range items {
		item := &items[i]
		item.SortText = fmt.Sprintf("%04d", i)
		item.TextEdit = textEdit{Range: typed, NewText: cmp.Or(item.TextEdit.NewText, item.Label)}
		if item.Kind == itemProperty && !hasColon {
			item.TextEdit.NewText += ": "
		}
	}
	return append([]completionItem{}, items...)
}

// offer returns the items, the likeliest first, and the part of one that is typed already.
func (v *view) offer(c cursor) (items []completionItem, typed string) {
	before := c.Text[:c.offset]
	if isDefinition(v.document) && inSimpleSchema(c.Path) {
		if c.Key {
			return nil, ""
		}
		return v.offerDeclaration(before), nameBefore.FindString(before)
	}
	if around, ok := v.at(c.Path); ok {
		start, ok := around.Scope.ExpressionStart(c.Text, c.offset)
		if v.isValidationRule(c.Path) {
			start, ok = 0, true
		}
		if ok {
			return v.offerExpression(readExpression(before[start:]+cursorMark), c.Path), nameBefore.FindString(before)
		}
	}
	if !c.Key {
		return v.offerValues(c.Path), before
	}
	// A bare word was taken for a key, but in a list it may as well be a value.
	parent := c.Path[:len(c.Path)-1]
	if values := v.offerValues(parent); len(values) > 0 {
		return values, before
	}
	return v.offerKeys(parent), before
}

func (v *view) offerKeys(parent fieldpath.Path) (items []completionItem) {
	object := v.fieldAt(parent)
	present, _ := v.document.Value(parent).(map[string]any)
	s := object.schema()
	if object.kind == nil && len(object.path) == 0 && (len(parent) > 0 || len(present) <= 2) {
		// Nothing else is known before these two are. A larger document without them is not a manifest.
		s = &cel.Schema{Properties: map[string]*cel.Schema{"apiVersion": {Type: "string"}, "kind": {Type: "string"}}}
	}
	if s == nil {
		return nil
	}
	var optional []completionItem
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if _, isSet := present[name]; isSet {
			continue
		}
		item := completionItem{Label: name, Kind: itemProperty, Detail: s.Properties[name].TypeName(), Documentation: object.with(name).description()}
		if slices.Contains(s.Required, name) && (s.Properties[name] == nil || !s.Properties[name].Defaulted) {
			item.Detail += ", required"
			items = append(items, item)
		} else {
			optional = append(optional, item)
		}
	}
	return append(items, optional...)
}

func (v *view) offerValues(path fieldpath.Path) (items []completionItem) {
	if len(path) == 0 {
		return nil
	}
	f, resource, last := v.fieldAt(path), v.resourceAround(path), path[len(path)-1].Name
	values := f.choices()
	switch {
	case resource != nil && len(path) == len(resource.Path)+2 && path[len(path)-2].Name == "dependsOn":
		for i := range v.declarations {
			if other := &v.declarations[i]; other != resource && v.resourceNamed(v.idOf(other), path) == other {
				values = append(values, v.idOf(other))
			}
		}
	case (last == "apiVersion" || last == "kind") && (len(f.path) == 1 || resource != nil && len(path) == len(resource.Path)+2 && path[len(path)-2].Name != "def"):
		values = v.typeNames(path[:len(path)-1], last == "kind")
	}
	for _, value := range values {
		item := completionItem{Label: value, Kind: itemValue}
		// YAML would read a bare "on" or "1.10" as something else.
		if s := f.schema(); s != nil && s.Type == "string" {
			item.TextEdit.NewText = asYAML(value)
		}
		items = append(items, item)
	}
	return items
}

func asYAML(value string) string {
	var out strings.Builder
	// Writing to a string cannot fail.
	_ = source.WriteYAML(&out, value, nil)
	return strings.TrimSpace(out.String())
}

// typeNames lists the kinds that suit an object's apiVersion, or else the apiVersions that suit its kind.
func (v *view) typeNames(object fieldpath.Path, wantKinds bool) (names []string) {
	written := v.document.Within(object)
	known := openapi.BuiltinKinds()
	for name, rivals := range v.byName() {
		switch supplied := rivals[0]; {
		case supplied.definition != nil:
			known = append(known, definedBy(supplied.definition))
		case wantKinds:
			// Its versions are not worth reading the CRD for.
			known = append(known, name.WithVersion(written.GroupVersionKind().Version))
		case written.Kind() == name.Kind || written.Kind() == "":
			for version := range supplied.versions() {
				known = append(known, name.WithVersion(version))
			}
		}
	}
	for _, gvk := range known {
		apiVersion := gvk.GroupVersion().String()
		if wantKinds && (written.APIVersion() == "" || written.APIVersion() == apiVersion) {
			names = append(names, gvk.Kind)
		} else if !wantKinds && (written.Kind() == "" || written.Kind() == gvk.Kind) {
			names = append(names, apiVersion)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || strings.Contains(name, cursorMark) })
}

// offerDeclaration completes SimpleSchema.
func (v *view) offerDeclaration(before string) (items []completionItem) {
	before = strings.TrimSuffix(before, nameBefore.FindString(before))
	_, markers, hasMarkers := strings.Cut(before, "|")
	switch {
	case !hasMarkers:
		for _, word := range simpleschema.Types() {
			items = append(items, completionItem{Label: word.Name, Kind: itemType, Documentation: word.Doc})
		}
		for _, named := range []string{"types", "imports"} {
			types, _ := v.document.Value(fieldpath.Of("spec", "schema", named)).(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(types)) {
				items = append(items, completionItem{Label: name, Kind: itemType, Detail: "from schema." + named})
			}
		}
		items = append(items, completionItem{Label: "map[string]", Kind: itemType, Documentation: "A map. The type of its values follows."})
	case strings.Count(markers, `"`)%2 == 0 && (markers == "" || strings.HasSuffix(markers, " ")):
		for _, word := range simpleschema.Markers() {
			if !strings.Contains(" "+markers, " "+word.Name+"=") {
				items = append(items, completionItem{Label: word.Name, Kind: itemField, Documentation: word.Doc, TextEdit: textEdit{NewText: word.Name + "="}})
			}
		}
	}
	return items
}

// offerExpression completes the last token of an expression.
func (v *view) offerExpression(e *expression, path fieldpath.Path) (items []completionItem) {
	last := len(e.tokens) - 1
	if !e.isName(last) {
		return nil
	}
	around, _ := v.at(path)
	scope, locals := e.locals(last, around.Scope)
	if e.isDot(last - 1) {
		operand := e.operand(last - 1)
		return append(v.offerMembers(scope.TypeOf(operand), scope, e.text(last-1) == "."), offerCalls(scope.Functions(), operand+".", itemFunction)...)
	}
	for _, name := range slices.Sorted(maps.Keys(locals)) {
		items = append(items, completionItem{Label: name, Kind: itemVariable, Detail: locals[name].TypeName()})
	}
	for _, name := range slices.Sorted(maps.Keys(around.Variables)) {
		if _, shadowed := locals[name]; !shadowed && name != "" {
			found := v.meaningOfVariable(name, path)
			items = append(items, completionItem{Label: name, Kind: itemVariable, Detail: strings.TrimPrefix(found.summary, name+": "), Documentation: found.description})
		}
	}
	return append(items, offerCalls(scope.Functions(), "", itemFunction)...)
}

func (v *view) offerMembers(t *cel.Schema, scope *cel.Scope, withMethods bool) (items []completionItem) {
	if t == nil {
		return nil
	}
	if parent := t.Unwrapped(); parent != nil && len(parent.Properties) > 0 {
		owner, _ := v.fieldOf(parent)
		for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
			item := completionItem{Label: name, Kind: itemField, Detail: parent.Properties[name].TypeName(), Documentation: owner.with(name).description()}
			if !celName.MatchString(name) {
				item.TextEdit.NewText, _ = apiservercel.Escape(name)
			}
			items = append(items, item)
		}
	}
	if withMethods {
		items = append(items, offerCalls(scope.Methods(t), "", itemMethod)...)
	}
	return items
}

// offerCalls gives one item for each name that starts with a prefix. The signatures are in order.
func offerCalls(signatures []cel.Signature, prefix string, kind int) (items []completionItem) {
	for _, signature := range signatures {
		name, ok := strings.CutPrefix(signature.Name, prefix)
		switch last := len(items) - 1; {
		case !ok:
		case last >= 0 && items[last].Label == name:
			items[last].Documentation += "\n" + signature.Text
		default:
			items = append(items, completionItem{Label: name, Kind: kind, Detail: signature.Text, Documentation: signature.Text})
		}
	}
	return items
}
