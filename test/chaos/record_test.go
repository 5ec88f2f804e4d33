package chaos

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"example.com/weft/pkg/api"
	"example.com/weft/test/internal/harness"
)

var (
	apps       = schema.GroupVersionResource{Group: group, Version: "v1", Resource: "apps"}
	parts      = schema.GroupVersionResource{Group: group, Version: "v1", Resource: "parts"}
	disks      = schema.GroupVersionResource{Group: group, Version: "v1", Resource: "disks"}
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	secrets    = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	revisions  = schema.GroupVersionResource{Group: "internal.kro.run", Version: "v1alpha1", Resource: "graphrevisions"}
	recorded   = []schema.GroupVersionResource{apps, api.Graphs, parts, disks, configMaps, secrets, revisions}
)

func client(e *harness.Env, resource schema.GroupVersionResource) dynamic.ResourceInterface {
	if resource == revisions {
		return e.Cluster.Client.Resource(resource)
	}
	return e.Cluster.Client.Resource(resource).Namespace(e.Namespace)
}

func list(e *harness.Env, resource schema.GroupVersionResource, selector string) (items []unstructured.Unstructured) {
	e.Until("a list of "+resource.Resource, func() error {
		list, err := client(e, resource).List(context.Background(), metav1.ListOptions{LabelSelector: selector})
		if err == nil {
			items = list.Items
		}
		return err
	})
	return items
}

// snapshot returns the objects as they are now.
func snapshot(e *harness.Env, resources ...schema.GroupVersionResource) (changes []change) {
	for _, resource := range resources {
		for _, object := range list(e, resource, "") {
			changes = append(changes, decode(&object, false))
		}
	}
	return linkRestores(changes)
}

// startCluster starts a control plane that forgets nothing, for playBack.
func startCluster(t *testing.T, watchCache bool) *harness.Env {
	cluster := &harness.Cluster{APIServerFlags: []string{"--etcd-compaction-interval=0", "--watch-cache=" + strconv.FormatBool(watchCache)}}
	if err := cluster.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster.Test(t)
}

// playBack returns every change since a resourceVersion. A watch that ran during
// the trial would have gaps where the API server was down. But etcd has kept
// everything, and a server without a watch cache plays it back.
func playBack(t *testing.T, e *harness.Env, since string, resources ...schema.GroupVersionResource) (changes []change) {
	if at := slices.Index(e.Cluster.APIServerFlags, "--watch-cache=true"); at >= 0 {
		e.Cluster.KillAPIServer()
		e.Cluster.APIServerFlags[at] = "--watch-cache=false"
		e.Must(e.Cluster.StartAPIServer(t.Context()))
	}
	for _, resource := range resources {
		changes = append(changes, playBackOne(t, e, resource, since)...)
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.At, b.At) })
	return linkRestores(changes)
}

