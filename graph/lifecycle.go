package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"example.com/weft/cel"
	"example.com/weft/pkg/api"
)

// failureRule is one entry of failedWhen. message is nil if the author gave none.
type failureRule struct {
	condition *expression
	message   *tree
}

// compileReadiness compiles the fields that judge a resource's objects, which have the given schema.
func (c *compiler) compileReadiness(d *draft, object *cel.Schema) {
	s := d.site(inReadyWhen)
	if d.Collection {
		s.scope = s.scope.Child()
		s.scope.Declare(itemName, object)
		s.locals = map[string]*expression{itemName: nil}
		c.noteRegion(d.at.Field("readyWhen"), s.scope, nil)
		c.noteRegion(d.at.Field("failedWhen"), s.scope, nil)
	}
	for i, text := range d.source.ReadyWhen {
		if e := c.predicate(text, s, d.at.Field("readyWhen").Item(i)); e != nil {
			d.readyWhen = append(d.readyWhen, e)
		}
	}

	s.use = inFailedWhen
	for i, entry := range d.source.FailedWhen {
		at := d.at.Field("failedWhen").Item(i)
		rule := failureRule{condition: c.predicate(entry.Condition, s, at.Field("condition"))}
		if entry.Message != "" {
			rule.message = c.tree(entry.Message, textSchema, s, at.Field("message"))
			rule.message.visit(at.Field("message"), refuseSecretData)
		}
		if rule.condition != nil {
			d.failedWhen = append(d.failedWhen, rule)
		}
	}

	if text := d.source.ReadyTimeout; text != "" && d.Role == RoleTemplate {
		var err error
		if d.readyTimeout, err = time.ParseDuration(text); err != nil || d.readyTimeout <= 0 {
			d.at.Field("readyTimeout").Errorf(CodeInvalid, "%q is not a length of time: write one such as 90s, 20m or 1h30m", text)
		}
	}
}

func (c *compiler) checkHooks() {
	for _, d := range c.drafts {
		CheckChoice(d.source.RunOn, d.at.Field("runOn"), api.RunOnDelete)
		for _, e := range d.edges {
			if e.to.Hook && !d.Hook {
				d.at.Errorf(CodeMisplaced, "%s %s, which has runOn: Delete and so exists only at the very end; only another such resource can", d.ID, e.cause())
			}
		}
	}
}

func (c *compiler) compileDeleteWhen() {
	var meaning []any
	for i, text := range c.source.DeleteWhen {
		e := c.predicate(text, newSite(c.sections[0], inDeleteWhen), c.source.At.Field("deleteWhen").Item(i))
		if e == nil {
			continue
		}
		c.graph.deleteWhen, meaning = append(c.graph.deleteWhen, e), append(meaning, e.inside())
		meaning = append(meaning, c.statedInputs(e, map[*expression]bool{})...)
	}
	if len(meaning) > 0 {
		c.graph.deleteWhenDigest = digest(meaning)
	}
}

// statedInputs returns all that the author has written and that an expression reads. A deadline that is moved in a def, a
// default or a template is as much a change as one that is moved in deleteWhen. So is a reference that now names another object.
func (c *compiler) statedInputs(e *expression, seen map[*expression]bool) (inputs []any) {
	if seen[e] {
		return nil
	}
	seen[e] = true
	for _, from := range e.sources {
		switch {
		case from.node == nil:
			inputs = append(inputs, c.graph.defaultAt(from.path))
		case from.node.Role == RoleDef, from.node.Role == RoleTemplate && len(from.pathInObject()) > 0:
			// Asking whether a whole child is healthy reads nothing of its template.
			inputs = append(inputs, namesPath(from.pathInObject()).In(c.draftOf[from.node].mapping))
			from.part().anyExpression(func(inner *expression) bool {
				inputs = append(inputs, c.statedInputs(inner, seen)...)
				return false
			})
		}
	}
	for _, n := range e.needs {
		if n.node.Role == RoleReference {
			inputs = append(inputs, c.draftOf[n.node].source.ExternalRef)
		}
	}
	return inputs
}

// traceDefs calls f for all that an expression reads, itself or through defs.
func (e *expression) traceDefs(seen map[*expression]bool, f func(source)) {
	if seen[e] {
		return
	}
	seen[e] = true
	for _, from := range e.sources {
		if f(from); from.node != nil && from.node.Role == RoleDef {
			from.part().anyExpression(func(inner *expression) bool {
				inner.traceDefs(seen, f)
				return false
			})
		}
	}
}

// digest identifies JSON data in eight characters.
func digest(data any) string {
	encoded, err := json.Marshal(data)
	if err != nil {
		encoded = fmt.Append(nil, data)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:4])
}

// expired reports whether deleteWhen holds for certain. Data that is missing
// only says no, since an instance that sets no lifetime is an ordinary one.
func (w *walk) expired() (bool, *obstacle) {
	for _, e := range w.graph.deleteWhen {
		holds, stop := w.holds(e, nil)
		if stop != nil && stop.failed && !stop.unset {
			return false, stop
		}
		if !holds || w.unreadyNeed(e, nil) != nil {
			return false, nil
		}
	}
	return len(w.graph.deleteWhen) > 0, nil
}

// minRequeue bounds how often the clock alone can ask for a pass over one owner.
const minRequeue = time.Second

// wakeAt notes a moment at which the outcome may change.
func (w *walk) wakeAt(moment time.Time) {
	if floor := w.input.Now.Add(minRequeue); moment.Before(floor) {
		moment = floor
	}
	if w.requeueAt.IsZero() || moment.Before(w.requeueAt) {
		w.requeueAt = moment
	}
}
