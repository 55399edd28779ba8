package termination

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// deletionWait is how long a deletion waits to see whether others follow. Its time is rounded down to the second.
	deletionWait = 3 * time.Second
	// deletionWindow is how close in time deletions must be to count as one act.
	deletionWindow = 10 * time.Second
)

// deletion is that of the claim or the Node of a node in service.
type deletion struct {
	*cluster.Node
	at time.Time
}

// deletions tells a node that was deleted by itself from those that were deleted together.
type deletions struct {
	all []deletion
	// claims counts the cluster's claims.
	claims int
	// adopting is true while a node awaits adoption, and adoptedAt is when the last one was adopted.
	adopting  bool
	adoptedAt time.Time
}

func deletionsOf(s *cluster.Snapshot) deletions {
	var ds deletions
	for _, n := range s.Nodes {
		if n.Claim == nil {
			// A deleted Node may be one whose removal the cache has yet to show.
			ds.adopting = ds.adopting || n.AwaitsAdoption() && !n.Leaving()
			continue
		}
		ds.claims++
		if at := s.DeletedAt(n); !at.IsZero() {
			ds.all = append(ds.all, deletion{n, at})
		}
		if n.Claim.Annotations[v1.AnnotationAdopts] != "" && n.Created().After(ds.adoptedAt) {
			ds.adoptedAt = n.Created()
		}
	}
	return ds
}

// judgedAt returns when a deletion at this time has waited for those that follow it, so that all are judged at once.
func (ds deletions) judgedAt(at time.Time) time.Time {
	last := at
	for _, d := range ds.all {
		if d.at.After(last) && d.at.Sub(at) <= deletionWindow {
			last = d.at
		}
	}
	return last.Add(deletionWait)
}

// together reports whether a deletion at this time is one of several that a pool, a workload or the whole
// cluster has suffered at once. Deletions that have only their time in common are those of different people.
func (ds deletions) together(at time.Time) bool {
	// The other claims have been released already.
	if ds.adopting || ds.adoptedAt.After(at) {
		return true
	}
	near := slices.DeleteFunc(slices.Clone(ds.all), func(d deletion) bool { return d.at.Sub(at).Abs() > deletionWindow })
	if len(near) > 1 && len(near) == ds.claims {
		return true
	}
	pools, workloads := map[string]bool{}, map[v1.Workload]*cluster.Node{}
	for _, d := range near {
		if pools[d.Pool()] {
			return true
		}
		pools[d.Pool()] = true
		for _, pod := range d.Movable() {
			if other := workloads[pod.Workload()]; other != nil && other != d.Node {
				return true
			}
			workloads[pod.Workload()] = d.Node
		}
	}
	return false
}
