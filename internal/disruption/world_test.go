package disruption

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/catalog"
	"github.com/tenon-sh/tenon/internal/cluster"
	ct "github.com/tenon-sh/tenon/internal/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/scheduler"
)

// world plays a cluster forward on a fake clock. The decisions are the real ones. Around them it
// stands in for EC2, the executor and kube-scheduler, which like the real one knows nothing of any
// plan: it takes evicted pods in any order and puts each on the least allocated node.
type world struct {
	mirror *cluster.Mirror
	types  []*catalog.InstanceType
	random *rand.Rand
	now    time.Time
	ledger Ledger
	serial int
	// handovers is the executor's.
	handovers Handovers
	// outdated names the claims that are nominated as drifted.
	outdated map[string]bool
	// anyOffering makes EC2 take any of a claim's choices, instead of the cheapest.
	anyOffering bool
	// onStart and onDrain see each action as it is chosen, and as its pods are about to be evicted.
	onStart func(*cluster.Snapshot, Action)
	onDrain func(*cluster.Snapshot, []*cluster.Node)

	moves              map[string]int
	evictions, actions int
	abandoned          int
}

func newWorld(seed uint64, types []*catalog.InstanceType, pools ...*v1.NodePool) *world {
	w := &world{
		mirror: cluster.NewMirror(), types: types, random: rand.New(rand.NewPCG(seed, 0)), now: ct.Now(),
		outdated: map[string]bool{}, moves: map[string]int{},
		onStart: func(*cluster.Snapshot, Action) {}, onDrain: func(*cluster.Snapshot, []*cluster.Node) {},
	}
	for _, pool := range pools {
		w.mirror.Set(pool)
		w.mirror.Set(ct.Revision(pool, 1))
	}
	return w
}

func (w *world) snapshot() *cluster.Snapshot {
	s := w.mirror.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return w.types })
	s.KubernetesVersion = "1.37"
	return s
}

func (w *world) name(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s-%05d", prefix, w.serial)
}

// populate launches nodes for the pods, and binds them as planned.
func (w *world) populate(pods []*corev1.Pod) {
	for _, p := range pods {
		w.mirror.Set(p)
	}
	s := w.snapshot()
	for _, planned := range scheduler.Provision(s, w.now).Nodes {
		claim := w.claim(planned.Spec)
		w.boot(s, claim)
		for _, p := range planned.Pods {
			w.bind(p, claim.Name)
		}
	}
}

func (w *world) claim(spec v1.NodeClaimSpec) *v1.NodeClaim {
	name := w.name(spec.NodePool)
	claim := &v1.NodeClaim{Spec: spec, ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.now)}}
	w.mirror.Set(claim)
	return claim
}

func (w *world) boot(s *cluster.Snapshot, claim *v1.NodeClaim) {
	type choice struct {
		name string
		catalog.Offering
	}
	var choices []choice
	for _, t := range w.types {
		if !slices.Contains(claim.Spec.InstanceTypes, t.Shape.Name) {
			continue
		}
		for _, o := range t.Offerings {
			if slices.Contains(claim.Spec.Zones, o.Zone) && slices.Contains(claim.Spec.CapacityTypes, o.CapacityType) {
				choices = append(choices, choice{t.Shape.Name, o})
			}
		}
	}
	w.random.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	chosen := choices[0]
	if !w.anyOffering {
		chosen = slices.MinFunc(choices, func(x, y choice) int { return cmp.Compare(x.Price, y.Price) })
	}
	claim, builder := claim.DeepCopy(), ct.New(w.types...)
	builder.Launch(claim, chosen.name, chosen.Zone, chosen.CapacityType)
	node := builder.Join(claim, s.Pool(claim.Spec.NodePool).NodePool).Node
	if len(claim.Spec.Replaces) > 0 {
		cluster.ReservedByCordon.Apply(node)
	}
	w.mirror.Set(node)
	meta.FindStatusCondition(claim.Status.Conditions, v1.ConditionInitialized).LastTransitionTime = metav1.NewTime(w.now)
	w.mirror.Set(claim)
}

func (w *world) bind(p *cluster.Pod, node string) {
	bound := ct.Bind(p.DeepCopy(), node)
	bound.Status.StartTime = &metav1.Time{Time: w.now}
	w.mirror.Set(bound)
}

