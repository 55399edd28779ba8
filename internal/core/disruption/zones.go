package disruption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	// spreadMarginPercent is how much more a pool may cost to keep its workloads in more than one zone. It
	// buys a pool of more than ten nodes a spare one, and does not make a small pool pay for twice what it needs.
	spreadMarginPercent = 10
	// spreadBonus is the least that kube-scheduler's default spread adds to the score of a node outside
	// the zone that has all of a pod's replicas. A node that is empty scores 2, and one that is full 0.
	spreadBonus = 0.6
)

// withinSpreadMargin reports whether a pool may cost the first price where one zone would do for the second.
func withinSpreadMargin(spread, confined float64) bool {
	return spread <= confined*(1+spreadMarginPercent/100.0)+priceRounding
}

// arrival is a replica that has moved to a seat.
type arrival struct {
	seat *seat
	zone string
}

// spanOf returns the zones of the workload's replicas, as the rehearsal has moved them so far.
func (r *rehearsal) spanOf(w v1.Workload) (span cluster.ZoneSpan) {
	for _, a := range r.arrivals[w] {
		if !a.seat.left {
			span.Add(a.zone)
		}
		if span.Several() {
			return span
		}
	}
	for _, n := range r.replicaNodes().Of(w) {
		if span.Several() {
			break
		}
		if st := r.seatOf[n]; !st.left {
			span.Add(st.zone)
		}
	}
	return span
}

// shunnedZone returns the zone that has all other replicas of the pod's workload, which kube-scheduler's
// default spread steers it away from, or "". A pod that declares any spread gets no default.
func (r *rehearsal) shunnedZone(pod *cluster.Pod) string {
	if !pod.Replica() || len(pod.Spec.TopologySpreadConstraints) > 0 {
		return ""
	}
	span := r.spanOf(pod.Workload())
	return span.Only()
}

// spreadOut returns those of the pods' workloads that are in several zones.
func (r *rehearsal) spreadOut(pods []mover) []v1.Workload {
	var workloads []v1.Workload
	for _, m := range pods {
		if w := m.pod.Workload(); m.pod.Replica() && !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	return slices.DeleteFunc(workloads, r.confined)
}

func (r *rehearsal) confined(w v1.Workload) bool {
	span := r.spanOf(w)
	return !span.Several()
}

// landingZone returns the zone of the seat, unless the pod has constraints that a rehearsal ignores. Then it returns the plan's.
func landingZone(pod *cluster.Pod, st *seat, plan *scheduler.Plan) string {
	binding := func(t cluster.TopologyTerm) bool {
		return t.Kind != cluster.Spread || t.TopologyKey != corev1.LabelHostname
	}
	joined := st.node != nil && st.node.Ready()
	if len(pod.VolumeClaims) == 0 && !slices.ContainsFunc(pod.TopologyTerms, binding) && (!joined || admits(st.node, pod)) {
		return st.zone
	}
	for _, placed := range plan.Placed {
		if placed.Pod == pod {
			return placed.Node.Zone()
		}
	}
	for i := range plan.Nodes {
		if slices.Contains(plan.Nodes[i].Pods, pod) {
			return plan.Nodes[i].Zone
		}
	}
	return st.zone
}

// spreadPolicy says whether a search may leave a workload in one zone.
type spreadPolicy int

const (
	// spreadUnpriced lasts until the question first comes up.
	spreadUnpriced spreadPolicy = iota
	spreadKept
	// spreadTooDear lets one action confine workloads. The next pass works out the price anew.
	spreadTooDear
	spreadIgnored
)

// spreadHold returns a hold if the workload has to stay in several zones.
func (s *search) spreadHold(w v1.Workload) *Blocker {
	if s.spread == spreadUnpriced {
		s.spread = s.priceSpread()
	}
	if s.spread != spreadKept {
		return nil
	}
	return holdf(HeldBySpread, "without it %s would run in one zone only, and that saves pool %s no more than %d%%", w, s.pool.Name, spreadMarginPercent)
}

// priceSpread compares the pool's cost after all consolidation that keeps workloads apart with its cost after all that need not.
// One action's saving would not tell: another may save as much, and many small ones add up.
func (s *search) priceSpread() spreadPolicy {
	confined := s.priceAfter(spreadIgnored)
	if withinSpreadMargin(s.fleetPrice, confined) || withinSpreadMargin(s.priceAfter(spreadKept), confined) {
		return spreadKept
	}
	return spreadTooDear
}

// priceAfter runs the whole search on a copy, without waiting for budgets, and returns what the pool would then cost.
func (s *search) priceAfter(policy spreadPolicy) float64 {
	a, p, trial := *s.arbiter, *s.pool, *s
	a.planned, a.taken = nil, sets.New[*cluster.Node]()
	p.reserve = nil
	trial.arbiter, trial.pool = &a, &p
	trial.ahead, trial.spread, trial.candidates = true, policy, nil
	for _, c := range s.candidates {
		fresh := *c
		fresh.done = false
		trial.candidates = append(trial.candidates, &fresh)
	}
	price := s.fleetPrice
	for action := range trial.actions() {
		price -= action.Saving
	}
	return price
}

// affordsSpread reports whether the node's price is within the margin of what its pool would cost without it.
func (p *Planner) affordsSpread(n *cluster.Node) bool {
	var price float64
	for _, other := range p.snapshot.NodesOf(n.Pool()) {
		if !other.Leaving() {
			price += p.Price(other)
		}
	}
	return withinSpreadMargin(price, price-p.Price(n))
}
