package launchcheck

import (
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// settleTime is how long after its initialization a node is taken to have its residents.
const settleTime = time.Minute

// scopeOf returns the labels of the nodes that one node speaks for. They decide its image, and agents often tell nodes apart by them.
func scopeOf(n *cluster.Node) map[string]string {
	scope := map[string]string{}
	for _, key := range []string{corev1.LabelArchStable, v1.LabelInstanceGPUManufacturer, v1.LabelInstanceAcceleratorManufacturer, v1.LabelCapacityType} {
		scope[key] = instanceLabel(n, key)
	}
	return scope
}

// updateDifferences brings the differences up to date. A node that has missed a pod starts one, and each later node of its kind corrects it.
func (r *review) updateDifferences(missed map[*cluster.Node][]*miss) {
	for _, n := range r.nodes {
		if n.Node == nil || n.Revision == nil || n.Leaving() {
			continue
		}
		_, watched := missed[n]
		suspect := len(missed[n]) > 0 || watched && r.fallsShort(n)
		if !suspect && len(r.status.Differences) == 0 {
			continue
		}
		scope := scopeOf(n)
		at := slices.IndexFunc(r.status.Differences, func(d v1.NodeDifference) bool {
			return d.Revision == n.Claim.Spec.Revision && maps.Equal(d.NodeLabels, scope)
		})
		switch {
		case at < 0 && suspect:
			r.status.Differences = append(r.status.Differences, r.differenceOf(n, missed[n], &v1.NodeDifference{}))
		case at < 0, !r.supersedes(n, &r.status.Differences[at]):
		case len(missed[n]) > 0, suspect && n.Initialized(), r.settled(n) && (watched || n.Claim.Name == r.status.Differences[at].Claim):
			r.status.Differences[at] = r.differenceOf(n, missed[n], &r.status.Differences[at])
		}
	}
	r.status.Differences = slices.DeleteFunc(r.status.Differences, func(d v1.NodeDifference) bool {
		return !hasTaintsOrLabels(&d) && len(d.Residents) == 0 && d.Allocatable == nil
	})
}

// unconfirmDifference lets the taints and labels of nodes like this one keep no pod from a launch, until they are confirmed again.
func (r *review) unconfirmDifference(n *cluster.Node) {
	for i := range r.status.Differences {
		if d := &r.status.Differences[i]; d.Revision == n.Claim.Spec.Revision && maps.Equal(d.NodeLabels, scopeOf(n)) {
			d.Confirmed = false
		}
	}
}

// supersedes reports whether the node is the one that last showed the difference, or comes after it in the order of r.nodes.
func (r *review) supersedes(n *cluster.Node, d *v1.NodeDifference) bool {
	if launched := timeutil.Stamp(n.Created()); !launched.Equal(&d.LaunchedAt) {
		return launched.After(d.LaunchedAt.Time)
	}
	return n.Claim.Name >= d.Claim
}

func (r *review) settled(n *cluster.Node) bool {
	return n.Ready() && r.now.Sub(n.InitializedAt()) >= settleTime
}

// fallsShort reports whether a node has other room than was planned, where that matters although no pod has missed it:
// it holds only some of its pods, or it is there for headroom.
func (r *review) fallsShort(n *cluster.Node) bool {
	return r.pool.Spec.Headroom != nil || !r.fitsExpectedPods(n)
}

// fitsExpectedPods reports whether the node has room for all the pods that still need it.
func (r *review) fitsExpectedPods(n *cluster.Node) bool {
	free := n.Free()
	for _, p := range r.expectedPods(n) {
		if !free.Fits(&p.Requests) {
			return false
		}
		free.Add(&p.Requests, -1)
	}
	return true
}

func hasTaintsOrLabels(d *v1.NodeDifference) bool {
	return len(d.Taints) > 0 || len(d.Labels) > 0 || len(d.MissingLabels) > 0
}

// differenceOf describes the node. Of its taints and labels it names those that have been at fault, and those that DaemonSets select by.
func (r *review) differenceOf(n *cluster.Node, misses []*miss, before *v1.NodeDifference) v1.NodeDifference {
	d := v1.NodeDifference{
		Revision: n.Claim.Spec.Revision, NodeLabels: scopeOf(n), Claim: n.Claim.Name, LaunchedAt: *timeutil.Stamp(n.Created()),
		Residents: r.residentsOf(n), Allocatable: before.Allocatable,
	}
	if !r.settled(n) && len(d.Residents) < len(before.Residents) {
		d.Residents = before.Residents
	}
	taints := slices.Clone(before.Taints)
	keys := slices.Concat(slices.Collect(maps.Keys(before.Labels)), before.MissingLabels, r.daemonSetSelectorKeys())
	for _, m := range misses {
		taints = append(taints, m.taints...)
		keys = append(keys, m.labels...)
	}
	// The room that is kept for headroom has no pod to miss it.
	forHeadroom := r.pool.Spec.Headroom != nil && n.Initialized()
	for _, t := range n.Node.Spec.Taints {
		atFault := forHeadroom || slices.ContainsFunc(taints, func(other corev1.Taint) bool { return other.MatchTaint(&t) })
		// Kubernetes' own taints follow a node's conditions, which come and go.
		if atFault && undeclared(t, n) && !strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			d.Taints = append(d.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	slices.SortFunc(d.Taints, func(a, b corev1.Taint) int { return strings.Compare(a.ToString(), b.ToString()) })
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch value, present := n.Labels()[key]; {
		case !labelDiffers(key, n):
		case present && d.Labels == nil:
			d.Labels = map[string]string{key: value}
		case present:
			d.Labels[key] = value
		case n.Initialized(), slices.Contains(before.MissingLabels, key):
			d.MissingLabels = append(d.MissingLabels, key)
		}
	}
	if short := allocatableIfShort(n); short != nil && slices.ContainsFunc(misses, func(m *miss) bool { return m.tooSmall }) {
		d.Allocatable = short
	}
	same := equality.Semantic.DeepEqual(d.Taints, before.Taints) && maps.Equal(d.Labels, before.Labels) && slices.Equal(d.MissingLabels, before.MissingLabels)
	lastTry := slices.ContainsFunc(r.status.Wasted, func(w v1.WastedLaunch) bool { return w.Exhausted() && !w.LaunchedAt.After(d.LaunchedAt.Time) })
	secondWitness := before.Claim != d.Claim && (forHeadroom || len(misses) > 0 && (lastTry || r.ofOtherFamily(n, before.Claim)))
	d.Confirmed = hasTaintsOrLabels(&d) && same && (before.Confirmed || secondWitness)
	return d
}

// ofOtherFamily reports whether the node's instance family is another than that of a claim which still exists.
func (r *review) ofOtherFamily(n *cluster.Node, claim string) bool {
	return slices.ContainsFunc(r.nodes, func(other *cluster.Node) bool {
		return other.Claim.Name == claim && instanceLabel(other, v1.LabelInstanceFamily) != instanceLabel(n, v1.LabelInstanceFamily)
	})
}

// daemonSetSelectorKeys returns the keys by which DaemonSets select their nodes.
func (r *review) daemonSetSelectorKeys() []string {
	var keys []string
	for _, ds := range r.snapshot.DaemonSets {
		spec := &ds.Spec.Template.Spec
		keys = slices.AppendSeq(keys, maps.Keys(spec.NodeSelector))
		if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
				for _, e := range term.MatchExpressions {
					keys = append(keys, e.Key)
				}
			}
		}
	}
	return keys
}

