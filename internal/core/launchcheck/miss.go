package launchcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// miss is a pod that a node was launched for, and would not take even if all movable pods made way.
type miss struct {
	pod *cluster.Pod
	// message completes a sentence about the node, such as "lacks the label team".
	message string
	// taints and labels are those at fault.
	taints []corev1.Taint
	labels []string
	// tooSmall is true if a larger node of the same family is the likely cure.
	tooSmall bool
	// failedToStart is true if the node never became usable.
	failedToStart bool
}

// missesOf returns the pods that a new node does not take. Replicas are alike and a node may be launched for hundreds, so one stands for all.
func (c *Checker) missesOf(n *cluster.Node) []*miss {
	type replicaKey struct {
		version     string
		cpu, memory int64
		refused     bool
	}
	checked := sets.New[replicaKey]()
	var misses []*miss
	for _, p := range c.expectedPods(n) {
		key := replicaKey{cmp.Or(p.Version(), p.Key()), p.Requests.CPU, p.Requests.Memory, !p.RefusedAt().IsZero()}
		if checked.Has(key) && len(p.VolumeClaims) == 0 {
			continue
		}
		checked.Insert(key)
		if m := c.missOf(p, n); m != nil {
			misses = append(misses, m)
		}
	}
	return misses
}

// missOf returns why the node does not take the pod, or nil if it does or may yet.
func (c *Checker) missOf(p *cluster.Pod, n *cluster.Node) *miss {
	if failedToStart(n) {
		return cmp.Or(deviceMiss(p, n), startMiss(p, n))
	}
	leftToRepair := n.Initialized() && !n.Ready()
	if n.Leaving() || leftToRepair {
		return nil
	}
	mismatch := c.inspection.Mismatch(p, n)
	if m := taintOrLabelMiss(p, n, mismatch); m != nil {
		return m
	}
	running := p.Spec.NodeName != ""
	refused := !running && n.Initialized() && !p.RefusedAt().Before(n.InitializedAt())
	free := n.Free()
	switch {
	case mismatch.Insufficiency != "":
		return &miss{pod: p, message: mismatch.Insufficiency, tooSmall: true}
	case mismatch.Driver != "" && refused, mismatch.Driver != "" && running:
		return driverMiss(p, mismatch)
	case refused && !n.Cordoned() && free.Fits(&p.Requests):
		message := "has room for it, and kube-scheduler refuses it there"
		if said := strings.TrimSuffix(p.SchedulerMessage(), "."); said != "" {
			message += " (" + said + ")"
		}
		return &miss{pod: p, message: message}
	case isIdleReplacement(n) && !c.fitsExpectedPods(n):
		// A departure is called off unless all its pods fit, so a replacement that holds only some is of no use.
		return &miss{pod: p, message: "has too little room for the pods of the node that it was to replace", tooSmall: true}
	}
	return nil
}

// isIdleReplacement reports whether the node is Ready to replace another, and has only its resident pods.
func isIdleReplacement(n *cluster.Node) bool {
	return len(n.Claim.Spec.Replaces) > 0 && n.Ready() && len(n.Pods) == len(n.Residents())
}

func driverMiss(p *cluster.Pod, mismatch scheduler.Mismatch) *miss {
	return &miss{pod: p, message: "does not run the CSI driver " + mismatch.Driver}
}

// taintOrLabelMiss returns the miss that the node's undeclared taints or labels account for, or nil.
func taintOrLabelMiss(p *cluster.Pod, n *cluster.Node, mismatch scheduler.Mismatch) *miss {
	m := &miss{pod: p}
	m.taints = slices.DeleteFunc(mismatch.Taints, func(t corev1.Taint) bool { return !undeclared(t, n) })
	m.labels = slices.DeleteFunc(mismatch.Labels, func(key string) bool { return !labelDiffers(key, n) })
	switch {
	case len(m.taints) > 0:
		m.message = fmt.Sprintf("has the taint %s, which the pool does not declare", m.taints[0].ToString())
	case len(m.labels) > 0:
		m.message = "lacks the label " + m.labels[0]
		if value, present := n.Node.Labels[m.labels[0]]; present {
			m.message = fmt.Sprintf("has the label %s=%s, which the pool does not declare", m.labels[0], value)
		}
	default:
		return nil
	}
	return m
}

