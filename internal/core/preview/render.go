package preview

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/utils/ptr"
)

// maxItems is how many reasons, blockers or workloads a line names. JSON has them all.
const maxItems = 5

// Text returns the preview for a terminal.
func (r Result) Text() string {
	return r.render(func(summary string, rows []row) string { return summary + "\n" + textRows(rows) }, oneLine)
}

// Markdown returns the preview for a pull request.
func (r Result) Markdown() string {
	return r.render(markdownBlock, func(text string) string { return escapeMarkdown(oneLine(text)) })
}

func (r Result) render(block func(summary string, rows []row) string, escape func(string) string) string {
	var blocks []string
	if r.Unknown != "" {
		blocks = append(blocks, "The effect on the fleet is unknown: "+escape(r.Unknown)+"\n")
	} else if len(r.Pools) == 0 {
		blocks = append(blocks, "No pool is affected.\n")
	}
	for i := range r.Pools {
		blocks = append(blocks, block(r.Pools[i].Summary(), r.Pools[i].rows()))
	}
	// The total of a fleet that has one pool would only repeat it.
	isWholeFleet := len(r.Pools) == 1 && ptr.Equal(r.Pools[0].Nodes, r.Total.Nodes)
	if t := &r.Total; r.Unknown == "" && len(r.Pools) > 0 && !isWholeFleet {
		cost := perHour(t.CostPerHourBefore) + " -> " + perHour(t.CostPerHourSettled) + " once settled"
		deletesPools := slices.ContainsFunc(r.Pools, func(p Pool) bool { return p.Action == Delete })
		blocks = append(blocks, block(t.summary(deletesPools), []row{{"cost", cost + withoutChange(t.CostPerHourBefore, t.CostPerHourWithoutChange)}}))
	}
	return strings.Join(blocks, "\n")
}

type row struct{ label, text string }

// rows always has the cost, so that no preview is without a body.
func (p *Pool) rows() []row {
	rows := []row{
		{"unknown", p.Unknown}, {"why", joinFirst(p.Reasons)}, {"waves", p.waves()}, {"waits", joinFirst(p.Waits)},
		{"pods", p.moves()}, {"blocked", joinFirst(p.Blockers)},
	}
	rows = slices.Concat(rows, rowEach("at risk", p.AtRisk), rowEach("hangs", p.Hangs))
	rows = append(rows, row{"warning", joinFirst(p.Warnings)})
	rows = append(rows, rowEach("note", p.Notes)...)
	rows = append(rows, row{"cost", p.cost()})
	return slices.DeleteFunc(rows, func(r row) bool { return r.text == "" })
}

// rowEach is for items that are whole sentences.
func rowEach(label string, items []string) []row {
	var rows []row
	for _, item := range items[:min(len(items), maxItems)] {
		rows = append(rows, row{label, item})
	}
	if len(items) > maxItems {
		rows = append(rows, row{label, fmt.Sprintf("and %d more", len(items)-maxItems)})
	}
	return rows
}

func (p *Pool) moves() string {
	return joinFirst(textCounts(p.PodsMovedTo).lines(func(pool string, count int) string {
		if pool == "" {
			return fmt.Sprintf("%d to nodes that are not Tenon's", count)
		}
		return fmt.Sprintf("%d to pool %s", count, pool)
	}))
}

func (p *Pool) cost() string {
	before, after, settled := perHour(p.CostPerHourBefore), perHour(p.CostPerHourAfter), perHour(p.CostPerHourSettled)
	var text string
	switch after {
	case settled:
		text = before + " -> " + after
	case before:
		text = before + " -> " + settled + " once settled"
	default:
		text = before + " -> " + after + " -> " + settled + " once settled"
	}
	if p.CostPerHourMoved > 0 {
		text += ", and " + perHour(&p.CostPerHourMoved) + " more in other pools"
	}
	return text + withoutChange(p.CostPerHourBefore, p.CostPerHourWithoutChange)
}

// withoutChange says what a cost would settle at anyway, unless it would stay as it is.
func withoutChange(before, without *float64) string {
	if without == nil || perHour(without) == perHour(before) {
		return ""
	}
	return " (" + perHour(without) + " without this change)"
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
func (p *Pool) Details() string { return textRows(p.rows()) }

// Markdown returns the preview for a pull request.
func (p *Pool) Markdown() string { return markdownBlock(p.Summary(), p.rows()) }

func textRows(rows []row) string {
	var text strings.Builder
	for _, r := range rows {
		fmt.Fprintf(&text, "  %-8s %s\n", r.label, oneLine(r.text))
	}
	return text.String()
}

func markdownBlock(summary string, rows []row) string {
	var text strings.Builder
	text.WriteString("**" + escapeMarkdown(summary) + "**\n\n| | |\n|---|---|\n")
	for _, r := range rows {
		text.WriteString("| " + r.label + " | " + escapeMarkdown(oneLine(r.text)) + " |\n")
	}
	return text.String()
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
