package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadOfACRDSpeaksOnlyForEarlierDeletions(t *testing.T) {
	var reads CRDReads
	var before, during, after Memory
	reads.SawDeletion(&before)
	number := reads.begun.Add(1)
	reads.SawDeletion(&during)
	assert.False(t, reads.covers(&before), "the read has no answer yet")

	reads.alive.Store(number)
	assert.True(t, reads.covers(&before))
	assert.False(t, reads.covers(&during))
	assert.False(t, reads.covers(&after))
}
