package live

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/internal/kube/admission"
	"example.com/weft/internal/kube/catalog"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/internal/target/dryrun"
	"example.com/weft/internal/target/memory"
	"example.com/weft/internal/tool/sandbox/controlplane"
	"example.com/weft/pkg/api"
	"example.com/weft/test/internal/harness"
)

var seeds = flag.Int("seeds", 4, "how many random stories TestAllTargetsMakeTheSameChanges tells")

// objects describes each object by KIND/NAME: its data, whose it is, and its deletion policy.
type objects map[string]string

func (all objects) add(u unstructured.Unstructured) {
	data, _, _ := unstructured.NestedStringMap(u.Object, "data")
	if u.GetName() == "shared" {
		// Each key is another patch's.
		for key, value := range data {
			all["shared/"+key] = value
		}
		return
	}
	if u.GetKind() == "Secret" {
		data = map[string]string{"keys": fmt.Sprint(slices.Sorted(maps.Keys(data)))}
	}
	if spec, isInstance := u.Object["spec"].(map[string]any); isInstance {
		data = map[string]string{"spec": fmt.Sprint(spec)}
	}
	resource := "nobody's"
	if u.GetLabels()[api.LabelPartOf] != "" {
		resource = u.GetLabels()[api.LabelNodeID] + " " + u.GetAnnotations()[apply.AnnotationPolicy]
	}
	all[u.GetKind()+"/"+u.GetName()] = fmt.Sprint(resource, " ", data)
}

// after returns the objects as some changes leave them.
func (all objects) after(t *testing.T, changes []engine.Change) objects {
	next := maps.Clone(all)
	for _, change := range changes {
		switch {
		case change.When != engine.Done:
		case change.Action == engine.Delete, change.After == nil:
			delete(next, change.Kind.Kind+"/"+change.Before.Name)
		case change.Action == engine.Patch || change.Action == engine.Withdraw:
			differences, err := apply.Differences(change.Before, change.After)
			require.NoError(t, err)
			for _, difference := range differences {
				key := "shared/" + difference.Path[1].Name
				if next[key] = fmt.Sprint(difference.After); difference.After == nil {
					delete(next, key)
				}
			}
		default:
			var u unstructured.Unstructured
			require.NoError(t, change.After.Decode(&u.Object))
			next.add(u)
		}
	}
	return next
}

// pending words the removals that are left for later.
func pending(changes []engine.Change) (words []string) {
	for _, change := range changes {
		if change.When != engine.Done {
			words = append(words, fmt.Sprint(change.Action, " ", change.Before.Name, " ", change.When))
		}
	}
	slices.Sort(words)
	return words
}

// replaced names the objects that are deleted to be made again.
func replaced(changes []engine.Change) (names []string) {
	for _, change := range changes {
		if change.Action == engine.Replace {
			names = append(names, change.Kind.Kind+"/"+change.Before.Name)
		}
	}
	slices.Sort(names)
	return names
}

// targets holds one story's objects in memory and in a real cluster.
type targets struct {
	*user
	client  kube.Client
	catalog *catalog.Catalog
	kinds   *kinds.Set
	world   *memory.World
	inner   *graph.Program
	// seen has what has happened so far.
	seen map[string]bool
}

func newTargets(u *user) *targets {
	const shared = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: {{ns}}}, data: {theirs: x}}"
	u.Apply(shared)
	u.Active(u.Apply(innerDefinition))
	all := &targets{user: u, kinds: &kinds.Set{}, seen: map[string]bool{}}
	var err error
	all.client, err = kube.NewClient(cluster.Config(controlplane.Admin))
	u.Must(err)

	inner := all.compile(innerDefinition)
	all.inner = inner.Program
	all.kinds.Add(inner.CRD())
	crd := u.Get(harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: inner.CRD().Name})
	served := inner.CRD().DeepCopy()
	served.Labels = crd.GetLabels()
	validator, err := admission.New(served, "v1")
	u.Must(err)
	all.world = &memory.World{
		Invent: true, Lifelong: true,
		Nested: func(_ string, object map[string]any) (*memory.Definition, error) {
			return map[any]*memory.Definition{"Inner": {Program: inner.Program}}[object["kind"]], nil
		},
		Validator: func(kind schema.GroupVersionKind) (*admission.Validator, error) {
			return map[string]*admission.Validator{"Inner": validator}[kind.Kind], nil
		},
		CRD: func(kind schema.GroupVersionKind) *metav1.ObjectMeta {
			return map[string]*metav1.ObjectMeta{"Inner": &served.ObjectMeta}[kind.Kind]
		},
	}
	all.world.Add(u.Objects(shared)[0].Object)
	all.world.Add(u.Objects(innerDefinition)[0].Object)
	return all
}

