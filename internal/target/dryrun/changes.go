package dryrun

import (
	"slices"

	"example.com/weft/internal/engine"
)

// SeparatePatches has each patch of a dry run start from its target as that is stored. The server
// forgets one dry run before the next, so a second patch would seem to undo the first.
func SeparatePatches(changes []engine.Change) {
	for n := range changes {
		for change := &changes[n]; change.Action == engine.Patch; {
			earlier := slices.IndexFunc(changes, func(other engine.Change) bool { return other.Action == engine.Patch && other.After == change.Before })
			if earlier < 0 {
				break
			}
			change.Before = changes[earlier].Before
		}
	}
}
