package definition

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	webhook "example.com/weft/internal/controller/conversion"
	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// labelApplySetParent on a CRD lets tools take its objects for the parents of ApplySets, as instances are.
const labelApplySetParent = "applyset.kubernetes.io/is-parent-type"

// installed is a definition's CRD as the cluster has it. A nil one is absent.
type installed struct {
	object *kube.Object
	kind   graph.Kind
	// foreign says why it is not the definition's.
	foreign error
	// unusable says why the server does not serve it as it is written.
	unusable    error
	established bool
	// servedByKroFor is the uid of the definition, if kro wrote the CRD last.
	servedByKroFor types.UID
	servedVersions []string
	// storedVersions are those in which objects may be stored, and storageVersion is the one that they are written in.
	storedVersions []string
	storageVersion string
	// rulesDigest is empty unless the CRD has rules for the webhook.
	rulesDigest string
	conversion  *apiextensionsv1.CustomResourceConversion
	// agrees is a graph that it has been found to match.
	agrees *frontend.Definition
}

func (i *installed) serves() bool { return i != nil && i.foreign == nil && i.established }

func (d snapshot) crdRef() kube.Ref {
	kind := d.kind()
	return kube.Ref{Resource: catalog.CRDs, Name: kind.Plural + "." + kind.Group}
}

// observeCRD returns the CRD that is known, or reads it if the watch has shown a newer one.
func (c *Controller) observeCRD(ctx context.Context, d snapshot, known *installed) (*installed, error) {
	ref := d.crdRef()
	seen := c.Catalog.CRD(ref.Name)
	if known != nil && known.object.Name != ref.Name {
		known = nil
	}
	if known == nil && seen == nil || known != nil && seen != nil && !kube.Newer(seen.ResourceVersion, known.object.ResourceVersion) {
		return known.readAs(d.kind().Version), nil
	}
	object, err := c.Client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return readCRD(d, object)
}

func readCRD(d snapshot, object *kube.Object) (*installed, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := object.Decode(&crd); err != nil {
		return nil, err
	}
	found := &installed{
		object: object,
		kind: graph.Kind{
			GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: storageVersion(&crd), Kind: crd.Spec.Names.Kind},
			Plural:           crd.Spec.Names.Plural, Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
		},
		established:    apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established),
		foreign:        CheckOwner(&crd, d.rgd),
		servedByKroFor: takeover.DefinitionServedByKro(crd.Labels),
		storedVersions: crd.Status.StoredVersions, storageVersion: storageVersion(&crd),
		rulesDigest: rulesDigest(&crd), conversion: crd.Spec.Conversion,
	}
	// The API server leaves the condition False when the names go back to those that it has accepted.
	names := apihelpers.FindCRDCondition(&crd, apiextensionsv1.NamesAccepted)
	if names != nil && names.Status == apiextensionsv1.ConditionFalse && !reflect.DeepEqual(crd.Spec.Names, crd.Status.AcceptedNames) {
		found.unusable = fmt.Errorf("a name of CRD %s is taken: %s; choose another in spec.schema", crd.Name, names.Message)
	}
	if object.Deleting {
		found.unusable = fmt.Errorf("CRD %s is being deleted; it will be created again when it is gone", crd.Name)
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			found.servedVersions = append(found.servedVersions, version.Name)
		}
	}
	return found.readAs(d.kind().Version), nil
}

// readAs returns the CRD with the version in which instances are read: the newest revision's, once that is served.
func (i *installed) readAs(version string) *installed {
	if i == nil || i.kind.Version == version || !slices.Contains(i.servedVersions, version) {
		return i
	}
	changed := *i
	changed.kind.Version = version
	return &changed
}

