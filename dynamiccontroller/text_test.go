package dynamiccontroller

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func TestALargeCacheHoldsItsObjectsPackedAndWhole(t *testing.T) {
	jsonOf := func(n int) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"item-%d","resourceVersion":"%[1]d","labels":{"set":"set-%[1]d"}},"data":{"k":%q}}`,
			n, strings.Repeat("ü and more ", n*n/10))
	}
	cache := newInformer(Watch{}, "set")
	const count = 2 * packFrom
	for n := 1; n <= count; n++ {
		object, err := Codec{}.Object([]byte(jsonOf(n)))
		require.NoError(t, err)
		require.NoError(t, cache.observed(object, false))
	}
	runtime.GC()
	packed := 0
	for n := 1; n <= count; n++ {
		object := cache.entries[types.NamespacedName{Name: fmt.Sprint("item-", n)}].Object
		if object.text.plain == nil {
			packed++
			assert.Less(t, len(object.text.packed), 100)
		}
		assert.Equal(t, jsonOf(n), object.JSON())
		assert.Equal(t, fmt.Sprint("set-", n), object.Label("set"))
	}
	assert.Greater(t, packed, 50)
}
