package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/weft/internal/source/fieldpath"
)

const (
	instanceName      = "schema.metadata.name"
	instanceNamespace = "schema.metadata.namespace"
)

// referenceKinds has the kind that a field names, by the field's last one or two names in lower case.
var referenceKinds = []struct{ suffix, kind string }{
	{"configmap.name", "ConfigMap"}, {"configmapref.name", "ConfigMap"}, {"configmapkeyref.name", "ConfigMap"}, {"configmapname", "ConfigMap"},
	{"secret.name", "Secret"}, {"secrets.name", "Secret"}, {"secretref.name", "Secret"}, {"secretkeyref.name", "Secret"},
	{"secretname", "Secret"}, {"certificaterefs.name", "Secret"},
	{"serviceaccountname", "ServiceAccount"}, {"serviceaccount", "ServiceAccount"}, {"kubernetes.io/service-account.name", "ServiceAccount"},
	{"servicename", "Service"}, {"service.name", "Service"}, {"backendrefs.name", "Service"},
	{"claimname", "PersistentVolumeClaim"}, {"volumename", "PersistentVolume"}, {"parentrefs.name", "Gateway"},
	{"storageclassname", "StorageClass"}, {"priorityclassname", "PriorityClass"}, {"ingressclassname", "IngressClass"},
}

// A host is a word that follows :// or @, or that a port or a Service's domain follows. After one slash it would be part of an image or a path.
var (
	hostInURL     = regexp.MustCompile(`(?:://|@)([a-z][-a-z0-9]*)(?:[:/?\s"',]|$)`)
	hostWithPort  = regexp.MustCompile(`(?:^|[\s="',])([a-z][-a-z0-9]*):\d+\b(?:[^-.]|$)`)
	hostSetting   = regexp.MustCompile(`(?i:host|hostname|server|addr|address)["']?(?: *[=:] *| +)["']?([a-z][-a-z0-9]*)(?:[\s"',;]|$)`)
	wholeWord     = regexp.MustCompile(`^([a-z][-a-z0-9]*)$`)
	nameOfAddress = regexp.MustCompile(`(?i)host|server|service|addr`)
)

// linkNames turns into expressions the names that differ from one instance to the next.
func (c *conversion) linkNames(r *resource) {
	ownName := regexp.MustCompile(`(?:^|[-.:])(` + regexp.QuoteMeta(c.Name) + `)(?:[-.:]|$)`)
	withOwnName := func(value string) any {
		return text{{literal: value}}.replace(ownName, func(string) string { return instanceName }).value()
	}
	if !ownName.MatchString(r.name) {
		c.notef("%s keeps its name, which lacks %q, so a second instance would clash over it", r, c.Name)
	}
	rewrite(r.template, nil, func(path fieldpath.Path, value string) any {
		key := path[len(path)-1].Name
		target := c.referenced(r, path, value)
		switch {
		case len(path) == 1, key == "image":
			return value
		case len(path) == 2 && path[0].Name == "metadata" && key == "name":
			return withOwnName(value)
		// A Secret is not ready until it has its values, and what mounts it need not be held back for that.
		case target != nil && target.kind != secretKind && r.read(target):
			return expression(target.id + ".metadata.name")
		case target != nil:
			return withOwnName(value)
		case c.Namespace != "" && value == c.Namespace && (strings.HasSuffix(strings.ToLower(key), "namespace") || key == "kubernetes.io/metadata.name"):
			return expression(instanceNamespace)
		case isLabel(path):
			// Labels and selectors must change alike, or a selector would miss its Pods.
			return withOwnName(value)
		}
		return c.linkHosts(r, path, text{{literal: value}}).value()
	})
}

func isLabel(path fieldpath.Path) bool {
	if len(path) < 2 {
		return false
	}
	parent := path[len(path)-2].Name
	return parent == "labels" || parent == "matchLabels" || parent == "selector" || parent == "podLabels" ||
		parent == "values" && len(path) > 4 && path[len(path)-4].Name == "matchExpressions" && strings.HasSuffix(strings.ToLower(path[len(path)-5].Name), "selector")
}

// referenced returns the resource that the string at a path names, or nil.
func (c *conversion) referenced(r *resource, path fieldpath.Path, value string) *resource {
	parent, _ := r.document.Value(path[:len(path)-1]).(map[string]any)
	var keys []string
	for _, step := range path {
		if step.Name != "" {
			keys = append(keys, strings.ToLower(step.Name))
		}
	}
	kind, _ := parent["kind"].(string)
	if kind == "" || path[len(path)-1].Name != "name" {
		kind = ""
		for _, known := range referenceKinds {
			if strings.HasSuffix(strings.Join(keys, "."), known.suffix) {
				kind = known.kind
			}
		}
	}
	namespace, _ := parent["namespace"].(string)
	if path[len(path)-1].Name == "namespace" && c.find("Namespace", "", value) != nil {
		return c.find("Namespace", "", value)
	}
	return c.find(kind, cmp.Or(namespace, r.namespace), value)
}

// linkHosts finds the Services that a text uses as addresses.
func (c *conversion) linkHosts(r *resource, path fieldpath.Path, t text) text {
	service := func(name string) string {
		target := c.find("Service", r.namespace, name)
		if target == nil || !r.read(target) {
			return ""
		}
		return target.id + ".metadata.name"
	}
	// A manifest that names no namespace was rendered for the default one.
	domain := `\.(` + regexp.QuoteMeta(cmp.Or(c.Namespace, "default")) + `)(?:\.svc\b|:\d)`
	if inDomain := regexp.MustCompile(`([a-z][-a-z0-9]*)` + domain); r.namespace == "" {
		t = t.replace(inDomain, service)
		// The namespace changes only for a Service of our own. Others stay where they are.
		afterService := regexp.MustCompile(`^` + domain)
		var linked text
		for i, p := range t {
			if i > 0 && strings.HasSuffix(t[i-1].expression, ".metadata.name") {
				linked = append(linked, text{p}.replace(afterService, func(string) string { return instanceNamespace })...)
			} else {
				linked = append(linked, p)
			}
		}
		t = linked
	}
	for _, pattern := range []*regexp.Regexp{hostInURL, hostWithPort, hostSetting} {
		t = t.replace(pattern, service)
	}
	setting := path[len(path)-1].Name
	if variable, isEnv := r.document.Value(path[:len(path)-1].With("name")).(string); isEnv && setting == "value" {
		setting = variable
	}
	if len(t) == 1 && nameOfAddress.MatchString(setting) {
		t = t.replace(wholeWord, service)
	}
	return t
}

// read records that r reads other, unless that would close a cycle.
func (r *resource) read(other *resource) bool {
	if other.reaches(r, map[*resource]bool{}) {
		return false
	}
	if !slices.Contains(r.reads, other) {
		r.reads = append(r.reads, other)
	}
	return true
}

func (r *resource) reaches(goal *resource, seen map[*resource]bool) bool {
	if seen[r] {
		return false
	}
	seen[r] = true
	return r == goal || slices.ContainsFunc(r.reads, func(next *resource) bool { return next.reaches(goal, seen) })
}
