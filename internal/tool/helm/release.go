// Package helm reads a Helm release from a cluster, and takes objects out of it.
//
// Helm stores each revision of a release in a Secret, with the manifest that it
// applied. That manifest alone decides what `helm uninstall` deletes: it does
// not look at the live objects, so neither removing Helm's labels from them nor
// annotating them with helm.sh/resource-policy protects them.
package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/weft/internal/kube"
)

// The marks that Helm puts on objects, and those that charts address to it.
const (
	AnnotationRelease   = "meta.helm.sh/release-name"
	AnnotationNamespace = "meta.helm.sh/release-namespace"
	AnnotationHook      = "helm.sh/hook"
	AnnotationPolicy    = "helm.sh/resource-policy"
	LabelChart          = "helm.sh/chart"
)

// maxRecordBytes bounds a revision once it is unpacked. Helm itself refuses a chart of more than 100 MiB.
const maxRecordBytes = 128 << 20

// ErrNotFound says that a namespace has no release of that name.
var ErrNotFound = errors.New("no such Helm release")

// Release is all that Helm has stored of one release.
type Release struct {
	Namespace, Name string
	// Revisions is never empty, and has the newest first.
	Revisions []*Revision
}

// Revision is the record of one install, upgrade or rollback.
type Revision struct {
	Version  int
	Manifest string
	Info     struct{ Status string }
	Chart    struct{ Metadata struct{ Name string } }
	Hooks    []struct {
		Name, Kind string
		Events     []string
	}

	// record has every field as Helm wrote it, and object is the Secret or ConfigMap that holds it.
	record map[string]json.RawMessage
	object unstructured.Unstructured
	ref    kube.Ref
}

// Read returns a release. driver is the value of HELM_DRIVER, which says where Helm stores releases.
func Read(ctx context.Context, client kube.Client, driver, namespace, name string) (*Release, error) {
	resource := strings.TrimSuffix(cmp.Or(driver, "secret"), "s") + "s"
	if resource != "secrets" && resource != "configmaps" {
		return nil, fmt.Errorf("HELM_DRIVER is %s, but only releases in Secrets or ConfigMaps can be read", driver)
	}
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
	if err != nil {
		return nil, fmt.Errorf("%q cannot be the name of a Helm release; helm list shows them", name)
	}
	ref := kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource(resource), Namespace: namespace}
	stored, err := client.List(ctx, ref, selector.String())
	if err != nil {
		return nil, fmt.Errorf("reading Helm release %s: %w", name, err)
	}
	if len(stored) == 0 {
		return nil, fmt.Errorf("%w: %s in namespace %s; helm list -A shows the releases, and -n names another namespace", ErrNotFound, name, namespace)
	}
	release := &Release{Namespace: namespace, Name: name}
	for _, object := range stored {
		revision := &Revision{ref: kube.RefTo(ref.Resource, object)}
		if err := revision.decode(object); err != nil {
			return nil, fmt.Errorf("%s/%s is not a record that Helm 3 or 4 wrote: %w", resource, object.Name, err)
		}
		release.Revisions = append(release.Revisions, revision)
	}
	slices.SortFunc(release.Revisions, func(a, b *Revision) int { return cmp.Compare(b.Version, a.Version) })
	return release, nil
}

// Deployed returns the last revision that Helm applied whole.
func (r *Release) Deployed() (*Revision, error) {
	for _, revision := range r.Revisions {
		if revision.Info.Status == "deployed" {
			return revision, nil
		}
	}
	return nil, fmt.Errorf("no revision of Helm release %s is deployed, and the last is %s; see: helm history %[1]s -n %[3]s", r.Name, r.Revisions[0].Info.Status, r.Namespace)
}

// layers is how often the record is encoded in base64: once by Helm, and in a Secret once more by the API.
func (r *Revision) layers() int {
	if r.ref.Resource.Resource == "secrets" {
		return 2
	}
	return 1
}

func (r *Revision) decode(object *kube.Object) error {
	if err := object.Decode(&r.object.Object); err != nil {
		return err
	}
	text, _, _ := unstructured.NestedString(r.object.Object, "data", "release")
	var reader io.Reader = strings.NewReader(text)
	for range r.layers() {
		reader = base64.NewDecoder(base64.StdEncoding, reader)
	}
	unzipped, err := gzip.NewReader(reader)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(unzipped, maxRecordBytes))
	if err != nil {
		return err
	}
	return errors.Join(json.Unmarshal(data, &r.record), json.Unmarshal(data, r))
}

// save stores the revision with another manifest, unless Helm has written it since it was read.
func (r *Revision) save(ctx context.Context, client kube.Client, manifest string) error {
	r.record["manifest"], _ = json.Marshal(manifest) // It is a string.
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // The level is valid.
	if err := errors.Join(json.NewEncoder(zipper).Encode(r.record), zipper.Close()); err != nil {
		return err
	}
	text := zipped.String()
	for range r.layers() {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	if err := unstructured.SetNestedField(r.object.Object, text, "data", "release"); err != nil {
		return err
	}
	_, err := client.Update(ctx, r.ref, r.object.Object)
	return err
}
