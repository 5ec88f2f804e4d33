package dynamiccontroller

import (
	"cmp"
	"fmt"
	"hash/crc32"
)

// Partition is one of Count shares of all objects. The zero value is all of them.
type Partition struct {
	// Index runs from 0 to Count-1.
	Index, Count int
}

// Has reports whether an object is in the partition. Objects are divided by their namespace, or without one by their name.
func (p Partition) Has(namespace, name string) bool {
	return p.Count < 2 || int(crc32.ChecksumIEEE([]byte(cmp.Or(namespace, name)))%uint32(p.Count)) == p.Index
}

func (p Partition) String() string { return fmt.Sprintf("%d-of-%d", p.Index, p.Count) }
