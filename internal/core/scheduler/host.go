package scheduler

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// host is a node that pods can be planned on: one of the snapshot, or a new one.
type host struct {
	free cluster.Resources
	// gone is true once its removal is part of the plan.
	gone bool
	// landing is true if a simulation may move pods to it.
	landing bool
	id      int32
	pool    *pool
	ports   []corev1.ContainerPort
	// guests are the pods planned on it, and load is what they request.
	guests []guest
	load   cluster.Resources
	// domains caches its domain under each topology key.
	domains []domain

	// Set on a host of the snapshot.
	node   *cluster.Node
	taints []corev1.Taint
	// starting is true until it is initialized, and fresh for a little longer.
	starting, fresh bool
	csiNode         *storagev1.CSINode
	settled         bool
	awaited         []*daemon
	// shunned is 1 on a node that is waiting its turn to go, which kube-scheduler fills last.
	shunned int
	// movable is what its movable pods request. It is worked out on first need.
	movable *cluster.Resources

	// Set on a new host.
	offer
	// pinned is true if it must stay in its zone, to spread the pool's minNodes.
	pinned bool
	// standIn says which machines suit it while it has no pods. It is set on a host that was opened for minNodes.
	standIn *placement
}

// guest is some pods of one group.
type guest struct {
	group *group
	// placement is the one that the group had when they were placed.
	placement    *placement
	first, count int
	// step is their place in the journal.
	step int
}

func (g guest) pods() []*cluster.Pod {
	if g.group.spare {
		return nil
	}
	return g.group.pods[g.first : g.first+g.count]
}

// freshFor is how long after its initialization a node is still taken to be starting, because
// the claim, the Node and the pods that are bound to it are each seen to change at their own pace.
const freshFor = 30 * time.Second

func (s *Scheduler) adopt(h *host, n *cluster.Node) {
	h.node, h.pool = n, s.poolNamed[n.Pool()]
	h.free = n.Free()
	h.landing = n.Ready() && (h.pool == nil || !h.pool.Closing() && !h.pool.suspects(n))
	if n.Claim != nil {
		initialized := meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionInitialized)
		h.fresh = !n.Initialized() || s.now.Sub(initialized.LastTransitionTime.Time) < freshFor
	}
	h.starting = !n.Initialized()
	h.csiNode = s.snapshot.CSINodes[n.Name()]
	h.taints = lastingTaints(h)
	if h.pool != nil && h.pool.Closes(n) {
		h.taints = append(h.taints, corev1.Taint{Key: v1.TaintClosed, Effect: corev1.TaintEffectNoSchedule})
	}
	if n.IsDisruptionCandidate() {
		h.shunned = 1
	}
}

// lastingTaints returns the taints that the node has or will get, less those that starting removes. Agents set
// and lift taints that no pool declares, so until a node is initialized only the declared ones count.
func lastingTaints(h *host) []corev1.Taint {
	n, fresh := h.node, h.fresh
	var taints, startup []corev1.Taint
	if fresh && n.Revision != nil {
		spec := &n.Revision.Spec.Template.Spec
		taints, startup = v1.CoreTaints(spec.Taints), v1.CoreTaints(spec.StartupTaints)
	}
	if n.Node == nil {
		return taints
	}
	for _, t := range n.Node.Spec.Taints {
		declared := slices.ContainsFunc(startup, func(s corev1.Taint) bool { return s.MatchTaint(&t) })
		passing := h.starting || fresh && (transient(t.Key) || declared)
		// The taint of a cordon follows it with a delay, so the cordon itself is read.
		if !passing && !steers(t.Key) && t.Key != corev1.TaintNodeUnschedulable {
			taints = append(taints, t)
		}
	}
	if n.Cordoned() {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

// steers reports whether the taint is one with which Tenon steers kube-scheduler towards a plan.
func steers(taint string) bool {
	return taint == v1.TaintCandidate || taint == v1.TaintReserved || taint == v1.TaintClosed
}

func transient(taint string) bool {
	switch taint {
	case v1.TaintUnregistered, v1.TaintKarpenterUnregistered, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable,
		corev1.TaintNodeNetworkUnavailable, cluster.TaintUninitialized:
		return true
	}
	return false
}

// label returns one of the host's labels. While it is starting, an alias that is missing reads as the label that it stands for.
func (h *host) label(key string) (string, bool) {
	if h.site != nil {
		return h.site.label(h.machine, key)
	}
	if key == corev1.LabelTopologyZone && h.node.Zone() != "" {
		return h.node.Zone(), true
	}
	if key == revisionField && h.node.Claim != nil {
		return h.node.Claim.Spec.Revision, true
	}
	if key == upSinceField && !h.starting {
		return strconv.FormatInt(h.node.UpSince().Unix(), 10), true
	}
	if driver, asked := strings.CutPrefix(key, missingDriverField); asked {
		return "", h.lacksDriver(driver)
	}
	labels := h.node.Labels()
	if value, ok := labels[key]; ok {
		return value, true
	}
	if key == nodeNameField || key == corev1.LabelHostname {
		return h.node.Name(), true
	}
	if !h.starting {
		return "", false
	}
	value, ok := labels[requirement.Canonical(key)]
	return value, ok
}

// lacksDriver reports whether a CSI driver is missing from an existing host that has finished starting.
func (h *host) lacksDriver(driver string) bool {
	if h.starting {
		return false
	}
	return h.csiNode == nil || !slices.ContainsFunc(h.csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
}

// lost reports whether an existing host once had a working Node and has none now.
func (h *host) lost() bool {
	return h.node.Node == nil && h.node.Claim.Reached(v1.ConditionInitialized)
}

func (h *host) zone() string {
	if h.site != nil {
		return h.site.outlet.zone
	}
	return h.node.Zone()
}

// planned returns the pods that are planned on the host.
func (h *host) planned() []*cluster.Pod {
	var pods []*cluster.Pod
	for _, g := range h.guests {
		pods = append(pods, g.pods()...)
	}
	return pods
}

// become makes a new host a node of the offer, keeping its pods.
func (h *host) become(o offer) {
	h.offer, h.pool, h.settled, h.domains = o, o.site.template.pool, true, h.domains[:0]
	h.free = o.room
	h.free.Add(&h.load, -1)
}
