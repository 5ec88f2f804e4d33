package record

import "strings"

// HashedName stands between the namespace and a hash, in a patch's target whose name was computed from a Secret. No name has a slash.
const HashedName = "//"

// IsHashed reports whether a patch's target is on record by a hash.
func IsHashed(target string) bool { return strings.Contains(target, HashedName) }
