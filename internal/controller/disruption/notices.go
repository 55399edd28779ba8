package disruption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// notices holds, by claim, what users have been told in this term, so that each event is sent once.
type notices map[string]notice

type notice struct {
	// node is the one that was last read. Most are the same from one pass to the next.
	node       *cluster.Node
	unreadable sets.Set[complaint]
	kept       string
}

// complaint is about an annotation of one object.
type complaint struct {
	object types.UID
	text   string
}

// announce tells of the protections that users may not know they have.
func (all *notices) announce(r *Reconciler, s *cluster.Snapshot, decision *disruption.Decision) {
	told := make(notices, len(s.Nodes))
	for _, n := range s.Nodes {
		if n.Claim == nil || !r.mayDisrupt(n.Pool()) {
			continue
		}
		last := (*all)[n.Claim.Name]
		if last.node != n {
			last.node = n
			last.unreadable = announceUnreadable(r, n, last.unreadable)
		}
		if why := keptForGood(decision.Verdicts[n.Claim.Name]); why != "" && why != last.kept {
			last.kept = why
			r.Claims.Announce(n.Claim, corev1.EventTypeNormal, "ConsolidationBlocked", why)
		}
		told[n.Claim.Name] = last
	}
	*all = told
}

// keptForGood returns what will keep consolidation from a node until a person acts, although nobody has asked for that, or "".
func keptForGood(v disruption.Verdict) string {
	if v.Blocker == nil || v.StatusBlocker() != nil || !slices.Contains([]string{drain.NoController, drain.LocalVolume}, v.Blocker.Reason) {
		return ""
	}
	return v.Blocker.Reason + ": " + v.Blocker.Message
}

// announceUnreadable returns the complaints about the node and its pods, and makes those that are new.
func announceUnreadable(r *Reconciler, n *cluster.Node, made sets.Set[complaint]) sets.Set[complaint] {
	const reason = "UnreadableAnnotation"
	all := sets.New[complaint]()
	isNew := func(about client.Object, text string) bool {
		c := complaint{about.GetUID(), text}
		known := made.Has(c) || all.Has(c)
		all.Insert(c)
		return !known
	}
	onNode := drain.UnreadableOnNode(n.Claim.Annotations)
	if n.Node != nil {
		onNode = append(onNode, drain.UnreadableOnNode(n.Node.Annotations)...)
	}
	for _, text := range onNode {
		if isNew(n.Claim, text) {
			r.Claims.Announce(n.Claim, corev1.EventTypeWarning, reason, text)
		}
	}
	for _, pod := range n.Pods {
		for _, text := range drain.UnreadableOnPod(pod.Pod) {
			if isNew(pod.Pod, text) {
				r.Events.Eventf(pod.Pod, nil, corev1.EventTypeWarning, reason, "Disrupt", "%s", text)
			}
		}
	}
	return all
}
