package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"example.com/weft/internal/kube"
)

// clusterFlags are the flags of each command that needs a cluster.
type clusterFlags struct{ genericclioptions.ConfigFlags }

func (c *clusterFlags) bind(cmd *cobra.Command) {
	c.KubeConfig = cmd.Flags().String("kubeconfig", "", "the kubeconfig `FILE` to use")
	c.Context = cmd.Flags().String("context", "", "the kubeconfig context to use")
	c.Impersonate = cmd.Flags().String("as", "", "the `USER` to act as")
}

func (c *clusterFlags) bindNamespace(cmd *cobra.Command, usage string) {
	c.Namespace = cmd.Flags().StringP("namespace", "n", "", usage)
}

// connection is a cluster, and the namespace that the flags or the kubeconfig name.
type connection struct {
	config    *rest.Config
	client    kube.Client
	namespace string
}

func (c *clusterFlags) connect() (connection, error) {
	loader := c.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if err != nil {
		return connection{}, fmt.Errorf("this command needs a cluster: %w", err)
	}
	// Left alone, client-go would try a server at localhost:8080.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && config.BearerTokenFile == "" {
		return connection{}, errors.New("this command needs a cluster, and no kubeconfig names one; give --kubeconfig, set KUBECONFIG, or run: weft sandbox up")
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return connection{}, err
	}
	client, err := kube.NewClient(config)
	return connection{config, client, namespace}, err
}

// kindAndName reads KIND/NAME or KIND NAME. The kind is empty for a name alone.
func kindAndName(args []string) (kind, name string) {
	if len(args) == 2 {
		return args[0], args[1]
	}
	if kind, name, found := strings.Cut(args[0], "/"); found {
		return kind, name
	}
	return "", args[0]
}
