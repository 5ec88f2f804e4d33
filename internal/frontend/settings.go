package frontend

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/weft/graph"
	"example.com/weft/pkg/api"
)

func (c *definitionCompiler) checkSettings() {
	graph.CheckChoice(c.spec.Delimiters, c.root.Field("delimiters"), api.DelimitersBoth, api.DelimitersAngle, api.DelimitersBrace)
	graph.CheckChoice(c.spec.Readiness, c.root.Field("readiness"), api.ReadinessReported, api.ReadinessExists, api.ReadinessHealthy)
	graph.CheckChoice(c.spec.CrossNamespace, c.root.Field("crossNamespace"), api.CrossNamespaceDeny, api.CrossNamespaceAllow)
	c.checkServiceAccount()
	if p := c.spec.MetadataPropagation; p != nil {
		c.checkPropagation("labels", p.Labels)
		c.checkPropagation("annotations", p.Annotations)
	}
}

func (c *definitionCompiler) checkServiceAccount() {
	account, at := c.spec.ServiceAccountName, c.root.Field("serviceAccountName")
	if account == "" {
		return
	}
	namespace, name, qualified := strings.Cut(account, "/")
	switch {
	case c.kind.Namespaced && len(validation.IsDNS1123Subdomain(account)) > 0:
		at.Errorf(graph.CodeInvalid, "%q is not the name of a ServiceAccount: give a plain name, which is looked up in each instance's namespace", account)
	case !c.kind.Namespaced && (!qualified || len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0):
		at.Errorf(graph.CodeInvalid, "%q does not name a ServiceAccount: a cluster-scoped kind writes namespace/name", account)
	}
}

func (c *definitionCompiler) checkPropagation(field string, keys []string) {
	for i, key := range keys {
		at := c.root.Field("metadataPropagation", field).Item(i)
		if len(validation.IsQualifiedName(key)) > 0 {
			at.Errorf(graph.CodeInvalid, "%q is not a key: give a whole one, such as team or example.com/team", key)
		} else if graph.IsReservedKey(field, key) {
			at.Errorf(graph.CodeReserved, "%s is written by Weft, and cannot be propagated", key)
		}
	}
}