func (w *world) editClaim(n *cluster.Node, edit func(*v1.NodeClaimStatus)) {
	claim := n.Claim.DeepCopy()
	edit(&claim.Status)
	w.mirror.Set(claim)
}

func (w *world) editNode(n *cluster.Node, edit func(*corev1.Node)) {
	node := n.Node.DeepCopy()
	edit(node)
	w.mirror.Set(node)
}

func (w *world) removePod(s *cluster.Snapshot, p *cluster.Pod) {
	w.mirror.Delete(p.Pod)
	if n := s.Node(p.Spec.NodeName); n != nil {
		w.editClaim(n, func(status *v1.NodeClaimStatus) { status.LastPodLeftAt = &metav1.Time{Time: w.now} })
	}
}

// evict replaces pods by pending ones of the same names.
func (w *world) evict(pods []*cluster.Pod) {
	for _, p := range pods {
		w.mirror.Delete(p.Pod)
		again := p.DeepCopy()
		again.UID, again.Spec.NodeName, again.Status = types.UID(w.name("pod")), "", ct.Pod("", "0").Status
		w.mirror.Set(again)
		w.moves[p.Key()]++
		w.evictions++
	}
}

// step lets time pass, and gives each part of the cluster one turn. It reports whether any had work.
func (w *world) step(elapsed time.Duration) bool {
	w.now = w.now.Add(elapsed)
	busy, s := false, w.snapshot()
	for _, n := range s.Nodes {
		busy = busy || n.Leaving() || n.Node == nil
		switch {
		case n.Leaving() && !n.Claim.Status.Departure.Tentative() && (!n.Claim.Status.Departure.Reason.Voluntary() || len(n.Movable()) == 0):
			w.evict(n.Movable())
			w.mirror.Delete(n.Claim)
			if n.Node != nil {
				w.mirror.Delete(n.Node)
			}
		case n.Node == nil:
			w.boot(s, n.Claim)
		}
	}
	w.execute()
	if w.schedule() > 0 || w.snapshot().Pools[0].Spec.MinNodes > 0 {
		for _, planned := range scheduler.Provision(w.snapshot(), w.now).Nodes {
			w.claim(planned.Spec)
			busy = true
		}
	}
	return w.arbitrate() || busy
}

// execute lets the actions take their turns, for as long as any can go on without time passing.
func (w *world) execute() {
	for w.schedule(); w.handOver(); {
		w.schedule()
	}
}

// handOver is one pass of the executor. It reports whether that changed anything.
func (w *world) handOver() bool {
	s, actions := w.snapshot(), map[string][]*cluster.Node{}
	steering := w.handovers.Step(s, (*cluster.Node).Movable, sync.OnceValue(func() scheduler.Plan { return scheduler.Provision(s, w.now) }), w.now)
	for n, reservation := range steering.Reservations {
		w.editNode(n, reservation.Apply)
	}
	for _, n := range s.Nodes {
		if d := n.Claim.Status.Departure; d != nil && d.Reason.Voluntary() && (d.Tentative() || len(n.Movable()) > 0) && steering.Waiting[d.Action] == "" {
			actions[d.Action] = append(actions[d.Action], n)
		}
	}
	changed, rechecker := len(steering.Reservations) > 0, NewRechecker(s, w.now)
	for _, id := range slices.Sorted(maps.Keys(actions)) {
		if nodes := actions[id]; nodes[0].Claim.Status.Departure.Tentative() {
			w.commit(s, nodes, rechecker.Recheck(nodes))
			changed = true
			continue
		}
		for _, n := range actions[id] {
			pods := slices.DeleteFunc(n.Movable(), func(p *cluster.Pod) bool { return steering.Defers(id, p) })
			w.evict(pods)
			changed = changed || len(pods) > 0
		}
	}
	return changed
}

func (w *world) commit(s *cluster.Snapshot, nodes []*cluster.Node, blocker *v1.Blocker) {
	if blocker == nil {
		w.onDrain(s, nodes)
	} else {
		w.abandoned++
	}
	for _, n := range nodes {
		w.editClaim(n, func(status *v1.NodeClaimStatus) {
			if status.Departure.Phase = v1.PhaseDraining; blocker != nil {
				status.Abandoned = &v1.Abandonment{Reason: status.Departure.Reason, Cause: blocker.Reason, RetryAt: metav1.NewTime(w.now.Add(time.Minute))}
				status.Departure = nil
			}
		})
	}
}

