package cel

import (
	"hash/maphash"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"example.com/weft/cel/internal/library"
)

// distinct replaces cel-go's, which compares each item with each other one.
// This compares only items with the same hash, and pays for each comparison.
func distinct(m *meter, args []ref.Val) ref.Val {
	list, ok := args[0].(traits.Lister)
	if !ok {
		return types.NoSuchOverloadErr()
	}
	priceDeep(m, args)
	m.chargeEach(lengthOf(list), entryCost)
	var kept []ref.Val
	byHash := map[uint64][]ref.Val{}
	for i := range types.Int(library.Size(list)) {
		item := list.Get(i)
		hash := hashOf(item)
		repeated := slices.ContainsFunc(byHash[hash], func(earlier ref.Val) bool {
			m.charge(1)
			priceEqual(m, []ref.Val{item, earlier})
			return item.Equal(earlier) == types.True
		})
		if !repeated {
			kept, byHash[hash] = append(kept, item), append(byHash[hash], item)
		}
	}
	return library.NewList(kept)
}

var hashSeed = maphash.MakeSeed()

// hashOf is the same for values that are equal, as 1, 1u and 1.0 are.
func hashOf(v ref.Val) uint64 {
	var hash uint64
	switch v := v.(type) {
	case types.String:
		return maphash.String(hashSeed, string(v))
	case types.Bytes:
		return maphash.Bytes(hashSeed, v)
	case types.Bool, types.Double, types.Duration:
		return maphash.Comparable(hashSeed, v.Value())
	case types.Int:
		return hashOf(types.Double(v))
	case types.Uint:
		return hashOf(types.Double(v))
	case types.Timestamp:
		return maphash.Comparable(hashSeed, v.UnixNano())
	case traits.Lister:
		for i := range types.Int(library.Size(v)) {
			hash = maphash.Comparable(hashSeed, [2]uint64{hash, hashOf(v.Get(i))})
		}
	case traits.Mapper:
		// A sum does not depend on the order of the keys.
		for key, value := range library.Entries(v) {
			hash += maphash.Comparable(hashSeed, [2]uint64{hashOf(key), hashOf(value)})
		}
	}
	return hash
}
