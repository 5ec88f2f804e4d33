package controller

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// LowestKubernetes is the oldest version that the controller runs on. It is the
// first that serves admission policies, and CRD rules that spare existing objects.
const LowestKubernetes = "1.30"

var errOldCluster = errors.New("the controller needs Kubernetes " + LowestKubernetes + " or later")

func checkCluster(ctx context.Context, config *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach the cluster: %w", err)
	}
	return checkVersion(info.GitVersion)
}

func checkVersion(gitVersion string) error {
	server, err := version.ParseMajorMinor(gitVersion)
	if err != nil {
		return err
	}
	if server.LessThan(version.MustParseMajorMinor(LowestKubernetes)) {
		return fmt.Errorf("%w, and this cluster runs %s; upgrade the cluster first", errOldCluster, gitVersion)
	}
	return nil
}
