package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/instance"
	planner "example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/fieldpath"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/rollout"
	"example.com/weft/pkg/api"
)

// servedKind is a kind that a definition makes. At least one of live and input is set, except in graphs.
type servedKind struct {
	graph.Kind
	live  *rollout.Definition
	input *project.Definition
	// unchanged says that the input would be no new revision.
	unchanged bool
	// newSchema says that the cluster cannot judge an instance, since its CRD is still to change.
	newSchema bool
	// stored is the version in which the cluster has its instances, if there is an input and a CRD.
	stored string
	// refused says that the input would never be served.
	refused bool
	// restricted says that the user may not read its revisions, as a developer may not.
	restricted bool
	// graphs has the live revisions that have been compiled.
	graphs map[int64]*frontend.Definition
}

// servingTrial returns the revision that the cluster serves an instance from.
func (k *servedKind) servingTrial(object *kube.Object, kinds graph.Catalog) (trial, error) {
	if k.live == nil {
		return trial{}, fmt.Errorf("its definition is new, so there is no revision for %s to name", api.AnnotationRevision)
	}
	rgd, serving := k.live.RGD, instance.Revision{Inherited: true, Account: k.live.RGD.Spec.ServiceAccountName, CrossNamespace: k.live.RGD.Spec.CrossNamespace}
	if len(k.live.Revisions) > 0 {
		var err error
		if serving, err = definition.Serving(rgd, k.live.Revisions).RevisionOf(object); err != nil {
			return trial{}, err
		}
		stored, err := k.live.Revision(serving.Number)
		if err != nil {
			return trial{}, err
		}
		rgd = stored.Definition()
	}
	g, compiled := k.graphs[serving.Number]
	if !compiled {
		g, _ = definition.Compile(rgd, true, kinds, graph.Limits{})
		k.graphs[serving.Number] = g
	}
	if g == nil {
		return trial{}, fmt.Errorf("revision %d of ResourceGraphDefinition %s does not compile", serving.Number, rgd.Name)
	}
	return trial{
		compiled: g, newest: k.newestAccepted(kinds), account: serving.Account, crossNamespace: &serving.CrossNamespace, inherited: serving.Inherited,
		confirmed: k.live.RGD.Annotations[api.AnnotationConfirmDelete],
	}, nil
}

// newestAccepted returns the live revision that knows every served version, or nil.
func (k *servedKind) newestAccepted(kinds graph.Catalog) *frontend.Definition {
	newest := k.live.Revisions.Newest()
	if _, compiled := k.graphs[newest.Number]; !compiled && len(k.live.Revisions) > 0 {
		k.graphs[newest.Number], _ = definition.Compile(newest.Definition(), true, kinds, graph.Limits{})
	}
	return k.graphs[newest.Number]
}

func (k *servedKind) definitionName() string {
	switch {
	case k == graphs:
		return ""
	case k.input != nil:
		return k.input.RGD.Name
	default:
		return k.live.RGD.Name
	}
}

// programs returns every revision that has been compiled, and the input.
func (k *servedKind) programs() []*frontend.Definition {
	programs := slices.Collect(maps.Values(k.graphs))
	if k.input != nil {
		programs = append(programs, k.input.Graph)
	}
	return programs
}

// kindOf returns nil for a kind that no definition makes.
func (d *differ) kindOf(ctx context.Context, kind graph.Kind) (*servedKind, error) {
	if known, found := d.kinds[kind.GroupKind()]; found {
		return known, nil
	}
	d.kinds[kind.GroupKind()] = nil
	var name string
	if crd := d.Catalog.CRD(kind.Plural + "." + kind.Group); crd != nil {
		name = crd.Label(api.LabelDefinitionName)
	} else if def := d.project.Defining(kind.GroupKind()); def != nil {
		// A developer may not list CRDs.
		name = def.RGD.Name
	}
	if name == "" {
		if kind.GroupKind() == graphs.GroupKind() {
			d.kinds[kind.GroupKind()] = graphs
		}
		return d.kinds[kind.GroupKind()], nil
	}
	known, err := d.load(ctx, kind, name)
	if errors.Is(err, rollout.ErrNoDefinition) {
		return nil, nil
	}
	return known, err
}

