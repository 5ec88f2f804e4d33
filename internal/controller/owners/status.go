package owners

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/dynamiccontroller"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/kube"
	"example.com/weft/pkg/api"
)

// firstWait is how long a new owner may wait for its children before its
// status says so. A dependency that is quick then costs no write.
const firstWait = 500 * time.Millisecond

// The server drops status fields until it has loaded a CRD's new schema, and
// no event says when that is. So a status that came back changed is sent again a few times.
const (
	resends     = 4
	resendDelay = 500 * time.Millisecond
)

// statusMemory keeps a status that the server changes or refuses from being sent again and again.
type statusMemory struct {
	// unsaved is what the last pass found of the resources, for as long as the status does not have it.
	unsaved *api.GraphStatus
	// sent and stored are hashes of the last status that the server did not store as it was.
	sent, stored Hash
	resent       int
	// announced is the problem for which an Event has been sent.
	announced string
	// deferred starts a pass at the end of firstWait, unless there is a status by then.
	deferred *time.Timer
}

// Hash stands in for a value that is only compared.
type Hash [16]byte

// HashOf returns the hash of a value that came from JSON.
func HashOf(value any) Hash {
	data, _ := json.Marshal(value) // all came from JSON
	return hashOfJSON(data)
}

func hashOfJSON(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(sum[:16])
}

// StatusOf returns the status of an owner.
func StatusOf(object *kube.Object) (status map[string]any) {
	if raw := gjson.Get(object.JSON(), "status").Raw; raw != "" {
		_ = utiljson.Unmarshal([]byte(raw), &status) // the schema makes it an object
	}
	return status
}

// Status is what a Handler makes of a pass.
type Status struct {
	Verdict report.Problem
	// Next is the whole status. Read finds the state and the conditions in one.
	Previous, Next map[string]any
	Read           func(map[string]any) api.InstanceStatus
	// Resources is what the next pass must know of this one, or nil if it has found nothing new.
	// IsKept says that Next has it. Otherwise it lasts only as long as this process.
	Resources *api.GraphStatus
	IsKept    bool
}

// Unsaved returns the Resources of an earlier pass, for as long as the status does not have them.
func (p *Pass) Unsaved() *api.GraphStatus { return p.memory.status.unsaved }

// WriteStatus writes the status, if it differs.
func (p *Pass) WriteStatus(ctx context.Context, status Status, result engine.Result, failure error) error {
	memory, before := &p.memory.status, status.Read(status.Previous)
	p.served.count(p.memory, cmp.Or(status.Verdict.State, before.State))
	memory.unsaved = cmp.Or(status.Resources, memory.unsaved)
	if left := firstWait - time.Since(p.memory.seen); left > 0 && status.Verdict.State == api.InstanceInProgress && before.State == "" {
		if memory.deferred == nil {
			queue, key := p.served.reconciler.queue, p.key
			memory.deferred = time.AfterFunc(left, func() { queue.Add(key, dynamiccontroller.Change) })
		}
		return nil
	}

	want, have := HashOf(status.Next), HashOf(status.Previous)
	if want != have && (want != memory.sent || have != memory.stored || memory.resent < resends) {
		if err := p.sendStatus(ctx, status.Next); err != nil {
			return err
		}
		if memory.deferred != nil {
			memory.deferred.Stop()
			memory.deferred = nil
		}
		p.announceProblem(status.Verdict, result, failure)
		p.announceTransitions(before, status.Read(status.Next))
		have = p.checkStored(want)
	}
	if want == have && status.IsKept && status.Resources != nil {
		memory.unsaved = nil
	}
	return nil
}

// EditStatus writes a part of the status while the engine is at work. It sends nothing if edit returns nil.
func (p *Pass) EditStatus(ctx context.Context, edit func(*kube.Object) map[string]any) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if status := edit(p.Object()); status != nil {
		return p.sendStatus(ctx, status)
	}
	return nil
}

func (p *Pass) sendStatus(ctx context.Context, status map[string]any) error {
	// The owner may have been written since the pass read it, though only by the pass.
	body := map[string]any{}
	for key, value := range gjson.Parse(p.Object().JSON()).ForEach {
		body[key.Str] = json.RawMessage(value.Raw)
	}
	body["status"] = status
	saved, err := p.Client.UpdateStatus(ctx, p.ref(), body)
	if apierrors.IsNotFound(err) && p.Object().Deleting {
		return nil
	}
	if err != nil {
		return err
	}
	p.saw(saved)
	return nil
}

// checkStored returns the hash of the stored status. If that is not what was sent, it has the status sent again.
func (p *Pass) checkStored(sent Hash) (stored Hash) {
	// The server encodes as we do, so mostly the text tells.
	if hashOfJSON([]byte(gjson.Get(p.Object().JSON(), "status").Raw)) == sent {
		return sent
	}
	if stored = HashOf(StatusOf(p.Object())); stored == sent {
		return sent
	}
	memory := &p.memory.status
	memory.resent++
	if memory.sent != sent {
		memory.resent = 0
	}
	memory.sent = sent
	memory.stored = stored
	p.served.reconciler.queue.AddAfter(p.key, resendDelay<<memory.resent)
	return stored
}
