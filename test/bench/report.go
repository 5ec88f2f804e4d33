package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

type report struct{ floor, weft, peer []result }

// write prints each phase as Weft's row, and under it the others' with their ratios to Weft.
func (r report) write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PHASE\tOF\tTIME\tREQUESTS\tWRITES\tCPU\tRSS")
	for _, weft := range r.weft {
		fmt.Fprintf(table, "%s\tweft\t%s\n", weft.phase, cells(weft))
		if weft.reviews > 0 {
			fmt.Fprintf(table, "\treviews\t-\t%d in all\t-\t-\t-\n", weft.reviews)
		}
		if floor, found := find(r.floor, weft.phase); found {
			fmt.Fprintf(table, "\tfloor\t%s\n\tweft/floor\t%s\n", cells(floor), ratios(weft, floor))
		}
		if peer, found := find(r.peer, weft.phase); found {
			fmt.Fprintf(table, "\tpeer\t%s\n\tpeer/weft\t%s\n", cells(peer), ratios(peer, weft))
		}
	}
	return table.Flush()
}

func find(results []result, phase string) (result, bool) {
	at := slices.IndexFunc(results, func(r result) bool { return r.phase == phase })
	if at < 0 {
		return result{}, false
	}
	return results[at], true
}

const unmeasured = "\t-\t-\t-\t-"

func cells(r result) string {
	wall := r.wall.Round(time.Millisecond).String()
	if r.timeOnly {
		return wall + unmeasured
	}
	return fmt.Sprintf("%s\t%.2f\t%.2f\t%s\t%.0f MB", wall, r.requests, r.writes, r.cpu, r.rss)
}

func ratios(a, b result) string {
	wall := ratio(a.wall.Seconds(), b.wall.Seconds())
	if a.timeOnly || b.timeOnly {
		return wall + unmeasured
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%s", wall, ratio(a.requests, b.requests), ratio(a.writes, b.writes), ratio(a.cpu.Seconds(), b.cpu.Seconds()), ratio(a.rss, b.rss))
}

func ratio(a, b float64) string {
	if b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", a/b)
}
