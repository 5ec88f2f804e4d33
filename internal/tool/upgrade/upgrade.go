// Package upgrade finds, in a cluster that kro or an earlier release serves, the
// definitions and instances that Weft's safe defaults will treat differently. It only reads.
//
// For a definition it asks the compiler and the table of stateful kinds. For an
// instance it lets the engine look at the live children twice, under kro's
// defaults and under Weft's, and reports where the two verdicts differ.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
	"example.com/weft/internal/engine/stateful"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/source/diagnostic"
	"example.com/weft/internal/source/findings"
	"example.com/weft/internal/tool/diff"
	"example.com/weft/internal/tool/project"
	"example.com/weft/internal/tool/rollout"
	"example.com/weft/pkg/api"
)

// krosDefaults are also those of Weft's first release.
var krosDefaults = engine.Defaults{Deletion: api.DeletionDelete, Readiness: api.ReadinessExists, CrossNamespace: api.CrossNamespaceAllow}

type check struct {
	diff.Cluster
	passes diff.Passes
	report findings.Report
}

// Check looks at every definition and instance. A finding is an error only for a definition that would not be served at all.
func Check(ctx context.Context, cluster diff.Cluster, p *project.Project) (findings.Report, error) {
	c := &check{Cluster: cluster, passes: diff.NewPasses(cluster, p)}
	definitions, err := p.ClusterDefinitions()
	if errors.Is(err, project.ErrSomeHidden) {
		return c.report, fmt.Errorf("%w, so give the files to check", err)
	}
	for _, def := range definitions {
		c.report.Definitions = append(c.report.Definitions, findings.Verdict{File: "rgd/" + def.RGD.Name, Kind: api.DefinitionKind, Name: def.RGD.Name, Valid: def.Graph != nil})
		instances, err := rollout.Instances(ctx, c.Client, def.RGD)
		if err != nil {
			return c.report, err
		}
		if c.checkDefinition(def, p.Kinds(), len(instances)); def.Graph == nil {
			continue
		}
		for _, instance := range instances {
			place := strings.ToLower(def.Kind.Kind) + "/" + strings.TrimPrefix(instance.Namespace+"/"+instance.Name, "/")
			c.report.Instances = append(c.report.Instances, findings.Verdict{File: place, Kind: def.Kind.Kind, Name: instance.Name, Valid: true})
			if err := c.checkInstance(ctx, place, def, instance); ctx.Err() != nil {
				return c.report, ctx.Err()
			} else if err != nil {
				c.warn(place, "unchecked", "it could not be checked: "+err.Error(), "")
			}
		}
	}
	return c.report, err
}

func (c *check) warn(place, code, message, hint string) {
	c.report.Problems = append(c.report.Problems, diagnostic.Diagnostic{Position: diagnostic.Position{File: place}, Warning: true, Code: code, Message: message, Hint: hint})
}

func (c *check) checkDefinition(def *project.Definition, kinds graph.Catalog, instances int) {
	place := "rgd/" + def.RGD.Name
	if def.Graph == nil {
		for _, problem := range def.Problems {
			if problem.Position = (diagnostic.Position{File: place}); !problem.Warning {
				c.report.Problems = append(c.report.Problems, problem)
			}
		}
		return
	}
	if def.Document.Text("status", "state") == string(api.DefinitionInactive) {
		c.warn(place, "inactive", "it is Inactive, so what was checked is the last revision that was accepted",
			fmt.Sprintf("to check its present spec, run: kubectl get rgd %s -o yaml | weft validate --live -", def.RGD.Name))
	}
	_, asNew := frontend.CompileDefinition(def.RGD, kinds, graph.Limits{})
	for _, problem := range asNew {
		if !problem.Warning {
			c.warn(place, problem.Code, problem.Cause(), "this revision goes on serving, but no edit is accepted until this is corrected")
		}
	}
	if def.RGD.Annotations[api.AnnotationAllowBreaking] == "true" {
		c.warn(place, "default-breaking", api.AnnotationAllowBreaking+"=true will allow one breaking change, and no longer every one",
			fmt.Sprintf("unless you are about to make one, run: kubectl annotate rgd %s %s-", def.RGD.Name, api.AnnotationAllowBreaking))
	}
	for _, resource := range def.Graph.Resources() {
		if resource.Role == graph.RoleTemplate && resource.Deletion == "" && c.Defaults.Deletion != api.DeletionDelete && stateful.Kind(resource.Kind, c.Catalog.CRD(apply.CRDName(resource.Kind))) {
			c.warn(place, "default-deletion", fmt.Sprintf("resource %s is a %s, which may hold data, so an edit that drops or renames it will no longer just delete it (%s)",
				resource.ID, resource.Kind.Kind, findings.Count(instances, "instance")),
				"state deletionPolicy: Confirm to have such an edit wait for a confirmation, or deletionPolicy: Delete to keep today's behaviour")
		}
	}
}

func (c *check) checkInstance(ctx context.Context, place string, def *project.Definition, instance *kube.Object) error {
	if instance.Deleting {
		return nil
	}
	after, err := c.passes.Observe(ctx, def.Kind, instance, c.Defaults)
	if err != nil {
		return err
	}
	if after.Outcome.State != api.InstanceActive {
		before, err := c.passes.Observe(ctx, def.Kind, instance, krosDefaults)
		if err != nil {
			return err
		}
		switch cause := after.Clean(after.Outcome.Message); {
		case before.Outcome.State == after.Outcome.State && strings.Contains(cause, "is forbidden"):
			return errors.New(cause)
		case before.Outcome.State == after.Outcome.State:
		case after.Outcome.Reason == api.ReasonNamespaceNotAllowed:
			c.warn(place, "default-cross-namespace", "it will fail: "+cause, "")
		default:
			c.warn(place, "default-readiness", fmt.Sprintf("it will be %s, and no longer %s: %s", after.Outcome.State, before.Outcome.State, cause),
				fmt.Sprintf("repair that resource, or state readiness: Exists in the definition %s", def.RGD.Name))
		}
	}
	if def.RGD.Spec.ServiceAccountName != "" || c.DefaultAccount != "" {
		return nil
	}
	var reached []string
	for _, child := range after.Children {
		if child.Steered && child.Namespace != "" && !slices.Contains(reached, child.Namespace) {
			reached = append(reached, child.Namespace)
		}
	}
	slices.Sort(reached)
	for _, name := range reached {
		namespace, err := c.Client.Get(ctx, kube.Ref{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: name})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		allowed := record.Split(namespace.Annotation(api.AnnotationAllowInstancesFrom))
		if slices.Contains(allowed, "*") || slices.Contains(allowed, instance.Namespace) || namespace.Label(api.LabelInstanceID) == string(instance.UID) {
			continue
		}
		c.warn(place, "default-cross-namespace", after.Clean(fmt.Sprintf("its input leads into namespace %s: the children that it has there stay, but it can make no new one", name)),
			after.Clean(fmt.Sprintf("to allow it, run: kubectl annotate --overwrite namespace %s %s=%s", name, api.AnnotationAllowInstancesFrom, strings.Join(append(allowed, instance.Namespace), ","))))
	}
	return nil
}
