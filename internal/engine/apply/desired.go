package apply

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

// maxLabelledItems is the largest collection whose items are labelled with their
// index and its size. In a larger one, one more item would rewrite all.
const maxLabelledItems = 50

// Marks is what the engine has decided about a child, and writes on it.
type Marks struct {
	// Policy is the deletion policy. It is empty where that need not be recorded.
	Policy  api.DeletionPolicy
	Adopted bool
	// Nesting is set for a child that is itself an owner. See AnnotationNesting.
	Nesting        string
	PasswordSource PasswordSource
}

// Desired is a child as it should be.
type Desired struct {
	graph.Child
	Marks
	// Rendering is a hash of the content, without a Secret's values.
	Rendering string
	// RenamedKey is set while one generated key of a Secret takes over the value of another.
	RenamedKey struct{ From, To string }

	owner Owner
	// content is the rendering, with the owner references that it should have.
	content map[string]any
	// labels and annotations are our marks. An empty value must be absent.
	labels, annotations map[string]string
}

// Desire returns a child with all that Weft adds to its rendering.
func (o Owner) Desire(child graph.Child, marks Marks) *Desired {
	if child.Kind.Kind == "ClusterRole" && child.Object["aggregationRule"] != nil {
		// The control plane gathers the rules of an aggregated role.
		child.Ignore = append(slices.Clip(child.Ignore), graph.FieldPath{{Name: "rules"}})
	}
	d := &Desired{Child: child, Marks: marks, owner: o, content: o.withOwnerReferences(child, marks.Policy)}
	if d.isBuiltin() {
		d.DropRepeatedVariables()
	}
	d.Rendering = d.renderingHash(d.content, o.Account)
	d.labels = map[string]string{
		api.LabelOwned:             "true",
		api.LabelVersion:           kube.VersionLabel(),
		api.LabelManagedBy:         "kro",
		api.LabelPartOf:            o.ID,
		api.LabelNodeID:            o.NodeLabel(child.ID),
		api.LabelShard:             o.Shard,
		api.LabelInstanceID:        string(o.UID),
		api.LabelInstanceName:      kube.LabelValue(o.Name),
		api.LabelInstanceNamespace: o.Namespace,
		api.LabelInstanceGroup:     kube.LabelValue(o.Group),
		api.LabelInstanceVersion:   o.Version,
		api.LabelInstanceKind:      o.Kind,
	}
	if child.Count > 0 && child.Count <= maxLabelledItems {
		d.labels[api.LabelCollectionIndex] = strconv.Itoa(child.Index)
		d.labels[api.LabelCollectionSize] = strconv.Itoa(child.Count)
	}
	d.annotations = map[string]string{
		annotationWave:      strconv.Itoa(child.Wave),
		annotationApplied:   o.identityHash(child.Identity()) + "." + d.Rendering,
		annotationVariant:   child.Variant,
		annotationGenerated: strings.Join(GeneratedKeys(child), " "),
		annotationNodePath:  "",
		AnnotationPolicy:    string(marks.Policy),
	}
	if o.IsGraph() {
		// A Graph's children often belong to a tool that has set this label itself.
		delete(d.labels, api.LabelManagedBy)
		d.annotations[annotationNodePath] = child.ID
	}
	if marks.Adopted {
		d.annotations[AnnotationAdopted] = "true"
	}
	if marks.Nesting != "" {
		d.annotations[AnnotationSensitive] = encodePaths(child.SensitiveFields)
	}
	return d
}

// Ref returns where the child is stored.
func (d *Desired) Ref() kube.Ref {
	return kube.Ref{Resource: d.Kind.Resource(), Namespace: d.Namespace, Name: d.Name}
}

func (d *Desired) String() string { return Describe(d.Kind, d.Name) }

// IsSecret reports whether the child is a Secret.
func (d *Desired) IsSecret() bool { return d.Kind.GroupKind() == SecretKind }

func (d *Desired) isBuiltin() bool {
	_, builtin := kinds.Builtin(d.Kind.GroupVersionKind)
	return builtin
}

// renderingHash leaves out a Secret's values, because tools show annotations
// to people who may not read those. It covers the account, so that a new
// account has to prove its rights. Changing it would rewrite every child.
func (d *Desired) renderingHash(content map[string]any, account string) string {
	content = withoutFields(content, d.Ignore)
	if d.IsSecret() {
		content = maps.Clone(content)
		content["data"] = slices.Sorted(maps.Keys(mapAt(content, "data")))
	}
	data, _ := json.Marshal([]any{content, account, slices.Sorted(maps.Keys(d.Passwords))}) // all came from JSON
	return Digest(string(data))[:22]
}

// Work is like Rendering, but leaves out who owns the child and who writes it. Neither is a reason to run a Job again.
func (d *Desired) Work() string {
	content, metadata := withOwnMetadata(d.content)
	delete(metadata, "ownerReferences")
	return d.renderingHash(content, "")
}

// KeepVersionLabel makes writes leave the version label as it is on a live object.
func (d *Desired) KeepVersionLabel(live *kube.Object) {
	d.labels[api.LabelVersion] = live.Label(api.LabelVersion)
}

// Manifest returns the content with our marks, but without passwords. Its top
// level and its metadata are the caller's to change.
func (d *Desired) Manifest() map[string]any {
	manifest := d.marked(d.content)
	// These go along with a write, but never cause one.
	annotations := mapAt(mapAt(manifest, "metadata"), "annotations")
	if list := d.fieldList(); list != "" {
		annotations[annotationFields] = list
	}
	if slices.ContainsFunc(d.SensitiveFields, isName) {
		annotations[annotationSecretName] = "true"
	}
	return manifest
}

