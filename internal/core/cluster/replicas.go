package cluster

import (
	"slices"
	"unique"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Replica reports whether the pod is one of a workload's interchangeable copies, which cover for each other when a
// zone fails.
func (p *Pod) Replica() bool { return p.Movable() && keepsReplicas(p.workload.Kind) }

// keepsReplicas reports whether a workload of the kind keeps a number of pods running from one template.
func keepsReplicas(kind string) bool {
	return kind == KindDeployment || kind == KindReplicaSet || kind == KindStatefulSet
}

// replicatedAmong returns the workloads that have a replica among the pods. Handles make the index of a large cluster cheap to build.
func replicatedAmong(pods []*Pod) []unique.Handle[v1.Workload] {
	var workloads []unique.Handle[v1.Workload]
	for _, p := range pods {
		if !p.Replica() {
			continue
		}
		if w := unique.Make(p.workload); !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

// ReplicaNodes holds the nodes that run each workload's replicas.
type ReplicaNodes map[unique.Handle[v1.Workload]][]*Node

// Of returns the nodes that run the workload's replicas.
func (r ReplicaNodes) Of(w v1.Workload) []*Node { return r[unique.Make(w)] }

// ReplicaNodes indexes the snapshot's nodes by the workloads whose replicas they run.
func (s *Snapshot) ReplicaNodes() ReplicaNodes {
	all := ReplicaNodes{}
	for _, n := range s.Nodes {
		for _, w := range n.replicated {
			all[w] = append(all[w], n)
		}
	}
	return all
}

// ZoneSpan tells whether some replicas are in no zone, in one, or in several. The zero value is in none.
type ZoneSpan struct {
	zone    string
	several bool
}

// Add counts a replica in the zone. An unknown zone adds nothing.
func (s *ZoneSpan) Add(zone string) {
	if s.zone == "" {
		s.zone = zone
	}
	if zone != "" && zone != s.zone {
		s.several = true
	}
}

// Several reports whether the replicas are in more than one zone.
func (s *ZoneSpan) Several() bool { return s.several }

// Only returns the zone that has all replicas, or "".
func (s *ZoneSpan) Only() string {
	if s.several {
		return ""
	}
	return s.zone
}
