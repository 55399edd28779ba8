package preview

import (
	"fmt"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/tenon-sh/tenon/internal/core/format"
)

// Summary returns the preview's first line.
func (p *Pool) Summary() string {
	text := p.describeNodes()
	if len(p.Hangs) > 0 {
		text += ", but the change would never finish"
	}
	return fmt.Sprintf("Pool %q: %s.", p.Name, text)
}

func (p *Pool) describeNodes() string {
	if p.Replace == nil {
		return "the effect on its nodes is unknown"
	}
	drained := "it has no nodes to drain"
	if *p.Nodes > 0 {
		drained = fmt.Sprintf("its %s will be drained and terminated", format.Count(*p.Nodes, "node"))
	}
	switch {
	case p.RenamedTo != "":
		return fmt.Sprintf("it is renamed to %q; %s", p.RenamedTo, drained)
	case p.RenamedFrom != "":
		return fmt.Sprintf("it is the new name of %q; %s", p.RenamedFrom, p.describeEmpty())
	case p.Action == Delete:
		return drained
	case p.Action == Replace:
		return "it is deleted and then created again; " + drained
	case *p.Nodes == 0:
		return p.describeEmpty()
	}
	return describeCounts(*p.Nodes, *p.Replace, p.Consolidate, p.InPlace, p.launched(), p.ConsolidateAnyway)
}

// launched counts the nodes that the pool gains for minNodes or pending pods, or else for the pods of other pools.
func (p *Pool) launched() *int {
	if p.Action == None && p.NodesSettled != nil && p.Launch != nil {
		return new(max(*p.Launch, *p.NodesSettled-*p.Nodes))
	}
	return p.Launch
}

// describeEmpty is for a pool that has no nodes.
func (p *Pool) describeEmpty() string {
	switch launched := max(ptr.Deref(p.Launch, 0), ptr.Deref(p.NodesSettled, 0)); {
	case launched > 0:
		return format.Count(launched, "node") + " will be launched"
	case p.Action == Create && p.NodesSettled != nil:
		return "no node will be launched until pods need one"
	}
	return "it has no nodes, so none will be replaced"
}

// describeCounts says that no node will be replaced only if that is known of consolidation too.
func describeCounts(nodes, replace int, consolidate, inPlace, launch *int, anyway int) string {
	all := format.Count(nodes, "node")
	consolidated := ptr.Deref(consolidate, 0)
	var parts []string
	switch {
	case replace == 0 && consolidated > 0:
		parts = append(parts, fmt.Sprintf("%d of %s will be replaced or removed by consolidation", consolidated, all))
	case replace == 0 && (consolidate == nil || anyway > 0):
		parts = append(parts, fmt.Sprintf("0 of %s will drift", all))
	default:
		parts = append(parts, fmt.Sprintf("%d of %s will be replaced", replace, all))
	}
	if replace > 0 && consolidated > 0 {
		parts = append(parts, fmt.Sprintf("%d consolidated", consolidated))
	}
	if n := ptr.Deref(inPlace, 0); n > 0 {
		parts = append(parts, fmt.Sprintf("%d updated in place", n))
	}
	if n := ptr.Deref(launch, 0); n > 0 {
		parts = append(parts, fmt.Sprintf("%d launched", n))
	}
	text := joinWithAnd(parts)
	if inPlace == nil {
		text += "; updates in place are unknown"
	}
	if consolidate == nil {
		text += "; consolidation is unknown"
	}
	if anyway > 0 {
		text += fmt.Sprintf("; %d will be consolidated with or without this change", anyway)
	}
	return text
}

func joinWithAnd(parts []string) string {
	last := len(parts) - 1
	if last == 0 {
		return parts[0]
	}
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}

// summary returns the first line of the fleet's total.
func (t *Total) summary(deletesPools bool) string {
	switch {
	case t.Replace == nil:
		return "Total: the effect on the fleet's nodes is unknown."
	case *t.Nodes == 0 && t.NodesSettled != nil:
		return fmt.Sprintf("Total: %s will be launched.", format.Count(*t.NodesSettled, "node"))
	case *t.Nodes == 0:
		return "Total: the fleet has no nodes, so none will be replaced."
	}
	counts := describeCounts(*t.Nodes, *t.Replace, t.Consolidate, t.InPlace, t.Launch, t.ConsolidateAnyway)
	if deletesPools && *t.Replace > 0 {
		counts = strings.Replace(counts, "replaced", "removed or replaced", 1)
	}
	return "Total: " + counts + "."
}