func isName(path graph.FieldPath) bool {
	return len(path) == 2 && path[0].Name == "metadata" && (path[1].Name == "name" || path[1].Name == "namespace")
}

// MarksOnly returns a manifest of nothing but our labels and annotations.
func (d *Desired) MarksOnly() map[string]any {
	return d.marked(map[string]any{"apiVersion": d.Kind.GroupVersion().String(), "kind": d.Kind.Kind, "metadata": map[string]any{"name": d.Name}})
}

func (d *Desired) marked(content map[string]any) map[string]any {
	manifest, metadata := withOwnMetadata(content)
	for field, marks := range map[string]map[string]string{"labels": d.labels, "annotations": d.annotations} {
		merged := make(map[string]any, len(marks))
		maps.Copy(merged, mapAt(metadata, field))
		for key, value := range marks {
			if merged[key] = value; value == "" {
				delete(merged, key)
			}
		}
		metadata[field] = merged
	}
	if d.Nesting != "" {
		mapAt(metadata, "annotations")[AnnotationNesting] = d.Nesting
	}
	return manifest
}

// Creation returns the manifest that creates the child, with the passwords of a predecessor if there was one.
func (d *Desired) Creation(predecessor map[string]any) map[string]any {
	return d.withPasswords(d.Manifest(), predecessor)
}

// OnlyCreate keeps an apply of a manifest from overwriting a namesake that our
// filtered cache hides. The server ignores the version when it creates, and no stored object has this one.
func OnlyCreate(manifest map[string]any) map[string]any { return AtVersion(manifest, "1") }

// AtVersion makes an apply of a manifest fail if the object has changed since a resourceVersion.
func AtVersion(manifest map[string]any, version string) map[string]any {
	mapAt(manifest, "metadata")["resourceVersion"] = version
	return manifest
}

// UpdateOf returns the manifest that updates a live object. The uid keeps it from a
// namesake, and where it repeats live values the version keeps it from undoing newer ones.
func (d *Desired) UpdateOf(c Comparison) map[string]any {
	kept := slices.Concat(d.Ignore, d.handedOver(c.Object))
	manifest, metadata := withOwnMetadata(d.withPasswords(withLiveFields(d.Manifest(), c.live, kept), c.live))
	metadata["uid"] = string(c.Object.UID)
	if d.isBuiltin() {
		dropUnstoredMaps(manifest, c.live)
		manifest = d.withFreshPolicyTypes(withoutOldAccount(manifest, c), c)
	}
	if len(kept) > 0 || len(d.Passwords) > 0 || c.Object.Label(api.LabelPartOf) != d.owner.ID {
		metadata["resourceVersion"] = c.Object.ResourceVersion
	}
	return manifest
}

// dropUnstoredMaps takes the empty maps out of a built-in kind's top level. The server stores
// none there, and then takes a StorageClass's "parameters: {}" for a change to an immutable field.
func dropUnstoredMaps(manifest, live map[string]any) {
	maps.DeleteFunc(manifest, func(field string, value any) bool {
		entries, isMap := value.(map[string]any)
		return isMap && len(entries) == 0 && live[field] == nil
	})
}

// handedOver names spec.replicas if we own it and no longer render it. Authors
// leave it out for an autoscaler, and dropping it would scale to one until that
// acts. So we repeat the live value until somebody else sets it.
func (d *Desired) handedOver(live *kube.Object) []graph.FieldPath {
	spec, _ := field(parseFields(live.AppliedFields()), "spec")
	if _, owned := field(spec, "replicas"); !owned || mapAt(d.content, "spec")["replicas"] != nil {
		return nil
	}
	return []graph.FieldPath{{{Name: "spec"}, {Name: "replicas"}}}
}

// Claim returns the change that brings our marks up to date on a child whose
// content must stay as it is, and whether any is needed. It also keeps later
// manifests from promising a rendering that was never applied.
func (d *Desired) Claim(live *kube.Object) (change kube.Metadata, needed bool) {
	d.annotations[annotationApplied] = d.owner.identityHash(d.Identity()) + "."
	if d.owner.Applied(d.Identity(), live) {
		d.annotations[annotationApplied] = live.Annotation(annotationApplied)
	}
	wanted := (&unstructured.Unstructured{Object: d.content}).GetOwnerReferences()
	change = kube.Metadata{Labels: Patch(d.labels), Annotations: Patch(d.annotations), OwnerReferences: d.owner.claimedReferences(live, wanted)}
	return change, !d.isMarkedOn(live) || change.OwnerReferences != nil
}

// MetadataChange returns the part of an update that is labels and annotations.
func (d *Desired) MetadataChange() kube.Metadata {
	manifest := unstructured.Unstructured{Object: d.Manifest()}
	return kube.Metadata{Labels: Patch(manifest.GetLabels()), Annotations: Patch(manifest.GetAnnotations())}
}

func encodePaths(paths []graph.FieldPath) string {
	if len(paths) == 0 {
		return ""
	}
	data, _ := json.Marshal(paths) // plain structs always can be
	return string(data)
}

// SensitiveFields returns the fields of an instance that an outer one fills from a Secret.
func SensitiveFields(instance *kube.Object) (paths []graph.FieldPath) {
	if text := instance.Annotation(AnnotationSensitive); text != "" && json.Unmarshal([]byte(text), &paths) != nil {
		// Nothing tells which fields were meant, so all are.
		return []graph.FieldPath{{{Name: "spec"}}}
	}
	return paths
}

// IsAppliedOn reports whether this rendering is the last that was applied to a live object.
func (d *Desired) IsAppliedOn(live *kube.Object) bool {
	return live.Annotation(annotationApplied) == d.annotations[annotationApplied]
}