func (d *differ) load(ctx context.Context, kind graph.Kind, name string) (*servedKind, error) {
	served := &servedKind{Kind: kind, graphs: map[int64]*frontend.Definition{}}
	var err error
	if served.live, err = rollout.Load(ctx, d.Client, name); apierrors.IsForbidden(err) {
		def := d.project.Defining(kind.GroupKind())
		if def == nil {
			return nil, cmp.Or(d.project.HiddenKind(kind.GroupKind()), err)
		}
		served.live, served.restricted, err = &rollout.Definition{RGD: def.RGD}, true, nil
		d.effects = append(d.effects, effect{section: notes, title: fmt.Sprintf(
			"you may not read the revisions of %s, so this goes by the definition as you have it, also for an instance that is pinned or waits for a rollout", name)})
	}
	if err != nil {
		return nil, err
	}
	d.kinds[kind.GroupKind()] = served
	return served, nil
}

// addDefinition notes what would happen to a definition and its CRD, and returns its live instances.
func (d *differ) addDefinition(ctx context.Context, def *project.Definition) ([]*subject, error) {
	title := api.DefinitionKind + " " + def.RGD.Name
	if earlier := d.kinds[def.Kind.GroupKind()]; earlier != nil {
		return nil, fmt.Errorf("%s: another of the inputs defines %s too; give only one", def.Document.Position(nil), def.Kind.GroupKind())
	}
	live, err := rollout.Load(ctx, d.Client, def.RGD.Name)
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("comparing the definition %s takes the right to read definitions and their revisions; to compare only your instances, give it with --crds", def.RGD.Name)
	}
	if err != nil && !errors.Is(err, rollout.ErrNoDefinition) {
		return nil, err
	}
	crd, err := rollout.CRD(ctx, d.Client, def.Kind)
	if err != nil {
		return nil, err
	}
	kind := &servedKind{Kind: def.Kind, live: live, input: def, graphs: map[int64]*frontend.Definition{}}
	d.kinds[def.Kind.GroupKind()] = kind
	if err := kind.refusal(crd); err != nil {
		kind.refused = true
		d.effects = append(d.effects, effect{section: refusals, title: title, details: []string{err.Error()}})
		return nil, nil
	}
	if err := d.describeDefinition(kind, title); err != nil {
		return nil, err
	}
	if kind.newSchema = crd == nil || !sameSpecSchemas(crd, def.Graph.CRD()); crd == nil {
		return nil, nil
	}
	d.describeBreakage(kind, title, crd.Annotations, definition.Breaking(crd, def.Graph.CRD()))

	// The input's own version may not be served yet.
	served := def.RGD.DeepCopy()
	served.Spec.Schema.APIVersion = storedVersion(crd)
	kind.stored = served.Spec.Schema.APIVersion
	objects, err := rollout.Instances(ctx, d.Client, served)
	subjects := make([]*subject, len(objects))
	for n, object := range objects {
		subjects[n] = &subject{kind: kind, object: object, live: object}
	}
	return subjects, err
}

func storedVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	name, _ := apihelpers.GetCRDStorageVersion(crd) // The server refuses a CRD without one.
	return name
}

// refusal finds what no annotation lets through.
func (k *servedKind) refusal(crd *apiextensionsv1.CustomResourceDefinition) error {
	if err := planner.Validate(k.input.RGD.Spec.Rollout); err != nil {
		return err
	}
	if k.live != nil {
		if err := definition.CheckKind(k.input.RGD, frontend.InstanceKind(k.live.Accepted())); err != nil {
			return err
		}
	}
	if crd == nil {
		return nil
	}
	return cmp.Or(definition.CheckOwner(crd, k.input.RGD), definition.CheckStoredVersions(crd, k.input.Graph.CRD()))
}

