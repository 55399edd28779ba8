package disruption

import (
	"cmp"
	"math"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// rehearsal foresees where kube-scheduler will put evicted pods. It knows nothing of a plan, and
// spreads each pod to the emptiest node as it comes. So a plan that fits on paper can leave a large
// pod without room; a node is launched for it, found to be spare, removed, and so on for ever.
// A rehearsal therefore replays each plan that way, in the worst order that Handovers allows. It looks
// only at CPU, memory, pod slots and the zones of replicas, and has the plan vouch for every other constraint.
type rehearsal struct {
	seats    []*seat
	seatOf   map[*cluster.Node]*seat
	pdbs     *drain.Budgets
	snapshot *cluster.Snapshot
	// replicaNodes says where each workload's replicas run, and arrivals where they have moved.
	replicaNodes func() cluster.ReplicaNodes
	arrivals     map[v1.Workload][]arrival
}

// landing is the result of a replay.
type landing struct {
	// all is true if every pod found room.
	all bool
	// confined are the workloads that were in several zones, and end up in one.
	confined []v1.Workload
}

// size is CPU, memory and pod slots.
type size [3]float64

func sizeOf(r cluster.Resources) size {
	return size{float64(r.CPU), float64(r.Memory), float64(r.Pods)}
}

func (s *size) add(o size, times float64) {
	for i := range s {
		s[i] += times * o[i]
	}
}

func (s size) bulk() float64 { return s[0] + s[1]/bytesPerMilliCPU }

// mover is a pod that has to find room.
type mover struct {
	size
	pod *cluster.Pod
	// late ones may come after smaller pods.
	late bool
}

// seat is a node in a rehearsal.
type seat struct {
	// node is nil for one that is only planned.
	node              *cluster.Node
	pool, zone        string
	allocatable, free size
	// closed seats take no pods, and guests are the pods that have moved to an open one.
	closed bool
	guests []mover
	// left is true once its pods have moved away.
	left bool
	// own are its movable pods. They are worked out on first need.
	own []mover
}

func newRehearsal(s *cluster.Snapshot, replicaNodes func() cluster.ReplicaNodes) *rehearsal {
	r := &rehearsal{
		snapshot: s, seatOf: make(map[*cluster.Node]*seat, len(s.Nodes)), pdbs: drain.NewBudgets(s.DisruptionBudgets),
		replicaNodes: replicaNodes, arrivals: map[v1.Workload][]arrival{},
	}
	var underWay []mover
	for _, n := range s.Nodes {
		allocatable := sizeOf(n.Allocatable())
		st := &seat{node: n, pool: n.Pool(), zone: n.Zone(), allocatable: allocatable, free: allocatable, left: n.Leaving()}
		st.closed = n.Leaving() || n.IsDisruptionCandidate() || n.ClosedToJobs() || n.Initialized() && (!n.Ready() || n.Cordoned())
		st.free.add(sizeOf(n.Requested), -1)
		r.seats, r.seatOf[n] = append(r.seats, st), st
		if n.Leaving() {
			underWay = append(underWay, r.moversOf(n)...)
		}
	}
	for _, pod := range inOrder(underWay) {
		if st := roomiest(r.seats, pod.size, r.shunnedZone(pod.pod)); st != nil {
			r.take(st, pod, &scheduler.Plan{})
		}
	}
	return r
}

func (r *rehearsal) moversOf(n *cluster.Node) []mover {
	st := r.seatOf[n]
	if st.own != nil {
		return st.own
	}
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	moving := map[v1.Workload]int{}
	for _, p := range n.Movable() {
		// Only a ReplicaSet starts a successor at once, and a budget or an allowance lets only so many go together.
		late := replicaSetOf(p) == "" || strings.HasPrefix(p.Spec.PriorityClassName, "system-")
		budgets := r.pdbs.Matching(p.Pod)
		for _, pdb := range budgets {
			spent[pdb]++
			late = late || spent[pdb] > pdb.Status.DisruptionsAllowed
		}
		if w := p.Workload(); len(budgets) == 0 && w.Kind == cluster.KindDeployment {
			moving[w]++
			late = late || moving[w] > move.Allowance(r.snapshot, w, 0)
		}
		st.own = append(st.own, mover{sizeOf(p.Requests), p, late})
	}
	return st.own
}

// inOrder sorts pods from large to small, but those that move together from small to large, and the late ones likewise at the end.
func inOrder(pods []mover) []mover {
	slices.SortFunc(pods, func(a, b mover) int { return cmp.Or(compareBools(a.late, b.late), cmp.Compare(b.bulk(), a.bulk())) })
	for rest := pods; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(p mover) bool { return !rest[0].late && (p.late || p.bulk() < alike*rest[0].bulk()) })
		if end < 0 {
			end = len(rest)
		}
		slices.Reverse(rest[:end])
		rest = rest[end:]
	}
	return pods
}

