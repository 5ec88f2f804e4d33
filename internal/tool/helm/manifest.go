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

// Objects returns the objects of the revision's manifest. Hooks are not among them.
func (r *Revision) Objects() ([]*source.Document, []diagnostic.Diagnostic) {
	return source.Parse("<"+r.ref.Name+">", []byte(r.Manifest))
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
	var out strings.Builder
	for reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return out.String(), changed, nil
		}
		objects, problems := source.Parse("the manifest", text)
		if err = errors.Join(err, diagnostic.Err(problems)); err != nil {
			return "", false, err
		}
		document := strings.TrimPrefix(string(text), "---\n")
		if !slices.ContainsFunc(objects, leaves) {
			out.WriteString("---\n" + document)
			continue
		}
		changed = true
		fmt.Fprintf(&out, "---\n# %s\n", lineBreak.ReplaceAllString(note+"\n"+strings.TrimRight(document, "\n"), "\n# "))
		// The other items of a List stay in the release.
		for _, other := range slices.DeleteFunc(objects, leaves) {
			out.WriteString("---\n")
			if err := source.WriteYAML(&out, other.Object, nil); err != nil {
				return "", false, err
			}
		}
	}
}
