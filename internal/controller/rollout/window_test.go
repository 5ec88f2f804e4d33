package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"example.com/weft/internal/controller/rollout"
	"example.com/weft/pkg/api"
)

func windows(t *testing.T, list string) *api.Rollout {
	t.Helper()
	spec := &api.Rollout{}
	require.NoError(t, yaml.UnmarshalStrict([]byte("windows: ["+list+"]"), spec))
	return spec
}

// Berlin's clocks go from 02:00 to 03:00 on 31 March 2030, and from 03:00 to 02:00 on 27 October.
// New York's go from 02:00 to 03:00 on 10 March, and from 02:00 to 01:00 on 3 November.
func TestWindows(t *testing.T) {
	const (
		weekdays = `{cron: "0 2 * * 1-5", duration: 3h, timeZone: Europe/Berlin}`
		berlin   = `{cron: "30 2 * * *", duration: 20m, timeZone: Europe/Berlin}`
		open     = ""
	)
	for name, c := range map[string]struct{ windows, now, opens string }{
		"before it opens":                      {weekdays, "2030-01-01T01:59:59+01:00", "2030-01-01T02:00:00+01:00"},
		"as it opens":                          {weekdays, "2030-01-01T02:00:00+01:00", open},
		"at its last moment":                   {weekdays, "2030-01-01T04:59:59.9+01:00", open},
		"as it closes":                         {weekdays, "2030-01-01T05:00:00+01:00", "2030-01-02T02:00:00+01:00"},
		"over a weekend":                       {weekdays, "2030-01-05T03:00:00+01:00", "2030-01-07T02:00:00+01:00"},
		"over the start of summer time":        {weekdays, "2030-03-29T12:00:00+01:00", "2030-04-01T02:00:00+02:00"},
		"over its end":                         {weekdays, "2030-10-25T12:00:00+02:00", "2030-10-28T02:00:00+01:00"},
		"a skipped time comes an hour later":   {berlin, "2030-03-31T01:00:00+01:00", "2030-03-31T03:30:00+02:00"},
		"and is then open":                     {berlin, "2030-03-31T03:45:00+02:00", open},
		"never earlier, also west of UTC":      {`{cron: "30 2 * * *", duration: 20m, timeZone: America/New_York}`, "2030-03-10T01:35:00-05:00", "2030-03-10T03:30:00-04:00"},
		"a repeated time opens the first time": {berlin, "2030-10-27T02:35:00+02:00", open},
		"and not the second":                   {berlin, "2030-10-27T02:35:00+01:00", "2030-10-28T02:30:00+01:00"},
		"also west of UTC":                     {`{cron: "30 1 * * *", duration: 20m, timeZone: America/New_York}`, "2030-11-03T01:35:00-05:00", "2030-11-04T01:30:00-05:00"},
		"a duration is time that passes":       {`{cron: "0 1 * * *", duration: 2h, timeZone: Europe/Berlin}`, "2030-03-31T03:59:00+02:00", open},
		"past midnight":                        {`{cron: "0 22 * * FRI", duration: 50h}`, "2030-01-06T23:00:00Z", open},
		"the default zone is UTC":              {`{cron: "0 2 * * *", duration: 1h}`, "2030-01-01T02:30:00+01:00", "2030-01-01T02:00:00Z"},
		"one open window is enough":            {weekdays + `, {cron: "0 12 * * *", duration: 1h}`, "2030-01-01T12:30:00Z", open},
		"the nearest of several":               {weekdays + `, {cron: "0 12 * * *", duration: 1h}`, "2030-01-01T11:00:00Z", "2030-01-01T12:00:00Z"},
		"eight years to a leap day":            {`{cron: "0 0 29 2 *", duration: 1h}`, "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			now, err := time.Parse(time.RFC3339, c.now)
			require.NoError(t, err)
			instances := []rollout.Instance{{Name: "a", Progress: &rollout.Progress{Revision: complete, Ready: true}}}
			next := rollout.Next(windows(t, c.windows), rollout.Target{Revision: target, Complete: complete}, instances, now)
			if c.opens == open {
				assert.Len(t, next.Moves, 1)
				return
			}
			assert.Empty(t, next.Moves)
			require.Equal(t, api.RolloutWaiting, next.Status.State)
			assert.Equal(t, c.opens, next.Status.NextWindow.Format(time.RFC3339))
			assert.True(t, next.Deadline.Equal(next.Status.NextWindow.Time), "the plan wakes when it opens")
		})
	}
}

func TestMistakesInWindowsAreNamed(t *testing.T) {
	for window, want := range map[string]string{
		`{cron: "0 2 * *", duration: 1h}`:                            "windows[0].cron",
		`{cron: "", duration: 1h}`:                                   "windows[0].cron",
		`{cron: "0 25 * * *", duration: 1h}`:                         "above maximum (23)",
		`{cron: "@every 1h", duration: 1h}`:                          "give minute, hour",
		`{cron: "0 0 30 2 *", duration: 1h}`:                         "never comes",
		`{cron: "TZ=Asia/Tokyo", duration: 1h}`:                      "give that in timeZone",
		`{cron: "0 2 * * *", duration: 0s}`:                          "windows[0].duration",
		`{cron: "0 2 * * *", duration: 1h, timeZone: Europe/Berlln}`: `windows[0].timeZone: "Europe/Berlln" is no time zone`,
		`{cron: "0 2 * * *", duration: 1h, timeZone: Local}`:         "windows[0].timeZone",
	} {
		assert.ErrorContains(t, rollout.Validate(windows(t, window)), want, window)
	}
}