func (r *rehearsal) take(st *seat, m mover, plan *scheduler.Plan) {
	st.free.add(m.size, -1)
	st.guests = append(st.guests, m)
	w := m.pod.Workload()
	r.arrivals[w] = append(r.arrivals[w], arrival{st, landingZone(m.pod, st, plan)})
}

// giveBack undoes the last take, which was the seat's.
func (r *rehearsal) giveBack(st *seat) {
	m := st.guests[len(st.guests)-1]
	st.free.add(m.size, 1)
	st.guests = st.guests[:len(st.guests)-1]
	w := m.pod.Workload()
	r.arrivals[w] = r.arrivals[w][:len(r.arrivals[w])-1]
}

// roomiest scores as kube-scheduler's LeastAllocated and BalancedAllocation do together.
// Its default spread favours the seats outside shunnedZone, where that is set.
func roomiest(seats []*seat, pod size, shunnedZone string) *seat {
	var best *seat
	bestScore := -1.0
	for _, s := range seats {
		if s.closed || s.free[0] < pod[0] || s.free[1] < pod[1] || s.free[2] < pod[2] {
			continue
		}
		cpu, memory := (s.free[0]-pod[0])/s.allocatable[0], (s.free[1]-pod[1])/s.allocatable[1]
		score := cpu + memory - math.Abs(cpu-memory)
		if shunnedZone != "" && s.zone != shunnedZone {
			score += spreadBonus
		}
		if score > bestScore {
			best, bestScore = s, score
		}
	}
	return best
}

// replay moves the pods of the nodes.
func (r *rehearsal) replay(nodes []*cluster.Node, plan *scheduler.Plan) (undo func(), _ landing) {
	var pods []mover
	var closed, taken []*seat
	pools := []string{nodes[0].Pool()}
	for _, n := range nodes {
		st := r.seatOf[n]
		pods = append(append(pods, r.moversOf(n)...), st.guests...)
		if !st.closed {
			st.closed, closed = true, append(closed, st)
		}
	}
	spread := r.spreadOut(pods)
	for _, n := range nodes {
		r.seatOf[n].left = true
	}
	for _, p := range plan.Placed {
		if !slices.Contains(pools, p.Node.Pool()) {
			pools = append(pools, p.Node.Pool())
		}
	}
	existing := len(r.seats)
	seats := slices.DeleteFunc(slices.Clone(r.seats), func(s *seat) bool { return s.closed || !slices.Contains(pools, s.pool) })
	for i := range plan.Nodes {
		r.seats = append(r.seats, newSeat(&plan.Nodes[i]))
	}
	seats = append(seats, r.seats[existing:]...)
	undo = func() {
		for _, st := range slices.Backward(taken) {
			r.giveBack(st)
		}
		for _, st := range closed {
			st.closed = false
		}
		for _, n := range nodes {
			r.seatOf[n].left = n.Leaving()
		}
		r.seats = r.seats[:existing]
	}
	for _, pod := range inOrder(pods) {
		st := roomiest(seats, pod.size, r.shunnedZone(pod.pod))
		if st == nil {
			return undo, landing{}
		}
		r.take(st, pod, plan)
		taken = append(taken, st)
	}
	return undo, landing{all: true, confined: slices.DeleteFunc(spread, func(w v1.Workload) bool { return !r.confined(w) })}
}

func newSeat(planned *scheduler.NewNode) *seat {
	allocatable := sizeOf(cluster.NewResources(planned.Type.Allocatable))
	s := &seat{pool: planned.Spec.NodePool, zone: planned.Zone, allocatable: allocatable, free: allocatable}
	// What the claim requests beyond its pods is its DaemonSets'.
	s.free.add(sizeOf(cluster.NewResources(planned.Spec.Requests)), -1)
	for _, p := range planned.Pods {
		s.free.add(sizeOf(p.Requests), 1)
	}
	return s
}