func failedToStart(n *cluster.Node) bool {
	d := n.Departure()
	return d != nil && d.Reason == v1.ReasonFailedToStart
}

func reportsReady(n *cluster.Node) bool { return n.Node != nil && cluster.ReportsReady(n.Node) }

// IsStartupTimeout reports whether a claim that was given up for this reason ran until its startupTimeout.
func IsStartupTimeout(reason string) bool {
	return reason == v1.ReasonRegistrationTimedOut || reason == v1.ReasonInitializationTimedOut
}

// deviceMiss finds a node that was Ready, and was given up because a device that the pod needs never showed.
func deviceMiss(p *cluster.Pod, n *cluster.Node) *miss {
	if !reportsReady(n) {
		return nil
	}
	for _, need := range p.Requests.Extended {
		if reported := n.Node.Status.Allocatable[need.Name]; need.Value > 0 && reported.IsZero() {
			return &miss{pod: p, message: fmt.Sprintf("never reported %s, so no device plugin for it seems to run there", need.Name)}
		}
	}
	return nil
}

// startMiss finds a node that ran until its deadline and never became usable. It is no miss for a running pod: a failed
// replacement has a back-off of its own, and must not cost the pod's workload the nodes that it needs to grow.
func startMiss(p *cluster.Pod, n *cluster.Node) *miss {
	if p.Spec.NodeName != "" {
		return nil
	}
	for _, c := range n.Claim.Status.Conditions {
		if IsStartupTimeout(c.Reason) {
			return &miss{pod: p, message: fmt.Sprintf("never started (%s): %s", c.Reason, c.Message), failedToStart: true}
		}
	}
	return nil
}

// undeclared reports whether a taint comes from something other than the pool, Tenon, or a person's cordon.
func undeclared(t corev1.Taint, n *cluster.Node) bool {
	switch t.Key {
	case corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeNetworkUnavailable, cluster.TaintUninitialized:
		return false
	}
	if strings.HasPrefix(t.Key, "tenon.sh/") || strings.HasPrefix(t.Key, "karpenter.sh/") || t.Effect == corev1.TaintEffectPreferNoSchedule {
		return false
	}
	spec := &n.Revision.Spec.Template.Spec
	declared := v1.CoreTaints(slices.Concat(spec.Taints, spec.StartupTaints))
	return !slices.ContainsFunc(declared, func(d corev1.Taint) bool { return d.MatchTaint(&t) && d.Value == t.Value })
}

// WhyRefusesPods says why a starting node would turn away a pod that it was launched for, if an agent may yet put that right:
// a taint, a label or a CSI driver. The text completes a sentence about the node, and is "" if there is no such cause.
// temporary is true if another node of the pool shows that it does get put right.
func (c *Checker) WhyRefusesPods(n *cluster.Node) (refusal string, temporary bool) {
	for _, p := range c.expectedPods(n) {
		m := agentMiss(p, n, c.inspection.MismatchNow(p, n))
		if m == nil {
			continue
		}
		takesPod := func(other *cluster.Node) bool {
			return other.Ready() && other.Revision != nil && agentMiss(p, other, c.inspection.Mismatch(p, other)) == nil
		}
		return fmt.Sprintf("%s, so it would not take pod %s", m.message, p.Key()), slices.ContainsFunc(c.snapshot.NodesOf(n.Pool()), takesPod)
	}
	return "", false
}

// agentMiss returns the miss that an agent on the node could put right, or nil.
func agentMiss(p *cluster.Pod, n *cluster.Node, mismatch scheduler.Mismatch) *miss {
	m := taintOrLabelMiss(p, n, mismatch)
	if m == nil && mismatch.Driver != "" {
		return driverMiss(p, mismatch)
	}
	return m
}

// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
func (c *Checker) AwaitedDaemon(n *cluster.Node) string { return c.inspection.AwaitedDaemon(n) }

// labelDiffers reports whether the Node's label is not what its launch was planned with.
func labelDiffers(key string, n *cluster.Node) bool {
	if key == corev1.LabelHostname {
		return false
	}
	want, wanted := n.PlannedLabels()[requirement.Canonical(key)]
	have, present := n.Labels()[key]
	return have != want || present != wanted
}
