package definition

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/weft/internal/frontend/conversion"
	"example.com/weft/internal/kube"
)

// This file has what a CRD needs beyond a plain write when its versions change.

// recheckVersions is how soon a definition tries again after a refusal that no event will end.
const recheckVersions = 30 * time.Second

// errVersionInUse marks the refusal to remove a version, which no annotation lifts.
var errVersionInUse = errors.New("a version cannot be removed yet")

func storageVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	version, _ := apihelpers.GetCRDStorageVersion(crd) // Every valid CRD has one.
	return version
}

func resourceIn(crd *apiextensionsv1.CustomResourceDefinition, version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural}
}

// conversionFor returns how the API server is to convert a CRD's objects, given the digest of its rules if it has any.
func (c *Controller) conversionFor(ctx context.Context, name, digest string) (*apiextensionsv1.CustomResourceConversion, error) {
	if digest == "" {
		return &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}, nil
	}
	return c.Webhook.Conversion(ctx, name, digest)
}

// rulesDigest is empty for a CRD whose versions all have the same fields.
func rulesDigest(crd *apiextensionsv1.CustomResourceDefinition) string {
	if crd.Annotations[conversion.AnnotationRules] == "" {
		return ""
	}
	return conversion.Digest(crd)
}

// pointAtWebhook keeps the address and the certificate in a CRD current. It needs
// nothing of the definition, so conversion goes on while that is refused or broken.
func (c *Controller) pointAtWebhook(ctx context.Context, d snapshot) (snapshot, error) {
	if d.crd == nil || d.crd.foreign != nil || d.crd.rulesDigest == "" {
		return d, nil
	}
	want, err := c.conversionFor(ctx, d.crd.object.Name, d.crd.rulesDigest)
	if err != nil || equality.Semantic.DeepEqual(want, d.crd.conversion) {
		return d, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := d.crd.object.Decode(&crd); err != nil {
		return d, err
	}
	crd.Spec.Conversion = want
	result := c.writeCRD(ctx, d, c.Client.Update, &crd, nil)
	d.crd = result.crd
	return d, result.refused
}

// CheckStoredVersions refuses a CRD that lacks a version in which instances may still be stored.
func CheckStoredVersions(live, next *apiextensionsv1.CustomResourceDefinition) error {
	for _, version := range live.Status.StoredVersions {
		if !apihelpers.HasServedCRDVersion(next, version) {
			return fmt.Errorf("%w: instances are stored as %s; list it under spec.schema.previousVersions until status.storedVersions of CRD %s no longer has it",
				errVersionInUse, version, live.Name)
		}
	}
	return nil
}

// retireVersions readies the instances for a CRD that lacks some of the live one's versions, or says why it cannot.
func (c *Controller) retireVersions(ctx context.Context, d snapshot, live, next *apiextensionsv1.CustomResourceDefinition) error {
	var removed []string
	for _, version := range live.Spec.Versions {
		if !apihelpers.HasServedCRDVersion(next, version.Name) {
			removed = append(removed, version.Name)
		}
	}
	if len(removed) == 0 || !d.crd.established {
		return nil
	}
	resource := resourceIn(live, storageVersion(live))
	instances, err := c.Client.List(ctx, kube.Ref{Resource: resource}, "")
	if err != nil {
		return err
	}
	serving := Serving(d.rgd, d.history)
	for _, object := range instances {
		served, err := serving.RevisionOf(object)
		if r, _ := d.history.Find(served.Number); err == nil && slices.Contains(removed, r.Kind.Version) {
			return fmt.Errorf("%w: %s is on revision %d, which reads it as %s; unpin it or let the rollout finish", errVersionInUse,
				strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"), r.Number, r.Kind.Version)
		}
	}
	converter, _ := conversion.FromCRD(live, c.Limits) // Without rules there is none.
	if err := c.Storage.Retire(ctx, resource, removed, converter); err != nil {
		return fmt.Errorf("%w: %w", errVersionInUse, err)
	}
	return nil
}

// failedTrial is a version that could not be read through the webhook.
type failedTrial struct {
	at  time.Time
	err error
}

// tryVersion serves next with the storage version of live, and reads an instance
// through the new one. If a firewall keeps the API server from the webhook, storing
// in that version would make all instances unreadable. It returns the CRD on trial.
func (c *Controller) tryVersion(ctx context.Context, d snapshot, live, next *apiextensionsv1.CustomResourceDefinition) crdResult {
	// A trial and its end are writes to the CRD, and each wakes the definition.
	if last, found := c.failedTrials.Load(d.rgd.Name); found && time.Since(last.(failedTrial).at) < recheckVersions {
		c.queue.AddAfter(keyOf(d.rgd.Name), recheckVersions)
		return crdResult{crd: d.crd, refused: last.(failedTrial).err}
	}
	c.failedTrials.Delete(d.rgd.Name)
	trial := next.DeepCopy()
	trial.Annotations[annotationPermission] = PermissionOf(d.rgd, live.Annotations).nextRecord()
	for n := range trial.Spec.Versions {
		trial.Spec.Versions[n].Storage = trial.Spec.Versions[n].Name == storageVersion(live)
	}
	result := crdResult{crd: d.crd}
	if !sameCRD(live, trial) {
		if result = c.writeCRD(ctx, d, c.Client.Update, trial, nil); result.refused != nil {
			return result
		}
	}
	if err := c.Storage.Probe(ctx, resourceIn(next, storageVersion(next))); err != nil {
		result.refused = fmt.Errorf("the API server cannot convert instances to %s, so they stay as they are; let it reach Weft's conversion webhook: %s",
			storageVersion(next), webhookPath.ReplaceAllString(err.Error(), ""))
		c.failedTrials.Store(d.rgd.Name, failedTrial{at: time.Now(), err: result.refused})
		c.queue.AddAfter(keyOf(d.rgd.Name), recheckVersions)
	}
	return result
}

// webhookPath matches the part of the webhook's address that only readers of CRDs are to know.
var webhookPath = regexp.MustCompile(`/convert/[^"\s]+`)
