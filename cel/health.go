package cel

import "example.com/weft/cel/internal/library"

// Health is the verdict on an object: healthy, on its way, or failed for good, and why.
type Health = library.Health

// The states of Health.
const (
	HealthReady       = library.Ready
	HealthProgressing = library.Progressing
	HealthFailed      = library.Failed
)

// HealthOf judges an object. In an expression, healthy(obj) is true for HealthReady.
func HealthOf(obj map[string]any) Health { return library.HealthOf(obj) }
