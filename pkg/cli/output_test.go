package cli

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	reader, fullDisk := io.Pipe()
	reader.CloseWithError(syscall.ENOSPC)
	const input = `{apiVersion: kro.run/v1alpha1, kind: Graph, metadata: {name: g}, spec: {nodes: [{id: a, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]}}`
	for _, args := range [][]string{{"graph", "-", "-o", "svg"}, {"render", "-"}, {"version"}} {
		var stderr strings.Builder
		assert.Equal(t, 1, Main(append([]string{"weft"}, args...), strings.NewReader(input), fullDisk, &stderr), args)
		assert.Contains(t, stderr.String(), syscall.ENOSPC.Error(), args)
	}
}
