package sample

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/frontend/simpleschema"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
)

// examples has values of the types whose patterns alone would give absurd ones.
var examples = map[string][]any{
	"quantity":    {"1Gi", "512Mi", "250m", "2", "1536Ki", "10G", int64(3)},
	"duration":    {"1h", "90s", "1h30m", "24h", "500ms"},
	"timestamp":   {"2030-01-01T00:00:00Z", "2031-06-15T12:30:00+02:00"},
	"intOrString": {int64(80), "http", "25%"},
}

// Instances returns up to count different instances of def in one version, as an
// API server would store them. Half of them set every field.
func Instances(p *project.Project, def *project.Definition, version string, count int, random *rand.Rand) (instances []map[string]any) {
	spec := conversion.SpecOf(def.Graph.CRD(), version)
	for n := range count {
		d := &drawer{random: random, full: n%2 == 0}
		object := map[string]any{
			"apiVersion": def.Kind.Group + "/" + version, "kind": def.Kind.Kind, "metadata": map[string]any{"name": "example"}, "spec": d.value(spec),
		}
		// A field that a rule refuses is left out, which may get the rest through.
		for range 3 {
			admitted, refusals := p.Admit(def, object, nil)
			if len(refusals) == 0 {
				instances = append(instances, admitted)
				break
			}
			for _, refusal := range refusals {
				remove(object, refusal.Path)
			}
		}
	}
	return instances
}

// remove deletes the innermost field of spec that a path leads through.
func remove(object map[string]any, path fieldpath.Path) {
	for ; len(path) > 1; path = path[:len(path)-1] {
		if parent, isObject := path[:len(path)-1].In(object).(map[string]any); isObject {
			delete(parent, path[len(path)-1].Name)
			return
		}
	}
}

// drawer makes up the values of one instance.
type drawer struct {
	random *rand.Rand
	full   bool
	made   int
}

// maxDrawn keeps an instance small, however large its imported types are.
const maxDrawn = 300

func pick[T any](random *rand.Rand, values []T) T { return values[random.IntN(len(values))] }

func (d *drawer) value(s *props) any {
	d.made++
	switch values := examples[simpleschema.TypeName(s)]; {
	case len(s.Enum) > 0:
		return decode(pick(d.random, s.Enum))
	case values != nil:
		return pick(d.random, values)
	}
	switch s.Type {
	case "object":
		return d.object(s)
	case "array":
		items := []any{}
		for size := within(d.random.Int64N(3), s.MinItems, s.MaxItems); int64(len(items)) < size && d.made < maxValues; {
			items = append(items, d.value(s.Items.Schema))
		}
		return items
	case "integer":
		return int64(math.Ceil(within(pick(d.random, []float64{1, 2, 3, 7, 100, 1000, 1024, 4097, 0}), s.Minimum, s.Maximum)))
	case "number":
		return within(pick(d.random, []float64{0, 0.5, 1, 2.25, 1000.1}), s.Minimum, s.Maximum)
	case "boolean":
		return d.random.IntN(2) == 1
	}
	// The author's default is the best guess at what an unconstrained text looks like.
	if s.Default != nil && d.random.IntN(2) == 0 {
		return decode(*s.Default)
	}
	return text(s, d.random.IntN(maxAttempts))
}

func (d *drawer) object(s *props) map[string]any {
	out := map[string]any{}
	if values := simpleschema.Element(s); values != nil {
		for n := range d.random.IntN(3) {
			out["key"+strconv.Itoa(n)] = d.value(values)
		}
	}
	names := slices.Sorted(maps.Keys(s.Properties))
	// The order decides which fields are left out once the instance is large.
	d.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names {
		if slices.Contains(s.Required, name) || d.made < maxDrawn && (d.full || d.random.IntN(2) == 0) {
			out[name] = d.value(new(s.Properties[name]))
		}
	}
	return out
}
