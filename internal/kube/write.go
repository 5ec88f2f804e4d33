package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Create makes an object in the collection of ref. A field that the server does
// not know is an error, where it would otherwise be dropped.
func (c Client) Create(ctx context.Context, ref Ref, body any) (*Object, error) {
	ref.Name = ""
	return c.write(ctx, c.request(http.MethodPost, ref).Param("fieldValidation", metav1.FieldValidationStrict), Manager, "application/json", body)
}

// Update replaces an object.
func (c Client) Update(ctx context.Context, ref Ref, body any) (*Object, error) {
	return c.write(ctx, c.request(http.MethodPut, ref), Manager, "application/json", body)
}

// UpdateStatus replaces an object's status.
func (c Client) UpdateStatus(ctx context.Context, ref Ref, body any) (*Object, error) {
	return c.write(ctx, c.request(http.MethodPut, ref).SubResource("status"), Manager, "application/json", body)
}

// Apply is a forced server-side apply.
func (c Client) Apply(ctx context.Context, ref Ref, manager string, body any) (*Object, error) {
	// An apply refuses unknown fields anyway. Looking for them too has the server parse the body twice.
	request := c.request(http.MethodPatch, ref).Param("force", "true").Param("fieldValidation", metav1.FieldValidationIgnore)
	return c.write(ctx, request, manager, string(types.ApplyPatchType), body)
}

// Contribution is a server-side apply of some fields of somebody else's object.
type Contribution struct {
	Manager string
	// Status sends it to the status subresource. Without Force, it fails where another manager owns a field.
	Status, Force bool
	Body          map[string]any
}

// Contribute applies a Contribution.
func (c Client) Contribute(ctx context.Context, ref Ref, contribution Contribution) (*Object, error) {
	request := c.request(http.MethodPatch, ref).Param("force", strconv.FormatBool(contribution.Force))
	if contribution.Status {
		request.SubResource("status")
	}
	return c.write(ctx, request, contribution.Manager, string(types.ApplyPatchType), contribution.Body)
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// PatchJSON applies a JSON patch, unless the object has changed since it was seen.
func (c Client) PatchJSON(ctx context.Context, resource schema.GroupVersionResource, seen *Object, manager string, operations []Operation) (*Object, error) {
	// Setting the version gives a conflict, where testing it would give an error like any other.
	operations = append([]Operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: seen.ResourceVersion}}, operations...)
	return c.write(ctx, c.request(http.MethodPatch, RefTo(resource, seen)), manager, string(types.JSONPatchType), operations)
}

// Metadata is a merge patch of an object's metadata. A nil value removes its key.
type Metadata struct {
	Labels          map[string]*string          `json:"labels,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	Finalizers      *[]string                   `json:"finalizers,omitempty"`
	OwnerReferences *[]metav1.OwnerReference    `json:"ownerReferences,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

// PatchMetadata changes an object's metadata, unless the object has changed since it was seen.
func (c Client) PatchMetadata(ctx context.Context, resource schema.GroupVersionResource, seen *Object, manager string, change Metadata) (*Object, error) {
	var patch struct {
		Metadata struct {
			Metadata
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	patch.Metadata.Metadata, patch.Metadata.ResourceVersion = change, seen.ResourceVersion
	return c.write(ctx, c.request(http.MethodPatch, RefTo(resource, seen)), manager, string(types.MergePatchType), patch)
}

// Delete deletes an object, unless it has changed since it was seen. It returns
// the object if that lingers, as it does while it has finalizers.
func (c Client) Delete(ctx context.Context, resource schema.GroupVersionResource, seen *Object) (*Object, error) {
	options := metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &seen.UID, ResourceVersion: &seen.ResourceVersion},
		// A Job's default is to orphan its Pods.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if c.dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	answer, err := c.send(ctx, c.request(http.MethodDelete, RefTo(resource, seen)).SetHeader("Content-Type", "application/json").Body(body))
	if err != nil {
		return nil, err
	}
	// Some kinds answer with the object even when it is gone. A Namespace has finalizers of its own.
	fields := gjson.GetManyBytes(answer, "metadata.deletionTimestamp", "metadata.finalizers.0", "metadata.deletionGracePeriodSeconds", "spec.finalizers.0")
	if fields[0].Exists() && (fields[1].Exists() || fields[2].Int() > 0 || fields[3].Exists()) {
		return Codec.Object(answer)
	}
	return nil, nil
}