func playBackOne(t *testing.T, e *harness.Env, resource schema.GroupVersionResource, since string) (changes []change) {
	// One more write marks the end.
	left := list(e, resource, "")
	if len(left) == 0 {
		t.Fatalf("no %s are left", resource.Resource)
	}
	end, err := client(e, resource).Patch(t.Context(), left[0].GetName(), types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"end": "true"}}}`), metav1.PatchOptions{})
	e.Must(err)
	events, err := client(e, resource).Watch(t.Context(), metav1.ListOptions{ResourceVersion: since, TimeoutSeconds: new(int64(harness.Timeout.Seconds()))})
	e.Must(err)
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			t.Fatalf("playing back %s: %v", resource.Resource, event.Object)
		}
		if object.GetResourceVersion() == end.GetResourceVersion() {
			return changes
		}
		changes = append(changes, decode(object, event.Type == watch.Deleted))
	}
	t.Fatalf("the playback of %s ended early", resource.Resource)
	return nil
}

func decode(object *unstructured.Unstructured, gone bool) change {
	data, _ := object.MarshalJSON() // It came from JSON.
	fields := gjson.ParseBytes(data)
	c := change{At: fields.Get("metadata.resourceVersion").Int()}
	switch kind := object.GetKind(); {
	case kind == "App" || kind == "Graph":
		c.App = decodeApp(object, fields)
		c.App.Gone = gone
	case kind == "GraphRevision":
		c.Revision = &revision{
			Number: fields.Get("spec.revision").Int(), Release: release(fields.Get("spec.snapshot.spec.resources.0.def.name").Str),
			Unfinished: object.GetAnnotations()["internal.weft.kro.run/unfinished"] != "",
		}
	case strings.HasSuffix(object.GetName(), "-"+board):
		c.Board = &target{
			App: strings.TrimSuffix(object.GetName(), "-"+board), UID: string(object.GetUID()), Note: fields.Get("data.note").Str,
			Intact: fields.Get("data.payload").Str == payload && len(object.GetLabels()) == 0, Gone: gone,
		}
	default:
		c.Child = decodeChild(object, fields)
		c.Child.Gone = gone
	}
	return c
}

func decodeApp(object *unstructured.Unstructured, fields gjson.Result) *app {
	assignment := gjson.Parse(object.GetAnnotations()["internal.weft.kro.run/rollout"])
	a := &app{
		Name: object.GetName(), UID: string(object.GetUID()), Generation: object.GetGeneration(),
		OrphanAll: object.GetAnnotations()[api.AnnotationDeletionPolicy] != "", Deleting: object.GetDeletionTimestamp() != nil,
		Observed: fields.Get("status.observedGeneration").Int(), Revision: fields.Get("status.graph.revision").Int(),
		Assigned: assignment.Get("revision").Int(), WasReady: assignment.Get("wasReady").Bool(),
		Graph: object.GetKind() == "Graph", Finalized: len(object.GetFinalizers()) > 0,
		RestoredFrom: object.GetAnnotations()[markRestored], Confirmed: object.GetAnnotations()[api.AnnotationConfirmDelete],
	}
	if a.Deleting {
		a.Age = object.GetDeletionTimestamp().Sub(object.GetCreationTimestamp().Time)
	}
	if ready := fields.Get(`status.conditions.#(type=="Ready")`); ready.Get("status").Str == "True" {
		a.ReadyFor = ready.Get("observedGeneration").Int()
	} else {
		a.Message = ready.Get("message").Str
	}
	settings := fields.Get("spec")
	if a.Graph {
		settings = settings.Get("nodes.0.def")
	}
	_ = json.Unmarshal([]byte(settings.Raw), &a.Spec) // The server has validated it.
	return a
}

func decodeChild(object *unstructured.Unstructured, fields gjson.Result) *child {
	data := map[string]string{}
	for key, value := range fields.Get("data").Map() {
		if data[key] = value.Str; object.GetKind() == "Secret" {
			plain, _ := base64.StdEncoding.DecodeString(value.Str) // The server has validated it.
			data[key] = string(plain)
		}
	}
	annotations := object.GetAnnotations()
	c := &child{
		Name: object.GetName(), UID: string(object.GetUID()), Owner: object.GetLabels()[api.LabelInstanceID],
		Stamp:   stamp{data["version"], release(data["release"])},
		Ready:   object.GetKind() != "Part" || fields.Get("status.observedGeneration").Int() == object.GetGeneration(),
		Foreign: annotations[markForeign] != "", RestoredFor: annotations[markRestored], Password: data["password"],
		Deleting: object.GetDeletionTimestamp() != nil,
	}
	// A replaced child has no labels, and is its App's until the controller has written it again.
	if len(annotations) == 1 && annotations[markReplaced] != "" {
		c.Owner = annotations[markReplaced]
	}
	delete(data, "password")
	c.Drifted = !maps.Equal(data, rendering(c.app(), c.role(), c.Stamp))
	return c
}
