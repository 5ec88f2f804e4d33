package sandbox

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/internal/tool/sandbox/controlplane"
)

// MaxClusters bounds the other clusters of a sandbox. Each is three more servers.
const MaxClusters = 8

// clusterLabel is on the Secret of each other cluster, so that a selector finds them all.
const clusterLabel = "weft.kro.run/sandbox-cluster"

// addCluster starts another cluster like the first, and stores its kubeconfig there as a Secret.
func (s *Sandbox) addCluster(ctx context.Context, hub *client, name string, servers controlplane.Servers, options Options, progress io.Writer) error {
	dir := options.Dir.cluster(name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	fmt.Fprintln(progress, "Starting", name)
	plane, err := controlplane.Start(ctx, controlplane.Options{Servers: servers, Dir: dir})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.others, s.undo = append(s.others, plane), append(s.undo, plane.Stop)
	c, err := connect(plane.Config(controlplane.Admin))
	if err != nil {
		return err
	}
	if err := s.simulate(ctx, c, options.Operators, slog.New(slog.NewTextHandler(progress, nil)).With("cluster", name)); err != nil {
		return err
	}
	kubeconfig, err := os.ReadFile(plane.Kubeconfig())
	if err != nil {
		return err
	}
	fmt.Fprintf(progress, "Its kubeconfig is the Secret %s in the namespace default, and the file %s\n", name, plane.Kubeconfig())
	return hub.create(ctx, secrets, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret",
		"metadata":   map[string]any{"name": name, "namespace": "default", "labels": map[string]any{clusterLabel: "true"}},
		"stringData": map[string]any{"kubeconfig": string(kubeconfig)},
	}})
}
