package termination

import (
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	// deletionWait is how long a deletion waits to see whether others follow. It allows for
	// deletion timestamps being rounded down to the second.
	deletionWait = 3 * time.Second
	// deletionWindow is how close in time deletions must be to count as one bulk deletion. kubectl deletes objects one by one.
	deletionWindow = 10 * time.Second
)

// deletion records when someone deleted the claim or the Node of a node in service. That is a node that runs
// pods or is ready to, and is not being forced out for another reason. See Snapshot.DeletedAt.
type deletion struct {
	node *cluster.Node
	at   time.Time
}

// deletions holds what is needed to tell a single deletion from a bulk deletion.
type deletions struct {
	all []deletion
	// claimCount counts all the cluster's claims, deleted or not.
	claimCount int
	// adopting is true while a node awaits adoption, and adoptedAt is when the last one was adopted.
	adopting  bool
	adoptedAt time.Time
}

func deletionsOf(s *cluster.Snapshot) deletions {
	var ds deletions
	for _, n := range s.Nodes {
		if n.Claim == nil {
			// A deleted Node may be one whose removal the cache has yet to show.
			if n.AwaitsAdoption() && !n.Leaving() {
				ds.adopting = true
			}
			continue
		}
		ds.claimCount++
		if at := s.DeletedAt(n); !at.IsZero() {
			ds.all = append(ds.all, deletion{n, at})
		}
		if n.Claim.Annotations[v1.AnnotationAdopts] != "" && n.Created().After(ds.adoptedAt) {
			ds.adoptedAt = n.Created()
		}
	}
	return ds
}

// decideAt returns when to respond to a deletion made at this time: deletionWait after the last one that follows it
// within deletionWindow. So the deletions of one command are judged together.
func (ds deletions) decideAt(at time.Time) time.Time {
	last := at
	for _, d := range ds.all {
		if d.at.After(last) && d.at.Sub(at) <= deletionWindow {
			last = d.at
		}
	}
	return last.Add(deletionWait)
}

// isBulk reports whether a deletion at this time is one of several that have hit one pool, one workload or
// the whole cluster. Deletions that have only their time in common are taken to be those of different people.
func (ds deletions) isBulk(at time.Time) bool {
	// The other claims of a bulk deletion may be gone already, in which case only their nodes' adoption shows it.
	if ds.adopting || ds.adoptedAt.After(at) {
		return true
	}
	near := slices.DeleteFunc(slices.Clone(ds.all), func(d deletion) bool { return d.at.Sub(at).Abs() > deletionWindow })
	if len(near) > 1 && len(near) == ds.claimCount {
		return true
	}
	pools := map[string]bool{}
	workloads := map[v1.Workload]*cluster.Node{}
	for _, d := range near {
		if pools[d.node.Pool()] {
			return true
		}
		pools[d.node.Pool()] = true
		for _, pod := range d.node.MovablePods() {
			if other := workloads[pod.Workload()]; other != nil && other != d.node {
				return true
			}
			workloads[pod.Workload()] = d.node
		}
	}
	return false
}
