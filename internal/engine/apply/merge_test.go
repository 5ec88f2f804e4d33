package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMerged(t *testing.T) {
	const a, b, c = `'k:{"name":"a"}': {.: {}}`, `'k:{"name":"b"}': {.: {}}`, `'k:{"name":"c"}': {.: {}}`
	for name, c := range map[string]struct{ ours, theirs, live, rendered, merged string }{
		"our field goes, and a default stays":    {`f:spec: {f:a: {}, f:b: {}}`, ``, `spec: {a: 1, b: 1, d: 1}`, `spec: {a: 2}`, `spec: {a: 2, d: 1}`},
		"a shared field stays":                   {`f:spec: {f:a: {}}`, `f:spec: {f:a: {}}`, `spec: {a: 1}`, ``, `spec: {a: 1}`},
		"our block goes with its defaults":       {`f:probe: {f:a: {}}`, ``, `probe: {a: 1, d: 1}`, ``, `{}`},
		"but not with another's field in it":     {`f:data: {f:a: {}}`, `f:data: {f:b: {}}`, `data: {a: 1, b: 1}`, ``, `data: {b: 1}`},
		"an emptied block stays":                 {`f:spec: {f:a: {}}`, ``, `spec: {a: 1}`, `spec: {}`, `spec: {}`},
		"an atomic map is replaced":              {``, `f:selector: {}`, `selector: {a: 1, b: 1}`, `selector: {a: 1}`, `selector: {a: 1}`},
		"another's item keeps its place":         {`f:l: {` + a + `, ` + b + `}`, `f:l: {` + c + `}`, `l: [{name: c}, {name: a}, {name: b, d: 1}]`, `l: [{name: b}, {name: e}]`, `l: [{name: c}, {name: b}, {name: e}]`},
		"an item that nobody owns is still ours": {`f:l: {` + a + `}`, ``, `l: [{name: a}, {name: b, d: 1}]`, `l: [{name: b}]`, `l: [{name: b, d: 1}]`},
	} {
		t.Run(name, func(t *testing.T) {
			entries := []metav1.ManagedFieldsEntry{entryOf(t, "us", metav1.ManagedFieldsOperationApply, c.ours), entryOf(t, "them", metav1.ManagedFieldsOperationUpdate, c.theirs)}
			assert.Equal(t, mapOf(t, c.merged), Merged(mapOf(t, c.live), mapOf(t, c.rendered), "us", entries))
		})
	}
}