// schedule binds pending pods, and returns how many found no node.
func (w *world) schedule() (unplaced int) {
	s := w.snapshot()
	if len(s.Pending) == 0 {
		return 0
	}
	type host struct {
		*cluster.Node
		free   cluster.Resources
		marked bool
	}
	var hosts []*host
	for _, n := range s.Nodes {
		if n.Ready() && !n.Node.Spec.Unschedulable && (!n.Leaving() || awaitsReplacement(s, n)) {
			h := &host{n, n.Allocatable(), n.Marked() || n.Reservation() == cluster.ReservedByTaint}
			h.free.Add(&n.Requested, -1)
			hosts = append(hosts, h)
		}
	}
	pending := slices.Clone(s.Pending)
	w.random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	for _, p := range pending {
		var best *host
		bestScore, selector := -1.0, labels.SelectorFromValidatedSet(p.Spec.NodeSelector)
		for _, h := range hosts {
			if !h.free.Holds(&p.Requests) || !selector.Matches(labels.Set(h.Labels())) {
				continue
			}
			// The default plugins: TaintToleration with weight 3, and LeastAllocated and BalancedAllocation with 1.
			cpu := float64(h.free.CPU-p.Requests.CPU) / float64(h.Allocatable().CPU)
			memory := float64(h.free.Memory-p.Requests.Memory) / float64(h.Allocatable().Memory)
			score := (cpu+memory)/2 + 1 - max(cpu-memory, memory-cpu)/2
			if !h.marked {
				score += 3
			}
			if score > bestScore {
				best, bestScore = h, score
			}
		}
		if best == nil {
			unplaced++
			continue
		}
		best.free.Add(&p.Requests, -1)
		w.bind(p, best.Name())
	}
	return unplaced
}

// awaitsReplacement is true for as long as the executor leaves a chosen node open to pods.
func awaitsReplacement(s *cluster.Snapshot, n *cluster.Node) bool {
	d := n.Claim.Status.Departure
	return d.Tentative() && slices.ContainsFunc(d.Replacements, func(name string) bool { return s.Node(name) != nil && !s.Node(name).Initialized() })
}

func (w *world) arbitrate() bool {
	s := w.snapshot()
	in := Input{Ledger: w.ledger}
	for _, n := range s.Nodes {
		if w.outdated[n.Claim.Name] && n.Initialized() && !n.Leaving() {
			in.Nominations = append(in.Nominations, Nomination{Node: n, Reason: v1.ReasonDrifted, Message: "drifted", MaxSurge: 1})
		}
	}
	d := Decide(s, in, w.now)
	w.ledger = d.Ledger
	for _, n := range s.Nodes {
		verdict := d.Verdicts[n.Claim.Name]
		if wanted := verdict.Queued() || verdict.Goes(); n.Node != nil && !n.Leaving() && wanted != n.Marked() {
			w.editNode(n, func(node *corev1.Node) {
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
				if wanted {
					node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintCandidate, Effect: corev1.TaintEffectPreferNoSchedule})
				}
			})
		}
	}
	for _, action := range d.Actions {
		w.onStart(w.snapshot(), action)
		w.actions++
		departure := v1.Departure{Reason: action.Reason, Phase: v1.PhaseReplacing, StartedAt: metav1.NewTime(w.now), Action: w.name("action"), DrainFirst: action.DrainFirst}
		for _, spec := range action.Replacements {
			departure.Replacements = append(departure.Replacements, w.claim(spec).Name)
		}
		for _, n := range action.Nodes {
			w.editClaim(n, func(status *v1.NodeClaimStatus) { status.Departure = departure.DeepCopy() })
		}
	}
	return len(d.Actions) > 0
}

// settle steps until nothing has happened for longer than consolidateAfter, and reports whether that came about.
func (w *world) settle() bool {
	quiet := 0
	for range 300 {
		if quiet++; w.step(time.Minute) {
			quiet = 0
		}
		if quiet > 7 {
			return true
		}
	}
	return false
}

func (w *world) cost() (sum float64) {
	for _, n := range w.snapshot().Nodes {
		sum += n.Price()
	}
	return sum
}

func (w *world) pods() (all []*cluster.Pod) {
	for _, n := range w.snapshot().Nodes {
		all = append(all, n.Pods...)
	}
	return all
}
