package observer

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// restLimit is how long a cluster gets to come to rest. It is enough for the slowest budgets and starters that are generated.
	restLimit = 12 * time.Hour
	// stuckAfter ends the wait sooner if no node has come or gone for so long. It is twice what Stalled may take, and an hour more.
	stuckAfter = 2 * time.Hour
	// restProof is how long the rest is watched, which gives consolidation its turn.
	restProof = 15 * time.Minute
	// A fleet may be replaced so many times over on its way to rest, and may waste so many launches more.
	turnovers     = 3
	spareLaunches = 30
	// lookEvery is how often the rest is tested.
	lookEvery = time.Minute
)

// AwaitRest lets time pass until the cluster has come to rest, and judges how the run has ended.
func (o *Observer) AwaitRest() {
	deadline := time.Now().Add(restLimit)
	rested := time.Time{}
	moved := time.Now()
	claims := o.c.Claims("")
	mostLaunches := o.launches + turnovers*len(claims) + spareLaunches
	for time.Now().Before(deadline) && time.Since(moved) < stuckAfter {
		o.c.Advance(lookEvery)
		if o.launches > mostLaunches {
			o.report(Runaway, "%d nodes have been launched", o.launches)
			break
		}
		if now := o.c.Claims(""); !slices.EqualFunc(now, claims, func(a, b *v1.NodeClaim) bool { return a.UID == b.UID }) {
			claims = now
			moved = time.Now()
		}
		if len(o.unrest()) > 0 {
			continue
		}
		if rested.IsZero() {
			rested = time.Now()
		}
		if time.Since(rested) >= restProof {
			return
		}
	}
	for _, v := range o.unrest() {
		o.report(v.Rule, "%s", v.Detail)
	}
}

// unrest returns the rules that would be broken if the run ended now.
func (o *Observer) unrest() []Violation {
	var found []Violation
	for _, app := range o.apps() {
		w, _ := o.workload(app)
		sick := o.sickPods(app)
		ready := o.c.Ready(app)
		// An ordered StatefulSet replaces no pod behind a sick one.
		excused := (w.ordered && sick > 0) || o.waitsForLimit(app)
		if pod := o.pendingPod(app); pod != nil && o.Incurable && !excused {
			excused = true
			if reason := o.c.Reason(pod); !o.namesLie(reason) {
				found = append(found, Violation{Rule: FalseReason, Detail: fmt.Sprintf("pod %s was told %q", pod.Name, reason)})
			}
		}
		if ready < w.replicas-sick && !excused {
			found = append(found, Violation{Rule: PodsNotReady, Detail: fmt.Sprintf("%s has %d of %d pods Ready", app, ready, w.replicas)})
		}
	}
	for _, pool := range sim.List[*v1.NodePool](o.c) {
		found = append(found, o.badChangeLeft(pool)...)
		if rule, detail := o.poolUnrest(pool); rule != "" {
			found = append(found, Violation{Rule: rule, Detail: "pool " + pool.Name + ": " + detail})
		}
	}
	return found
}

func (o *Observer) apps() []string {
	var names []string
	for _, d := range sim.List[*appsv1.Deployment](o.c) {
		names = append(names, d.Name)
	}
	for _, set := range sim.List[*appsv1.StatefulSet](o.c) {
		names = append(names, set.Name)
	}
	return names
}

// waitsForLimit reports whether a workload has a pod without a node while a pool is at its limit.
func (o *Observer) waitsForLimit(app string) bool {
	return o.pendingPod(app) != nil && slices.ContainsFunc(sim.List[*v1.NodePool](o.c), o.atLimit)
}

func (o *Observer) atLimit(pool *v1.NodePool) bool {
	limit, limited := pool.Spec.Limits[v1.ResourceNodes]
	return limited && int64(len(o.c.Claims(pool.Name))) >= limit.Value()
}

func (o *Observer) poolUnrest(pool *v1.NodePool) (Rule, string) {
	rollout := pool.Status.Rollout
	if stalled := o.c.Stalled(pool.Name); stalled != nil {
		if o.mayStall(pool) || o.Incurable && o.namesLie(stalled.Message) {
			return "", ""
		}
		return FalselyStalled, stalled.Reason + ": " + stalled.Message
	}
	if o.Undone.Has(pool.Name) && rollout.Phase == v1.PhaseRolledBack {
		return "", ""
	}
	if pool.DeletionTimestamp != nil || !meta.IsStatusConditionTrue(pool.Status.Conditions, v1.ConditionRolledOut) {
		return NoRest, fmt.Sprintf("%s: %s", rollout.Phase, rollout.NextStep)
	}
	for _, claim := range o.c.Claims(pool.Name) {
		if d := claim.Status.Departure; d != nil {
			return NoRest, fmt.Sprintf("claim %s is still leaving: %s %s: %s", claim.Name, d.Reason, d.Phase, d.Waiting)
		}
	}
	for _, node := range o.c.Nodes(pool.Name) {
		if !o.imageOf(pool).Runs(&o.c.Machine(node.Name).Instance) && !o.Undone.Has(pool.Name) {
			return FalselyRolledOut, "node " + node.Name
		}
	}
	return "", ""
}

// mayStall reports whether there truly is something that only a person can put right.
func (o *Observer) mayStall(pool *v1.NodePool) bool {
	declaresBad := o.Bad != "" && o.imageOf(pool) == o.Bad
	hasPinnedNode := slices.ContainsFunc(o.c.Nodes(pool.Name), func(node *corev1.Node) bool { return o.pinned(node.Name) })
	anyAtLimit := slices.ContainsFunc(sim.List[*v1.NodePool](o.c), o.atLimit)
	// A pool waits for the verdict of another that shares its class, and that one may be stuck.
	waitsForOther := slices.ContainsFunc(o.c.Nodes(""), func(node *corev1.Node) bool { return o.pinned(node.Name) }) && pool.Status.Rollout.Phase == v1.PhasePending
	return declaresBad || o.misled || hasPinnedNode || anyAtLimit || waitsForOther || o.Undone.Has(pool.Name)
}