// CheckOwner returns an error unless a CRD was generated for a definition, or for an earlier one of its name.
func CheckOwner(crd *apiextensionsv1.CustomResourceDefinition, definition *api.ResourceGraphDefinition) error {
	owned, labelled := crd.Labels[api.LabelOwned]
	switch owner := crd.Labels[api.LabelDefinitionName]; {
	case owner == "" && definition.Status.LastIssuedRevision > 0:
		return fmt.Errorf("CRD %s has lost this definition's labels, or is now somebody else's, so no instance is served; to take it back: kubectl label --overwrite crd %[1]s %s=true %s=%s",
			crd.Name, api.LabelOwned, api.LabelDefinitionName, kube.LabelValue(definition.Name))
	case owned != "true" && (labelled || crd.Labels[api.LabelManagedBy] != "kro") || owner == "":
		return fmt.Errorf("CRD %s exists and was not made from a ResourceGraphDefinition; choose another kind or group", crd.Name)
	case takeover.MayBeHashed(definition.Name) && definition.UID != "" && takeover.DefinitionServedByKro(crd.Labels) == definition.UID:
		return nil
	case owner != kube.LabelValue(definition.Name):
		return fmt.Errorf("CRD %s belongs to ResourceGraphDefinition %s; choose another kind or group, or give this definition that name", crd.Name, owner)
	default:
		return nil
	}
}

// crdResult is the outcome of an attempt to bring a CRD up to a graph.
type crdResult struct {
	// crd is the CRD as the cluster has it afterwards.
	crd *installed
	// refused says why that is not the graph's CRD, if it is not.
	refused error
	// retry is a failure that no event will follow.
	retry error
}

// installCRD creates or updates the CRD of a graph.
func (c *Controller) installCRD(ctx context.Context, d snapshot, g *frontend.Definition, tolerance Tolerance) crdResult {
	if d.crd == nil && d.object.Deleting {
		return crdResult{refused: errors.New("the definition is being deleted")}
	}
	permission := PermissionOf(d.rgd, map[string]string{annotationPermission: permissionUnused})
	if d.crd != nil {
		permission.record = d.crd.object.Annotation(annotationPermission)
		if d.crd.foreign != nil || d.crd.object.Deleting || d.crd.agrees == g && permission.record == permission.nextRecord() {
			return crdResult{crd: d.crd, refused: cmp.Or(d.crd.foreign, d.crd.unusable)}
		}
	}
	want := labelled(g.CRD(), d.rgd)
	want.Annotations = overlaid(want.Annotations, map[string]string{annotationPermission: permission.nextRecord()})
	var live apiextensionsv1.CustomResourceDefinition
	if d.crd != nil {
		if err := d.crd.object.Decode(&live); err != nil {
			return crdResult{crd: d.crd, refused: err}
		}
	}
	if d.isGradual() && withholdDefaults(&live, want) {
		g = nil // The CRD has to be written once more, at the end of the rollout.
	}
	var err error
	if want.Spec.Conversion, err = c.conversionFor(ctx, want.Name, rulesDigest(want)); errors.Is(err, webhook.ErrNoAddress) {
		return crdResult{crd: d.crd, refused: err}
	} else if err != nil {
		return crdResult{crd: d.crd, refused: err, retry: err}
	}
	if d.crd == nil {
		return c.writeCRD(ctx, d, c.Client.Create, want, g)
	}
	next := merged(&live, want, d.history)
	if sameCRD(&live, next) {
		agreeing := *d.crd
		agreeing.agrees = g
		return crdResult{crd: &agreeing, refused: d.crd.unusable}
	}
	if err := CheckStoredVersions(&live, next); err != nil {
		return crdResult{crd: d.crd, refused: err}
	}
	// A CRD that the server never accepted has no objects to break.
	if breaking := tolerance.Refuses(Breaking(&live, next)); len(breaking) > 0 && d.crd.established {
		// The permission is for the author's edit, and not for going back to a revision.
		if tolerance == unacceptedBreaking || !permission.Allows(breaking) {
			return crdResult{crd: d.crd, refused: breakingRefusal(d.rgd, permission, breaking)}
		}
		next.Annotations[annotationPermission] = permission.value
	}
	return c.updateCRD(ctx, d, &live, next, g)
}

// updateCRD writes next in place of live, after what a change of versions calls for.
func (c *Controller) updateCRD(ctx context.Context, d snapshot, live, next *apiextensionsv1.CustomResourceDefinition, g *frontend.Definition) crdResult {
	if err := c.retireVersions(ctx, d, live, next); err != nil {
		c.queue.AddAfter(keyOf(d.rgd.Name), recheckVersions)
		return crdResult{crd: d.crd, refused: err}
	}
	if next.Spec.Conversion.Webhook != nil && storageVersion(live) != storageVersion(next) && d.crd.established {
		trial := c.tryVersion(ctx, d, live, next)
		if trial.refused != nil {
			return trial
		}
		d.crd, next.ResourceVersion = trial.crd, trial.crd.object.ResourceVersion
	}
	return c.writeCRD(ctx, d, c.Client.Update, next, g)
}

