package projection

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// provision launches nodes for the pods that have none, and for minNodes and headroom.
func (p *projection) provision() {
	s := p.snapshot
	mayLaunch := len(s.Pending) > 0 || slices.ContainsFunc(s.Nodes, (*cluster.Node).Leaving) || slices.ContainsFunc(s.Pools, (*cluster.Pool).KeepsSpareCapacity)
	p.unplaced = map[string]scheduler.Pending{}
	if !mayLaunch {
		return
	}
	plan := scheduler.Provision(s, p.now)
	for _, pending := range plan.Pending {
		p.unplaced[pending.Pod.Key()] = pending
	}
	for _, placed := range plan.Placed {
		// That node is about to go too, so it does not count.
		if pool := s.Pool(placed.Node.Pool()); pool != nil && pool.Closing() {
			p.unplaced[placed.Pod.Key()] = scheduler.Pending{Pod: placed.Pod, Reason: "pool " + pool.Name + " is being deleted"}
		}
	}
	if len(plan.Nodes) == 0 {
		return
	}
	p.progressed = true
	for i := range plan.Nodes {
		p.launch(plan.Nodes[i].Spec)
	}
	p.sortNodes()
}

// launch adds a starting node for a claim that has just been planned, and returns its name.
func (p *projection) launch(spec v1.NodeClaimSpec) string {
	p.launched++
	// No real name has a space.
	name := fmt.Sprintf("new node %05d", p.launched)
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(p.now)}, Spec: spec}
	p.giveInstance(claim)
	p.snapshot.Nodes = append(p.snapshot.Nodes, p.newNode(nil, claim, nil))
	return name
}

func (p *projection) giveInstance(claim *v1.NodeClaim) {
	if revision := p.snapshot.Revisions[claim.Spec.Revision]; revision != nil && claim.Status.Instance == nil {
		claim.Status.Instance = plannedInstance(claim, p.in.Types(revision))
	}
}

// startNodes lets the time pass that starting nodes need, and makes them Ready.
func (p *projection) startNodes() {
	s := p.snapshot
	starting := func(n *cluster.Node) bool {
		return !n.Initialized() && !n.Leaving() && n.Revision != nil && n.Claim.Status.Instance != nil
	}
	if !slices.ContainsFunc(s.Nodes, starting) {
		return
	}
	p.progressed = true
	p.now = p.now.Add(launchTime)
	for i, n := range s.Nodes {
		if starting(n) {
			s.Nodes[i] = p.started(n)
		}
	}
}

// started returns the node once it has joined and is Ready.
func (p *projection) started(n *cluster.Node) *cluster.Node {
	name, claim, revision := n.Name(), n.Claim.DeepCopy(), n.Revision
	instance := claim.Status.Instance
	now := metav1.NewTime(p.now)
	for _, condition := range []string{v1.ConditionLaunched, v1.ConditionRegistered, v1.ConditionInitialized} {
		meta.SetStatusCondition(&claim.Status.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionTrue, LastTransitionTime: now})
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: n.PlannedLabels(), Annotations: revision.Spec.Template.Metadata.Annotations, CreationTimestamp: now},
		Spec:       corev1.NodeSpec{Taints: v1.CoreTaints(revision.Spec.Template.Spec.Taints)},
		Status: corev1.NodeStatus{
			Capacity: instance.Capacity, Allocatable: instance.Allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: now}},
		},
	}
	node.Labels[corev1.LabelHostname] = name
	p.addWhatAgentsReport(node, claim.Spec.NodePool)
	return p.newNode(node, claim, n.Pods)
}

// plannedInstance returns the claim's first choice, or nil if that is not on offer.
func plannedInstance(claim *v1.NodeClaim, types []*catalog.InstanceType) *v1.Instance {
	spec := &claim.Spec
	if len(spec.InstanceTypes) == 0 {
		return nil
	}
	it := catalog.TypeNamed(types, spec.InstanceTypes[0])
	if it == nil {
		return nil
	}
	for _, o := range it.Offerings {
		if o.Zone != spec.Zones[0] || o.CapacityType != spec.CapacityTypes[0] || !o.AgreesWith(spec.Labels) {
			continue
		}
		labels := maps.Clone(it.Labels)
		maps.Copy(labels, o.Labels)
		return &v1.Instance{
			ID: claim.Name, LaunchedAt: claim.CreationTimestamp, Type: it.Shape.Name, Zone: o.Zone, CapacityType: o.CapacityType,
			ImageID: it.ImageID, ReservationID: o.ReservationID, PricePerHour: strconv.FormatFloat(o.Price, 'f', -1, 64),
			Labels: labels, Capacity: it.Capacity, Allocatable: it.Allocatable,
		}
	}
	return nil
}

// addWhatAgentsReport gives a new node the CSI drivers, declared features and aliases of labels that a running node has,
// if possible one of the same pool. Pods with volumes could not be bound to it otherwise.
func (p *projection) addWhatAgentsReport(node *corev1.Node, pool string) {
	running := p.in.Snapshot.Nodes
	at := slices.IndexFunc(running, func(n *cluster.Node) bool { return n.Ready() && n.Pool() == pool })
	if at < 0 {
		at = slices.IndexFunc(running, func(n *cluster.Node) bool { return n.Ready() && n.Claim != nil })
	}
	if at < 0 {
		at = slices.IndexFunc(running, (*cluster.Node).Ready)
	}
	if at < 0 {
		return
	}
	model := running[at]
	node.Status.DeclaredFeatures = model.Node.Status.DeclaredFeatures
	for key := range model.Labels() {
		if value, known := node.Labels[requirement.Canonical(key)]; known {
			node.Labels[key] = value
		}
	}
	if csi := p.snapshot.CSINodes[model.Name()]; csi != nil {
		p.snapshot.CSINodes[node.Name] = &storagev1.CSINode{Spec: csi.Spec}
	}
}

// editStatus edits the claim of the node at an index. The edit must replace what it changes, since the copy is shallow.
func (p *projection) editStatus(i int, edit func(*v1.NodeClaimStatus)) {
	n := *p.snapshot.Nodes[i]
	claim := *n.Claim
	edit(&claim.Status)
	n.Claim = &claim
	p.snapshot.Nodes[i] = &n
}

func (p *projection) sortNodes() {
	slices.SortFunc(p.snapshot.Nodes, func(a, b *cluster.Node) int { return strings.Compare(a.Name(), b.Name()) })
}
