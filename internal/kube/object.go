package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"example.com/weft/internal/version"
	"example.com/weft/pkg/api"
)

// InternalPrefix starts the annotations in which Weft keeps its own records.
const InternalPrefix = "internal.weft.kro.run/"

// The start of our version label tells what we wrote last from what kro did.
const versionPrefix = "weft-"

// VersionLabel returns the value of api.LabelVersion for this build.
func VersionLabel() string {
	return LabelValue(versionPrefix + strings.ReplaceAll(version.Version, "+", "-"))
}

// WrittenByKro reports whether a value of api.LabelVersion is one of kro's.
func WrittenByKro(versionLabel string) bool {
	return versionLabel != "" && !strings.HasPrefix(versionLabel, versionPrefix)
}

// LabelValue shortens a name that is too long for a label, and keeps it apart from others with a hash.
func LabelValue(name string) string {
	return Shorten(name, validation.LabelValueMaxLength)
}

// Shorten cuts a name to a length, ending it with a hash of the whole if it was longer.
func Shorten(name string, length int) string {
	if len(name) <= length {
		return name
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	suffix := fmt.Sprintf("-%08x", hash.Sum32())
	return strings.TrimRight(name[:length-len(suffix)], ".") + suffix
}

// Newer reports whether one resourceVersion is known to be after another.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// IsObjectName reports whether a namespace and a name that a user has written can stand in a request for one object.
func IsObjectName(namespaced bool, namespace, name string) bool {
	return name != "" && namespaced == (namespace != "") && len(rest.IsValidPathSegmentName(name))+len(rest.IsValidPathSegmentName(namespace)) == 0
}

// RefTo returns the Ref of an object.
func RefTo(resource schema.GroupVersionResource, object *Object) Ref {
	return Ref{Resource: resource, Namespace: object.Namespace, Name: object.Name}
}

// Finalizers returns an object's finalizers.
func Finalizers(object *Object) []string {
	var finalizers []string
	for _, finalizer := range gjson.Get(object.JSON(), "metadata.finalizers").ForEach {
		finalizers = append(finalizers, finalizer.Str)
	}
	return finalizers
}

// HasFinalizer reports whether an object has Weft's finalizer.
func HasFinalizer(object *Object) bool {
	return slices.Contains(Finalizers(object), api.Finalizer)
}

// HasOwnerFinalizer is HasFinalizer for an object that may be a Graph, which has a finalizer of its own.
func HasOwnerFinalizer(object *Object) bool {
	return slices.ContainsFunc(Finalizers(object), func(finalizer string) bool { return finalizer == api.Finalizer || finalizer == api.GraphFinalizer })
}

// OtherFinalizers returns the finalizers of an owner that are neither Weft's nor the garbage collector's.
func OtherFinalizers(object *Object) []string {
	ours := []string{api.Finalizer, api.GraphFinalizer, metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents}
	return slices.DeleteFunc(Finalizers(object), func(finalizer string) bool { return slices.Contains(ours, finalizer) })
}

// RemoveFinalizer takes Weft's finalizer from an object. It returns nil if that was the end of the object.
func (c Client) RemoveFinalizer(ctx context.Context, resource schema.GroupVersionResource, seen *Object) (*Object, error) {
	rest := slices.DeleteFunc(Finalizers(seen), func(finalizer string) bool { return finalizer == api.Finalizer || finalizer == api.GraphFinalizer })
	object, err := c.PatchMetadata(ctx, resource, seen, Manager, Metadata{Finalizers: &rest})
	if err != nil || seen.Deleting && len(rest) == 0 {
		return nil, err
	}
	return object, nil
}

// OwnerReferences returns an object's owner references.
func OwnerReferences(object *Object) []metav1.OwnerReference {
	var references []metav1.OwnerReference
	if raw := gjson.Get(object.JSON(), "metadata.ownerReferences").Raw; raw != "" {
		_ = json.Unmarshal([]byte(raw), &references) // the server has validated them
	}
	return references
}

// Encode turns fields into an Object.
func Encode(fields map[string]any) (*Object, error) {
	data, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return Codec.Object(data)
}
