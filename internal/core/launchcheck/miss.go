package launchcheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// observationWindow is how long after its start a node is held to the plan. What happens to it later says nothing of its launch.
const observationWindow = 10 * time.Minute

// Checker looks at the new nodes of one snapshot. It is not safe for concurrent use.
type Checker struct {
	snapshot   *cluster.Snapshot
	now        time.Time
	inspection scheduler.Inspection
	// waiting is built on first need.
	waiting func() waitingPods
}

// NewChecker starts from the snapshot.
func NewChecker(s *cluster.Snapshot, now time.Time) *Checker {
	return &Checker{s, now, scheduler.Inspect(s, now), sync.OnceValue(func() waitingPods { return findWaiting(s, now) })}
}

// waitingPods indexes the pods that a claim may have been made for, and that are not on its node yet.
type waitingPods struct {
	// byKey holds the pending pods, and those on nodes that are being replaced.
	byKey map[string]*cluster.Pod
	// byPrefix holds a pending pod for each generateName. It stands in for a named pod that its controller has made anew.
	byPrefix map[string]*cluster.Pod
}

func findWaiting(s *cluster.Snapshot, now time.Time) waitingPods {
	w := waitingPods{byKey: make(map[string]*cluster.Pod, len(s.Pending)), byPrefix: map[string]*cluster.Pod{}}
	for _, p := range s.Pending {
		if !p.Movable() {
			continue
		}
		w.byKey[p.Key()] = p
		if prefix := p.Namespace + "/" + p.GenerateName; p.GenerateName != "" && (w.byPrefix[prefix] == nil || !p.RefusedAt().IsZero()) {
			w.byPrefix[prefix] = p
		}
	}
	replaced := map[string]bool{}
	for _, n := range s.Nodes {
		if n.Claim != nil && len(n.Claim.Spec.Replaces) > 0 && isNew(n, now) {
			for _, name := range n.Claim.Spec.Replaces {
				replaced[name] = true
			}
		}
	}
	for _, n := range s.Nodes {
		if n.Leaving() || n.Claim != nil && replaced[n.Claim.Name] {
			for _, p := range n.Movable() {
				w.byKey[p.Key()] = p
			}
		}
	}
	return w
}

// isNew reports whether a claim's node has joined, and is still held to the plan.
func isNew(n *cluster.Node, now time.Time) bool {
	return n.Node != nil && n.Revision != nil && (!n.Initialized() || now.Sub(n.InitializedAt()) < observationWindow)
}

// expectedPods returns the pods that the node was launched for, and that still need it.
func (s *Checker) expectedPods(n *cluster.Node) []*cluster.Pod {
	if len(n.Claim.Spec.Pods) == 0 {
		return nil
	}
	waiting := s.waiting()
	planned := cluster.NewResources(n.Claim.Spec.Requests)
	var pods []*cluster.Pod
	for _, key := range n.Claim.Spec.Pods {
		p := waiting.byKey[key]
		if p == nil {
			p = waiting.byPrefix[key[:strings.LastIndex(key, "-")+1]]
		}
		// A pod that has grown since the plan was made shows no fault in the node.
		if p != nil && p.Spec.NodeName != n.Name() && planned.Fits(&p.Requests) && !slices.Contains(pods, p) {
			pods = append(pods, p)
		}
	}
	return pods
}

// miss is a pod that a node was launched for and does not take, whatever other pods could make way.
type miss struct {
	pod *cluster.Pod
	// message completes a sentence about the node.
	message string
	// taints and labels are those at fault.
	taints []corev1.Taint
	labels []string
	// tooSmall is true if a larger node of the same family is the likely cure.
	tooSmall bool
	// failedToStart is true if the node never became usable.
	failedToStart bool
}

// missOf returns why the node does not take the pod, or nil if it does or may yet.
func (s *Checker) missOf(p *cluster.Pod, n *cluster.Node) *miss {
	if failedToStart(n) {
		return cmp.Or(deviceMiss(p, n), startMiss(p, n))
	}
	if n.Leaving() || n.Initialized() && !n.Ready() {
		return nil
	}
	misfit := s.inspection.Mismatch(p, n)
	m := taintOrLabelMiss(p, n, misfit)
	if m != nil || misfit.Insufficiency != "" {
		return cmp.Or(m, &miss{pod: p, message: misfit.Insufficiency, tooSmall: true})
	}
	refused := n.Initialized() && !p.RefusedAt().Before(n.InitializedAt()) && p.Spec.NodeName == ""
	if misfit.Driver != "" && (refused || p.Spec.NodeName != "") {
		return &miss{pod: p, message: "does not run the CSI driver " + misfit.Driver}
	}
	if free := n.Free(); refused && !n.Cordoned() && free.Fits(&p.Requests) {
		seen := "has room for it, and kube-scheduler refuses it there"
		if said := strings.TrimSuffix(p.SchedulerMessage(), "."); said != "" {
			seen += " (" + said + ")"
		}
		return &miss{pod: p, message: seen}
	}
	return nil
}