func (all *targets) compile(definition string) *frontend.Definition {
	rgd := &api.ResourceGraphDefinition{}
	all.Must(yaml.Unmarshal([]byte(all.Expand(definition)), rgd))
	compiled, problems := frontend.CompileDefinition(rgd, all.kinds, graph.Limits{})
	require.NotNil(all.t, compiled, "%v", problems)
	return compiled
}

// objectsIn lists the children that a client sees, and their uids.
func (all *targets) objectsIn(client engine.Client) (found objects, uids map[string]types.UID) {
	found, uids = objects{}, map[string]types.UID{}
	for _, resource := range []schema.GroupVersionResource{{Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "secrets"}, all.inner.Kind().Resource()} {
		listed, err := client.List(all.t.Context(), kube.Ref{Resource: resource, Namespace: all.Namespace}, "")
		all.Must(err)
		kind := map[string]string{"configmaps": "ConfigMap", "secrets": "Secret", "inners": "Inner"}[resource.Resource]
		for _, object := range listed {
			var u unstructured.Unstructured
			all.Must(object.Decode(&u.Object))
			u.SetKind(kind)
			found.add(u)
			uids[kind+"/"+object.Name] = object.UID
		}
	}
	return found, uids
}

// stored returns an instance as the server would store it.
func (all *targets) stored(written *unstructured.Unstructured) (stored *kube.Object) {
	ref := kube.Ref{Resource: all.world.Program.Kind().Resource(), Namespace: all.Namespace, Name: written.GetName()}
	// The controller may write the status in between.
	all.Until("the server takes the instance", func() (err error) {
		if live := all.Get(all.app(ref.Name)); live == nil {
			stored, err = all.client.DryRun().Create(all.t.Context(), ref, written.Object)
		} else {
			stored, err = all.client.DryRun().Update(all.t.Context(), ref, memory.MergePatch(live.Object, written.Object))
		}
		return err
	})
	return stored
}

func changesInner(change engine.Change) bool {
	return change.Kind.Kind == "Inner" && change.When == engine.Done
}

// dryRun runs one pass over an instance's live children.
func (all *targets) dryRun(program *graph.Program, stored *kube.Object) engine.Result {
	view, err := apply.View(stored)
	all.Must(err)
	owner := engine.Owner{Kind: program.Kind(), Object: stored, View: view, Status: report.GraphOf(stored), Definition: all.Namespace}
	pass := func() engine.Result {
		result, _ := engine.Reconcile(all.t.Context(), program, owner, dryrun.New(all.client, all.catalog, all.Namespace), time.Now())
		return result
	}
	result := pass()
	// Like weft diff, it does not wait for a nested instance to report on a change.
	if owner.Eager = slices.ContainsFunc(result.Changes, changesInner); owner.Eager {
		result = pass()
	}
	dryrun.SeparatePatches(result.Changes)
	return result
}

