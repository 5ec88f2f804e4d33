// Package stateful tells the kinds whose objects hold data from those that can
// be deleted and made again without loss.
//
// A custom kind is stateful unless it is known not to be, because a needless
// confirmation costs a minute and a missing one a database.
package stateful

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/weft/graph"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

// Kind reports whether the objects of a kind hold data. crd is the metadata of its CRD, or nil.
// It is false for Secrets and for owners, of which that depends on the object.
func Kind(kind graph.Kind, crd *kube.Object) bool {
	if crd != nil {
		switch strings.ToLower(crd.Annotation(api.AnnotationStateful)) {
		case "true":
			return true
		case "false":
			return false
		}
	}
	if slices.Contains(statefulBuiltins, kind.GroupKind().String()) {
		return true
	}
	if _, builtin := kinds.Builtin(kind.GroupVersionKind); builtin || IsOwnerKind(kind, crd) {
		return false
	}
	return !isKnownStateless(kind.Group, kind.Kind)
}

// TakesVolumesAlong reports whether an object is a StatefulSet that has asked for its claims to be deleted with it.
func TakesVolumesAlong(kind graph.Kind, object *kube.Object) bool {
	if kind.Group != "apps" || kind.Kind != "StatefulSet" {
		return false
	}
	spec := gjson.Get(object.JSON(), "spec")
	return spec.Get("persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete" && spec.Get("volumeClaimTemplates.0").Exists()
}

// WillTakeVolumesAlong is TakesVolumesAlong for a rendering.
func WillTakeVolumesAlong(kind graph.Kind, rendering map[string]any) bool {
	policy, _, _ := unstructured.NestedString(rendering, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return kind.Group == "apps" && kind.Kind == "StatefulSet" && policy == "Delete"
}

// IsOwnerKind reports whether the objects of a kind are instances or Graphs. crd may be nil.
func IsOwnerKind(kind graph.Kind, crd *kube.Object) bool {
	return kind.Group == api.GroupVersion.Group && kind.Kind == "Graph" || crd != nil && crd.Label(api.LabelDefinitionName) != ""
}

var statefulBuiltins = []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"}

func isKnownStateless(group, kind string) bool {
	// Crossplane serves its namespaced kinds in a twin of each group.
	listed := statelessKinds[strings.Replace(group, ".m.upbound.io", ".upbound.io", 1)]
	return listed == everyKind || slices.Contains(strings.Fields(listed), kind)
}

const everyKind = "*"

// statelessKinds has, by API group, the kinds whose whole state is their spec.
var statelessKinds = map[string]string{
	// Routes, gateways and meshes.
	"gateway.networking.k8s.io":      everyKind,
	"gateway.networking.x-k8s.io":    everyKind,
	"gateway.envoyproxy.io":          everyKind,
	"networking.istio.io":            everyKind,
	"security.istio.io":              everyKind,
	"telemetry.istio.io":             everyKind,
	"policy.linkerd.io":              everyKind,
	"traefik.io":                     everyKind,
	"projectcontour.io":              everyKind,
	"route.openshift.io":             everyKind,
	"application-networking.k8s.aws": everyKind,
	"elbv2.k8s.aws":                  everyKind,
	"networking.gke.io":              "ManagedCertificate FrontendConfig HealthCheckPolicy GCPBackendPolicy GCPGatewayPolicy",
	"cloud.google.com":               "BackendConfig",
	"apigatewayv2.services.k8s.aws":  "Authorizer Integration Route Stage",
	"elbv2.services.k8s.aws":         "Listener Rule TargetGroup",

	// Monitors and alerts.
	"monitoring.coreos.com":     "ServiceMonitor PodMonitor Probe PrometheusRule AlertmanagerConfig ScrapeConfig",
	"monitoring.googleapis.com": "PodMonitoring ClusterPodMonitoring Rules ClusterRules",
	"grafana.integreatly.org":   "GrafanaDashboard GrafanaDatasource",
	"opentelemetry.io":          "Instrumentation",

	// Policies, IAM and firewall rules.
	"kyverno.io":                "Policy ClusterPolicy PolicyException",
	"constraints.gatekeeper.sh": everyKind,
	"policy.networking.k8s.io":  everyKind,
	"cilium.io":                 "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy",
	"projectcalico.org":         "NetworkPolicy GlobalNetworkPolicy",
	"iam.services.k8s.aws":      "OpenIDConnectProvider Policy Role InstanceProfile",
	"iam.aws.upbound.io":        "OpenIDConnectProvider Policy Role RolePolicy RolePolicyAttachment InstanceProfile",
	"iam.cnrm.cloud.google.com": "IAMPolicy IAMPartialPolicy IAMPolicyMember IAMServiceAccount",
	"services.k8s.aws":          "IAMRoleSelector FieldExport",
	"eks.services.k8s.aws":      "AccessEntry PodIdentityAssociation",
	"ec2.services.k8s.aws":      "SecurityGroup RouteTable InternetGateway NetworkACL",
	"ec2.aws.upbound.io":        "SecurityGroup SecurityGroupRule SecurityGroupIngressRule SecurityGroupEgressRule Route RouteTable RouteTableAssociation DefaultRouteTable InternetGateway",
	"s3.aws.upbound.io":         "BucketPolicy BucketPublicAccessBlock",
	"wafv2.services.k8s.aws":    everyKind,
	"aws.kropath.run":           "PolicyDocument",

	// Autoscalers.
	"autoscaling.k8s.io": everyKind,
	"keda.sh":            everyKind,

	// Certificates and DNS records. A zone is not here, since a new one has other name servers.
	"cert-manager.io":           "Certificate CertificateRequest Issuer ClusterIssuer",
	"acm.services.k8s.aws":      "Certificate",
	"externaldns.k8s.io":        everyKind,
	"route53.services.k8s.aws":  "RecordSet HealthCheck",
	"route53.aws.upbound.io":    "Record HealthCheck",
	"dns.cnrm.cloud.google.com": "DNSRecordSet",

	// Copies of what is kept elsewhere, and rules that connect other things.
	"external-secrets.io":           "ExternalSecret ClusterExternalSecret SecretStore ClusterSecretStore",
	"secrets-store.csi.x-k8s.io":    "SecretProviderClass",
	"source.toolkit.fluxcd.io":      everyKind,
	"argoproj.io":                   "AnalysisTemplate ClusterAnalysisTemplate EventSource Rollout Sensor WorkflowTemplate ClusterWorkflowTemplate",
	"eventbridge.services.k8s.aws":  "Rule",
	"sns.services.k8s.aws":          "Subscription",
	"kms.services.k8s.aws":          "Alias Grant",
	"rds.services.k8s.aws":          "DBSubnetGroup DBParameterGroup DBClusterParameterGroup",
	"elasticache.services.k8s.aws":  "CacheSubnetGroup CacheParameterGroup",
	"memorydb.services.k8s.aws":     "ACL ParameterGroup SubnetGroup",
	"storage.cnrm.cloud.google.com": "StorageNotification",

	"eventarc.cnrm.cloud.google.com": "EventarcTrigger",
	"compute.cnrm.cloud.google.com":  "ComputeFirewall ComputeRoute",
}
