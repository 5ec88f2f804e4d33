package lsp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func labelsOf(items []completionItem) (labels []string) {
	for _, item := range items {
		labels = append(labels, item.Label)
	}
	return labels
}

func TestCompletion(t *testing.T) {
	const indent = "          "
	data := func(lines string) string { return shop + indent + strings.ReplaceAll(lines, "\n", "\n"+indent) + "\n" }
	resource := func(lines string) string {
		return shop + "    - id: last\n      " + strings.ReplaceAll(lines, "\n", "\n      ")
	}
	declaration := func(text string) string {
		return edit(t, shop, `      ports: "[]Port"`, `      ports: "[]Port"`+"\n      new: "+text)
	}
	conversion := func(text string) string {
		return edit(t, shop, "    types:", "    previousVersions:\n    - apiVersion: v1alpha1\n      spec: {count: integer}\n      "+text+"\n    types:")
	}
	deployment := "template:\n  apiVersion: apps/v1\n  kind: Deployment\n  spec:\n    "
	e := newEditor(t)
	for name, c := range map[string]struct{ text, has, lacks string }{
		"variables and functions":      {data("a: ${‸}"), "schema db common port healthy hash.md5 has cel.bind", "each _+_ split"},
		"not closed":                   {data("a: ${schema.spec.‸"), "size tier ports", "schema"},
		"the other spelling":           {data("a: x-$<db.status.‸>"), "host", ""},
		"the other one, just begun":    {data("a: $<sch‸"), "schema", ""},
		"after a finished one":         {data("a: ${db.kind}-${db.‸} b"), "status", ""},
		"a quote that is not closed":   {data("a: \"😀 ${db.sta‸\nb: \"c\""), "status", ""},
		"single quotes":                {data("a: 'it''s ${db.‸}'"), "status", ""},
		"escapes in double quotes":     {data(`a: "${\"x\" + db.‸}"`), "status", ""},
		"quotes over two lines":        {data("a: \"${db.kind +\n  db.‸}\""), "status", ""},
		"folded":                       {data("a: >-\n  ${db.status\n    .‸}"), "host", ""},
		"a script":                     {data("a: |\n  echo: \"${db.‸\n  exit"), "status", ""},
		"an unquoted ternary":          {data("a: ${true ? db.kind : db.‸"), "status", ""},
		"an open mapping":              {resource("template: {apiVersion: v1, kind: Secret, metadata: {name: \"${db.‸"), "status", ""},
		"another line is broken":       {edit(t, data("a: ${db.‸}"), "suffix: -web}", "suffix: ${"), "status", ""},
		"CRLF":                         {strings.ReplaceAll(data("a: ${db.‸}"), "\n", "\r\n"), "status", ""},
		"a later document":             {shopInstance + "---\n" + data("a: ${db.‸}"), "status", ""},
		"an iterator":                  {data("a: ${port.‸}"), "name number", ""},
		"a def":                        {data("a: ${common.‸}"), "suffix", ""},
		"a macro's variable":           {data("a: ${schema.spec.ports.filter(p, true).map(q, q.‸"), "number", ""},
		"two variables":                {data("a: ${schema.spec.ports.all(i, p, p.‸"), "number", ""},
		"cel.bind":                     {data("a: ${cel.bind(s, db.status, s.‸"), "host", ""},
		"an index":                     {data("a: ${size(schema.spec.ports[0].‸"), "number", ""},
		"an optional":                  {data("a: ${db.?status.‸"), "host orValue", ""},
		"methods of a string":          {data("a: ${db.kind.‸"), "split startsWith", "map orValue"},
		"methods of a list":            {data("a: ${schema.spec.ports.‸"), "map filter size", "number startsWith"},
		"a library":                    {data("a: ${hash.‸"), "md5 sha256", ""},
		"plain text":                   {data("a: db.‸"), "", ""},
		"a CEL string":                 {data(`a: ${"db.‸"}`), "", ""},
		"a comment":                    {data("a: b # ${db.‸"), "", ""},
		"a spelling that is off":       {edit(t, data("a: ${db.‸"), "  resources:", "  delimiters: Angle\n  resources:"), "", ""},
		"each":                         {edit(t, shop, "dependsOn: [db]", "readyWhen:\n        - ${each.‸"), "data", ""},
		"status":                       {edit(t, shop, "${db.status.host}", "${‸}"), "db pages", "port"},
		"another definition's status":  {resource("template: {apiVersion: kro.run/v1, kind: Mall}\nreadyWhen: ['${last.status.‸}']"), "size conditions", ""},
		"a template's first field":     {resource(deployment + "‸"), "replicas selector", ""},
		"a template's next field":      {resource(deployment + "paused: true\n    re‸\n    template: {}"), "replicas", "paused template"},
		"an item's field":              {resource(deployment + "template:\n      spec:\n        containers:\n        - im‸"), "image", ""},
		"a field within braces":        {resource(deployment + "strategy: {‸}"), "rollingUpdate", ""},
		"a CRD's field":                {edit(t, shop, "replicas: $<schema.spec.size>", "‸"), "replicas engine", ""},
		"a CRD's choices":              {edit(t, shop, "replicas: $<schema.spec.size>", "engine: ‸"), "postgres mysql", ""},
		"an empty template":            {resource("template:\n  ‸"), "apiVersion kind", ""},
		"kinds":                        {resource("template:\n  apiVersion: example.com/v1\n  kind: ‸"), "Database", "Pod Shop"},
		"apiVersions":                  {resource("externalRef:\n  apiVersion: ‸\n  kind: Deployment"), "apps/v1", "v1"},
		"a resource's field":           {resource("‸"), "template readyWhen", "id"},
		"a policy":                     {resource("updatePolicy: ‸"), "Replace", ""},
		"dependsOn":                    {resource("dependsOn:\n- ‸"), "db pages", "last"},
		"toCurrent":                    {conversion(`toCurrent: {size: "${self.spec.‸}"}`), "count", "tier"},
		"fromCurrent":                  {conversion(`fromCurrent: {count: "${self.spec.‸}"}`), "tier", "count"},
		"a conversion's variables":     {conversion(`fromCurrent: {count: "${‸`), "self", "schema db"},
		"types":                        {declaration("‸"), "string integer Port", "default"},
		"types of items":               {declaration(`"[]‸`), "string Port", ""},
		"markers":                      {declaration("string | required=true ‸"), "default description", "required string"},
		"a marker's text":              {declaration(`string | description="a ‸`), "", ""},
		"an instance's spec":           {edit(t, shopInstance, "size: 3", "‸"), "size tier", "ports"},
		"an instance's named type":     {edit(t, shopInstance, "number: 80", "‸"), "number", "name"},
		"an instance's choices":        {shopInstance + "  tier: ‸", "gold on", ""},
		"of a definition with a fault": {edit(t, shop, "db.status.host", "nothing") + "---\n" + shopInstance + "  ‸", "tier", ""},
		"an empty file":                {"‸", "apiVersion kind", ""},
		"other YAML":                   {"name: ci\njobs: {}\n‸", "", ""},
	} {
		labels := labelsOf(ask[[]completionItem](e, "completion", e.write("new.yaml", c.text)))
		assert.Subset(t, labels, strings.Fields(c.has), name)
		for label := range strings.FieldsSeq(c.lacks) {
			assert.NotContains(t, labels, label, name)
		}
		if c.has == "" {
			assert.Empty(t, labels, name)
		}
	}
}

