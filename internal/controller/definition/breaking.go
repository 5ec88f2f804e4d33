package definition

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/controller/revision"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/frontend/crdcompat"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Breaking lists what a generated CRD would break. A rule at the root is not
// the author's but ours, and spares the objects that exist. A previous version is
// meant to go in the end, and other checks keep it while an instance needs it.
func Breaking(live, next *apiextensionsv1.CustomResourceDefinition) []crdcompat.Change {
	kept, previous := *live, strings.Fields(live.Annotations[frontend.AnnotationPrevious])
	kept.Spec.Versions = slices.DeleteFunc(slices.Clone(live.Spec.Versions), func(was apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return slices.Contains(previous, was.Name) && !slices.ContainsFunc(next.Spec.Versions, func(now apiextensionsv1.CustomResourceDefinitionVersion) bool { return now.Name == was.Name })
	})
	return slices.DeleteFunc(crdcompat.Breaking(&kept, next), func(change crdcompat.Change) bool { return change.Path == "" })
}

// Tolerance says which breaking changes to a CRD are let through without the author's permission.
type Tolerance int

// The tolerances, from the least to the most.
const (
	NoBreaking Tolerance = iota
	StatusBreaking
	// unacceptedBreaking also takes back a version that was served only on trial.
	unacceptedBreaking
)

// ToleranceFor lets status change for a spec that was accepted before. Its types
// follow the children's CRDs, and an undo has to take fields away again.
// servedByKro says that kro served the spec without storing a revision.
func ToleranceFor(rgd *api.ResourceGraphDefinition, history revision.History, servedByKro bool) Tolerance {
	behaviour := revision.Behaviour(rgd.Spec)
	if servedByKro || history.Newest().Hash == revision.Hash(rgd.Spec) ||
		rgd.Spec.Rollout != nil && slices.ContainsFunc(history, func(r revision.Stored) bool { return r.Behaviour == behaviour }) {
		return StatusBreaking
	}
	return NoBreaking
}

// Refuses returns the changes that are not let through.
func (t Tolerance) Refuses(changes []crdcompat.Change) []crdcompat.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change crdcompat.Change) bool {
		return t >= StatusBreaking && change.InStatus() || t == unacceptedBreaking && change.Path == "versions"
	})
}

// The annotation that allows breaking changes is easily left on, so each of its
// values works once. The CRD records the value that was used, in the very write that uses it.
const (
	annotationPermission = kube.InternalPrefix + "allow-breaking-changes"
	permissionUnused     = "unused"
)

// Permission is what a definition's annotation says about breaking changes, and whether that still holds.
type Permission struct {
	value string
	// record is empty on a CRD from kro or an earlier release, under which nobody knows how often "true" was used.
	record string
}

// PermissionOf reads a definition's permission, given the annotations of its CRD in the cluster.
func PermissionOf(rgd *api.ResourceGraphDefinition, crdAnnotations map[string]string) Permission {
	return Permission{value: rgd.Annotations[api.AnnotationAllowBreaking], record: crdAnnotations[annotationPermission]}
}

// PermissionAfter reads the permission of a definition that replaces an earlier one, offline.
// A value that the earlier one has too is taken to have been used.
func PermissionAfter(earlier, rgd *api.ResourceGraphDefinition) Permission {
	return PermissionOf(rgd, map[string]string{annotationPermission: cmp.Or(earlier.Annotations[api.AnnotationAllowBreaking], permissionUnused)})
}

func (p Permission) spent() bool {
	return p.value != "" && p.value == p.record || p.value == "true" && p.record == ""
}

// Allows reports whether it lets these changes through.
func (p Permission) Allows(changes []crdcompat.Change) bool {
	return !p.spent() && (p.value == "true" || p.value == Digest(changes))
}

// Remedy returns the annotation, as NAME=VALUE, that lets the changes through.
func (p Permission) Remedy(changes []crdcompat.Change) string {
	if digest := Digest(changes); p.value != "" && p.value != digest {
		return api.AnnotationAllowBreaking + "=" + digest
	}
	return api.AnnotationAllowBreaking + "=true"
}

// nextRecord returns what the CRD is to record while the permission is not used.
func (p Permission) nextRecord() string {
	if p.spent() {
		return p.value
	}
	return permissionUnused
}

// Digest identifies a set of changes. It is the same in every cluster, and offline.
func Digest(changes []crdcompat.Change) string {
	texts := describeChanges(changes)
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n")))
	// The prefix keeps YAML from reading a digest as a number.
	return fmt.Sprintf("sha256-%x", sum[:6])
}

func describeChanges(changes []crdcompat.Change) []string {
	texts := make([]string, len(changes))
	for n, change := range changes {
		texts[n] = change.String()
	}
	return texts
}

// errBreaking marks a refusal that the allow-breaking-changes annotation lifts.
var errBreaking = errors.New("breaking changes to the CRD are refused")

// breakingRefusal lists only so many changes that the remedy fits into a condition's message.
func breakingRefusal(rgd *api.ResourceGraphDefinition, p Permission, changes []crdcompat.Change) error {
	const most = 50
	texts := describeChanges(changes)
	if len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	if p.spent() {
		texts = append(texts, fmt.Sprintf("the annotation's value %s allows one change, and has been used", p.value))
	}
	return fmt.Errorf("%w: %s; undo them, make them in a new apiVersion, or accept the loss with: kubectl annotate --overwrite rgd %s %s",
		errBreaking, strings.Join(texts, "; "), rgd.Name, p.Remedy(changes))
}
