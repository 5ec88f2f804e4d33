package rollout

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the controller's image has no zone files

	"github.com/robfig/cron/v3"

	"example.com/weft/pkg/api"
)

// window is a parsed api.Window.
type window struct {
	// schedule runs on wall-clock times that are written as UTC, so that it never meets a change of the clocks.
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
}

var cronParser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// leapDayEve is a day from which every possible date comes within the five years that the cron library searches.
var leapDayEve = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func parseWindows(spec *api.Rollout) (windows []window, mistakes []Mistake) {
	for n, w := range spec.Windows {
		schedule, err := parseCron(w.Cron)
		if err != nil {
			mistakes = append(mistakes, Mistake{"windows", n, "cron", err})
		}
		// Local would be the zone of whichever machine runs the controller.
		zone, err := time.LoadLocation(w.TimeZone)
		if err != nil || w.TimeZone == "Local" {
			mistakes = append(mistakes, Mistake{"windows", n, "timeZone", fmt.Errorf("%q is no time zone; give an IANA name, such as Europe/Berlin or UTC", w.TimeZone)})
		}
		if w.Duration.Duration <= 0 {
			mistakes = append(mistakes, Mistake{"windows", n, "duration", errors.New("give a positive duration, such as 30m or 3h")})
		}
		windows = append(windows, window{schedule: schedule, duration: w.Duration.Duration, zone: zone})
	}
	return windows, mistakes
}

func parseCron(text string) (cron.Schedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, fmt.Errorf("%q names a zone; give that in timeZone", text)
	}
	schedule, err := cronParser.Parse("TZ=UTC " + text)
	if err != nil {
		return nil, fmt.Errorf("%q: %w; give minute, hour, day, month and weekday (0 to 6), as in \"0 2 * * 1-5\"", text, err)
	}
	if schedule.Next(leapDayEve).IsZero() {
		return nil, fmt.Errorf("%q names a day that never comes; give one that the month has", text)
	}
	return schedule, nil
}

// nextOpening returns the zero time if a window is open or there is none, and otherwise when the next one opens.
func nextOpening(windows []window, now time.Time) time.Time {
	var next time.Time
	for _, w := range windows {
		opens := w.firstAfter(now.Add(-w.duration))
		if !opens.After(now) {
			return time.Time{}
		}
		if next.IsZero() || opens.Before(next) {
			next = opens
		}
	}
	return next
}

// firstAfter returns the first time after t at which the window opens.
func (w window) firstAfter(t time.Time) time.Time {
	// A time that the clocks skipped opens late, so it may read as earlier than t and still come after it.
	const longestSkip = 2 * time.Hour
	wall := t.UTC().Add(w.offsetAt(t) - longestSkip)
	for {
		next := w.schedule.Next(wall)
		if next.IsZero() {
			// Leap days can be eight years apart, which is further than the library looks.
			wall = wall.AddDate(4, 0, 0)
			continue
		}
		if opens := w.instant(next); opens.After(t) {
			return opens
		}
		wall = next
	}
}

// instant returns when the zone's clocks show a time. One that they show twice counts
// the first time. One that they skip comes as much later as they were put forward.
func (w window) instant(wall time.Time) time.Time {
	before, after := w.offsetAt(wall.AddDate(0, 0, -1)), w.offsetAt(wall.AddDate(0, 0, 1))
	if w.offsetAt(wall.Add(-before)) != before && w.offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after).In(w.zone)
	}
	return wall.Add(-before).In(w.zone)
}

func (w window) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
