package rgdtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"example.com/weft/graph"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/target/memory"
	"example.com/weft/pkg/api"
)

// check compares one step's expectation with what happened.
type check struct {
	placedStep
	failed []Failure
	// goneBefore says that the instance had gone when the step began.
	goneBefore bool
}

// failf reports at a path below expect.
func (c *check) failf(path fieldpath.Path, format string, args ...any) {
	c.failed = append(c.failed, Failure{Diagnostic: diagnostic.Diagnostic{
		Position: c.at.KeyPosition(append(fieldpath.Of("expect"), path...)), Code: codeFailed, Message: fmt.Sprintf(format, args...),
	}})
}

func (c *check) refusals(refusals []diagnostic.Diagnostic) {
	var reasons []string
	for _, refusal := range refusals {
		reasons = append(reasons, refusal.Error())
	}
	if all := strings.Join(reasons, "; "); all != "" && (c.Expect.Error == "" || !strings.Contains(all, c.Expect.Error)) {
		c.failf(fieldpath.Of("error"), "the API server would refuse the instance: %s", all)
	}
}

// nothingExists fails what is expected of an instance that was never created.
func (c *check) nothingExists() {
	rest := c.Expect
	rest.Error, rest.Absent = "", nil
	if len(c.failed) == 0 && !reflect.DeepEqual(rest, expectation{}) {
		c.failf(nil, "the instance was refused, so only error and absent can be expected")
	}
}

func (c *check) result(got *memory.Result, refused bool) {
	want := c.Expect
	state := strings.TrimSuffix(fmt.Sprintf("%s: %s", got.State, got.Message), ": ")
	switch broken := got.State == api.InstanceError; {
	case want.State != "" && want.State != got.State:
		c.failf(fieldpath.Of("state"), "expected the state %s, but it is %s", want.State, state)
	case want.Error != "" && !refused && (!broken || !strings.Contains(got.Message, want.Error)):
		c.failf(fieldpath.Of("error"), "expected an error with %q, but the state is %s", want.Error, state)
	case broken && want.State == "" && want.Error == "" && want.Reason == "" && !slices.Contains(slices.Collect(maps.Values(want.Resources)), api.ResourceFailed):
		c.failf(nil, "the state is %s", state)
	case got.State == memory.Gone && want.State == "" && !c.Delete && !c.goneBefore:
		// All that is expected to be absent would be, and for the wrong reason.
		c.failf(nil, "deleteWhen has deleted the instance; expect the state %s if it should", memory.Gone)
	}
	if want.Reason != "" && want.Reason != got.Reason {
		c.failf(fieldpath.Of("reason"), "expected the reason %s, but it is %q, and the state is %s", want.Reason, got.Reason, state)
	}
	if !strings.Contains(got.Message, want.Message) {
		c.failf(fieldpath.Of("message"), "expected a message with %q, but the state is %s", want.Message, state)
	}
	if want.Variant != "" && want.Variant != got.Variant {
		c.failf(fieldpath.Of("variant"), "expected the variant %q, but it is %q", want.Variant, got.Variant)
	}
	if want.Status != nil {
		c.compare(fieldpath.Of("status"), "the status", want.Status, got.Status)
	}
	c.conditions(report.Read(got.Status).Conditions)
	c.resources(got)
}

func (c *check) conditions(got []api.Condition) {
	for _, name := range slices.Sorted(maps.Keys(c.Expect.Conditions)) {
		// An unquoted True arrives as a boolean.
		want, found := fmt.Sprint(c.Expect.Conditions[name]), report.Find(got, name)
		switch path := fieldpath.Of("conditions", name); {
		case found == nil && c.Expect.Conditions[name] != nil:
			c.failf(path, "there is no condition %s", name)
		case found != nil && !strings.EqualFold(want, string(found.Status)):
			c.failf(path, "%s", strings.TrimSuffix(fmt.Sprintf("condition %s is %s: %s", name, found.Status, found.Message), ": "))
		}
	}
}

