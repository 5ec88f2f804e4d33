package instance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/graph"
	"example.com/weft/internal/controller/rollout"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// Definition is what instances need of their definition. It is immutable.
type Definition struct {
	Name string
	UID  types.UID
	Kind graph.Kind
	// Revisions may be empty. Instances can then only be deleted.
	Revisions map[int64]Revision
	// Complete is the revision of an instance that is neither pinned nor moved by a rollout.
	Complete int64
	// Confirmed is the value of the definition's confirm-delete annotation.
	Confirmed string
	// Gradual says that the definition has a spec.rollout.
	Gradual bool
}

// Revision is one accepted spec.
type Revision struct {
	Number int64
	Hash   string
	// Inherited says that the definition is as kro last served it.
	Inherited bool
	// Account, which is the spec's serviceAccountName, and CrossNamespace are the rights that it acts with.
	Account        string
	CrossNamespace api.CrossNamespace
	Compiler       Compiler
}

// Compiler returns the graph of a revision, compiling it when it is first needed.
type Compiler interface {
	Graph(context.Context) (*frontend.Definition, error)
}

// AssignmentOf returns the instance's assignment if it is to a revision that is being rolled out.
//
// kubectl replace drops annotations but keeps the status. An instance whose status
// shows a later revision than its annotation has been moved there, and must not
// go back: the older revision would delete what the newer one made.
func (d *Definition) AssignmentOf(instance *kube.Object) rollout.Assignment {
	if d.newest() == d.Complete {
		return rollout.Assignment{}
	}
	recorded := rollout.Recorded(instance)
	_, pinned := rollout.Pin(instance)
	shown := gjson.Get(instance.JSON(), "status.graph.revision").Int()
	if revision, found := d.Revisions[shown]; found && shown > max(d.Complete, recorded.Revision) && !pinned && recorded.Pin <= d.Complete {
		return rollout.Assignment{Revision: shown, Hash: revision.Hash, WasReady: true}
	}
	if revision, found := d.Revisions[recorded.Revision]; found && recorded.Revision > d.Complete && revision.Hash == recorded.Hash {
		return recorded
	}
	return rollout.Assignment{}
}

func (d *Definition) newest() (newest int64) {
	for number := range d.Revisions {
		newest = max(newest, number)
	}
	return newest
}

// RevisionOf returns the revision that serves an instance.
func (d *Definition) RevisionOf(instance *kube.Object) (Revision, error) {
	complete, found := d.Revisions[d.Complete]
	if !found {
		return Revision{}, fmt.Errorf("ResourceGraphDefinition %s has no accepted revision; its conditions say why", d.Name)
	}
	number, pinned := rollout.Pin(instance)
	if !pinned {
		revision := d.Revisions[cmp.Or(d.AssignmentOf(instance).Revision, d.Complete)]
		// Within one history a spec keeps its number, so a lower one shows that it was issued anew.
		if spared := rollout.SparedFrom(instance); d.Gradual && spared.Hash == revision.Hash && spared.Revision > revision.Number {
			return Revision{}, fmt.Errorf("this %s was restored from a cluster in which a rollout had stopped before giving it the definition's current spec, so it is left as it is; "+
				"restore the GraphRevisions, apply a corrected definition, or give every instance the current spec with: %s", d.Kind.Kind, rollout.UnspareCommand(d.Kind))
		}
		return revision, nil
	}
	revision, found := d.Revisions[number]
	if !found {
		var numbers []string
		for _, number := range slices.Sorted(maps.Keys(d.Revisions)) {
			numbers = append(numbers, strconv.FormatInt(number, 10))
		}
		return Revision{}, fmt.Errorf("annotation %s pins revision %q, which does not exist; remove it, or choose from revisions %s",
			api.AnnotationRevision, instance.Annotation(api.AnnotationRevision), strings.Join(numbers, ", "))
	}
	if number < d.Complete {
		// Whoever may edit an instance may pin it, and must not get back rights that the definition has given up.
		revision.Account, revision.CrossNamespace = complete.Account, complete.CrossNamespace
	}
	return revision, nil
}

func (d *Definition) equal(other *Definition) bool {
	return d.UID == other.UID && d.Confirmed == other.Confirmed && d.Gradual == other.Gradual && d.Complete == other.Complete && maps.Equal(d.Revisions, other.Revisions)
}