// step takes one edit, or a deletion, through the three Targets. It returns the objects afterwards, and whether the instance is gone.
func (all *targets) step(s *story, deletes bool, write func()) (after objects, gone bool) {
	t, inMemory := all.t, all.world.Home().Client("", false)
	t.Logf("deletes: %t\n%s\n%s", deletes, s.definition(), s.instance())
	before, liveUIDs := all.objectsIn(all.client)
	_, memoryUIDs := all.objectsIn(inMemory)
	all.world.Program = all.compile(s.definition()).Program
	written := all.Objects(s.instance())[0]
	stored := all.stored(written)
	stored.Deleting = deletes
	dry := all.dryRun(all.world.Program, stored)

	var simulated *memory.Result
	if written.SetGeneration(int64(s.tick + 1)); deletes && !all.seen["deletion"] {
		simulated, all.seen["deletion"] = all.world.Delete(t.Context()), true
	} else {
		simulated = all.world.Settle(t.Context(), written.Object)
	}
	after, newMemoryUIDs := all.objectsIn(inMemory)
	// A hook that a dry run has only pretended to create cannot be removed again.
	removesHook := func(change engine.Change) bool {
		return strings.HasPrefix(cmp.Or(change.Before, change.After).Name, "last-") && change.Action != engine.Create
	}
	require.Equal(t, before.after(t, slices.DeleteFunc(slices.Clone(simulated.Changes), removesHook)), before.after(t, dry.Changes), "in memory, and in a dry run")
	require.Equal(t, pending(simulated.Changes), pending(dry.Changes), "what waits in memory, and in a dry run")
	require.Equal(t, replaced(simulated.Changes), replaced(dry.Changes), "what is replaced in memory, and in a dry run")
	// One dry run cannot know what a nested instance will report of a change.
	if !slices.ContainsFunc(dry.Changes, changesInner) && !dry.Finished {
		verdict := dry.Report().Verdict()
		require.Equal(t, fmt.Sprint(simulated.State, simulated.Reason), fmt.Sprint(verdict.State, verdict.Reason), verdict.Message)
	}
	for _, change := range simulated.Changes {
		all.seen[fmt.Sprint(change.Action, " ", change.Kind.Kind, " ", change.When)] = true
	}

	write()
	if gone = simulated.State == memory.Gone; gone {
		all.Gone(all.app("a"))
	} else if !deletes {
		all.Eventually(all.app("a"), fmt.Sprintf(`status: {seen: "%d.%d"}`, s.edition, s.tick))
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		found, uids := all.objectsIn(all.client)
		assert.Equal(t, after, found, "in memory, and live")
		for name, uid := range liveUIDs {
			if memoryUIDs[name] != "" {
				assert.Equal(t, memoryUIDs[name] == newMemoryUIDs[name], uid == uids[name], "whether %s keeps its uid in memory, and live", name)
			}
		}
		if !gone {
			status, _ := all.Get(all.app("a")).Object["status"].(map[string]any)
			live := report.Read(status)
			ready := report.Find(live.Conditions, api.ConditionReady)
			assert.Equal(t, fmt.Sprint(simulated.State, " ", cmp.Or(simulated.Reason, api.ReasonReady)), fmt.Sprint(live.State, " ", ready.Reason), "%s\n%s", simulated.Message, ready.Message)
		}
	}, harness.Timeout, 10*time.Millisecond)
	return after, gone
}

// Each edit goes through the in-memory Target, the dry-run one, and then the controller with its live one.
func TestAllTargetsMakeTheSameChanges(t *testing.T) {
	t.Parallel()
	// In this story an apply is followed by a change of metadata.
	t.Run("seed 27", func(t *testing.T) { tell(newUser(t), 27) })
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { tell(newUser(t), uint64(seed)) })
	}
}

func tell(u *user, seed uint64) {
	const edits = 14
	s := &story{Rand: rand.New(rand.NewPCG(seed, 0)), spec: map[string]string{}}
	for n := range s.resources {
		s.editResource(n)
	}
	for _, field := range []string{"name", "value", "wanted", "items"} {
		s.editSpec(field)
	}
	all := newTargets(u)
	u.Active(u.Apply(s.definition()))
	var err error
	all.catalog, err = catalog.Dial(u.t.Context(), cluster.Config(controlplane.Admin))
	u.Must(err)

	var existing objects
	for n := range edits {
		edited := s.instance
		if n > 0 && s.edit(existing) {
			edited = s.definition
		}
		existing, _ = all.step(s, false, func() { u.Apply(edited()) })
	}
	if existing, gone := all.step(s, true, func() { u.Delete(u.app("a")) }); !gone {
		s.confirm(existing)
		all.step(s, true, func() { u.Apply(s.instance()) })
	}
	assert.GreaterOrEqual(u.t, len(all.seen), 4, "a story in which so little happens tests nothing")
	u.t.Log("seen:", strings.Join(slices.Sorted(maps.Keys(all.seen)), ", "))
}
