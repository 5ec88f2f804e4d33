package lsp

import (
	"slices"
	"strings"

	"example.com/weft/cel"
	"example.com/weft/graph"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/fieldpath"
)

// symbol is the key or the value that declares a name. The zero symbol stands for a name that no file declares.
type symbol struct {
	document *source.Document
	path     fieldpath.Path
	key      bool
}

func (s symbol) is(other symbol) bool {
	return s.document != nil && s.document == other.document && s.key == other.key && slices.Equal(s.path, other.path)
}

// meaning is what a word stands for.
type meaning struct {
	// summary is the name with its type. It is empty for a word that means nothing.
	summary, description string
	declared             symbol
}

// meaningAt explains the word that starts at an offset of a key or a value.
func (v *view) meaningAt(at source.Scalar, offset int, word string) meaning {
	resource := v.resourceAround(at.Path)
	var within fieldpath.Path
	if resource != nil {
		within = at.Path[len(resource.Path):]
	}
	if start, isPath := v.startOfPath(at); isPath {
		return meaningInPath(start, at.Text[:offset+len(word)], word)
	}
	switch whole := word == at.Text; {
	case isDefinition(v.document) && inSimpleSchema(at.Path):
		return v.meaningInDeclaration(at, offset, word)
	case whole && at.Key && len(within) == 3 && within[0].Name == "forEach":
		return v.meaningOfVariable(word, v.bodyOf(resource))
	case whole && at.Key && len(within) > 1 && within[0].Name == "def":
		return meaning{summary: word + ": " + schemaAt(itemOf(resource), within[1:]).TypeName(), declared: symbol{v.document, at.Path, true}}
	case whole && at.Key:
		return meaningOfField(v.fieldAt(at.Path))
	case whole && len(within) == 1 && within[0].Name == "id":
		return v.meaningOfResource(resource)
	case whole && len(within) == 2 && within[0].Name == "dependsOn":
		return v.meaningOfResource(v.resourceNamed(word, at.Path))
	}
	around, ok := v.at(at.Path)
	if !ok {
		return meaning{}
	}
	if v.isValidationRule(at.Path) {
		return v.meaningInExpression(readExpression(at.Text), offset, word, at.Path)
	}
	for _, span := range around.Scope.Spans(at.Text) {
		if span.Start <= offset && offset < span.End {
			return v.meaningInExpression(readExpression(at.Text[span.Start:span.End]), offset-span.Start, word, at.Path)
		}
	}
	return meaning{}
}

// bodyOf returns a path at which a resource's iterators are in scope.
func (v *view) bodyOf(resource *graph.Declaration) fieldpath.Path {
	for _, name := range []string{"patch", "def"} {
		if v.document.Value(resource.Path.With(name)) != nil {
			return resource.Path.With(name)
		}
	}
	return resource.Path.With("template")
}

// itemOf is the type of one object of a resource.
func itemOf(resource *graph.Declaration) *cel.Schema {
	if resource.Collection && resource.Type != nil {
		return resource.Type.Items
	}
	return resource.Type
}

func (v *view) meaningInExpression(e *expression, offset int, word string, path fieldpath.Path) meaning {
	// A name in quotes counts where it selects a field, as in spec["size"].
	i := slices.IndexFunc(e.tokens, func(t token) bool {
		return t.offset == offset && t.text == word || t.offset == offset-1 && (t.text == `"`+word+`"` || t.text == "'"+word+"'")
	})
	if i < 0 {
		return meaning{}
	}
	around, _ := v.at(path)
	scope, locals := e.locals(i, around.Scope)
	_, isLocal := locals[word]
	switch bracket := e.enclosing(i); {
	case e.isString(i):
		if e.text(bracket) != "[" || e.text(i+1) != "]" || !e.isName(bracket-1) && !e.closes(bracket-1) || bracket != i-1 && e.text(i-1) != "?" {
			return meaning{}
		}
		return v.meaningOfSelection(scope.TypeOf(e.operand(bracket)).Unwrapped(), word)
	case e.text(i+1) == "(":
		return meaningOfCall(e, i, scope)
	case e.isDot(i - 1):
		return v.meaningOfSelection(scope.TypeOf(e.operand(i-1)).Unwrapped(), word)
	case e.isDot(i+1) && e.text(i+3) == "(" && describeCall(scope.Functions(), word+"."+e.text(i+2)) != "":
		// An id may be named like a library, and hash.md5() still calls the function.
		return meaningOfCall(e, i+2, scope)
	case e.text(i+1) == ":" && e.text(bracket-2) == "newCondition" && (i-1 == bracket || e.text(i-1) == ","):
		return meaning{}
	case isLocal:
		return meaning{summary: word + ": " + locals[word].TypeName()}
	}
	return v.meaningOfVariable(word, path)
}

