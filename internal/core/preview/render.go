package preview

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tenon-sh/tenon/internal/core/format"
)

// maxItems is how many reasons, blockers or workloads a line names. JSON has them all.
const maxItems = 5

// Summary returns the preview's first line.
func (p *Pool) Summary() string {
	switch {
	case p.Unknown != "":
		return fmt.Sprintf("Pool %q: the effect on its nodes is unknown.", p.Name)
	case p.Action == Delete:
		return fmt.Sprintf("Pool %q: its %s will be drained and terminated.", p.Name, format.Count(*p.Nodes, "node"))
	case p.Quiet() && p.Action == Create:
		return fmt.Sprintf("Pool %q: no node will be launched until pods need one.", p.Name)
	case p.Quiet():
		return fmt.Sprintf("Pool %q: 0 of %s will be replaced.", p.Name, format.Count(*p.Nodes, "node"))
	case p.Action == Create:
		return fmt.Sprintf("Pool %q: %s will be launched.", p.Name, format.Count(*p.Launch, "node"))
	}
	parts := []string{fmt.Sprintf("%d of %s will be replaced", *p.Replace, format.Count(*p.Nodes, "node"))}
	if *p.InPlace > 0 {
		parts = append(parts, fmt.Sprintf("%d updated in place", *p.InPlace))
	}
	if *p.Launch > 0 {
		parts = append(parts, fmt.Sprintf("%d launched", *p.Launch))
	}
	return fmt.Sprintf("Pool %q: %s.", p.Name, strings.Join(parts, " and "))
}

type row struct{ label, text string }

func (p *Pool) rows() []row {
	rows := []row{
		{"unknown", p.Unknown}, {"why", joinFirst(p.Reasons)}, {"waves", p.waves()}, {"waits", joinFirst(p.Waits)},
		{"blocked", joinFirst(p.Blockers)}, {"at risk", joinFirst(p.AtRisk)}, {"hangs", joinFirst(p.Hangs)},
		{"warning", joinFirst(p.Warnings)}, {"note", joinFirst(p.Notes)},
	}
	if !p.Quiet() {
		cost := perHour(p.CostPerHourBefore) + " -> " + perHour(p.CostPerHourAfter)
		if p.CostPerHourMoved > 0 {
			cost += ", and " + perHour(&p.CostPerHourMoved) + " more in other pools"
		}
		rows = append(rows, row{"cost", cost})
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.text == "" })
}

func joinFirst(items []string) string {
	if len(items) > maxItems {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxItems], "; "), len(items)-maxItems)
	}
	return strings.Join(items, "; ")
}

func (p *Pool) waves() string {
	if len(p.Waves) == 0 {
		return ""
	}
	sizes := strings.Trim(strings.ReplaceAll(fmt.Sprint(p.Waves), " ", ", "), "[]")
	if p.End.IsZero() {
		return sizes + "; duration unknown"
	}
	length := max(p.End.Sub(p.Start).Round(time.Minute), time.Minute)
	return sizes + "; about " + strings.TrimSuffix(length.String(), "0s")
}

func perHour(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return fmt.Sprintf("$%.2f/h", *amount)
}

// Details returns the indented lines below the summary.
func (p *Pool) Details() string {
	var text strings.Builder
	for _, r := range p.rows() {
		fmt.Fprintf(&text, "  %-8s %s\n", r.label, oneLine(r.text))
	}
	return text.String()
}

// Markdown returns the preview for a pull request.
func (p *Pool) Markdown() string {
	text := "**" + escapeMarkdown(p.Summary()) + "**\n"
	if rows := p.rows(); len(rows) > 0 {
		text += "\n| | |\n|---|---|\n"
		for _, r := range rows {
			text += "| " + r.label + " | " + escapeMarkdown(oneLine(r.text)) + " |\n"
		}
	}
	return text
}

// oneLine replaces control characters, so that the value of a tag or annotation cannot start lines of its own or send escape codes to a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func escapeMarkdown(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>|~$&!#", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
