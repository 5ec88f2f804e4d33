package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source"
	"example.com/weft/internal/tool/helm"
)

// findReleases reads the Helm releases that the user named. An object of any
// other release is an obstacle, since uninstalling that would still delete it.
func (p *Plan) findReleases(ctx context.Context, client kube.Client, options Options) error {
	type place struct{ namespace, name string }
	var places []place
	for _, o := range p.objects {
		if at := (place{o.live.Annotation(helm.AnnotationNamespace), o.live.Annotation(helm.AnnotationRelease)}); at.name != "" && !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	for _, name := range options.Releases {
		if !slices.ContainsFunc(places, func(at place) bool { return at.name == name }) {
			places = append(places, place{options.Namespace, name})
		}
	}
	for _, at := range places {
		release, err := helm.Read(ctx, client, options.HelmDriver, cmp.Or(at.namespace, options.Namespace), at.name)
		switch named := slices.Contains(options.Releases, at.name); {
		case named && err != nil:
			return err
		case named:
			p.releases = append(p.releases, release)
		// Helm leaves its marks on an object that it keeps when the release goes.
		case errors.Is(err, helm.ErrNotFound):
		case err != nil || slices.ContainsFunc(contents(release), p.leaves(release)):
			p.obstacles = append(p.obstacles, fmt.Sprintf("Helm release %s has some of these objects, and helm uninstall would still delete them; add --helm-release %[1]s", at.name))
		}
	}
	return nil
}

// contents returns the objects that helm uninstall would look at.
func contents(release *helm.Release) []*source.Document {
	documents, _, _ := release.Revisions[0].Objects() // Remove reports a manifest that cannot be read.
	return documents
}

// leaves returns the test for the objects that must outlive a release: those that the
// instance makes, reads or patches, and the Namespaces and CRDs that would take one with them.
func (p *Plan) leaves(release *helm.Release) func(*source.Document) bool {
	return func(d *source.Document) bool {
		kind := d.GroupVersionKind().GroupKind()
		return slices.ContainsFunc(p.needed, func(id graph.Identity) bool {
			switch {
			case kind.String() == "Namespace" && d.Name() == id.Namespace:
				return true
			case kind.Kind == "CustomResourceDefinition" && d.Text("spec", "group") == id.Group && d.Text("spec", "names", "kind") == id.Kind:
				return true
			}
			return kind == id.GroupKind && cmp.Or(id.Name, d.Name()) == d.Name() && (id.Namespace == "" || id.Namespace == cmp.Or(d.Text("metadata", "namespace"), release.Namespace))
		}) && !p.isInstance(d)
	}
}

func (p *Plan) isInstance(d *source.Document) bool {
	return d.GroupVersionKind().GroupKind() == p.kind.GroupKind() && d.Name() == p.instance.Name
}

func (p *Plan) releaseLines(release *helm.Release) []string {
	var leaving, staying, hooks []string
	for _, d := range contents(release) {
		if name := d.Kind() + " " + d.Name(); p.leaves(release)(d) {
			leaving = append(leaving, name)
		} else if d.Text("metadata", "annotations", helm.AnnotationPolicy) != "keep" {
			staying = append(staying, name)
		}
	}
	for _, hook := range release.Revisions[0].Hooks {
		if slices.Contains(hook.Events, "pre-delete") || slices.Contains(hook.Events, "post-delete") {
			hooks = append(hooks, hook.Kind+" "+hook.Name)
		}
	}
	lines := []string{"", "Helm release " + release.Name}
	for _, group := range []struct {
		title string
		names []string
	}{{"gives up", leaving}, {"keeps, and deletes when it is uninstalled", staying}, {"has hooks that --no-hooks keeps from running when it is uninstalled", hooks}} {
		if len(group.names) > 0 {
			lines = append(lines, fmt.Sprintf("  %s: %s", group.title, strings.Join(group.names, ", ")))
		}
	}
	if len(lines) == 2 {
		lines = append(lines, "  has nothing left to delete")
	}
	return lines
}

// nextSteps has the commands that end the releases. A hook may delete anything, so none is run.
func (p *Plan) nextSteps() (lines []string) {
	for _, release := range p.releases {
		lines = append(lines, fmt.Sprintf("To end the release: helm uninstall %s -n %s --no-hooks", release.Name, release.Namespace))
	}
	return lines
}
