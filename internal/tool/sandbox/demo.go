package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/weft/examples"
	"example.com/weft/internal/tool/sandbox/process"
	"example.com/weft/pkg/api"
)

// DemoOptions describe the sandbox that Demo needs.
func DemoOptions(dir Dir) (Options, error) {
	options := Options{Dir: dir, Controller: true}
	for _, text := range []string{examples.WebAppClusterCRD, examples.WebAppStandIns} {
		var doc map[string]any
		if err := errors.Join(yaml.Unmarshal([]byte(text), &doc), options.Operators.Add(doc)); err != nil {
			return options, err
		}
	}
	return options, nil
}

// webAppStatus is the status of the example's instances.
type webAppStatus struct {
	api.InstanceStatus `json:",inline"`
	DBHost             string `json:"dbHost"`
	Ready              int    `json:"ready"`
}

// Demo applies the WebApp example to the sandbox in dir, and tells out what happens until it is Ready.
func Demo(ctx context.Context, dir Dir, out io.Writer) error {
	err := demo(ctx, dir, out)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe controller's log ends:\n%s", err, process.Tail(dir.controllerLog(), 10))
	}
	return err
}

func demo(ctx context.Context, dir Dir, out io.Writer) error {
	config, err := clientcmd.BuildConfigFromFlags("", dir.Kubeconfig())
	if err != nil {
		return err
	}
	config.QPS = -1
	c, err := connect(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %s", patience))
	defer cancel()

	fmt.Fprintln(out, "\nThe platform team applies one ResourceGraphDefinition.")
	definition, err := play(ctx, c, examples.WebAppDefinition, func(s api.DefinitionStatus) []api.Condition { return s.Conditions })
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "  webapp is %s. WebApp is now a Kubernetes API, made of: %s.\n", definition.State, strings.Join(definition.TopologicalOrder, ", "))

	fmt.Fprintf(out, "\nA developer applies one WebApp.\n  %s\n\n", strings.ReplaceAll(strings.TrimSpace(examples.WebAppInstance), "\n", "\n  "))
	story := narrator{out: out, start: time.Now(), told: map[string]string{}}
	app, err := play(ctx, c, examples.WebAppInstance, story.tell)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nWebApp checkout is Ready with %d replicas. Its database is at %s.\n", app.Ready, app.DBHost)
	return nil
}

// play creates the object in manifest, and shows its status to look until look returns a Ready condition that is True.
func play[Status any](ctx context.Context, c *client, manifest string, look func(Status) []api.Condition) (status Status, err error) {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &obj.Object); err != nil {
		return status, err
	}
	if obj.GetKind() != api.DefinitionKind {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	resource, err := c.await(ctx, obj.GroupVersionKind())
	if err != nil {
		return status, err
	}
	if err := c.create(ctx, resource, obj); err != nil {
		return status, err
	}
	var ready api.Condition
	err = poll(ctx, func() (bool, error) {
		live, err := c.Resource(resource).Namespace(obj.GetNamespace()).Get(ctx, obj.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		fields, _ := live.Object["status"].(map[string]any)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
			return false, err
		}
		for _, condition := range look(status) {
			if condition.Type == api.ConditionReady {
				ready = condition
			}
		}
		return ready.Status == metav1.ConditionTrue, nil
	})
	if err != nil {
		return status, errors.Join(fmt.Errorf("%s %s is not Ready: %s", obj.GetKind(), obj.GetName(), ready.Message), err)
	}
	return status, nil
}

func (c *client) await(ctx context.Context, kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	var served servedKind
	err := poll(ctx, func() (found bool, _ error) {
		served, found = c.find(ctx, kind)
		return found, nil
	})
	return served.resource, err
}

// narrator prints a line whenever a resource's state changes.
type narrator struct {
	out   io.Writer
	start time.Time
	told  map[string]string
}

func (n narrator) tell(status webAppStatus) []api.Condition {
	if status.Graph == nil {
		return nil
	}
	for _, r := range status.Graph.Resources {
		line := strings.TrimSpace(fmt.Sprintf("%-10s  %-10s  %-7s  %s", r.ID, r.Kind, r.State, r.Message))
		if n.told[r.ID] != line {
			n.told[r.ID] = line
			fmt.Fprintf(n.out, "  %4.1fs  %s\n", time.Since(n.start).Seconds(), line)
		}
	}
	return status.Conditions
}
