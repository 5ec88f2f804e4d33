package process

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrLocked says that another holds the lock.
var ErrLocked = errors.New("locked by another process")

// TryLock locks the file at path, which it creates if need be. Closing the
// file releases the lock, and so does the death of the process.
func TryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Lock is TryLock, but waits for its turn.
func Lock(ctx context.Context, path string) (*os.File, error) {
	for {
		file, err := TryLock(path)
		if !errors.Is(err, ErrLocked) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
