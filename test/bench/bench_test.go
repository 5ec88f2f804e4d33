package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReport(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report{
		floor: []result{{phase: "create", wall: 8 * time.Second, timeOnly: true}},
		weft:  []result{{phase: "create", wall: 10 * time.Second, cpu: time.Second, requests: 6, writes: 6, rss: 50}, {phase: "noise", wall: time.Second, rss: 50}},
		peer:  []result{{phase: "create", wall: 30 * time.Second, cpu: 5 * time.Second, requests: 60, writes: 24, rss: 100}, {phase: "noise", wall: time.Second, requests: 14, rss: 100}},
	}.write(&out))
	assert.Equal(t, `PHASE   OF          TIME   REQUESTS  WRITES  CPU    RSS
create  weft        10s    6.00      6.00    1s     50 MB
        floor       8s     -         -       -      -
        weft/floor  1.25x  -         -       -      -
        peer        30s    60.00     24.00   5s     100 MB
        peer/weft   3.00x  10.00x    4.00x   5.00x  2.00x
noise   weft        1s     0.00      0.00    0s     50 MB
        peer        1s     14.00     0.00    0s     100 MB
        peer/weft   1.00x  -         -       -      2.00x
`, out.String())
}

func TestCountRequests(t *testing.T) {
	const earlier = `{"verb": "create"}` + "\n"
	log := filepath.Join(t.TempDir(), "audit.log")
	require.NoError(t, os.WriteFile(log, []byte(earlier+`{"verb": "get"}
{"verb": "watch", "objectRef": {"resource": "services"}}
{"verb": "update", "objectRef": {"resource": "leases"}}
{"verb": "create", "objectRef": {"resource": "selfsubjectaccessreviews"}}
{"verb": "patch", "objectRef": {"resource": "services"}}
`), 0o600))
	sent, err := countRequests(log, int64(len(earlier)))
	require.NoError(t, err)
	assert.Equal(t, counts{requests: 2, writes: 1, reviews: 1}, sent)
}

func TestChoosePhases(t *testing.T) {
	chosen, err := choosePhases("delete")
	require.NoError(t, err)
	require.Len(t, chosen, 2)
	assert.Equal(t, "create", chosen[0].name, "the others need its instances")
	_, err = choosePhases("delet")
	assert.ErrorContains(t, err, `there is no phase "delet"`)
}
