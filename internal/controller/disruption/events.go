package disruption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// announcements is what users have been told of one node in this term of leadership, so that each event is sent once.
type announcements struct {
	// node is the one that was last read. Most are the same from one pass to the next.
	node       *cluster.Node
	unreadable sets.Set[unreadableAnnotation]
	blocker    string
}

// unreadableAnnotation is a warning about an annotation of one object.
type unreadableAnnotation struct {
	object types.UID
	text   string
}

// daemonEvents returns an event for each DaemonSet pod that has no room on its node.
func daemonEvents(decision *disruption.Decision) []loop.Event {
	var all []loop.Event
	for _, d := range decision.Daemons {
		if d.State == disruption.DaemonLeftAlone {
			continue
		}
		event := loop.Event{Object: d.Pod.Pod, Type: corev1.EventTypeWarning, Reason: "FailedProvisioning", Action: "Provision", Message: d.Message}
		if d.State == disruption.DaemonGetsRoom {
			event.Type = corev1.EventTypeNormal
			event.Reason = "MakingRoom"
		}
		all = append(all, event)
	}
	return all
}

// announceProtections tells users of the protections that they may not know their nodes have.
func (r *Reconciler) announceProtections(s *cluster.Snapshot, decision *disruption.Decision) {
	announced := make(map[string]announcements, len(s.Nodes))
	for _, n := range s.Nodes {
		if n.Claim == nil || !r.mayDisrupt(n.Pool()) {
			continue
		}
		last := r.announced[n.Claim.Name]
		if last.node != n {
			last.node = n
			last.unreadable = r.announceUnreadable(n, last.unreadable)
		}
		if why := implicitBlocker(decision.Verdicts[n.Claim.Name]); why != "" && why != last.blocker {
			last.blocker = why
			r.Claims.Announce(n.Claim, corev1.EventTypeNormal, "ConsolidationBlocked", why)
		}
		announced[n.Claim.Name] = last
	}
	r.announced = announced
}

// implicitBlocker describes a protection that nobody asked for and that blocks consolidation until a person acts, or returns "".
func implicitBlocker(v disruption.Verdict) string {
	if v.Blocker == nil || v.StatusBlocker() != nil || !slices.Contains([]string{drain.NoController, drain.LocalVolume}, v.Blocker.Reason) {
		return ""
	}
	return v.Blocker.Reason + ": " + v.Blocker.Message
}

// announceUnreadable returns the warnings about the annotations of a node and its pods, and records those that are new.
func (r *Reconciler) announceUnreadable(n *cluster.Node, before sets.Set[unreadableAnnotation]) sets.Set[unreadableAnnotation] {
	const reason = "UnreadableAnnotation"
	all := sets.New[unreadableAnnotation]()
	announceOnce := func(about client.Object, text string, announce func()) {
		key := unreadableAnnotation{about.GetUID(), text}
		if !before.Has(key) && !all.Has(key) {
			announce()
		}
		all.Insert(key)
	}
	onNode := drain.UnreadableOnNode(n.Claim.Annotations)
	if n.Node != nil {
		onNode = append(onNode, drain.UnreadableOnNode(n.Node.Annotations)...)
	}
	for _, text := range onNode {
		announceOnce(n.Claim, text, func() { r.Claims.Announce(n.Claim, corev1.EventTypeWarning, reason, text) })
	}
	for _, pod := range n.Pods {
		for _, text := range drain.UnreadableOnPod(pod.Pod) {
			announceOnce(pod.Pod, text, func() { r.Events.Eventf(pod.Pod, nil, corev1.EventTypeWarning, reason, "Disrupt", "%s", text) })
		}
	}
	return all
}
