package launchcheck

import (
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// observationWindow is how long after its initialization a node is checked against the plan. What happens to it later says nothing of its launch.
const observationWindow = 10 * time.Minute

// Checker looks at the new nodes of one snapshot. It is not safe for concurrent use.
type Checker struct {
	snapshot   *cluster.Snapshot
	now        time.Time
	inspection scheduler.Inspection
	// waiting is built on first need.
	waiting func() waitingPods
}

// NewChecker returns a Checker for the snapshot.
func NewChecker(s *cluster.Snapshot, now time.Time) *Checker {
	return &Checker{
		snapshot: s, now: now, inspection: scheduler.Inspect(s, now),
		waiting: sync.OnceValue(func() waitingPods { return findWaiting(s, now) }),
	}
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
		if p.GenerateName == "" {
			continue
		}
		// A pod that kube-scheduler has refused tells more than its siblings.
		if prefix := p.Namespace + "/" + p.GenerateName; w.byPrefix[prefix] == nil || !p.RefusedAt().IsZero() {
			w.byPrefix[prefix] = p
		}
	}
	replaced := sets.New[string]()
	for _, n := range s.Nodes {
		if n.Claim != nil && len(n.Claim.Spec.Replaces) > 0 && isNew(n, now) {
			replaced.Insert(n.Claim.Spec.Replaces...)
		}
	}
	for _, n := range s.Nodes {
		hasReplacement := n.Claim != nil && replaced.Has(n.Claim.Name)
		if n.Leaving() || hasReplacement {
			for _, p := range n.MovablePods() {
				w.byKey[p.Key()] = p
			}
		}
	}
	return w
}

// isNew reports whether a claim's node has joined, and is within its observation window.
func isNew(n *cluster.Node, now time.Time) bool {
	if n.Node == nil || n.Revision == nil {
		return false
	}
	return !n.Initialized() || now.Sub(n.InitializedAt()) < observationWindow
}

// expectedPods returns the pods that the node was launched for, and that still need it.
func (c *Checker) expectedPods(n *cluster.Node) []*cluster.Pod {
	if len(n.Claim.Spec.Pods) == 0 {
		return nil
	}
	waiting := c.waiting()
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

// fitsExpectedPods reports whether the node has room for all the pods that still need it.
func (c *Checker) fitsExpectedPods(n *cluster.Node) bool {
	free := n.Free()
	for _, p := range c.expectedPods(n) {
		if !free.Fits(&p.Requests) {
			return false
		}
		free.Add(&p.Requests, -1)
	}
	return true
}
