package orphan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/drain"
)

// minAge keeps clean-up away from an instance that has only just been launched.
const minAge = 30 * time.Second

// kind names what a machine has lost.
type kind string

const (
	// lostClaim is a registered node with an instance and no claim. It is adopted.
	lostClaim kind = "LostClaim"
	// strayInstance has no claim and never registered. It is terminated.
	strayInstance kind = "StrayInstance"
	// strayNode has neither claim nor instance. It is removed.
	strayNode kind = "StrayNode"
	// The rest are claims. The executor takes them away, or in the last case the arbiter, once their pods have room.
	lostInstance kind = "LostInstance"
	lostNode     kind = "LostNode"
	lostPool     kind = "LostPool"
)

// machine is all that is known under one instance ID. Any part may be missing.
type machine struct {
	id       string
	instance *instances.Instance
	claim    *v1.NodeClaim
	node     *corev1.Node
}

// fleet is every machine of ours, by instance ID.
type fleet struct {
	machines map[string]*machine
	pools    map[string]bool
}

func newFleet() fleet {
	return fleet{machines: map[string]*machine{}, pools: map[string]bool{}}
}

func (f fleet) machine(id string) *machine {
	if f.machines[id] == nil {
		f.machines[id] = &machine{id: id}
	}
	return f.machines[id]
}

func (f fleet) addClaim(claim *v1.NodeClaim) {
	if claim == nil {
		return
	}
	if claim.Status.Instance != nil {
		f.machine(claim.Status.Instance.ID).claim = claim
	} else if id := claim.Annotations[v1.AnnotationAdopts]; id != "" {
		f.machine(id).claim = claim
	}
}

// addNode comes after the claims, which may vouch for a Node that has not got our label.
func (f fleet) addNode(node *corev1.Node) {
	if node == nil {
		return
	}
	if id := v1.InstanceID(node.Spec.ProviderID); id != "" && (f.machines[id] != nil || node.Labels[v1.LabelNodePool] != "") {
		f.machine(id).node = node
	}
}

func (f fleet) addInstances(all map[string]instances.Instance) {
	for id, instance := range all {
		f.machine(id).instance = &instance
	}
}

// orphan is a machine with a part missing.
type orphan struct {
	*machine
	kind kind
	// inferred means that the only evidence is an absence, which a wrong answer from an API would explain too.
	inferred bool
}

// orphans returns the machines to clean up, in order of ID. inDoubt tells the launches that are still open.
func (f fleet) orphans(inDoubt func(launchID string) bool, now time.Time) []orphan {
	var found []orphan
	for _, id := range slices.Sorted(maps.Keys(f.machines)) {
		m := f.machines[id]
		var o orphan
		switch {
		case m.claim != nil && m.claim.Status.Instance != nil:
			o = m.judgeClaimed(f.pools[m.claim.Spec.NodePool], now)
		case m.instance == nil || !inDoubt(m.instance.Tags[v1.TagLaunch]):
			o = m.judgeUnclaimed(now)
		}
		if o.kind != "" {
			o.machine = m
			found = append(found, o)
		}
	}
	return found
}

func (m *machine) judgeClaimed(hasPool bool, now time.Time) orphan {
	switch {
	case m.claim.Leaving():
	case m.newlyLostPool(hasPool):
		return orphan{kind: lostPool, inferred: true}
	case !m.claim.Reached(v1.ConditionInitialized):
		// The deadlines of its start cover it.
	case m.instance != nil && m.instance.Down():
		return orphan{kind: lostInstance}
	case m.instance == nil && m.silent() && now.Sub(m.claim.Status.Instance.LaunchedAt.Time) >= instances.VisibilityLag:
		return orphan{kind: lostInstance, inferred: true}
	case m.instance != nil && m.node == nil:
		return orphan{kind: lostNode, inferred: true}
	}
	return orphan{}
}

func (m *machine) newlyLostPool(hasPool bool) bool {
	return !hasPool && !m.claim.Reached(v1.ConditionPoolLost)
}

func (m *machine) judgeUnclaimed(now time.Time) orphan {
	runs := m.instance != nil && !m.instance.Ended()
	switch {
	case m.claim != nil && (!runs || m.node == nil):
		// An adoption was cut short, and there is nothing left to adopt.
		return orphan{kind: lostInstance}
	case runs && m.node != nil && !cluster.HasTaint(m.node, v1.TaintUnregistered):
		return orphan{kind: lostClaim}
	case runs && now.Sub(m.instance.LaunchedAt) >= minAge:
		return orphan{kind: strayInstance, inferred: true}
	case m.node == nil || runs:
	case m.instance != nil && m.instance.Terminated():
		return orphan{kind: strayNode}
	case m.instance == nil && m.silent():
		return orphan{kind: strayNode, inferred: true}
	}
	return orphan{}
}

// silent reports whether no kubelet heartbeats for the machine.
func (m *machine) silent() bool {
	return m.node == nil || drain.Unreachable(m.node)
}

// suspicious reports whether there is a reason to look at EC2 again soon.
func (f fleet) suspicious() bool {
	for _, m := range f.machines {
		switch {
		case m.claim == nil || m.claim.Status.Instance == nil:
			return true
		case m.claim.Leaving():
		case m.newlyLostPool(f.pools[m.claim.Spec.NodePool]), m.claim.Reached(v1.ConditionInitialized) && m.silent():
			return true
		}
	}
	return false
}

// brake splits the orphans into those to act on and those to leave, because too much of the fleet looks orphaned.
func (f fleet) brake(orphans []orphan) (act, halted []orphan) {
	for _, o := range orphans {
		if o.inferred {
			halted = append(halted, o)
		} else {
			act = append(act, o)
		}
	}
	if drain.TooMany(len(halted), len(f.machines)) {
		return act, halted
	}
	return orphans, nil
}
