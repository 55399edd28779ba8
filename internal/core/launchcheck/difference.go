package launchcheck

import (
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// settleTime is how long after its initialization a node is taken to have all its resident pods. Agents and operators need a moment to add theirs.
const settleTime = time.Minute

// scopeOf returns the labels of the nodes that are taken to differ as this one does. They decide a node's image, and agents often select by them.
func scopeOf(n *cluster.Node) map[string]string {
	scope := map[string]string{}
	for _, key := range []string{corev1.LabelArchStable, v1.LabelInstanceGPUManufacturer, v1.LabelInstanceAcceleratorManufacturer, v1.LabelCapacityType} {
		scope[key] = instanceLabel(n, key)
	}
	return scope
}

// updateDifferences brings status.launches.differences up to date. A node that does not hold what was planned starts an entry,
// and each later node of its scope corrects that. misses has a key for each node that this review has checked.
func (r *review) updateDifferences(misses map[*cluster.Node][]*miss) {
	for _, n := range r.nodes {
		if n.Node == nil || n.Revision == nil || n.Leaving() {
			continue
		}
		missed, checked := misses[n]
		mayBeShort := checked && r.mayBeShort(n)
		d := r.differenceFor(n)
		if d == nil {
			if len(missed) > 0 || mayBeShort {
				r.status.Differences = append(r.status.Differences, r.differenceOf(n, missed, &v1.NodeDifference{}))
			}
			continue
		}
		if !supersedes(n, d) {
			continue
		}
		isSource := n.Claim.Name == d.Claim
		switch {
		case len(missed) > 0, mayBeShort && n.Initialized(), checked && r.settled(n), isSource && r.settled(n):
			*d = r.differenceOf(n, missed, d)
		}
	}
	r.status.Differences = slices.DeleteFunc(r.status.Differences, func(d v1.NodeDifference) bool {
		return !hasTaintsOrLabels(&d) && len(d.Residents) == 0 && d.Allocatable == nil
	})
}

// mayBeShort reports whether a lack of room would matter although no single pod misses it:
// the node is there for headroom, or it holds only some of its pods.
func (r *review) mayBeShort(n *cluster.Node) bool {
	return r.pool.Spec.Headroom != nil || !r.fitsExpectedPods(n)
}

// differenceFor returns the entry for the node's revision and scope, or nil.
func (r *review) differenceFor(n *cluster.Node) *v1.NodeDifference {
	for i := range r.status.Differences {
		if d := &r.status.Differences[i]; d.Revision == n.Claim.Spec.Revision && maps.Equal(d.NodeLabels, scopeOf(n)) {
			return d
		}
	}
	return nil
}

// supersedes reports whether the node is the one that last showed the difference, or comes after it in the order of launch.
func supersedes(n *cluster.Node, d *v1.NodeDifference) bool {
	if launched := timeutil.APITime(n.Created()); !launched.Equal(&d.LaunchedAt) {
		return launched.After(d.LaunchedAt.Time)
	}
	return n.Claim.Name >= d.Claim
}

func (r *review) settled(n *cluster.Node) bool {
	return n.Ready() && r.now.Sub(n.InitializedAt()) >= settleTime
}

func hasTaintsOrLabels(d *v1.NodeDifference) bool {
	return len(d.Taints) > 0 || len(d.Labels) > 0 || len(d.MissingLabels) > 0
}

// differenceOf describes how the node differs from its estimate. before is the entry that this one replaces, and may be empty.
func (r *review) differenceOf(n *cluster.Node, misses []*miss, before *v1.NodeDifference) v1.NodeDifference {
	d := v1.NodeDifference{
		Revision: n.Claim.Spec.Revision, NodeLabels: scopeOf(n), Claim: n.Claim.Name, LaunchedAt: *timeutil.APITime(n.Created()),
		Residents: r.residentsOf(n), Allocatable: before.Allocatable, Taints: r.taintsAtFault(n, misses, before),
	}
	d.Labels, d.MissingLabels = r.labelsAtFault(n, misses, before)
	if !r.settled(n) && len(d.Residents) < len(before.Residents) {
		d.Residents = before.Residents
	}
	// One node is enough to learn that there is less room.
	if short := allocatableIfShort(n); short != nil && slices.ContainsFunc(misses, func(m *miss) bool { return m.tooSmall }) {
		d.Allocatable = short
	}
	d.Confirmed = r.confirms(n, misses, before, &d)
	return d
}

// holdsHeadroom reports whether the node's free room may count as headroom. That has no pod to miss it, so any undeclared taint matters.
func (r *review) holdsHeadroom(n *cluster.Node) bool {
	return r.pool.Spec.Headroom != nil && n.Initialized()
}

// taintsAtFault returns the node's undeclared taints that have kept a pod off this node or an earlier one.
func (r *review) taintsAtFault(n *cluster.Node, misses []*miss, before *v1.NodeDifference) []corev1.Taint {
	blamed := slices.Clone(before.Taints)
	for _, m := range misses {
		blamed = append(blamed, m.taints...)
	}
	var taints []corev1.Taint
	for _, t := range n.Node.Spec.Taints {
		atFault := r.holdsHeadroom(n) || slices.ContainsFunc(blamed, func(other corev1.Taint) bool { return other.MatchTaint(&t) })
		// Kubernetes' own taints follow a node's conditions, which come and go.
		if atFault && undeclared(t, n) && !strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	slices.SortFunc(taints, func(a, b corev1.Taint) int { return strings.Compare(a.ToString(), b.ToString()) })
	return taints
}

// labelsAtFault returns the node's unexpected and missing labels, among those that have kept a pod off or that DaemonSets select by.
func (r *review) labelsAtFault(n *cluster.Node, misses []*miss, before *v1.NodeDifference) (unexpected map[string]string, missing []string) {
	keys := sets.KeySet(before.Labels).Insert(before.MissingLabels...)
	for _, m := range misses {
		keys.Insert(m.labels...)
	}
	for _, ds := range r.snapshot.DaemonSets {
		keys.Insert(drift.SelectedLabelKeys(&ds.Spec.Template.Spec)...)
	}
	for _, key := range sets.List(keys) {
		if !labelDiffers(key, n) {
			continue
		}
		if value, present := n.Labels()[key]; present {
			unexpected = labels.Merge(unexpected, labels.Set{key: value})
		} else if n.Initialized() || slices.Contains(before.MissingLabels, key) {
			// A node that is still starting may yet get the label, so it only upholds an earlier finding.
			missing = append(missing, key)
		}
	}
	return unexpected, missing
}

// confirms reports whether two nodes have shown the taints and labels of d. One is not enough, because they can stop a whole pool.
func (r *review) confirms(n *cluster.Node, misses []*miss, before, d *v1.NodeDifference) bool {
	same := equality.Semantic.DeepEqual(d.Taints, before.Taints) && maps.Equal(d.Labels, before.Labels) && slices.Equal(d.MissingLabels, before.MissingLabels)
	switch {
	case !same || !hasTaintsOrLabels(d):
		return false
	case before.Confirmed:
		return true
	case before.Claim == d.Claim:
		return false
	case r.holdsHeadroom(n):
		return true
	case len(misses) == 0:
		return false
	}
	// The fault could be one family's, so the second node must be of another, unless it was the last launch allowed.
	lastLaunch := slices.ContainsFunc(r.status.Wasted, func(w v1.WastedLaunch) bool { return w.Exhausted() && !w.LaunchedAt.After(d.LaunchedAt.Time) })
	return lastLaunch || r.ofOtherFamily(n, before.Claim)
}

// ofOtherFamily reports whether the named claim still exists, and is of another instance family than the node.
func (r *review) ofOtherFamily(n *cluster.Node, claim string) bool {
	return slices.ContainsFunc(r.nodes, func(other *cluster.Node) bool {
		return other.Claim.Name == claim && instanceLabel(other, v1.LabelInstanceFamily) != instanceLabel(n, v1.LabelInstanceFamily)
	})
}

func (r *review) daemonSetOf(p *cluster.Pod) *appsv1.DaemonSet {
	name, ok := p.DaemonSet()
	i := slices.IndexFunc(r.snapshot.DaemonSets, func(ds *appsv1.DaemonSet) bool { return ds.Namespace == name.Namespace && ds.Name == name.Name })
	if !ok || i < 0 {
		return nil
	}
	return r.snapshot.DaemonSets[i]
}

// residentsOf returns those of the node's resident pods that no DaemonSet's template accounts for.
func (r *review) residentsOf(n *cluster.Node) []v1.Resident {
	var residents []v1.Resident
	for _, p := range n.Residents() {
		workload := v1.Workload{Kind: cluster.KindPod, Namespace: p.Namespace, Name: p.Name}
		_, ofDaemonSet := p.DaemonSet()
		if ds := r.daemonSetOf(p); ds != nil {
			template := r.snapshot.TemplatePodOf(ds)
			if template.Requests.Fits(&p.Requests) && slices.Equal(template.Ports, p.Ports) {
				continue
			}
			workload = p.Workload()
		} else if ofDaemonSet || p.CreationTimestamp.Sub(n.Node.CreationTimestamp.Time) > observationWindow {
			// Its DaemonSet is gone, or it came long after the node did, as a pod for debugging does.
			continue
		}
		residents = append(residents, v1.Resident{Workload: workload, Requests: p.Requests.List(), Ports: p.Ports})
	}
	return residents
}

// allocatableIfShort returns what the node offers to pods if that is less than its estimate, and otherwise nil.
func allocatableIfShort(n *cluster.Node) *v1.ReportedAllocatable {
	instance := n.Claim.Status.Instance
	reported, estimate := n.Allocatable(), cluster.NewResources(instance.Allocatable)
	if reported.Fits(&estimate) {
		return nil
	}
	return &v1.ReportedAllocatable{InstanceType: instance.Type, ImageID: instance.ImageID, Resources: n.Node.Status.Allocatable.DeepCopy()}
}
