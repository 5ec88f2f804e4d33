package controller

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/weft/internal/controller/conversion"
)

func (o *Options) service() types.NamespacedName {
	namespace, name, _ := strings.Cut(o.conversionService, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func (o *Options) validateConversion() error {
	if service := o.service(); o.conversionService != "" && len(validation.IsDNS1123Label(service.Namespace))+len(validation.IsDNS1123Label(service.Name)) > 0 {
		return fmt.Errorf("--conversion-service is %q; give NAMESPACE/NAME", o.conversionService)
	}
	if address, err := url.Parse(o.conversionURL); o.conversionURL != "" && (err != nil || address.Host == "" || "https://"+address.Host != strings.TrimSuffix(o.conversionURL, "/")) {
		return fmt.Errorf("--conversion-url is %q; give https://HOST:PORT", o.conversionURL)
	}
	return nil
}

// startConversion comes before any cache, since filling one may need a conversion.
func (p *process) startConversion(ctx context.Context, cluster clientcmd.ClientConfig, config *rest.Config) error {
	namespace, _, err := cluster.Namespace()
	if err != nil {
		return err
	}
	if p.storage.Client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	p.webhook, err = conversion.Start(ctx, config, conversion.Options{
		URL: p.conversionURL, Service: p.service(), BindAddress: p.conversionAddress,
		Namespace: cmp.Or(p.leaseNamespace, namespace), Limits: p.limits, Log: p.log,
	})
	return err
}
