package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/defaults"
	"example.com/weft/pkg/api"
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// secretValue is one spelling of a Secret's value, and the expression that gives it.
type secretValue struct {
	secret  *resource
	pattern *regexp.Regexp
	code    string
}

var (
	// publicKey matches the keys under which Secrets hold words that the other objects have anyway.
	publicKey = regexp.MustCompile(`(?i)^(.*[-_.])?(user(name)?|host(name)?|port|database|db|dbname|name|namespace|type|provider|region)$`)
	// copyOfSecret matches the annotation in which a tool such as kapp keeps what it applied. That may have values which are short, or no longer current.
	copyOfSecret = regexp.MustCompile(`"(data|stringData)"\s*:\s*\{`)
	// commonValue matches what is bound to occur elsewhere by chance.
	commonValue = regexp.MustCompile(`^(?s:.{0,3}|true|false|\d{4,5})$`)
)

// removeSecretValues leaves each Secret a template without values. An instance
// that adopts the Secret keeps the live ones, and a new one states its own.
func (c *conversion) removeSecretValues() {
	for _, r := range c.resources {
		if r.kind != secretKind {
			continue
		}
		values := map[string]string{}
		for key, value := range mapAt(r.template, "data") {
			decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // What does not decode is no value that a cluster could hold.
			values[key] = string(decoded)
		}
		for key, value := range mapAt(r.template, "stringData") {
			values[key] = fmt.Sprint(value)
		}
		delete(r.template, "data")
		delete(r.template, "stringData")
		annotations := mapAt(r.template, "metadata", "annotations")
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			if copyOfSecret.MatchString(fmt.Sprint(annotations[key])) {
				defaults.RemoveKeys(r.template, nil, "annotations", key)
				c.notef("%s: left out the annotation %s, which is a copy of it with its values", r, key)
			}
		}
		if len(values) == 0 || r.template["type"] == "kubernetes.io/service-account-token" {
			continue
		}
		keys := slices.Sorted(maps.Keys(values))
		var ready []any
		for _, key := range keys {
			ready = append(ready, expression(fmt.Sprintf("%s.?data[?%q].hasValue()", r.id, key)))
			if value := values[key]; !publicKey.MatchString(key) && !commonValue.MatchString(value) {
				c.addSpellings(r, value, fmt.Sprintf("%s.data[%q]", r.id, key))
			}
		}
		// Without a field, Weft applies no data at all, so the Secret's own stays.
		c.schema[r.id] = "map[string]string | sensitive=true description=" + strconv.Quote("The values of "+strings.Join(keys, ", ")+". Leave it out to keep those that the Secret has.")
		r.template["stringData"], r.settings["readyWhen"] = expression("schema.spec.?"+r.id), ready
		// The Secret may be the only copy of the password to a database that outlives the instance.
		r.settings["deletionPolicy"] = string(api.DeletionOrphan)
		c.notef("%s: its values are not written out. weft adopt keeps the live ones; a new instance sets spec.%s", r, r.id)
	}
	// A value may be part of a longer one, as a password is of a URL.
	slices.SortStableFunc(c.secrets, func(a, b secretValue) int { return cmp.Compare(len(b.pattern.String()), len(a.pattern.String())) })
}

// addSpellings adds a value in each form that charts give it: as it is, and through b64enc, urlquery and toJson.
// read is the expression for its bytes.
func (c *conversion) addSpellings(secret *resource, value, read string) {
	c.addSecretValue(secret, base64.StdEncoding.EncodeToString([]byte(value)), "base64.encode("+read+")")
	read = "string(" + read + ")"
	c.addSecretValue(secret, value, read)
	// A value that was made with echo or from a file ends in a line break, which its copies lack.
	if trimmed := strings.TrimSpace(value); trimmed != value && !commonValue.MatchString(trimmed) {
		value, read = trimmed, read+".trim()"
		c.addSecretValue(secret, value, read)
	}
	query := url.QueryEscape(value)
	if encoded := strings.ReplaceAll(query, "+", "%20"); encoded != value {
		c.addSecretValue(secret, encoded, "url.encode("+read+")")
	}
	if strings.Contains(value, " ") {
		c.addSecretValue(secret, query, "url.encode("+read+`).replace("%20", "+")`)
	}
	if quoted, _ := json.Marshal(value); string(quoted) != `"`+value+`"` { // A string always marshals.
		c.addSecretValue(secret, string(quoted), "json.marshal("+read+")")
	}
}

func (c *conversion) addSecretValue(secret *resource, value, code string) {
	pattern := "(" + regexp.QuoteMeta(value) + ")"
	// A short value counts only as a word of its own.
	if len(value) < 8 {
		pattern = `(?:^|[^\pL\pN])` + pattern + `(?:[^\pL\pN]|$)`
	}
	// A value that is not UTF-8 does not compile, and cannot occur in a manifest either.
	if compiled, err := regexp.Compile(pattern); err == nil {
		c.secrets = append(c.secrets, secretValue{secret, compiled, code})
	}
}

// readSecretValues makes an object that repeats a Secret's value read it from that Secret.
func (c *conversion) readSecretValues(r *resource) {
	rewrite(r.template, nil, func(path fieldpath.Path, value string) any {
		// A name or an image that equals a password is no copy of it, and anybody can list those.
		if key := path[len(path)-1].Name; len(path) == 1 || key == "name" || key == "namespace" || key == "image" || key == "key" ||
			isLabel(path) || c.referenced(r, path, value) != nil {
			return value
		}
		t := text{{literal: value}}
		for _, known := range c.secrets {
			t = t.replace(known.pattern, func(string) string {
				if r.read(known.secret) {
					c.notef("%s: %s repeats a value of %s, and now reads it from there", r, path, known.secret)
					return known.code
				}
				c.notef("%s: %s repeats a value of %s, and now has an empty text in its place", r, path, known.secret)
				return `""`
			})
		}
		if !slices.ContainsFunc(t, func(p part) bool { return p.expression != "" }) {
			return value
		}
		return c.linkHosts(r, path, t)
	})
}

// holdsSecretValue reports whether a value repeats one of a Secret.
func (c *conversion) holdsSecretValue(value any) bool {
	return someText(value, func(t text) bool {
		return slices.ContainsFunc(c.secrets, func(known secretValue) bool { return known.pattern.MatchString(t[0].literal) })
	})
}