func (c *check) resources(got *memory.Result) {
	results, children := map[string]graph.Result{}, map[string][]*memory.Child{}
	for _, result := range got.Resources {
		// Each item of a collection of instances has a result under the same id, and the least ready one counts.
		if earlier, found := results[result.ID]; !found || earlier.State == api.ResourceReady || result.State == api.ResourceFailed {
			results[result.ID] = result
		}
	}
	for _, child := range got.Children {
		children[child.ID] = append(children[child.ID], child)
	}
	describe := func(id string) string {
		if results[id].State == "" && (got.State == memory.Gone || got.State == api.InstanceDeleting) {
			return "gone"
		}
		if results[id].State == "" {
			return "not in this variant"
		}
		return strings.TrimSuffix(fmt.Sprintf("%s: %s", results[id].State, results[id].Message), ": ")
	}
	for _, id := range slices.Sorted(maps.Keys(c.Expect.Resources)) {
		if want := c.Expect.Resources[id]; results[id].State != want {
			c.failf(fieldpath.Of("resources", id), "expected %s to be %s, but it is %s", id, want, describe(id))
		}
	}
	for i, id := range c.Expect.Absent {
		if made := children[id]; len(made) > 0 {
			c.failf(fieldpath.Of("absent", i), "expected %s to be absent, but %s %s exists", id, made[0].Kind.Kind, made[0].Name)
		}
	}
	for i, id := range c.Expect.Released {
		if !slices.Contains(got.Released, id) {
			c.failf(fieldpath.Of("released", i), "%s has left no object behind; it is %s", id, describe(id))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Expect.Clusters)) {
		var clusters []string
		for _, child := range children[id] {
			clusters = append(clusters, cmp.Or(child.Cluster.Name, "."))
		}
		if want := c.Expect.Clusters[id]; !slices.Equal(want, clusters) {
			c.failf(fieldpath.Of("clusters", id), "expected %s in the clusters %q, but its objects are in %q; it is %s", id, want, clusters, describe(id))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Expect.Children)) {
		want, path := c.Expect.Children[id], fieldpath.Of("children", id)
		objects := []any{}
		for _, child := range children[id] {
			objects = append(objects, withStringData(child))
		}
		switch list, isList := want.([]any); {
		case len(objects) == 0 && (!isList || len(list) > 0):
			c.failf(path, "%s has no object; it is %s", id, describe(id))
		case isList:
			c.compare(path, id, want, objects)
		case len(objects) > 1:
			c.failf(path, "%s has %d objects; expect a list with an entry for each", id, len(objects))
		default:
			c.compare(path, id, want, objects[0])
		}
	}
}

// withStringData also shows a Secret's data as text.
func withStringData(child *memory.Child) map[string]any {
	if child.Kind.GroupKind() != apply.SecretKind {
		return child.Live
	}
	data, _ := child.Live["data"].(map[string]any)
	texts := map[string]any{}
	for key, value := range data {
		if text, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
			texts[key] = string(text)
		}
	}
	object := maps.Clone(child.Live)
	object["stringData"] = texts
	return object
}

func (c *check) compare(path fieldpath.Path, what string, want, got any) {
	expected, actual := asYAML(want), asYAML(narrow(got, want))
	if expected == actual {
		return
	}
	c.failf(path, "%s is not as expected", what)
	// Writing to a string cannot fail.
	c.failed[len(c.failed)-1].Diff, _ = difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: slices.Collect(strings.Lines(expected)), B: slices.Collect(strings.Lines(actual)), FromFile: "expected", ToFile: "actual", Context: 5,
	})
}

// narrow returns the parts of got that want speaks of.
func narrow(got, want any) any {
	switch want := want.(type) {
	case map[string]any:
		if object, ok := got.(map[string]any); ok {
			out := map[string]any{}
			for key, value := range want {
				if _, has := object[key]; has || value == nil {
					out[key] = narrow(object[key], value)
				}
			}
			return out
		}
	case []any:
		if list, ok := got.([]any); ok && len(want) > 0 {
			out := make([]any, len(list))
			for i, item := range list {
				out[i] = narrow(item, want[min(i, len(want)-1)])
			}
			return out
		}
	}
	return got
}

func asYAML(value any) string {
	var out strings.Builder
	if err := source.WriteYAML(&out, value, nil); err != nil {
		return fmt.Sprintf("%#v\n", value)
	}
	return out.String()
}
