package preview

import (
	"slices"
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
	Nodes             *int `json:"nodes"`
	Replace           *int `json:"replace"`
	InPlace           *int `json:"inPlace"`
	Consolidate       *int `json:"consolidate"`
	Launch            *int `json:"launch"`
	NodesSettled      *int `json:"nodesSettled"`
	ConsolidateAnyway int  `json:"consolidateAnyway,omitempty"`

	CostPerHourBefore        *float64 `json:"costPerHourBefore"`
	CostPerHourSettled       *float64 `json:"costPerHourSettled"`
	CostPerHourWithoutChange *float64 `json:"costPerHourWithoutChange"`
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
		p := UnknownDeclared(pool, change.Settings, action, why)
		for _, class := range change.Classes {
			if note := movingImageNote(pool, class); note != "" && class.Name == pool.Spec.Template.Spec.NodeClassRef.Name {
				p.Notes = append(p.Notes, note)
			}
		}
		result.Pools = append(result.Pools, p)
	}
	for _, name := range change.Deleted {
		result.Pools = append(result.Pools, Unknown(name, Delete, why))
	}
	for i := range result.Pools {
		change.addRename(&result.Pools[i])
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

// totalOf adds up all pools of the fleet. A sum is unknown if any of its parts is.
func totalOf(pools []Pool) Total {
	cost := func(of func(*Pool) *float64) *float64 {
		if total := sum(pools, of); total != nil {
			return new(roundCost(*total))
		}
		return nil
	}
	return Total{
		Nodes:        sum(pools, func(p *Pool) *int { return p.Nodes }),
		Replace:      sum(pools, func(p *Pool) *int { return p.Replace }),
		InPlace:      sum(pools, func(p *Pool) *int { return p.InPlace }),
		Consolidate:  sum(pools, func(p *Pool) *int { return p.Consolidate }),
		Launch:       sum(pools, func(p *Pool) *int { return p.Launch }),
		NodesSettled: sum(pools, func(p *Pool) *int { return p.NodesSettled }),

		ConsolidateAnyway: *sum(pools, func(p *Pool) *int { return &p.ConsolidateAnyway }),

		CostPerHourBefore:        cost(func(p *Pool) *float64 { return p.CostPerHourBefore }),
		CostPerHourSettled:       cost(func(p *Pool) *float64 { return p.CostPerHourSettled }),
		CostPerHourWithoutChange: cost(func(p *Pool) *float64 { return p.CostPerHourWithoutChange }),
	}
}

func sum[T int | float64](pools []Pool, of func(*Pool) *T) *T {
	var total T
	for i := range pools {
		part := of(&pools[i])
		if part == nil {
			return nil
		}
		total += *part
	}
	return &total
}
