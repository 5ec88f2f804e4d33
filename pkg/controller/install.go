package controller

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/weft/crds"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/pkg/api"
)

// schemaLevel goes up whenever our CRDs gain a field. An older controller leaves
// a CRD of a higher level alone, since its own would drop that field from every definition.
const (
	schemaLevel           = 2
	annotationSchemaLevel = kube.InternalPrefix + "schema-level"
)

// installCRDs creates or upgrades our CRDs, and waits until they are served.
func installCRDs(ctx context.Context, client kube.Client, withGraphs bool, log *slog.Logger) error {
	all := []*apiextensionsv1.CustomResourceDefinition{crds.Revision(), crds.Definition()}
	if withGraphs {
		all = append(all, crds.Graph())
	}
	for _, crd := range all {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		served, err := installCRD(ctx, client, crd, log)
		if err == nil && !served {
			err = awaitCRD(ctx, client, crd.Name)
		}
		if apierrors.IsForbidden(err) && crd.Spec.Names.Kind == api.GraphKind {
			// Rights that were given before there were Graphs must go on serving definitions.
			log.Warn("cannot install the CRD of Graphs; give the controller that right, or pass --feature-gates=GraphKind=false", "error", err)
			continue
		}
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("%w; give the controller that right, or install the CRDs yourself and pass --install-crds=false", err)
		}
		if err != nil {
			return fmt.Errorf("installing CRD %s: %w", crd.Name, err)
		}
	}
	return nil
}

// awaitCRD does not compare specs again. An older server drops the fields that it
// does not know, such as selectableFields, so its CRD never equals ours.
func awaitCRD(ctx context.Context, client kube.Client, name string) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startPatience, true, func(ctx context.Context) (bool, error) {
		object, err := client.Get(ctx, kube.Ref{Resource: catalog.CRDs, Name: name})
		if err != nil {
			return false, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		err = object.Decode(&crd)
		return apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established), err
	})
}

func installCRD(ctx context.Context, client kube.Client, want *apiextensionsv1.CustomResourceDefinition, log *slog.Logger) (served bool, err error) {
	ref := kube.Ref{Resource: catalog.CRDs, Name: want.Name}
	live, write := want.DeepCopy(), client.Create
	object, err := client.Get(ctx, ref)
	if !apierrors.IsNotFound(err) {
		if err != nil {
			return false, err
		}
		live, write = &apiextensionsv1.CustomResourceDefinition{}, client.Update
		if err := object.Decode(live); err != nil {
			return false, err
		}
		if level, _ := strconv.Atoi(live.Annotations[annotationSchemaLevel]); level > schemaLevel || equality.Semantic.DeepEqual(live.Spec, want.Spec) {
			return apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established), nil
		}
	}
	live.Spec = want.Spec
	metav1.SetMetaDataAnnotation(&live.ObjectMeta, annotationSchemaLevel, strconv.Itoa(schemaLevel))
	if _, err := write(ctx, ref, live); err != nil {
		return false, err
	}
	log.Info("installed a CRD", "crd", want.Name)
	return false, nil
}
