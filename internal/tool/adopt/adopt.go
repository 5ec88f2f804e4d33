// Package adopt hands objects that exist to the instance that would make them.
//
// The controller does the taking: it may take an unowned object whose uid the
// instance's annotation lists. This package finds those objects, shows with dry
// runs of the same engine that they would stay as they are, takes them out of
// their Helm release, and only then writes the annotation.
package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/tool/delta"
	"example.com/weft/internal/tool/diff"
	"example.com/weft/internal/tool/helm"
	"example.com/weft/internal/tool/status"
	"example.com/weft/pkg/api"
)

// fieldManager writes the annotation. Under one of Weft's names, the controller's next apply could remove it.
const fieldManager = "weft-adopt"

// Options are the user's choices.
type Options struct {
	// Releases names the Helm releases to take the objects out of. Namespace is where to look if no object says.
	Releases              []string
	Namespace, HelmDriver string
	// AllowChanges lets an object change in more than its own metadata.
	AllowChanges bool
}

// Plan is what an adoption would do.
type Plan struct {
	client   kube.Client
	kind     graph.Kind
	instance *kube.Object
	// objects are the instance's children that exist, whether it has them yet or not.
	objects []*object
	// needed has the instance, and all that it makes, reads or patches. An empty name or namespace stands for any.
	needed    []graph.Identity
	releases  []*helm.Release
	obstacles []string
}

type object struct {
	kind graph.Kind
	live *kube.Object
	// unowned says that it is still to be adopted. changes words what would change on it.
	unowned bool
	changes []string
}

func (o *object) String() string { return apply.Describe(o.kind, o.live.Name) }

func (o *object) identity() graph.Identity {
	return apply.Member{Kind: o.kind, Object: o.live}.Identity()
}

func (o *object) entry() string { return fmt.Sprintf("%s/%s@%s", o.kind.Kind, o.live.Name, o.live.UID) }

// NewPlan changes nothing.
func NewPlan(ctx context.Context, cluster diff.Cluster, passes diff.Passes, kind graph.Kind, instance *kube.Object, options Options) (*Plan, error) {
	p := &Plan{client: cluster.Client, kind: kind, instance: instance}
	p.needed = []graph.Identity{apply.Member{Kind: kind, Object: instance}.Identity()}
	var result engine.Result
	// The name of one object may be read from another, so each round may find more.
	for found := true; found; {
		var fields unstructured.Unstructured
		if err := instance.Decode(&fields.Object); err != nil {
			return nil, err
		}
		_ = unstructured.SetNestedField(fields.Object, p.annotation(instance), "metadata", "annotations", api.AnnotationAdopt) // Annotations are a map.
		annotated, err := kube.Encode(fields.Object)
		if err != nil {
			return nil, err
		}
		if result, err = passes.DryRun(ctx, kind, annotated); err != nil {
			return nil, err
		}
		if result.Outcome == nil {
			return nil, fmt.Errorf("%s cannot be served: %s", p.name(), result.Clean(result.Report().Verdict().Message))
		}
		if found, err = p.findObjects(ctx, cluster, result); err != nil {
			return nil, err
		}
	}
	if err := p.judge(result, options.AllowChanges); err != nil {
		return nil, err
	}
	return p, p.findReleases(ctx, cluster.Client, options)
}

func (p *Plan) name() string {
	return p.kind.Kind + " " + strings.TrimPrefix(p.instance.Namespace+"/"+p.instance.Name, "/")
}

// annotation adds the unowned objects to those that an instance may take already.
func (p *Plan) annotation(instance *kube.Object) string {
	entries := record.Split(instance.Annotation(api.AnnotationAdopt))
	for _, o := range p.objects {
		if o.unowned && !slices.Contains(entries, o.entry()) {
			entries = append(entries, o.entry())
		}
	}
	return strings.Join(entries, ",")
}

// findObjects looks up each name that a pass has come to, and reports whether it met a new unowned object.
func (p *Plan) findObjects(ctx context.Context, cluster diff.Cluster, result engine.Result) (found bool, err error) {
	for _, resource := range result.Outcome.Resources {
		if resource.External && resource.Cluster == "" && resource.State != api.ResourceExcluded {
			kind := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind).GroupKind()
			p.needed = append(p.needed, graph.Identity{GroupKind: kind, Namespace: resource.Namespace, Name: resource.Name})
		}
		for _, id := range resource.Wanted {
			if id.Cluster != (graph.ClusterRef{}) || slices.ContainsFunc(p.objects, func(o *object) bool { return o.identity() == id }) {
				continue
			}
			if p.needed = append(p.needed, id); resource.External || resource.Patch {
				continue
			}
			kind, err := cluster.Catalog.Kind(ctx, schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind))
			if err != nil {
				continue // The resource waits for its kind, so none of its objects exists.
			}
			live, err := cluster.Client.Get(ctx, kube.Ref{Resource: kind.Resource(), Namespace: id.Namespace, Name: id.Name})
			if apierrors.IsNotFound(err) {
				continue
			}
			if err != nil {
				return false, err
			}
			o := &object{kind: kind, live: live, unowned: live.Label(api.LabelPartOf) == ""}
			p.objects, found = append(p.objects, o), found || o.unowned
		}
	}
	return found, nil
}