// taintOrLabelMiss returns the miss that taints or labels account for, if nobody declared them.
func taintOrLabelMiss(p *cluster.Pod, n *cluster.Node, misfit scheduler.Mismatch) *miss {
	m := &miss{pod: p}
	m.taints = slices.DeleteFunc(misfit.Taints, func(t corev1.Taint) bool { return !undeclared(t, n) })
	m.labels = slices.DeleteFunc(misfit.Labels, func(key string) bool { return !labelDiffers(key, n) })
	switch {
	case len(m.taints) > 0:
		m.message = fmt.Sprintf("has the taint %s, which the pool does not declare", m.taints[0].ToString())
	case len(m.labels) == 0:
		return nil
	default:
		m.message = "lacks the label " + m.labels[0]
		if value, present := n.Node.Labels[m.labels[0]]; present {
			m.message = fmt.Sprintf("has the label %s=%s, which the pool does not declare", m.labels[0], value)
		}
	}
	return m
}

func failedToStart(n *cluster.Node) bool {
	d := n.Claim.Status.Departure
	return d != nil && d.Reason == v1.ReasonFailedToStart
}

// deviceMiss finds a node that was Ready, and was given up because a device that the pod needs never showed.
func deviceMiss(p *cluster.Pod, n *cluster.Node) *miss {
	if n.Node == nil || !cluster.ReportsReady(n.Node) {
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
// replacement has a pause of its own, and must not cost the pod's workload the nodes that it needs to grow.
func startMiss(p *cluster.Pod, n *cluster.Node) *miss {
	timedOut := slices.IndexFunc(n.Claim.Status.Conditions, func(c metav1.Condition) bool {
		return c.Reason == v1.ReasonRegistrationTimedOut || c.Reason == v1.ReasonInitializationTimedOut
	})
	if timedOut < 0 || p.Spec.NodeName != "" {
		return nil
	}
	c := n.Claim.Status.Conditions[timedOut]
	return &miss{pod: p, message: fmt.Sprintf("never started (%s): %s", c.Reason, c.Message), failedToStart: true}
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

// Refusal completes a sentence about a starting node that would turn away a pod which it was launched for, over something
// that an agent may yet put right: a taint, a label or a CSI driver. It returns "" for any other node.
// passes is true if another node of the pool shows that it does get put right.
func (s *Checker) Refusal(n *cluster.Node) (refusal string, passes bool) {
	for _, p := range s.expectedPods(n) {
		misfit := s.inspection.MismatchNow(p, n)
		m := taintOrLabelMiss(p, n, misfit)
		if m == nil && misfit.Driver != "" {
			m = &miss{message: "does not run the CSI driver " + misfit.Driver}
		}
		if m == nil {
			continue
		}
		takes := func(other *cluster.Node) bool {
			if !other.Ready() || other.Revision == nil {
				return false
			}
			misfit := s.inspection.Mismatch(p, other)
			return misfit.Driver == "" && taintOrLabelMiss(p, other, misfit) == nil
		}
		return fmt.Sprintf("%s, so it would not take pod %s", m.message, p.Key()), slices.ContainsFunc(s.snapshot.NodesOf(n.Pool()), takes)
	}
	return "", false
}

// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
func (s *Checker) AwaitedDaemon(n *cluster.Node) string { return s.inspection.AwaitedDaemon(n) }

// labelDiffers reports whether the Node's label is not what its launch was planned with.
func labelDiffers(key string, n *cluster.Node) bool {
	if key == corev1.LabelHostname {
		return false
	}
	expected := cluster.OwnLabels(n.Pool())
	maps.Copy(expected, n.Revision.Spec.Template.Metadata.LabelSet())
	maps.Copy(expected, n.Claim.Spec.Labels)
	maps.Copy(expected, n.Claim.Status.Instance.Labels)
	want, wanted := expected[requirement.Canonical(key)]
	have, present := n.Labels()[key]
	return have != want || present != wanted
}
