package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/definition"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Undo is a way back to an earlier revision that the controller will accept.
type Undo struct {
	Revision int64
	// RGD is the definition as it will be, with no metadata but its name.
	RGD *api.ResourceGraphDefinition
	// Unchanged says that the live spec is that already.
	Unchanged bool
	// Notes say how it differs from the revision, and what else to expect.
	Notes []string
}

// PlanUndo works out the spec that restores a revision, or with 0 the one
// before the last change. It fails if instances could lose a value.
func (d *Definition) PlanUndo(ctx context.Context, client kube.Client, kinds graph.Catalog, number int64) (*Undo, error) {
	target, err := d.target(number)
	if err != nil {
		return nil, err
	}
	u := &Undo{Revision: target.Number, RGD: target.Definition()}
	u.RGD.TypeMeta = metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.DefinitionKind}
	u.RGD.Spec.Rollout = d.RGD.Spec.Rollout
	// The CRD follows the accepted spec, which a refused edit is not.
	var kept []string
	current, err := d.schemaSeenFrom(u.RGD.Spec.Schema, kinds)
	if err != nil {
		return nil, fmt.Errorf("cannot go back to revision %d of %s: %w", u.Revision, d.RGD.Name, err)
	}
	u.RGD.Spec.Schema, kept = widen(u.RGD.Spec.Schema, current)
	if u.Unchanged = revision.Hash(u.RGD.Spec) == revision.Hash(d.RGD.Spec); u.Unchanged {
		return u, nil
	}
	if len(kept) > 0 {
		u.Notes = append(u.Notes, "Kept as they are now, because instances and their clients may use them: "+strings.Join(kept, ", ")+".")
	}
	if err := d.check(ctx, client, kinds, u); err != nil {
		return nil, fmt.Errorf("cannot go back to revision %d of %s: %w", u.Revision, d.RGD.Name, err)
	}
	if ids := droppedTemplates(d.Accepted().Spec, u.RGD.Spec); len(ids) > 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("Revision %d has no resource %s: such objects go as their deletionPolicy says, and stateful ones wait to be confirmed.", u.Revision, strings.Join(ids, ", ")))
	}
	if rollout := u.RGD.Spec.Rollout; rollout != nil && rollout.Paused {
		u.Notes = append(u.Notes, "The rollout is paused, so no instance moves until you run: weft rollout resume "+d.RGD.Name)
	}
	if rollout := u.RGD.Spec.Rollout; rollout != nil && len(rollout.Windows) > 0 {
		u.Notes = append(u.Notes, "Instances move only inside a window. To go back at once, run: weft rollout resume --now "+d.RGD.Name)
	}
	return u, nil
}

// target passes over revisions that never reached all instances, since those are the ones that were given up.
func (d *Definition) target(number int64) (revision.Stored, error) {
	switch {
	case number != 0:
		return d.Revision(number)
	case len(d.Revisions) == 0:
		return revision.Stored{}, fmt.Errorf("%s has no revision to go back to: no spec has been accepted yet", d.RGD.Name)
	case !d.IsAccepted(d.RGD.Spec):
		return d.Revisions.Newest(), nil
	}
	for _, r := range slices.Backward(d.Revisions[:len(d.Revisions)-1]) {
		if !r.Unfinished() {
			return r, nil
		}
	}
	return revision.Stored{}, fmt.Errorf("%s has no earlier complete revision to go back to; weft rollout history %[1]s lists what there is", d.RGD.Name)
}

// check foresees a refusal. It does not let the annotation that allows breaking changes lose a stored value.
func (d *Definition) check(ctx context.Context, client kube.Client, kinds graph.Catalog, u *Undo) error {
	g, diagnostics := definition.Compile(u.RGD, d.IsAccepted(u.RGD.Spec), kinds, graph.Limits{})
	if g == nil {
		var mistakes []string
		for _, diagnostic := range diagnostics {
			if !diagnostic.Warning {
				mistakes = append(mistakes, diagnostic.String())
			}
		}
		return fmt.Errorf("with today's schema and kinds it does not compile: %s; apply a corrected definition instead", strings.Join(mistakes, "; "))
	}
	live, err := CRD(ctx, client, g.Kind())
	if live == nil || err != nil {
		return err
	}
	next := u.RGD.DeepCopy()
	next.Annotations = d.RGD.Annotations
	breaking, permission := definition.Breaking(live, g.CRD()), definition.PermissionOf(next, live.Annotations)
	switch stored := definition.StatusBreaking.Refuses(breaking); {
	case len(stored) > 0:
		return fmt.Errorf("its schema does not fit what instances may hold now (%s); apply a corrected definition instead", join(stored))
	case len(breaking) == 0:
		return nil
	case len(d.Tolerance(next).Refuses(breaking)) == 0 || permission.Allows(breaking):
		u.Notes = append(u.Notes, "The status of instances goes back too: "+join(breaking)+".")
		return nil
	default:
		remedy := "annotate the definition with " + permission.Remedy(breaking)
		if u.RGD.Spec.Rollout == nil {
			remedy = "set spec.rollout, under which status may go back, or " + remedy
		}
		return fmt.Errorf("the controller would refuse it as a breaking change (%s). Status is computed, so nothing would be lost: %s, and undo again", join(breaking), remedy)
	}
}

func join(changes []crdcompat.Change) string {
	texts := make([]string, len(changes))
	for n, change := range changes {
		texts[n] = change.String()
	}
	return strings.Join(texts, "; ")
}

func droppedTemplates(current, next api.DefinitionSpec) (ids []string) {
	staying := allResources(next)
	for _, resource := range allResources(current) {
		if len(resource.Template.Raw) > 0 && !slices.ContainsFunc(staying, func(r api.Resource) bool { return r.ID == resource.ID }) {
			ids = append(ids, resource.ID)
		}
	}
	return ids
}

// Manifest returns the definition as it will be.
func (u *Undo) Manifest() (map[string]any, error) { return asMap(u.RGD) }