// keepCRD keeps the CRD fit for the newest revision while the current spec is refused.
func (c *Controller) keepCRD(ctx context.Context, d snapshot, g *frontend.Definition) crdResult {
	if d.crd != nil && d.crd.unusable != nil {
		return crdResult{crd: d.crd} // going back would clear the fault, and the refused spec would be tried again for ever
	}
	result := c.installCRD(ctx, d, g, unacceptedBreaking)
	var live apiextensionsv1.CustomResourceDefinition
	if !errors.Is(result.refused, errBreaking) || d.crd.servedByKroFor == "" || d.crd.object.Decode(&live) != nil {
		return result
	}
	return c.writeCRD(ctx, d, c.Client.Update, labelled(takeover.WithStatusOf(&live, g.CRD()), d.rgd), nil)
}

type crdWrite func(context.Context, kube.Ref, any) (*kube.Object, error)

func (c *Controller) writeCRD(ctx context.Context, d snapshot, write crdWrite, crd *apiextensionsv1.CustomResourceDefinition, g *frontend.Definition) crdResult {
	object, err := write(ctx, d.crdRef(), crd)
	if err != nil {
		return crdResult{crd: d.crd, refused: fmt.Errorf("cannot write CRD %s: %s", crd.Name, apply.Reason(err)), retry: err}
	}
	written, err := readCRD(d, object)
	if err != nil {
		return crdResult{crd: d.crd, refused: err}
	}
	written.agrees = g
	c.Log.Info("wrote a CRD", "definition", d.rgd.Name, "crd", crd.Name)
	return crdResult{crd: written}
}

func labelled(crd *apiextensionsv1.CustomResourceDefinition, rgd *api.ResourceGraphDefinition) *apiextensionsv1.CustomResourceDefinition {
	crd.Labels = overlaid(crd.Labels, map[string]string{
		api.LabelOwned: "true", api.LabelVersion: kube.VersionLabel(), labelApplySetParent: "true",
		api.LabelDefinitionID: string(rgd.UID), api.LabelDefinitionName: kube.LabelValue(rgd.Name),
	})
	return crd
}

func overlaid(base, top map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}

// merged returns the live CRD with what the definition decides. It keeps the
// labels and annotations of others, and drops those that a revision once asked for.
func merged(live, want *apiextensionsv1.CustomResourceDefinition, history revision.History) *apiextensionsv1.CustomResourceDefinition {
	next := live.DeepCopy()
	next.Spec.Names, next.Spec.Scope, next.Spec.Versions = want.Spec.Names, want.Spec.Scope, want.Spec.Versions
	// A webhook that somebody else has put there stays, unless the definition has conversions of its own.
	if want.Spec.Conversion.Webhook != nil || live.Annotations[conversion.AnnotationRules] != "" {
		next.Spec.Conversion = want.Spec.Conversion
		delete(next.Annotations, conversion.AnnotationRules)
	}
	delete(next.Annotations, frontend.AnnotationPrevious)
	for _, r := range history {
		if r.CRDMetadata != nil {
			maps.DeleteFunc(next.Labels, func(key, value string) bool { return r.CRDMetadata.Labels[key] == value })
			maps.DeleteFunc(next.Annotations, func(key, value string) bool { return r.CRDMetadata.Annotations[key] == value })
		}
	}
	next.Labels, next.Annotations = overlaid(next.Labels, want.Labels), overlaid(next.Annotations, want.Annotations)
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(next)
	return next
}

// sameCRD ignores the version label, and how the JSON of a default is spelt.
func sameCRD(a, b *apiextensionsv1.CustomResourceDefinition) bool {
	var sides [2]any
	for n, crd := range []*apiextensionsv1.CustomResourceDefinition{a, b} {
		data, _ := json.Marshal([]any{crd.Spec, overlaid(crd.Annotations, nil), overlaid(crd.Labels, map[string]string{api.LabelVersion: ""})})
		_ = json.Unmarshal(data, &sides[n])
	}
	return reflect.DeepEqual(sides[0], sides[1])
}
