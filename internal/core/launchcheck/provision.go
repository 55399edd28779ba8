package launchcheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Provisioning is the controller's whole decision on what to launch.
type Provisioning struct {
	Plan scheduler.Plan
	// Held are the pods whose nodes are left out of the plan until their pool's nodes have been counted.
	Held []scheduler.Pending
}

// Provision is the one decision that the controller acts on and that tenon explain reports. It plans with what the
// newest nodes show, and so changes the snapshot's pools. extra, if set, is a pending pod to place even if no scheduler has tried it.
func Provision(s *cluster.Snapshot, now time.Time, extra *cluster.Pod) Provisioning {
	NewChecker(s, now).Apply()
	p := Provisioning{Plan: scheduler.Explain(s, extra, now)}
	// A pool with nodes that await adoption could pass its limits unnoticed.
	undercounted := s.UndercountedPools()
	held := func(n scheduler.NewNode) bool { return undercounted.Has(n.Spec.NodePool) }
	for _, n := range p.Plan.Nodes {
		if !held(n) {
			continue
		}
		reason := fmt.Sprintf("pool %s launches nothing until its nodes that were deleted, or have lost their claims, are accounted for", n.Spec.NodePool)
		for _, pod := range n.Pods {
			p.Held = append(p.Held, scheduler.Pending{Pod: pod, Reason: reason, Temporary: true})
		}
	}
	p.Plan.Nodes = slices.DeleteFunc(p.Plan.Nodes, held)
	return p
}
