package scheduler

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// startingGrace is how long after its initialization a node is still taken to be starting, because
// the claim, the Node and the pods that are bound to it are each seen to change at their own pace.
const startingGrace = 30 * time.Second

// Like offering.RevisionField, these facts are treated as labels. A node that is new or initializing has neither.
const (
	// upSinceField holds when a node began to take pods, in Unix seconds.
	upSinceField = "(up since)"
	// missingDriverField, followed by the name of a CSI driver, is on a node where that driver does not run.
	missingDriverField = "(missing driver)"
)

// existingNode is a node or claim of the snapshot, as it will be once it has started.
// It implements filter.Nodes, and meets a requirement only if every choice that is left to EC2 does.
type existingNode struct {
	inputs *inputs
	node   *cluster.Node
	pool   *offering.Pool
	taints []corev1.Taint
	// initializing is true until the node is initialized, and starting for startingGrace longer. Only a node with a claim is starting.
	initializing, starting bool
	disruptionCandidate    bool
	// awaitedDaemons is set by nodeInfo.countOverhead.
	awaitedDaemons []*cluster.Pod
	// movable caches movableRequests.
	movable *cluster.Resources
}

func newExistingNode(in *inputs, n *cluster.Node) existingNode {
	e := existingNode{inputs: in, node: n, pool: in.poolByName[n.Pool()], initializing: !n.Initialized(), disruptionCandidate: n.IsDisruptionCandidate()}
	if n.Claim != nil {
		e.starting = e.initializing || in.now.Sub(n.InitializedAt()) < startingGrace
	}
	e.taints = e.lastingTaints()
	if e.pool != nil && e.pool.KeepsPodsOff(n) {
		e.taints = append(e.taints, corev1.Taint{Key: v1.TaintClosed, Effect: corev1.TaintEffectNoSchedule})
	}
	return e
}