func meaningOfCall(e *expression, i int, scope *cel.Scope) meaning {
	name := e.text(i)
	if !e.isDot(i - 1) {
		return meaning{summary: describeCall(scope.Functions(), name)}
	}
	if summary := describeCall(scope.Functions(), e.operand(i-1)+"."+name); summary != "" {
		return meaning{summary: summary}
	}
	return meaning{summary: describeCall(scope.Methods(scope.TypeOf(e.operand(i-1))), name)}
}

// describeCall gives each signature of a name on a line of its own.
func describeCall(signatures []cel.Signature, name string) string {
	var lines []string
	for _, signature := range signatures {
		if signature.Name == name {
			lines = append(lines, signature.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func (v *view) meaningOfVariable(name string, path fieldpath.Path) meaning {
	around, _ := v.at(path)
	t, known := around.Variables[name]
	if !known {
		return meaning{}
	}
	plain := meaning{summary: name + ": " + t.TypeName()}
	if resource := v.resourceAround(path); resource != nil {
		dimensions, _ := v.document.Value(resource.Path.With("forEach")).([]any)
		for i := range dimensions {
			if at := resource.Path.With("forEach", i, name); v.document.Value(at) != nil {
				plain.description, plain.declared = "The current item of forEach.", symbol{v.document, at, true}
				return plain
			}
		}
	}
	if resource := v.resourceNamed(name, path); resource != nil && !hasPrefix(path, previousVersionsPath) {
		return v.meaningOfResource(resource)
	}
	if v.isValidationRule(path) {
		return plain
	}
	plain.description = map[string]string{instanceName: "The instance, with the defaults of its spec.", "self": "The object that is converted.", "each": "One object of the collection."}[name]
	return plain
}

func (v *view) meaningOfResource(resource *graph.Declaration) meaning {
	if resource == nil {
		return meaning{}
	}
	what, description := resource.Type.TypeName(), ""
	if k := resource.Kind; k.Kind != "" {
		what, description = k.Kind, "A "+string(resource.Role)+" of "+k.GroupVersion().String()+"."
		if resource.Collection {
			what = "list(" + what + ")"
		}
	}
	return meaning{summary: v.idOf(resource) + ": " + what, description: description, declared: symbol{document: v.document, path: resource.Path.With("id")}}
}

// meaningOfSelection explains a.name, where a has the type parent.
func (v *view) meaningOfSelection(parent *cel.Schema, name string) meaning {
	if parent == nil {
		return meaning{}
	}
	if _, declared := parent.Properties[name]; !declared && parent.Values == nil {
		return meaning{}
	}
	if owner, ok := v.fieldOf(parent); ok {
		return meaningOfField(owner.with(name))
	}
	found := meaning{summary: name + ": " + schemaAt(parent, fieldpath.Of(name)).TypeName()}
	for i := range v.declarations {
		resource := &v.declarations[i]
		path, ok := pathTo(parent, itemOf(resource), map[*cel.Schema]bool{})
		if !ok {
			continue
		}
		if at := slices.Concat(resource.Path.With("def"), path).With(name); v.document.Value(at) != nil {
			found.declared = symbol{v.document, at, true}
			break
		}
		if inner := v.resourceNamed(name, resource.Path.With("graph")); len(path) == 0 && inner != nil && hasPrefix(inner.Path, resource.Path.With("graph")) {
			return v.meaningOfResource(inner)
		}
	}
	return found
}

func meaningOfField(f field) meaning {
	s := f.schema()
	if s == nil || len(f.path) == 0 {
		return meaning{}
	}
	found := meaning{summary: f.path[len(f.path)-1].Name + ": " + s.TypeName(), description: f.description()}
	found.declared, _ = f.declaration()
	if text := f.simpleSchema(); text != "" {
		found.summary = f.path[len(f.path)-1].Name + ": " + strings.TrimRight(descriptionMarker.ReplaceAllString(text, ""), " |")
	}
	return found
}

// meaningInDeclaration explains a word of SimpleSchema.
func (v *view) meaningInDeclaration(at source.Scalar, offset int, word string) meaning {
	declared := func(path fieldpath.Path) meaning {
		text, isText := v.document.Value(path).(string)
		found := meaning{summary: word + ": object", declared: symbol{v.document, path, true}}
		if isText {
			found.summary = word + ": " + strings.TrimRight(descriptionMarker.ReplaceAllString(text, ""), " |")
		}
		if match := descriptionMarker.FindStringSubmatch(text); match != nil {
			found.description = match[1]
		}
		return found
	}
	words := simpleschema.Types()
	switch before := at.Text[:offset]; {
	case at.Key && word == at.Text:
		return declared(at.Path)
	case at.Key, strings.Count(before, `"`)%2 == 1:
		return meaning{}
	case strings.Contains(before, "|"):
		words = simpleschema.Markers()
	case v.document.Value(typesPath.With(word)) != nil:
		return declared(typesPath.With(word))
	}
	if i := slices.IndexFunc(words, func(w simpleschema.Word) bool { return w.Name == word }); i >= 0 {
		return meaning{summary: word, description: words[i].Doc}
	}
	return meaning{}
}
