package helm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"example.com/weft/internal/kube"
	"example.com/weft/internal/source"
	"example.com/weft/internal/source/diagnostic"
)

// part is the text between two separators of a manifest.
type part struct {
	text string
	// objects is what Helm installs of it, and unread what it passes over.
	objects, unread []*source.Document
}

// split reads a manifest as Helm does. That cuts it only where a line feed comes before the ---, and reads
// one YAML document of each part. So of a template with carriage returns alone, all but the first are lost.
func split(name, manifest string) (parts []part, problems []diagnostic.Diagnostic) {
	for reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		where := fmt.Sprintf("<%s, document %d>", name, len(parts)+1)
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return parts, problems
		} else if err != nil {
			return nil, append(problems, diagnostic.Diagnostic{Position: diagnostic.Position{File: where}, Code: "syntax", Message: err.Error()})
		}
		p := part{text: strings.TrimPrefix(string(text), "---\n")}
		chunks, found := source.Split(where, []byte(p.text))
		problems = append(problems, found...)
		for _, chunk := range chunks {
			if objects, found := chunk.Parse(); len(p.objects) == 0 {
				p.objects, problems = objects, append(problems, found...)
			} else {
				p.unread = append(p.unread, objects...)
			}
		}
		parts = append(parts, p)
	}
}

// Objects returns the objects that Helm installed with the revision, and those in its manifest that it passed over. Hooks are among neither.
func (r *Revision) Objects() (installed, unread []*source.Document, problems []diagnostic.Diagnostic) {
	parts, problems := split(r.ref.Name, r.Manifest)
	for _, p := range parts {
		installed, unread = append(installed, p.objects...), append(unread, p.unread...)
	}
	return installed, unread, problems
}

// Remove takes objects out of the release and leaves them in the cluster. It
// edits every revision, because after a rollback, even one that fails, Helm
// goes by an old manifest again. Running it twice does no harm.
func (r *Release) Remove(ctx context.Context, client kube.Client, note string, leaves func(*source.Document) bool) error {
	if status := r.Revisions[0].Info.Status; strings.HasPrefix(status, "pending") || status == "uninstalling" {
		return fmt.Errorf("the state of Helm release %s is %s; let Helm finish, or roll it back, and try again", r.Name, status)
	}
	for _, revision := range r.Revisions {
		manifest, changed, err := commentOut(revision.Manifest, note, leaves)
		if err == nil && changed {
			err = revision.save(ctx, client, manifest)
		}
		if err != nil {
			return fmt.Errorf("revision %d of Helm release %s: %w", revision.Version, r.Name, err)
		}
	}
	return nil
}

// lineBreak matches all that ends a comment in YAML.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

// commentOut turns documents into comments, so that helm get manifest still shows what was there.
func commentOut(manifest, note string, leaves func(*source.Document) bool) (edited string, changed bool, err error) {
	parts, problems := split("the manifest", manifest)
	if err := diagnostic.Err(problems); err != nil {
		return "", false, err
	}
	var out strings.Builder
	for _, p := range parts {
		if !slices.ContainsFunc(p.objects, leaves) {
			out.WriteString("---\n" + p.text)
			continue
		}
		changed = true
		fmt.Fprintf(&out, "---\n# %s\n", lineBreak.ReplaceAllString(note+"\n"+strings.TrimRight(p.text, "\n"), "\n# "))
		// The other items of a List stay in the release.
		for _, other := range slices.DeleteFunc(p.objects, leaves) {
			out.WriteString("---\n")
			if err := source.WriteYAML(&out, other.Object, nil); err != nil {
				return "", false, err
			}
		}
	}
	return out.String(), changed, nil
}
