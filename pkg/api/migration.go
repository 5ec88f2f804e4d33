package api

// ReasonVersionRemovalBlocked says that a definition lacks a version that instances still need.
const ReasonVersionRemovalBlocked = "VersionRemovalBlocked"

// MigrationStatus is the progress of rewriting a kind's instances in its current version.
type MigrationStatus struct {
	// From lists the versions in which instances may still be stored.
	From []string `json:"from,omitempty"`
	// To is the version in which they are stored afterwards.
	To string `json:"to"`
	// Migrated counts the instances that have been rewritten.
	Migrated int64 `json:"migrated"`
	// Failed counts those that could not be. They are tried again.
	Failed int64 `json:"failed,omitempty"`
	// Total counts all instances.
	Total int64 `json:"total"`
	// Message says why an instance could not be rewritten.
	Message string `json:"message,omitempty"`
	// Continue is where the list of instances goes on, also after a restart.
	Continue string `json:"continue,omitempty"`
}
