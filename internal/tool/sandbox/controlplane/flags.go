package controlplane

import (
	"strconv"
	"strings"
)

// controllers are those of Kubernetes' own that make sense without a kubelet or a network.
var controllers = []string{
	"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "garbage-collector", "horizontal-pod-autoscaler",
	"job", "namespace", "persistentvolume-protection", "persistentvolumeclaim-protection", "replicaset", "resourcequota",
	"serviceaccount", "statefulset", "ttl-after-finished",
}

func (c *ControlPlane) etcdFlags() []string {
	crt, key := c.path("etcd.crt"), c.path("etcd.key")
	return []string{
		"--data-dir=" + c.path("etcd"), "--unsafe-no-fsync", "--logger=zap", "--log-level=error",
		"--listen-client-urls=" + url(c.etcdPort), "--advertise-client-urls=" + url(c.etcdPort),
		"--listen-peer-urls=" + url(c.peerPort), "--initial-advertise-peer-urls=" + url(c.peerPort),
		"--initial-cluster=default=" + url(c.peerPort),
		// Without these, any local user could read every Secret straight from etcd.
		"--client-cert-auth", "--cert-file=" + crt, "--key-file=" + key, "--trusted-ca-file=" + crt,
		"--peer-client-cert-auth", "--peer-cert-file=" + crt, "--peer-key-file=" + key, "--peer-trusted-ca-file=" + crt,
	}
}

func (c *ControlPlane) apiServerFlags() []string {
	flags := []string{
		"--etcd-servers=" + url(c.etcdPort), "--etcd-cafile=" + c.path("etcd.crt"),
		"--etcd-certfile=" + c.path("etcd.crt"), "--etcd-keyfile=" + c.path("etcd.key"),
		"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + strconv.Itoa(c.apiPort),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + c.path("apiserver.crt"), "--tls-private-key-file=" + c.path("apiserver.key"),
		"--anonymous-auth=false", "--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("accounts.key"), "--service-account-signing-key-file=" + c.path("accounts.key"),
		// Each of the two waits for a controller that may not run here.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--allow-privileged",
	}
	if c.options.AuditLog != "" {
		flags = append(flags, "--audit-policy-file="+c.path("audit.yaml"), "--audit-log-path="+c.options.AuditLog, "--audit-log-maxsize=4096")
	}
	return append(flags, c.options.APIServerFlags...)
}

func (c *ControlPlane) controllerManagerFlags() []string {
	return []string{
		"--kubeconfig=" + c.path(system+".kubeconfig"), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400",
		"--controllers=" + strings.Join(controllers, "-controller,") + "-controller",
	}
}
