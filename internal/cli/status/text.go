package status

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// These keep the view to about a screen. JSON has everything.
const (
	poolsShown      = 3
	groupsShown     = 10
	shortagesShown  = 10
	departuresShown = 10
)

// WriteText writes the most urgent first, and leaves out the sections that are empty.
func (f *Fleet) WriteText(w io.Writer) error {
	if len(f.Problems) == 0 {
		fmt.Fprint(w, "No problems found.\n\n")
	}
	writeSection(w, "Problems", findingLines(f.Problems))
	writeSection(w, "Pending pods", f.pendingLines())
	writeSection(w, "Sold out or refused", f.shortageLines())
	writeSection(w, "Pauses", findingLines(f.Pauses))
	writeSection(w, "Rollouts", f.rolloutLines())
	writeSection(w, "Latest departures", f.departureLines())
	writeSection(w, "Notes", findingLines(f.remarks))
	if len(f.Pools) == 0 {
		_, err := fmt.Fprintln(w, "This cluster has no node pools.")
		return err
	}
	return f.writePools(w)
}

func writeSection(w io.Writer, title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(w, "%s:\n", title)
	for _, line := range lines {
		fmt.Fprintf(w, "  %s\n", format.OneLine(line))
	}
	fmt.Fprintln(w)
}

// findingLines gives one line to all the pools of which the same is said.
func findingLines(all []Finding) []string {
	var messages []string
	pools := map[string][]string{}
	for _, f := range all {
		messages = appendNew(messages, f.Message)
		pools[f.Message] = appendNew(pools[f.Message], f.Pool)
	}
	lines := make([]string, len(messages))
	for i, message := range messages {
		lines[i] = strings.TrimPrefix(format.List(pools[message], poolsShown)+": "+message, ": ")
	}
	return lines
}

// firstOf returns the lines of the first items, and then one that says where the rest are.
func firstOf[T any](items []T, limit int, command string, linesOf func(T) []string) []string {
	var lines []string
	for _, item := range items[:min(len(items), limit)] {
		lines = append(lines, linesOf(item)...)
	}
	if more := len(items) - limit; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which '%s' lists", more, command))
	}
	return lines
}

func (f *Fleet) pendingLines() []string {
	return firstOf(f.Pending, groupsShown, "tenon explain pod", explain.Group.Lines)
}

func (f *Fleet) shortageLines() []string {
	return firstOf(f.SoldOut, shortagesShown, "tenon status -o json", func(s Shortage) []string {
		return []string{fmt.Sprintf("%s; asked again by %s", s.Message, formatTime(s.Until))}
	})
}

func (f *Fleet) rolloutLines() []string {
	var lines []string
	for _, r := range f.Rollouts {
		lines = append(lines, fmt.Sprintf("%s: %s: %s", r.Pool, r.Phase, r.WaitsFor))
		for _, b := range r.Blockers {
			if !strings.Contains(r.WaitsFor, b.Message) {
				lines = append(lines, fmt.Sprintf("  %d held: %s", b.Nodes, b.Message))
			}
		}
	}
	return lines
}

func (f *Fleet) departureLines() []string {
	return firstOf(f.Departures, departuresShown, "tenon status -o json", func(d Departure) []string {
		why := strings.TrimSuffix(fmt.Sprintf("%s: %s", d.Reason, d.Message), ": ")
		lines := []string{fmt.Sprintf("%s  %-11s  %s (%s, pool %s)  %s", formatTime(d.At), d.Phase, d.Node, d.InstanceID, d.Pool, why)}
		if d.Waiting != "" {
			lines = append(lines, "  waiting: "+d.Waiting)
		}
		return lines
	})
}

func (f *Fleet) writePools(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "POOL\tREADY\tLEAVING\tDRIFTED\tBLOCKED\tPODS\tCPU\tMEMORY\t$/HOUR\tROLLOUT")
	for _, p := range f.Pools {
		rollout := cmp.Or(string(p.Rollout), "-")
		if p.Wave > 0 && p.Rollout != v1.PhaseRollingBack && p.Rollout != v1.PhaseRolledBack {
			rollout += fmt.Sprintf(", wave %d of %d", p.Wave, p.Waves)
		}
		if p.Deleting {
			rollout = "Deleting"
		}
		fmt.Fprintf(table, "%s\t%d/%d\t%d\t%d\t%d\t%d\t%s\t%s\t%.3f\t%s\n", p.Name, p.Ready, p.Nodes, p.Leaving, p.Drifted, p.Blocked,
			p.Usage.Pods, p.Usage.CPUShare(), p.Usage.MemoryShare(), p.CostPerHour, rollout)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nCost: $%.3f an hour. Pods waiting for a node: %d.\n", f.CostPerHour, f.PendingPods)
	return err
}