func (d *differ) describeDefinition(kind *servedKind, title string) error {
	spec := kind.input.RGD.Spec
	if kind.live == nil {
		d.effects = append(d.effects, effect{section: definitions, title: fmt.Sprintf("create %s, which serves %s of %s", title, kind.Kind.Kind, kind.GroupVersion())})
		return nil
	}
	kind.unchanged = kind.live.IsAccepted(spec)
	// Pausing is done by hand, and an apply that does not mention it leaves it alone.
	if was := kind.live.RGD.Spec.Rollout; was != nil && spec.Rollout != nil && kind.input.Document.Value(fieldpath.Of("spec", "rollout", "paused")) == nil {
		spec.Rollout = spec.Rollout.DeepCopy()
		spec.Rollout.Paused = was.Paused
	}
	changes, err := rollout.Changes(kind.live.RGD.Spec, spec)
	if len(changes) > 0 {
		d.effects = append(d.effects, effect{section: definitions, title: "change " + title, details: changes})
	}
	if spec.Rollout != nil && spec.Rollout.Paused {
		d.effects = append(d.effects, effect{section: notes, title: fmt.Sprintf("the rollout of %s is paused, so no instance moves to a new revision until it is resumed", kind.live.RGD.Name)})
	}
	return err
}

func (d *differ) describeBreakage(kind *servedKind, title string, crdAnnotations map[string]string, changes []crdcompat.Change) {
	// An accepted spec's status follows the CRDs of its children, which is not this change's doing.
	if kind.unchanged {
		changes = definition.StatusBreaking.Refuses(changes)
	}
	if len(changes) == 0 {
		return
	}
	tolerance, permission := kind.tolerance(crdAnnotations)
	switch refused := tolerance.Refuses(changes); {
	case len(refused) == 0:
		title += ": let through, as a return to an earlier revision"
	case permission.Allows(refused):
		title += ": let through by " + api.AnnotationAllowBreaking
	default:
		title += ": refused, and nothing below happens to its instances, unless it is annotated " + permission.Remedy(refused)
	}
	d.effects = append(d.effects, effect{section: breaking, title: title, details: texts(changes)})
}

// tolerance asks the controller's rule about the input, with the annotations that it would have once it is applied.
func (k *servedKind) tolerance(crdAnnotations map[string]string) (definition.Tolerance, definition.Permission) {
	if k.live == nil {
		return definition.ToleranceFor(k.input.RGD, nil, false), definition.PermissionOf(k.input.RGD, crdAnnotations)
	}
	applied := k.input.RGD.DeepCopy()
	for key, value := range k.live.RGD.Annotations {
		if _, stated := applied.Annotations[key]; !stated && !mayBeDropped(k.live.RGD, key) {
			metav1.SetMetaDataAnnotation(&applied.ObjectMeta, key, value)
		}
	}
	return k.live.Tolerance(applied), definition.PermissionOf(applied, crdAnnotations)
}

// mayBeDropped reports whether an annotation came from an earlier apply, so that one without it removes it.
func mayBeDropped(rgd *api.ResourceGraphDefinition, annotation string) bool {
	return strings.Contains(rgd.Annotations[lastApplied], annotation)
}

func texts(changes []crdcompat.Change) (lines []string) {
	for _, change := range changes {
		lines = append(lines, change.String())
	}
	return lines
}

func sameSpecSchemas(a, b *apiextensionsv1.CustomResourceDefinition) bool {
	return slices.EqualFunc(a.Spec.Versions, b.Spec.Versions, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return a.Name == b.Name && a.Schema != nil && b.Schema != nil &&
			equality.Semantic.DeepEqual(a.Schema.OpenAPIV3Schema.Properties["spec"], b.Schema.OpenAPIV3Schema.Properties["spec"])
	})
}
