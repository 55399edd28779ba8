package observer

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// mostWasted is the promise.
	mostWasted = 2
	// landingTime is how long after it has joined a node must have a pod that it was launched for. No generated agent takes longer.
	landingTime = 4 * time.Minute
	// leastPause must pass before a further launch, which only nodes that never started may get.
	leastPause = 30 * time.Minute
)

// purpose is what a node is launched from, and for.
type purpose struct{ revision, app string }

// launch is a claim whose node has joined, or has been given up.
type launch struct {
	claim             string
	created, joinedAt time.Time
	neverJoined       bool
}

func (o *Observer) noteBinding(pod *corev1.Pod) {
	node := pod.Spec.NodeName
	if node == "" {
		return
	}
	if o.ranOn[node] == nil {
		o.ranOn[node] = sets.New[string]()
	}
	o.ranOn[node].Insert(pod.Labels[sim.AppLabel])
}

func (o *Observer) followLaunch(old, claim *v1.NodeClaim) {
	switch {
	case old == nil:
	case old.Status.NodeName == "" && claim.Status.NodeName != "":
		o.followNode(claim)
	case !neverJoined(old) && neverJoined(claim):
		o.countFailedStart(claim)
	}
}

func neverJoined(claim *v1.NodeClaim) bool {
	registered := meta.FindStatusCondition(claim.Status.Conditions, v1.ConditionRegistered)
	return registered != nil && registered.Reason == v1.ReasonRegistrationTimedOut
}

// awaitedBy returns, by workload, the pods that a claim was launched for and that still exist.
func (o *Observer) awaitedBy(claim *v1.NodeClaim) map[string][]*corev1.Pod {
	awaited := map[string][]*corev1.Pod{}
	for _, key := range claim.Spec.Pods {
		if pod := sim.Get[*corev1.Pod](o.c, strings.TrimPrefix(key, sim.Namespace+"/")); pod != nil {
			awaited[pod.Labels[sim.AppLabel]] = append(awaited[pod.Labels[sim.AppLabel]], pod)
		}
	}
	return awaited
}

// countFailedStart counts a launch for each workload that has a pod still waiting for it.
func (o *Observer) countFailedStart(claim *v1.NodeClaim) {
	awaited := o.awaitedBy(claim)
	for _, app := range o.apps() {
		if slices.ContainsFunc(awaited[app], func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }) {
			o.countWaste(purpose{claim.Spec.Revision, app}, launch{claim.Name, claim.CreationTimestamp.Time, time.Now(), true})
		}
	}
}

// followNode comes back to a node some time after it has joined.
func (o *Observer) followNode(claim *v1.NodeClaim) {
	l := launch{claim.Name, claim.CreationTimestamp.Time, time.Now(), false}
	awaited := o.awaitedBy(claim)
	o.c.After(landingTime, func() {
		// A node that other workloads have filled is of use.
		ran := o.ranOn[claim.Status.NodeName]
		for _, app := range o.apps() {
			if len(awaited[app]) > 0 && !ran.HasAny(o.apps()...) && o.neededNode(claim, awaited[app]) {
				o.countWaste(purpose{claim.Spec.Revision, app}, l)
			}
		}
	})
}

// neededNode reports whether the pods were left waiting by the claim's node. A replacement may be
// called off for many reasons, so it counts only where the scenario has nodes lie.
func (o *Observer) neededNode(claim *v1.NodeClaim, pods []*corev1.Pod) bool {
	if len(claim.Spec.Replaces) > 0 {
		return len(o.Lies) > 0 && !o.calledOffForOther(claim, pods[0].Labels[sim.AppLabel])
	}
	return slices.ContainsFunc(pods, func(was *corev1.Pod) bool {
		pod := sim.Get[*corev1.Pod](o.c, was.Name)
		return pod != nil && pod.UID == was.UID && pod.Spec.NodeName == ""
	})
}

// calledOffForOther reports whether the node that the claim was to replace has stayed for the sake of another workload's pod.
func (o *Observer) calledOffForOther(claim *v1.NodeClaim, app string) bool {
	old := sim.Get[*v1.NodeClaim](o.c, claim.Spec.Replaces[0])
	return old != nil && old.Status.Abandoned != nil && slices.ContainsFunc(o.apps(), func(other string) bool {
		return other != app && strings.Contains(old.Status.Abandoned.Message, sim.Namespace+"/"+other+"-")
	})
}

// countWaste takes the nodes that were launched before the first of them had joined as one launch, since none could learn from another.
func (o *Observer) countWaste(p purpose, l launch) {
	earlier := o.wasted[p]
	if len(earlier) > 0 && l.created.Before(earlier[len(earlier)-1].joinedAt.Truncate(time.Second)) {
		return
	}
	o.wasted[p] = append(earlier, l)
	if len(earlier) >= mostWasted && !pausedAfterFailedStart(earlier, l) {
		o.report(LaunchesWasted, "%s got none of the nodes of revision %s that these claims launched for it: %v", p.app, p.revision, o.wasted[p])
	}
}

// pausedAfterFailedStart reports whether one of the last two nodes never joined, and the launch has waited out the pause.
func pausedAfterFailedStart(earlier []launch, l launch) bool {
	last, beforeLast := earlier[len(earlier)-1], earlier[len(earlier)-2]
	return (last.neverJoined || beforeLast.neverJoined) && l.created.Sub(last.joinedAt.Truncate(time.Second)) >= leastPause
}

func (l launch) String() string { return l.claim }

func (o *Observer) pendingPod(app string) *corev1.Pod {
	pods := o.c.Pods(app)
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }); i >= 0 {
		return pods[i]
	}
	return nil
}

func (o *Observer) namesLie(message string) bool {
	return slices.ContainsFunc(o.Lies, func(words string) bool { return strings.Contains(message, words) })
}