func TestAcceptingACompletion(t *testing.T) {
	e := newEditor(t)
	for _, c := range []struct{ text, label, want string }{
		{edit(t, shop, "😀-${schema.metadata.name}", "😀-${schema.meta‸}"), "metadata", "😀-${schema.metadata}"},
		{shopInstance + "  ti‸", "tier", "\n  tier: "},
		{shopInstance + "  ti‸: gold", "tier", "\n  tier: gold"},
		{shopInstance + "  tier: o‸", "on", `tier: "on"`},
		{edit(t, shop, "default=gold", "def‸"), "default", `"gold,on" default=` + "\n"},
	} {
		items := ask[[]completionItem](e, "completion", e.write("new.yaml", c.text))
		i := slices.Index(labelsOf(items), c.label)
		require.GreaterOrEqual(t, i, 0, c.want)
		assert.Contains(t, openFile("", 0, strings.Replace(c.text, caret, "", 1)).edited([]textEdit{items[i].TextEdit}), c.want)
	}
}

// An author passes through every start of a line on the way to its end.
func TestEveryKeystrokeIsAnswered(t *testing.T) {
	e := newEditor(t)
	for i := range shop {
		if i%7 != 0 {
			continue
		}
		request := e.write("shop.yaml", shop[:i]+caret+shop[i+strings.Index(shop[i:], "\n"):])
		ask[[]completionItem](e, "completion", request)
		ask[*hoverResult](e, "hover", request)
	}
}

// BenchmarkCompletion times a keystroke and its completion, through the protocol.
func BenchmarkCompletion(b *testing.B) {
	e := newEditor(b)
	var fields, resources strings.Builder
	for i := range 300 {
		fmt.Fprintf(&fields, "              field%d: {type: string, description: Says how the database does one of its jobs.}\n", i)
	}
	for i := range 120 {
		crd := edit(b, databaseCRD, "              replicas:", fields.String()+"              replicas:")
		e.save(fmt.Sprintf("crds/%d.yaml", i), strings.ReplaceAll(crd, "atabase", fmt.Sprint("atabase", i)))
	}
	for i := range 97 {
		fmt.Fprintf(&resources, `    - id: db%d
      includeWhen:
        - ${schema.spec.size > 0}
      readyWhen:
        - ${db%[1]d.status.host != ""}
      template:
        apiVersion: example.com/v1
        kind: Database%[1]d
        metadata:
          name: ${schema.metadata.name}-%[1]d
          labels:
            app: ${schema.metadata.name}
        spec:
          engine: postgres
          replicas: ${schema.spec.size}
          field1: ${db.status.host}
`, i)
	}
	large := shop + resources.String()
	require.Empty(b, e.diagnostics("shop.yaml", large))
	for name, c := range map[string]struct{ line, want string }{
		"expression": {"field2: ${db95.status.‸", "host"}, "open quote": {`field2: "${‸`, "db95"}, "template field": {"fie‸", "field299"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.Contains(b, labelsOf(ask[[]completionItem](e, "completion", e.write("shop.yaml", large+"          "+c.line))), c.want)
			}
		})
	}
}
