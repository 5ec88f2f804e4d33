package owners

import (
	"cmp"
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/takeover"
	"example.com/weft/pkg/api"
)

// Object returns the newest state of the owner, with our own writes.
func (p *Pass) Object() *kube.Object { return p.object.Load() }

func (p *Pass) ref() kube.Ref { return kube.RefTo(p.served.kind.Resource(), p.Object()) }

func (p *Pass) saw(object *kube.Object) {
	p.object.Store(object)
	p.served.objects.Wrote(object)
}

// store is the engine.Store of a pass.
type store struct {
	*Pass
	labels map[string]string
}

// Save writes the finalizer, the labels and the record in one request, if any of them is not as it should be.
func (s store) Save(ctx context.Context, r record.Record) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	kind := s.served.kind
	object, version := s.Object(), cmp.Or(r.KroVersion, kube.VersionLabel())
	id := apply.SetID(kind.GroupKind(), object.Namespace, object.Name)
	want := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		// The version keeps a stale record from replacing a newer one.
		Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Finalizers:  []string{kind.Finalizer},
		Labels:      map[string]string{api.LabelOwned: "true", api.LabelVersion: version, api.LabelApplySetID: id},
		Annotations: r.Annotations(id, version),
	}}
	maps.Copy(want.Labels, s.labels)
	want.SetGroupVersionKind(kind.GroupVersionKind)
	have := object.Annotations()
	for key, value := range want.Annotations {
		// Leaving a key out would not remove it if somebody else has written it.
		if record.IsOptional(key) && value == "" && have[key] == "" {
			delete(want.Annotations, key)
		}
	}
	if hasMetadata(object, have, want.ObjectMeta) && (r.KroVersion != "" || takeover.KroVersion(object) == "") {
		return nil
	}
	saved, err := s.Client.Apply(ctx, s.ref(), kube.InstanceManager, want)
	if err == nil {
		s.saw(saved)
		s.recorded.Store(true)
	}
	return err
}

// hasMetadata ignores the version, which goes along with a write but never causes one.
func hasMetadata(object *kube.Object, annotations map[string]string, want metav1.ObjectMeta) bool {
	labels := object.Labels()
	for key, value := range want.Labels {
		if key != api.LabelVersion && labels[key] != value {
			return false
		}
	}
	for key, value := range want.Annotations {
		if got := annotations[key]; got != value && (key != api.AnnotationTooling || got == "") {
			return false
		}
	}
	return kube.HasOwnerFinalizer(object)
}

// HasRecorded reports whether the pass has written the owner's record.
func (p *Pass) HasRecorded() bool { return p.recorded.Load() }

// restoreFinalizer puts back what kubectl replace has taken off an owner with children, where
// no pass can run to save the record. That is left as it is, since only a pass can make it whole.
func (p *Pass) restoreFinalizer(ctx context.Context, plan Plan) error {
	object := p.Object()
	if plan.Err == nil || kube.HasOwnerFinalizer(object) || !plan.Owner.ReportsChildren() {
		return nil
	}
	finalizers := append(kube.Finalizers(object), p.served.kind.Finalizer)
	saved, err := p.Client.PatchMetadata(ctx, p.served.kind.Resource(), object, kube.Manager, kube.Metadata{Finalizers: &finalizers})
	if err == nil {
		p.saw(saved)
	}
	return err
}
