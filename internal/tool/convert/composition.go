package convert

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/cel"
	"example.com/weft/internal/tool/convert/source"
)

// composition is a Composition, with the steps of its pipeline laid end to end.
type composition struct {
	source.Node
	name string
	// native is set in Resources mode, which differs from the function in small ways.
	native    bool
	resources []*resource
	// patches has those of the resources and of the environment, in the order they are applied.
	patches []*patch
	// environments are the places that pick EnvironmentConfigs.
	environments []source.Node
	// secretRef is the function's writeConnectionSecretToRef.
	secretRef source.Node
}

// resource is one composed resource.
type resource struct {
	source.Node
	name string
	base source.Node
	gvk  schema.GroupVersionKind
	// checks and details are its readiness checks and connection details.
	checks, details []source.Node

	// id names it in expressions, and suffix in the name of its object.
	id, suffix string
	// typ is nil when the kind's CRD is not at hand.
	typ *cel.Schema
}

func readComposition(doc source.Node) *composition {
	spec := doc.Get("spec")
	spec.Only("compositeTypeRef", "mode", "resources", "patchSets", "environment", "pipeline",
		"writeConnectionSecretsToNamespace", "publishConnectionDetailsWithStoreConfigRef")
	if store := spec.Get("publishConnectionDetailsWithStoreConfigRef", "name"); store.Exists() && store.Text() != "default" {
		store.Unconverted("Weft writes connection details to a Secret, and to no external store")
	}
	c := &composition{Node: doc, name: doc.Get("metadata", "name").Text()}
	mode := spec.Get("mode").Text()
	c.native = mode == "Resources" || mode == "" && !spec.Get("pipeline").Exists()
	unused := "pipeline"
	if c.native {
		c.readResources(spec)
	} else {
		unused = "resources"
		c.readEnvironment(spec.Get("environment"))
		for _, step := range spec.Get("pipeline").Items() {
			c.readStep(step)
		}
	}
	if spec.Get(unused).Exists() {
		spec.Get(unused).Unconverted("spec.%s does not count in this Composition's mode, and is left out", unused)
	}
	return c
}

func (c *composition) readStep(step source.Node) {
	input, function := step.Get("input"), step.Get("functionRef", "name").Text()
	switch group, _, _ := strings.Cut(input.Get("apiVersion").Text(), "/"); {
	case group == "pt.fn.crossplane.io":
		input.Only("apiVersion", "kind", "metadata", "resources", "patchSets", "environment", "writeConnectionSecretToRef")
		c.readResources(input)
		if ref := input.Get("writeConnectionSecretToRef"); ref.Exists() {
			c.secretRef = ref
		}
	case group == "environmentconfigs.fn.crossplane.io":
		c.readEnvironment(input.Get("spec"))
	case strings.Contains(function, "auto-ready"):
		// It judges by the Ready condition, as every converted resource does.
	default:
		step.Unconverted("the step %s runs %s, which is not patch-and-transform; write what it does as resources", step.Get("step").Text(), function)
	}
}

func (c *composition) readEnvironment(env source.Node) {
	env.Only("environmentConfigs", "defaultData", "policy", "patches")
	if env.Get("environmentConfigs").Exists() || env.Get("defaultData").Exists() {
		c.environments = append(c.environments, env)
	}
	for _, n := range env.Get("patches").Items() {
		c.readPatch(n, nil)
	}
}

func (c *composition) readResources(input source.Node) {
	c.readEnvironment(input.Get("environment"))
	sets := map[string]source.Node{}
	for _, set := range input.Get("patchSets").Items() {
		sets[set.Get("name").Text()] = set.Get("patches")
	}
	for _, entry := range input.Get("resources").Items() {
		r := c.readResource(entry)
		if r == nil {
			continue
		}
		for _, n := range r.Get("patches").Items() {
			if n.Get("type").Text() != "PatchSet" {
				c.readPatch(n, r)
				continue
			}
			n.Only("type", "patchSetName")
			set, ok := sets[n.Get("patchSetName").Text()]
			if !ok {
				n.Unconverted("there is no patch set named %q", n.Get("patchSetName").Text())
			}
			for _, member := range set.Items() {
				c.readPatch(member, r)
			}
		}
	}
}

// readResource adds a resource. An entry without a base continues the earlier one of its name.
func (c *composition) readResource(entry source.Node) *resource {
	name, base := entry.Get("name").Text(), entry.Get("base")
	earlier := slices.IndexFunc(c.resources, func(r *resource) bool { return name != "" && r.name == name })
	var r *resource
	switch {
	case !base.Exists() && earlier >= 0:
		r = c.resources[earlier]
		r.Node = entry.Within(r.Node)
	case base.Get("apiVersion").Text() == "" || base.Get("kind").Text() == "":
		entry.Unconverted("the resource %s has no base with an apiVersion and a kind, and is left out", name)
		return nil
	case earlier >= 0:
		entry.Unconverted("an earlier resource is named %s too, so this one is left out", name)
		return nil
	default:
		entry = entry.Part()
		r = &resource{Node: entry, name: name, base: entry.Get("base")}
		r.gvk = schema.FromAPIVersionAndKind(base.Get("apiVersion").Text(), base.Get("kind").Text())
		c.resources = append(c.resources, r)
	}
	r.Only("name", "base", "patches", "readinessChecks", "connectionDetails")
	r.checks = append(r.checks, r.Get("readinessChecks").Items()...)
	r.details = append(r.details, r.Get("connectionDetails").Items()...)
	return r
}

// title returns the resource's name, or its kind if it has none.
func (r *resource) title() string { return cmp.Or(r.name, r.gvk.Kind) }