func (r *review) daemonSetOf(p *cluster.Pod) *appsv1.DaemonSet {
	name, ok := p.DaemonSet()
	i := slices.IndexFunc(r.snapshot.DaemonSets, func(ds *appsv1.DaemonSet) bool { return ds.Namespace == name.Namespace && ds.Name == name.Name })
	if !ok || i < 0 {
		return nil
	}
	return r.snapshot.DaemonSets[i]
}

// residentsOf returns those of the node's residents that no DaemonSet's template accounts for.
func (r *review) residentsOf(n *cluster.Node) []v1.Resident {
	var residents []v1.Resident
	for _, p := range n.Residents() {
		resident := v1.Resident{Workload: v1.Workload{Kind: cluster.KindPod, Namespace: p.Namespace, Name: p.Name}, Requests: p.Requests.List(), Ports: p.Ports}
		if ds := r.daemonSetOf(p); ds != nil {
			promised := r.snapshot.TemplatePodOf(ds)
			if promised.Requests.Fits(&p.Requests) && slices.Equal(promised.Ports, p.Ports) {
				continue
			}
			resident.Workload = p.Workload()
		} else if _, managed := p.DaemonSet(); managed || p.CreationTimestamp.Sub(n.Node.CreationTimestamp.Time) > observationWindow {
			// Its DaemonSet is gone, or it came long after the node did, as a pod for debugging does.
			continue
		}
		residents = append(residents, resident)
	}
	return residents
}

// allocatableIfShort returns what the node offers, if that is less than its estimate.
func allocatableIfShort(n *cluster.Node) *v1.ReportedAllocatable {
	instance := n.Claim.Status.Instance
	reported, estimate := n.Allocatable(), cluster.NewResources(instance.Allocatable)
	if reported.Fits(&estimate) {
		return nil
	}
	return &v1.ReportedAllocatable{InstanceType: instance.Type, ImageID: instance.ImageID, Resources: n.Node.Status.Allocatable.DeepCopy()}
}
