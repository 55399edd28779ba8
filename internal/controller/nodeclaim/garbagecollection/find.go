package garbagecollection

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// minAge keeps clean-up away from an instance that has only just been launched.
const minAge = 30 * time.Second

// orphanKind names what a machine has lost.
type orphanKind string

const (
	// lostClaim is a registered node with an instance and no claim. It is adopted.
	lostClaim orphanKind = "LostClaim"
	// strayInstance has no claim and never registered. It is terminated.
	strayInstance orphanKind = "StrayInstance"
	// strayNode has neither claim nor instance. It is removed.
	strayNode orphanKind = "StrayNode"
	// notOwned is a claim or Node whose instance EC2 does not list as this cluster's. Tenon lets go of both.
	notOwned orphanKind = "NotOwned"
	// staleClaim has neither Node nor instance, as after the restore of an old backup. It is dropped.
	staleClaim orphanKind = "StaleClaim"
	// lostInstance is a claim whose instance has ended. It departs with no drain.
	lostInstance orphanKind = "LostInstance"
	// lostNode is a claim whose Node is gone while its instance runs. It departs.
	lostNode orphanKind = "LostNode"
	// lostPool is a claim whose pool is gone. It departs once its pods have room elsewhere.
	lostPool orphanKind = "LostPool"
)

// machine is all that is known under one instance ID. Any part may be missing.
type machine struct {
	id       string
	instance *instances.Instance
	claim    *v1.NodeClaim
	node     *corev1.Node
	// notOwned is true if EC2 lists the instance as another's. instance is then nil.
	notOwned bool
}

// fleet is every machine of ours, by instance ID.
type fleet struct {
	machines map[string]*machine
	pools    map[string]bool
	// unlaunched holds the claims that name no instance, and claimNames the names of all.
	unlaunched []*v1.NodeClaim
	claimNames sets.Set[string]
}

func newFleet() *fleet {
	return &fleet{machines: map[string]*machine{}, pools: map[string]bool{}, claimNames: sets.New[string]()}
}

func (f *fleet) machine(id string) *machine {
	if f.machines[id] == nil {
		f.machines[id] = &machine{id: id}
	}
	return f.machines[id]
}

func (f *fleet) addClaim(claim *v1.NodeClaim) {
	if claim == nil {
		return
	}
	f.claimNames.Insert(claim.Name)
	switch id := claim.Annotations[v1.AnnotationAdopts]; {
	case claim.Status.Instance != nil:
		f.machine(claim.Status.Instance.ID).claim = claim
	case id == "":
		f.unlaunched = append(f.unlaunched, claim)
	case f.machine(id).claim == nil:
		f.machine(id).claim = claim
	}
}

// addNode must follow the addClaim of its claim, by which a Node without the pool label is known to be ours.
func (f *fleet) addNode(node *corev1.Node) {
	if node == nil {
		return
	}
	id := v1.InstanceID(node.Spec.ProviderID)
	ours := f.machines[id] != nil || node.Labels[v1.LabelNodePool] != ""
	if id != "" && ours {
		f.machine(id).node = node
	}
}

func (f *fleet) addInstances(known instances.Ownership) {
	for id, instance := range known.Owned {
		f.machine(id).instance = &instance
	}
	for id := range known.NotOwned {
		f.machine(id).notOwned = true
	}
}

// orphan is a machine with a part missing.
type orphan struct {
	*machine
	kind orphanKind
	// inferred means that the only evidence is an absence, which a wrong answer from an API would explain too.
	inferred bool
}

// orphans returns the machines to clean up, in order of ID. It spares the instances of open launches, which have no claim yet.
func (f *fleet) orphans(isOpenLaunch func(launchID string) bool, now time.Time) []orphan {
	var found []orphan
	for _, id := range slices.Sorted(maps.Keys(f.machines)) {
		m := f.machines[id]
		var o orphan
		switch {
		case m.notOwned && m.heldByTenon():
			o = orphan{kind: notOwned}
		case m.claim != nil && m.claim.Status.Instance != nil:
			o = m.judgeClaimed(f.pools[m.claim.Spec.NodePool], now)
		case m.instance != nil && isOpenLaunch(m.instance.Tags[v1.TagLaunch]):
			continue
		default:
			o = m.judgeUnclaimed(now)
		}
		if o.kind != "" {
			o.machine = m
			found = append(found, o)
		}
	}
	return found
}

