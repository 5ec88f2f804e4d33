package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// alarm makes a ConfigMap at a moment that is counted from a shared start. The start is set last, so that creating may take any time.
const alarm = `
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata: {name: alarm}
spec:
  schema: {apiVersion: v1alpha1, kind: Alarm, spec: {after: duration | required=true}}
  resources:
    - {id: start, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: start}}}
    - id: bell
      includeWhen: ["${time.now() > timestamp(start.data.at) + schema.spec.after}"]
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${schema.metadata.name}"}}
`

const (
	// The deadlines of the first dueAlarms instances follow each other at alarmSpacing. The others are a day away.
	dueAlarms    = 1000
	alarmSpacing = 20 * time.Millisecond
	// The lead before the first deadline has room for the passes that read the start, and for the idle time.
	alarmLead = time.Minute
	idleTime  = 20 * time.Second
)

// timers measures what instances cost while they wait for a deadline, and how late they act on it.
func (b *bench) timers(ctx context.Context) error {
	alarms, names := collection{"kro.run/v1alpha1", "Alarm", "alarms", "default"}, numbered("alarm", b.instances)
	due := names[:min(len(names), dueAlarms)]
	after := func(name string) time.Duration {
		if n, _ := strconv.Atoi(strings.TrimPrefix(name, "alarm-")); n < len(due) {
			return time.Duration(n) * alarmSpacing
		}
		return 24 * time.Hour
	}
	setStart := func(at time.Time) error {
		return b.apply(ctx, configMaps, configMaps.object("start", fields{"data": fields{"at": at.Format(time.RFC3339Nano)}}))
	}
	rgds, err := parse(strings.NewReader(alarm))
	if err != nil {
		return err
	}
	if err := b.activate(ctx, rgds...); err != nil {
		return err
	}
	if err := setStart(time.Now().Add(24 * time.Hour)); err != nil {
		return err
	}
	live := b.mirror(ctx, alarms, nil)
	if err := each(names, func(name string) error {
		return b.apply(ctx, alarms, alarms.object(name, fields{"spec": fields{"after": after(name).String()}}))
	}); err != nil {
		return err
	}
	if err := live.until(ctx, readyAt(1), names...); err != nil {
		return err
	}

	start, lateness := time.Now().Add(alarmLead), make(chan time.Duration, len(due))
	b.mirror(ctx, configMaps, func(config gjson.Result) {
		if name := config.Get("metadata.name").Str; strings.HasPrefix(name, "alarm-") {
			lateness <- time.Since(start.Add(after(name)))
		}
	})
	if err := setStart(start); err != nil {
		return err
	}
	time.Sleep(alarmLead - idleTime - 5*quiet)
	if err := b.timed(ctx, "timers waiting", len(names), func() (time.Duration, error) {
		time.Sleep(idleTime)
		return 0, nil
	}); err != nil {
		return err
	}
	return b.timed(ctx, "timers late, 99%", len(due), func() (time.Duration, error) {
		var all []time.Duration
		for range due {
			select {
			case late := <-lateness:
				all = append(all, late)
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		if slices.Sort(all); all[0] < 0 {
			return 0, fmt.Errorf("an instance acted %s before its deadline", -all[0])
		}
		return all[len(all)*99/100], nil
	})
}
