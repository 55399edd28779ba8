package preview

import (
	"slices"
	"strings"
)

// Result is the preview of a whole change.
type Result struct {
	// Pools are those that the change bears on, by name.
	Pools []Pool `json:"pools"`
	Total Total  `json:"total"`
	// Unknown says why the cluster could not be read.
	Unknown string `json:"unknown,omitempty"`
}

// Total is what a change would do to the whole fleet. A figure that is not known is nil, never 0.
type Total struct {
	Nodes       *int `json:"nodes"`
	Replace     *int `json:"replace"`
	InPlace     *int `json:"inPlace"`
	Consolidate *int `json:"consolidate"`
	Launch      *int `json:"launch"`

	CostPerHourBefore  *float64 `json:"costPerHourBefore"`
	CostPerHourSettled *float64 `json:"costPerHourSettled"`
}

// Unreadable returns the preview of a change to a cluster that cannot be read.
func Unreadable(change Change, cause error) Result {
	const why = "the cluster could not be read"
	result := Result{Pools: []Pool{}, Unknown: cause.Error()}
	for _, pool := range change.Pools {
		action := Update
		if slices.Contains(change.Recreated, pool.Name) {
			action = Replace
		}
		result.Pools = append(result.Pools, UnknownDeclared(pool, change.Settings, action, why))
	}
	for _, name := range change.Deleted {
		result.Pools = append(result.Pools, Unknown(name, Delete, why))
	}
	return result
}

// Pool returns the preview of the named pool, or nil if the change does not bear on it.
func (r Result) Pool(name string) *Pool {
	if at := slices.IndexFunc(r.Pools, func(p Pool) bool { return p.Name == name }); at >= 0 {
		return &r.Pools[at]
	}
	return nil
}

// Text returns the preview for a terminal.
func (r Result) Text() string {
	return r.render(func(p *Pool) string { return p.Summary() + "\n" + p.Details() })
}

// Markdown returns the preview for a pull request.
func (r Result) Markdown() string { return r.render((*Pool).Markdown) }

func (r Result) render(pool func(*Pool) string) string {
	var blocks []string
	if r.Unknown != "" {
		blocks = append(blocks, "The effect on the fleet is unknown: "+r.Unknown+"\n")
	} else if len(r.Pools) == 0 {
		blocks = append(blocks, "No pool is affected.\n")
	}
	for i := range r.Pools {
		blocks = append(blocks, pool(&r.Pools[i]))
	}
	return strings.Join(blocks, "\n")
}

func (s *simulation) total(pools []Pool) Total {
	var nodes, replace, inPlace, launch int
	var cost float64
	for _, n := range s.after.Nodes {
		if n.Claim != nil && !n.Leaving() {
			nodes++
			cost += s.currentPrices.Price(n)
		}
	}
	total := Total{Nodes: &nodes, CostPerHourBefore: new(roundCost(cost))}
	for i := range pools {
		if pools[i].Unknown != "" {
			return total
		}
		replace += *pools[i].Replace
		inPlace += *pools[i].InPlace
		launch += *pools[i].Launch
	}
	total.Replace, total.InPlace, total.Launch = &replace, &inPlace, &launch
	return total
}
