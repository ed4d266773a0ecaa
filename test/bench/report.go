package main

import (
	"fmt"
	"slices"
	"time"
)

const (
	mib       = 1 << 20
	rowFormat = "%-34s %8s %7s %7s %8s %15s %15s %9s\n"
)

// report prints measurements as they come, and keeps the targets for the end.
type report struct {
	scenario string
	targets  []*target
}

// target holds one figure from each round.
type target struct {
	scenario, what string
	limit          float64
	values         []float64
	// byMedian is set for a time, which the machine's other work can spoil. Any other target must hold in every round.
	byMedian bool
}

func (t *target) verdict() (value float64, met bool) {
	sorted := slices.Sorted(slices.Values(t.values))
	if value = sorted[len(sorted)-1]; t.byMedian {
		value = sorted[len(sorted)/2]
	}
	return value, value <= t.limit
}

func (r *report) section(name, about string) {
	r.scenario = name
	fmt.Printf("\n%s: %s\n", name, about)
	fmt.Printf(rowFormat, "", "seconds", "x floor", "CPU s", "peak MiB", "workload r/w", "management r/w", "downloads")
}

// row prints a measurement. The floor is zero where none applies.
func (r *report) row(name string, m result, floor time.Duration) {
	fmt.Printf(rowFormat, name, fmt.Sprintf("%.2f", m.elapsed.Seconds()),
		figure(floor > 0, "%.2f", ratio(m.elapsed, floor)),
		figure(m.cpu > 0 || m.peak > 0, "%.2f", m.cpu.Seconds()),
		figure(m.peak > 0, "%.0f", m.peak),
		fmt.Sprintf("%.0f/%.0f", m.workload.reads, m.workload.writes),
		fmt.Sprintf("%.0f/%.0f", m.management.reads, m.management.writes),
		fmt.Sprint(m.downloads))
}

func figure(known bool, format string, value float64) string {
	if !known {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

// atMost notes a figure that must be within its limit in every round.
func (r *report) atMost(what string, got, limit float64) *target {
	i := slices.IndexFunc(r.targets, func(t *target) bool { return t.scenario == r.scenario && t.what == what })
	if i < 0 {
		i, r.targets = len(r.targets), append(r.targets, &target{scenario: r.scenario, what: what, limit: limit})
	}
	r.targets[i].values = append(r.targets[i].values, got)
	return r.targets[i]
}

// timesAtMost notes a ratio of two times, whose median over the rounds must be within its limit.
func (r *report) timesAtMost(what string, got, base time.Duration, limit float64) {
	r.atMost(what, ratio(got, base), limit).byMedian = true
}

func (r *report) printTargets() (missed int) {
	if len(r.targets) > 0 {
		fmt.Println("\nTargets")
	}
	for _, t := range r.targets {
		word, rounds := "met", ""
		value, met := t.verdict()
		if !met {
			word = "MISSED"
			missed++
		}
		if len(t.values) > 1 {
			rounds = fmt.Sprintf("  %.3g", t.values)
		}
		fmt.Printf("%-7s %-10s %-56s %9.4g  at most %.4g%s\n", word, t.scenario, t.what, value, t.limit, rounds)
	}
	return missed
}
