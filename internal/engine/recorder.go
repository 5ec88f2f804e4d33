package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/record"
)

// recorder holds the owner's record during a pass. Children are written
// concurrently, and each must be on record first, so one save serves all that wait for it.
type recorder struct {
	store Store
	// saving is held by the one goroutine that is saving.
	saving chan struct{}

	mu     sync.Mutex
	record record.Record
	// edits counts the changes to the record, and saved is the count at the last save.
	edits, saved int
	// failure ends saving for this pass. Each further child would only repeat it.
	failure error
}

func newRecorder(owner Owner, self apply.Owner) *recorder {
	r := record.Read(self, owner.Object, owner.Status)
	if !r.Intact {
		r.Inventory = r.Inventory.Union(owner.Memory.lastInventory())
	}
	r.Account, r.KroVersion = owner.Account, owner.KroVersion
	// The first save also puts the finalizer on, so it is always due.
	return &recorder{store: owner.Store, saving: make(chan struct{}, 1), record: r, edits: 1}
}

// current returns the record as it is now. Nobody may change it.
func (r *recorder) current() record.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

// edit changes the record, without saving it.
func (r *recorder) edit(change func(*record.Record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.record.Clone()
	if change(&next); !reflect.DeepEqual(next, r.record) {
		r.record = next
		r.edits++
	}
}

// save returns once all edits so far are stored.
func (r *recorder) save(ctx context.Context) error {
	r.mu.Lock()
	needed, done := r.edits, r.saved >= r.edits
	r.mu.Unlock()
	if done || r.store == nil {
		return nil
	}
	select {
	case r.saving <- struct{}{}:
		defer func() { <-r.saving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r.mu.Lock()
	latest, edits, done, failure := r.record, r.edits, r.saved >= needed, r.failure
	r.mu.Unlock()
	if done {
		return nil
	}
	if failure != nil {
		return failure
	}
	err := r.store.Save(ctx, latest)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failure = &RecordError{err}
		return r.failure
	}
	r.saved = edits
	return nil
}

// RecordError says that the owner's record could not be saved. It does not
// unwrap, so that a conflict over the owner is not taken for one over a child.
type RecordError struct{ Cause error }

func (e *RecordError) Error() string {
	return fmt.Sprintf("cannot record the finalizer and the inventory: %s", apply.Reason(e.Cause))
}

func isTransient(err error) bool {
	if unrecorded, ok := errors.AsType[*RecordError](err); ok {
		err = unrecorded.Cause
	}
	return apply.IsTransient(err)
}
