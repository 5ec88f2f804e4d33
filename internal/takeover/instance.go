// Package takeover holds all that exists only because kro may have run in a
// cluster first: how its objects are recognised, what its older versions left
// out, and the flags that it took.
//
// A takeover alone changes no child. While kro is the last to have written an
// instance, the engine marks its children as Weft's only where a dry run shows
// that nothing else would change, and holds back every other write.
package takeover

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// OwnTooling ends the ApplySet tooling annotation when Weft has written it.
const OwnTooling = "+weft"

// KroVersion returns kro's version if kro was the last to write an instance, and else "".
func KroVersion(instance *kube.Object) string {
	tooling := strings.TrimPrefix(instance.Annotation(api.AnnotationTooling), "kro/")
	for _, version := range []string{instance.Label(api.LabelVersion), tooling} {
		if kube.WrittenByKro(version) && !strings.HasSuffix(version, OwnTooling) {
			return kube.LabelValue(version)
		}
	}
	return ""
}

// Pending returns kro's version while an instance's children must stay as kro
// left them, and else "". That lasts until somebody asks for a change: to the
// instance, to its definition (which is then no longer inherited), or by approving.
func Pending(instance *kube.Object, inherited bool) string {
	if !inherited {
		return ""
	}
	return unlessAskedFor(instance, KroVersion(instance))
}

// unlessAskedFor returns the version, or "" if the owner has been edited or approved since kro served it.
func unlessAskedFor(instance *kube.Object, version string) string {
	if version == "" || strings.EqualFold(instance.Annotation(api.AnnotationTakeover), "approved") {
		return ""
	}
	status := gjson.Get(instance.JSON(), "status")
	served := status.Get("observedGeneration").Int()
	for _, condition := range status.Get("conditions").ForEach {
		served = max(served, condition.Get("observedGeneration").Int())
	}
	if served != 0 && served < instance.Generation {
		return ""
	}
	return version
}

// HeldMessage says what a takeover holds back, and how to let it go.
func HeldMessage(action string) string {
	return fmt.Sprintf("the takeover from kro is on hold, because Weft would %s; to go ahead, annotate this instance or Graph with %s=approved", action, api.AnnotationTakeover)
}

// Wave places a child that records no wave, as kro up to v0.9.3 left them.
// v0.7 did not label them with their id either, so there the kind has to do.
func Wave(resources []graph.Resource, kind graph.Kind, id string) int {
	wave := 0
	for _, resource := range resources {
		if resource.Role == graph.RoleTemplate && resource.Kind.GroupKind() == kind.GroupKind() && cmp.Or(id, resource.ID) == resource.ID {
			wave = min(cmp.Or(wave, resource.Wave), resource.Wave)
		}
	}
	return wave
}
