package apply

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"

	"example.com/weft/graph"
)

// PasswordSource says what the generated values of a Secret are made of.
type PasswordSource int

// Placeholders are the same each time. Unknown passwords are left out, so that whatever reads them waits.
const (
	RandomPasswords PasswordSource = iota
	PlaceholderPasswords
	UnknownPasswords
)

// GeneratedKeys returns, in order, the keys of a Secret whose values exist nowhere else.
func GeneratedKeys(child graph.Child) []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(child.Seeded), maps.Keys(child.Passwords))))
}

// withPasswords fills a Secret's generated keys: from live where that has them, and else afresh.
func (d *Desired) withPasswords(manifest, live map[string]any) map[string]any {
	if len(d.Passwords) == 0 {
		return manifest
	}
	data := map[string]any{}
	maps.Copy(data, mapAt(manifest, "data"))
	for key, length := range d.Passwords {
		switch kept := mapAt(live, "data")[key]; {
		case kept != nil:
			data[key] = kept
		case key == d.RenamedKey.To:
			data[key] = mapAt(live, "data")[d.RenamedKey.From]
		case d.PasswordSource == RandomPasswords:
			data[key] = base64.StdEncoding.EncodeToString(password(length))
		case d.PasswordSource == PlaceholderPasswords:
			data[key] = base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("x"), length))
		}
	}
	if len(data) > 0 {
		manifest["data"] = data
	}
	return manifest
}

// LostPasswords returns the keys that were generated for a live Secret and are no longer in it.
func (d *Desired) LostPasswords(c Comparison) (lost []string) {
	generated := Member{Object: c.Object}.Generated()
	for _, key := range slices.Sorted(maps.Keys(d.Passwords)) {
		if mapAt(c.live, "data")[key] == nil && d.PasswordSource != UnknownPasswords && (c.SameRendering || slices.Contains(generated, key)) {
			lost = append(lost, key)
		}
	}
	return lost
}

// ChangedPasswords returns the generated keys of a live Secret that an update would remove, and those that it would add.
func (d *Desired) ChangedPasswords(c Comparison) (removed, added []string) {
	live := mapAt(c.live, "data")
	for _, key := range (Member{Object: c.Object}).Generated() {
		if _, generated := d.Passwords[key]; !generated && live[key] != nil && mapAt(d.content, "data")[key] == nil {
			removed = append(removed, key)
		}
	}
	for key := range d.Passwords {
		if live[key] == nil {
			added = append(added, key)
		}
	}
	return removed, added
}

func password(length int) []byte {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	password := make([]byte, 0, length)
	for len(password) < length {
		var random [1]byte
		_, _ = rand.Read(random[:]) // it never fails
		// Drawing again, rather than wrapping around, keeps all characters equally likely.
		if n := int(random[0] % 64); n < len(alphabet) {
			password = append(password, alphabet[n])
		}
	}
	return password
}
