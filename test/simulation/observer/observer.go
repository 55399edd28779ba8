// Package observer judges a simulation by its outcomes. It reads the API objects and the
// simulation's ground truth, and shares no decision with Tenon.
package observer

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// Rule is a promise of Tenon's, named by how it is broken.
type Rule string

// The rules.
const (
	UnderAllowance    Rule = "a workload went under its allowance"
	SingleReplicaDown Rule = "a single replica went down although it can surge"
	EndedUnderPod     Rule = "an instance ended under a Ready pod that a PDB protects"
	OldNodeLost       Rule = "an old node ended before its pods' successors were Ready"
	OverBudget        Rule = "more nodes left than the budget allows"
	BadChangeKept     Rule = "a bad change was not taken back"
	BadImageListed    Rule = "a bad image was listed as baked"
	MoveRepeated      Rule = "a move that had failed was tried again"
	GoodChangeFailed  Rule = "a good change failed"
	PodsNotReady      Rule = "the run ended with pods that are not Ready"
	NoRest            Rule = "a pool ended neither rolled out nor Stalled"
	Runaway           Rule = "nodes kept being launched"
	LaunchesWasted    Rule = "more than two launches were wasted on a workload"
	FalseReason       Rule = "a pod ended without a node and without a true reason"
	FalselyStalled    Rule = "a pool ended Stalled without a true cause"
	FalselyRolledOut  Rule = "a pool ended rolled out with nodes of another image"
)

// Violation is the first breach of a rule in a run.
type Violation struct {
	Rule   Rule
	At     time.Duration
	Detail string
}

// Observer watches one cluster.
type Observer struct {
	Truth

	c          *sim.Cluster
	violations []Violation

	// debts names, by workload and oldest first, the Ready pods that Tenon removed and that have no Ready successor yet.
	debts map[string][]string
	// readied counts, by workload, the pods that have turned Ready, and wasReady names them.
	readied  map[string]int
	wasReady sets.Set[types.UID]
	// sickRemoved counts, by workload, the sick pods that Tenon has removed and whose successors have shown nothing yet.
	sickRemoved map[string]int
	// succeeded names the Jobs of which a pod has succeeded.
	succeeded sets.Set[string]
	// owedBy holds, by node and workload, what readied must reach before the node may end.
	owedBy map[string]map[string]int

	// shown counts, by pool, how often the bad image has shown its fault during a rollout.
	shown map[string]int
	// triedAt is when Tenon last had a pod of the workload that has an outage started on an old node.
	triedAt time.Time
	// misled is set once the end of that outage has made a good change fail.
	misled bool
	// misplaced holds the pods of the victim that have landed in the bad pool, with when they did.
	misplaced map[types.UID]time.Time
	// launches counts the machines that have joined.
	launches int
	// wasted holds, by revision and workload, the launches that were in vain.
	wasted map[purpose][]launch
	// ranOn holds the workloads that have had a pod on each node.
	ranOn map[string]sets.Set[string]
	// gone holds the pools whose objects have been removed.
	gone sets.Set[string]
	// starts holds, by claim, the voluntary departures that were not called off.
	starts map[string]start
}

// Watch starts observing a cluster.
func Watch(c *sim.Cluster) *Observer {
	o := &Observer{
		Truth: Truth{Images: map[string]sim.Image{}, Sick: sets.New[types.UID](), Undone: sets.New[string]()},
		c:     c, debts: map[string][]string{}, readied: map[string]int{}, sickRemoved: map[string]int{},
		succeeded: sets.New[string](), wasReady: sets.New[types.UID](), owedBy: map[string]map[string]int{},
		shown: map[string]int{}, misplaced: map[types.UID]time.Time{}, gone: sets.New[string](), starts: map[string]start{},
		wasted: map[purpose][]launch{}, ranOn: map[string]sets.Set[string]{},
	}
	c.Store.Watch(o.changed)
	o.watchWork()
	c.Kubelets.OnEnd = append(c.Kubelets.OnEnd, o.instanceEnds)
	c.Kubelets.OnJoin = append(c.Kubelets.OnJoin, func(*standin.Machine) { o.launches++ })
	return o
}

// Violations returns the rules that have been broken so far.
func (o *Observer) Violations() []Violation { return o.violations }

func (o *Observer) report(rule Rule, format string, args ...any) {
	if slices.ContainsFunc(o.violations, func(v Violation) bool { return v.Rule == rule }) {
		return
	}
	v := Violation{rule, o.c.Elapsed().Truncate(time.Second), fmt.Sprintf(format, args...)}
	o.violations = append(o.violations, v)
	o.c.Note("VIOLATION: %s: %s", v.Rule, v.Detail)
}

func (o *Observer) changed(change apiserver.Change) {
	switch obj := change.Object().(type) {
	case *corev1.Pod:
		o.noteBinding(obj)
		o.podChanged(change, obj)
		o.noteFaultOfPod(change, obj)
	case *corev1.Node:
		o.noteFaultOfNode(obj)
	case *v1.NodeClaim:
		old, _ := change.Old.(*v1.NodeClaim)
		o.followLaunch(old, obj)
		o.checkBudgets(old, obj)
		o.noteFaultOfClaim(obj)
	case *v1.NodePool:
		if change.New == nil {
			o.gone.Insert(obj.Name)
		} else if old, ok := change.Old.(*v1.NodePool); ok {
			o.checkVerdict(old, obj)
		}
	}
}

// leavingByChoice returns why a node is leaving if Tenon could have kept it, and otherwise "".
func (o *Observer) leavingByChoice(node string) v1.DisruptionReason {
	for _, claim := range o.c.Claims("") {
		if claim.Status.NodeName != node {
			continue
		}
		d := claim.Status.Departure
		switch {
		case d != nil && d.Reason.Voluntary():
			return d.Reason
		case o.gone.Has(claim.Spec.NodePool) && (d == nil || d.Reason == v1.ReasonOrphaned):
			return v1.ReasonPoolDeleted
		}
	}
	return ""
}
