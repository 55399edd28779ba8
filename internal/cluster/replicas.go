package cluster

import v1 "github.com/tenon-sh/tenon/api/v1"

// Replica reports whether the pod is one of a workload's interchangeable copies, which stand in for each other when a zone fails.
func (p *Pod) Replica() bool {
	kind := p.workload.Kind
	return p.Movable() && (kind == KindDeployment || kind == KindReplicaSet || kind == KindStatefulSet)
}

// ReplicaNodes holds the nodes that run each workload's replicas.
type ReplicaNodes map[v1.Workload][]*Node

// ReplicaNodes indexes the snapshot, which takes a look at every pod.
func (s *Snapshot) ReplicaNodes() ReplicaNodes {
	all := ReplicaNodes{}
	for _, n := range s.Nodes {
		var last v1.Workload
		for _, p := range n.Pods {
			if p.Replica() && p.workload != last {
				last = p.workload
				all[last] = append(all[last], n)
			}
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
