package operators

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/weft/test/internal/harness"
)

// installSourceKinds serves the kinds that kustomize-controller watches. It needs no schema for them.
func installSourceKinds(e *harness.Env) {
	for kind, plural := range map[string]string{"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets"} {
		established(e, e.Apply(strings.NewReplacer("KIND", kind, "PLURAL", plural).Replace(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: PLURAL.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: KIND, plural: PLURAL}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)))
	}
}

// repository plays Flux's source-controller, for the GitRepository flux-system in the test's namespace.
// It serves each commit as an archive on loopback, and announces it in the object's status.
type repository struct {
	*harness.Env
	dir, url string
	folders  map[string]string
	commits  int
}

func newRepository(t *testing.T, e *harness.Env) *repository {
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return &repository{Env: e, dir: dir, url: server.URL, folders: map[string]string{}}
}

// revision names the last commit.
func (r *repository) revision() string { return fmt.Sprintf("main@sha1:%040d", r.commits) }

// commit replaces the manifests in some folders, and keeps the others.
func (r *repository) commit(folders map[string]string) {
	maps.Copy(r.folders, folders)
	files := fstest.MapFS{}
	for folder, manifests := range r.folders {
		files[folder+"/manifests.yaml"] = &fstest.MapFile{Data: []byte(r.Expand(manifests)), Mode: 0o644}
	}
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	packed := tar.NewWriter(compressed)
	r.Must(packed.AddFS(files))
	r.Must(packed.Close())
	r.Must(compressed.Close())

	r.commits++
	name := fmt.Sprint(r.commits, ".tar.gz")
	r.Must(os.WriteFile(filepath.Join(r.dir, name), archive.Bytes(), 0o600))
	r.Apply(fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system},
  status: {artifact: {url: "%s/%s", revision: %q, digest: "sha256:%x"}}}`, r.url, name, r.revision(), sha256.Sum256(archive.Bytes())))
}