// heldByTenon reports whether the machine has a claim, or a Node with Tenon's finalizer.
func (m *machine) heldByTenon() bool {
	if m.claim != nil {
		return true
	}
	return m.node != nil && controllerutil.ContainsFinalizer(m.node, v1.Finalizer)
}

// judgeClaimed returns the zero orphan for a machine that is sound, as judgeUnclaimed does.
func (m *machine) judgeClaimed(hasPool bool, now time.Time) orphan {
	initialized := m.claim.Reached(v1.ConditionInitialized)
	unlisted := m.instance == nil && now.Sub(m.claim.Status.Instance.LaunchedAt.Time) >= instances.VisibilityLag
	switch {
	case m.claim.Leaving():
		// Package termination copes with any missing part.
	case unlisted && m.node == nil:
		// This is safe in any number: nothing ends, and an instance that turns up after all is found as a stray.
		return orphan{kind: staleClaim}
	case initialized && m.instance != nil && m.instance.Down():
		return orphan{kind: lostInstance}
	case m.newlyLostPool(hasPool):
		return orphan{kind: lostPool, inferred: true}
	case !initialized:
		// Package lifecycle gives up on it at its deadline.
	case unlisted && m.silent():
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
	adoptable := runs && m.node != nil
	switch {
	case m.claim != nil && !adoptable:
		// An adoption was cut short, and there is nothing left to adopt.
		return orphan{kind: lostInstance}
	case adoptable && !cluster.HasTaint(m.node, v1.TaintUnregistered):
		return orphan{kind: lostClaim}
	case runs && now.Sub(m.instance.LaunchedAt) >= minAge:
		return orphan{kind: strayInstance, inferred: true}
	case m.node == nil || runs:
		// The instance is too young to judge, or has ended and left nothing behind.
	case m.instance != nil && m.instance.Terminated():
		return orphan{kind: strayNode}
	case m.instance == nil && m.silent():
		return orphan{kind: strayNode, inferred: m.node.DeletionTimestamp == nil}
	case m.instance == nil && m.heldByTenon() && now.Sub(m.node.CreationTimestamp.Time) >= instances.VisibilityLag:
		// Its pool would wait for ever for an adoption. If the instance turns up, it is adopted all the same.
		return orphan{kind: notOwned}
	}
	return orphan{}
}

// restoreTimeout is how long a restore may take to get from the claims to their pool.
const restoreTimeout = time.Hour

// awaitsPool reports whether the machine's missing pool is expected back: it went with its CRD, or is being restored.
func (m *machine) awaitsPool(poolCRD kube.CRD, now time.Time) bool {
	wentWithCRD := poolCRD.Deleted() || m.claim.Status.Instance.LaunchedAt.Before(&poolCRD.CreationTimestamp)
	beingRestored := m.claim.YoungerThanInstance() && now.Sub(m.claim.CreationTimestamp.Time) < restoreTimeout
	return wentWithCRD || beingRestored
}

// silent reports whether no kubelet heartbeats for the machine.
func (m *machine) silent() bool {
	return m.node == nil || drain.Unreachable(m.node)
}

// hasSuspects reports whether there is a reason to look at EC2 again soon.
func (f *fleet) hasSuspects() bool {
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

// splitHalted holds back the inferred orphans if they are too much of the fleet. A wrong answer from an API is then the likelier cause.
func (f *fleet) splitHalted(orphans []orphan) (toClean, halted []orphan) {
	for _, o := range orphans {
		if o.inferred {
			halted = append(halted, o)
		} else {
			toClean = append(toClean, o)
		}
	}
	if drain.TooManySuspects(len(halted), len(f.machines)) {
		return toClean, halted
	}
	return orphans, nil
}