// lastingTaints returns the taints that the node has or will get, less those that starting removes. Agents set
// and lift taints that no pool declares, so until a node is initialized only the declared ones count.
func (e *existingNode) lastingTaints() []corev1.Taint {
	n := e.node
	var taints, startupTaints []corev1.Taint
	if e.starting && n.Revision != nil {
		spec := &n.Revision.Spec.Template.Spec
		taints = v1.CoreTaints(spec.Taints)
		startupTaints = v1.CoreTaints(spec.StartupTaints)
	}
	if n.Node == nil {
		return taints
	}
	for _, t := range n.Node.Spec.Taints {
		liftedByStartup := isLifecycleTaint(t.Key) || slices.ContainsFunc(startupTaints, func(s corev1.Taint) bool { return s.MatchTaint(&t) })
		switch {
		case e.initializing, e.starting && liftedByStartup, isSteeringTaint(t.Key):
		case t.Key == corev1.TaintNodeUnschedulable:
			// This taint follows a cordon with a delay, so the cordon itself is read below.
		default:
			taints = append(taints, t)
		}
	}
	if n.Cordoned() {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

// isSteeringTaint reports whether Tenon sets the taint to steer kube-scheduler towards a plan.
func isSteeringTaint(key string) bool {
	return key == v1.TaintCandidate || key == v1.TaintReserved || key == v1.TaintClosed
}

// isLifecycleTaint reports whether any node may have the taint while it starts.
func isLifecycleTaint(key string) bool {
	switch key {
	case v1.TaintUnregistered, v1.TaintKarpenterUnregistered, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable,
		corev1.TaintNodeNetworkUnavailable, cluster.TaintUninitialized:
		return true
	}
	return false
}

// label returns one of the node's labels. While it is initializing, an alias that is missing reads as the label that it stands for.
func (e *existingNode) label(key string) (string, bool) {
	n := e.node
	switch {
	case key == corev1.LabelTopologyZone && n.Zone() != "":
		return n.Zone(), true
	case key == offering.RevisionField && n.Claim != nil:
		return n.Claim.Spec.Revision, true
	case key == upSinceField && !e.initializing:
		return unixSeconds(n.UpSince()), true
	}
	if driver, ok := strings.CutPrefix(key, missingDriverField); ok {
		return "", e.lacksDriver(driver)
	}
	if value, ok := n.Labels()[key]; ok {
		return value, true
	}
	if key == offering.NodeNameField || key == corev1.LabelHostname {
		return n.Name(), true
	}
	if !e.initializing {
		return "", false
	}
	value, ok := n.Labels()[requirement.Canonical(key)]
	return value, ok
}

// lacksDriver reports whether the node is initialized and the CSI driver does not run there.
func (e *existingNode) lacksDriver(driver string) bool {
	return !e.initializing && !e.inputs.volumes().RunsDriver(e.node, driver)
}

// lost reports whether the claim once had a working Node and has none now.
func (e *existingNode) lost() bool {
	return e.node.Node == nil && e.node.Claim.Reached(v1.ConditionInitialized)
}

// goingAway reports whether no pod may be planned on the node.
func (e *existingNode) goingAway() bool { return e.node.Leaving() || e.lost() }

// movableRequests returns what the node's movable pods request together.
func (e *existingNode) movableRequests() *cluster.Resources {
	if e.movable == nil {
		e.movable = &cluster.Resources{}
		for _, p := range e.node.MovablePods() {
			e.movable.Add(&p.Requests, 1)
		}
	}
	return e.movable
}

func (e *existingNode) All() offering.TypeSet { return offering.SingleIf(true) }

func (e *existingNode) Taints() []corev1.Taint { return e.taints }

// Daemons returns none. The ports of an existing node's daemons are in nodeInfo.ports, with those of its other pods.
func (e *existingNode) Daemons() []offering.Daemon { return nil }

func (e *existingNode) Meeting(r v1.Requirement) offering.TypeSet {
	_, always := e.meets(r)
	return offering.SingleIf(always)
}

func (e *existingNode) Declaring(feature string) offering.TypeSet {
	return offering.SingleIf(e.declares(feature))
}

// meets reports whether the requirement holds for some, and for all, of the values that EC2 may yet give its label.
func (e *existingNode) meets(r v1.Requirement) (sometimes, always bool) {
	var choices []cluster.PossibleValue
	if len(e.node.UndecidedLabels) > 0 {
		choices = e.node.UndecidedLabels[requirement.Canonical(r.Key)]
	}
	if choices == nil {
		value, present := e.label(r.Key)
		holds := requirement.Satisfies(r, value, present)
		return holds, holds
	}
	met := 0
	for _, c := range choices {
		if requirement.Satisfies(r, c.Value, c.Present) {
			met++
		}
	}
	return met > 0, met == len(choices)
}

// declares reports whether the node declares the feature, or is sure to once it has joined.
func (e *existingNode) declares(feature string) bool {
	if node := e.node.Node; node != nil {
		return slices.Contains(node.Status.DeclaredFeatures, feature)
	}
	if e.pool == nil {
		return false
	}
	claim := e.node.Claim
	i := slices.IndexFunc(e.pool.Templates, func(t *offering.Template) bool { return t.Revision.Name == claim.Spec.Revision })
	if i < 0 {
		return false
	}
	template := e.pool.Templates[i]
	possibleTypes := claim.Spec.InstanceTypes
	if instance := claim.Status.Instance; instance != nil {
		possibleTypes = []string{instance.Type}
	}
	for _, it := range template.ClassTypes() {
		if slices.Contains(possibleTypes, it.Shape.Name) && !template.Declares(it, feature) {
			return false
		}
	}
	return true
}

// mayPass reports whether the node passes the filters if EC2 chooses in their favour.
func (e *existingNode) mayPass(c *filter.Constraints) bool { return !c.Passing(bestCase{e}).Empty() }

// bestCase is an existing node that meets a requirement if any choice that is left to EC2 does.
type bestCase struct{ *existingNode }

func (e bestCase) Meeting(r v1.Requirement) offering.TypeSet {
	sometimes, _ := e.meets(r)
	return offering.SingleIf(sometimes)
}