// judge finds in a dry run all that speaks against going on.
func (p *Plan) judge(result engine.Result, allowChanges bool) error {
	for _, resource := range result.Unapplied {
		exists := func(id graph.Identity) bool {
			return slices.ContainsFunc(p.objects, func(o *object) bool { return o.identity() == id })
		}
		// What is only still to be created has nothing to lose by waiting.
		if resource.State == api.ResourceFailed || len(resource.Wanted) == 0 || slices.ContainsFunc(resource.Wanted, exists) {
			p.obstacles = append(p.obstacles, result.Clean(resource.ID+": "+resource.Message))
		}
	}
	for _, change := range result.Changes {
		at := slices.IndexFunc(p.objects, func(o *object) bool { return o.unowned && change.Before != nil && o.live.UID == change.Before.UID })
		if at < 0 {
			continue
		}
		o := p.objects[at]
		if change.Action != engine.Update {
			p.obstacles = append(p.obstacles, fmt.Sprintf("%s would be deleted and made again, since a field that cannot change differs; weft render shows what the instance makes", o))
			continue
		}
		differences, err := apply.Differences(change.Before, change.After)
		if err != nil {
			return err
		}
		differs := false
		sensitive := slices.ContainsFunc(result.Children, func(child graph.Child) bool { return child.Sensitive && child.Identity() == o.identity() })
		for _, difference := range differences {
			lines := delta.Lines(difference, result.Clean)
			if sensitive || o.kind.GroupKind() == apply.SecretKind {
				lines = []string{result.Clean(delta.Masked(difference))}
			}
			if difference.Path[len(difference.Path)-1].Name != api.LabelManagedBy || len(difference.Path) > 3 {
				o.changes, differs = append(o.changes, lines...), differs || difference.Path[0].Name != "metadata"
			}
		}
		if differs && !allowChanges {
			p.obstacles = append(p.obstacles, fmt.Sprintf("%s would change as shown, which may restart Pods; correct the definition or the instance, or give --allow-changes", o))
		}
	}
	return nil
}

// Blocked reports whether something speaks against the plan. Lines says what.
func (p *Plan) Blocked() bool { return len(p.obstacles) > 0 }

// Lines words the plan.
func (p *Plan) Lines() []string {
	lines := []string{p.name() + " takes"}
	for _, o := range p.objects {
		if o.unowned {
			lines = append(lines, "  "+o.String())
			for _, change := range o.changes {
				lines = append(lines, "      "+change)
			}
		}
	}
	if len(lines) == 1 {
		lines[0] = p.name() + " has no unowned object to take."
	}
	for _, release := range p.releases {
		lines = append(lines, p.releaseLines(release)...)
	}
	if p.Blocked() {
		lines = append(lines, "", "Nothing was changed, because")
		for _, obstacle := range p.obstacles {
			lines = append(lines, "  "+obstacle)
		}
	}
	return lines
}

// Start makes the plan's writes, or with a client from DryRun checks that it may. Helm
// lets go first: an object that nobody has is safe, and one that both have is not.
func (p *Plan) Start(ctx context.Context, client kube.Client) error {
	for _, release := range p.releases {
		if err := release.Remove(ctx, client, "weft adopt gave this up for "+p.name()+".", p.leaves(release)); err != nil {
			return err
		}
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		instance, err := client.Get(ctx, kube.RefTo(p.kind.Resource(), p.instance))
		if err != nil || p.annotation(instance) == instance.Annotation(api.AnnotationAdopt) {
			return err
		}
		change := kube.Metadata{Annotations: apply.Patch(map[string]string{api.AnnotationAdopt: p.annotation(instance)})}
		_, err = client.PatchMetadata(ctx, p.kind.Resource(), instance, fieldManager, change)
		return err
	})
}

// Progress looks whether the controller has taken each object, and removes Helm's marks from those that it has.
func (p *Plan) Progress(ctx context.Context) (status.Report, error) {
	var waiting []string
	for _, o := range p.objects {
		live, err := p.client.Get(ctx, kube.RefTo(o.kind.Resource(), o.live))
		if err != nil {
			return status.Report{}, err
		}
		if live.Label(api.LabelInstanceID) != string(p.instance.UID) {
			waiting = append(waiting, o.String())
			continue
		}
		if live.Annotation(helm.AnnotationRelease) == "" {
			continue
		}
		change := kube.Metadata{Annotations: apply.Patch(map[string]string{helm.AnnotationRelease: "", helm.AnnotationNamespace: ""})}
		if live.Label(helm.LabelChart) != "" && !strings.Contains(live.AppliedFields(), `"f:`+helm.LabelChart+`"`) {
			change.Labels = apply.Patch(map[string]string{helm.LabelChart: ""})
		}
		if _, err := p.client.PatchMetadata(ctx, o.kind.Resource(), live, fieldManager, change); apierrors.IsConflict(err) {
			waiting = append(waiting, o.String())
		} else if err != nil {
			return status.Report{}, err
		}
	}
	if len(waiting) > 0 {
		return status.Report{Lines: []string{"Waiting for the controller to take " + strings.Join(waiting, ", ")}}, nil
	}
	return status.Report{Lines: append([]string{p.name() + " has its objects."}, p.nextSteps()...), Verdict: status.Good}, nil
}
