package observer

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// latency is how long after a decision its write may arrive.
const latency = 8 * time.Second

func (o *Observer) claimChanged(before, after *claim, now time.Time) {
	o.bind(before, after)
	switch {
	case after == nil:
		// What a departure was waiting for is lost with its claim.
		if before != nil && before.Status.Instance.ID != "" {
			o.machine(before.Status.Instance.ID).handovers = nil
		}
		return
	case before == nil:
		o.checkLimit(after.Spec.NodePool)
		return
	}
	was, is := &before.Status.Departure, &after.Status.Departure
	if after.Status.Instance.ID == "" {
		return
	}
	m := o.machine(after.Status.Instance.ID)
	m.reason = is.Reason
	chosen := is.Reason != "" && is.Reason != was.Reason
	committed := is.Reason != "" && was.Phase == "Replacing" && is.Phase != "Replacing"
	if chosen && is.voluntary() {
		m.exempt = !after.initialized() || is.Rollback && now.Sub(o.unready[after.Status.NodeName]) < lag
		o.checkBudgets(after.Spec.NodePool)
		o.beginHandovers(m)
	}
	switch {
	case is.Reason == "":
		m.handovers = nil
	case is.Reason == "FailedToStart":
		o.noteFault(m)
	case is.Phase == "Terminating":
		o.checkHandovers(m, now)
	}
	if (chosen || committed) && is.voluntary() && !is.Rollback {
		if open := o.config.Pools[after.Spec.NodePool].Open; open != nil && !open(now) && !open(now.Add(-latency)) {
			o.violate(Window, "claim %s went to phase %s as %s", after.Metadata.Name, is.Phase, is.Reason)
		}
	}
	// What a node saves is known once its replacements are up, and a pod may arrive until it is tainted.
	if late := is.Reason == "Empty" || is.Reason == "Underutilized"; chosen && !late || committed && late {
		o.checkReason(after, now)
	}
}

func (o *Observer) checkLimit(name string) {
	rules, size := o.config.Pools[name], 0
	for _, c := range o.claims {
		if c.Spec.NodePool == name {
			size++
		}
	}
	if size > rules.Limit+rules.Surge {
		o.violate(Limit, "pool %s has %d claims, with a limit of %d and a surge of %d", name, size, rules.Limit, rules.Surge)
	}
}

func (o *Observer) checkBudgets(name string) {
	var inPool, inCluster []string
	for _, c := range o.claims {
		if d := &c.Status.Departure; d.voluntary() && d.Phase != "Terminating" && c.initialized() && !o.machine(c.Status.Instance.ID).exempt {
			if inCluster = append(inCluster, c.Metadata.Name); c.Spec.NodePool == name {
				inPool = append(inPool, c.Metadata.Name)
			}
		}
	}
	if budget := o.config.Pools[name].Budget; len(inPool) > budget {
		o.violate(NodeBudget, "%v leave at once, and pool %s allows %d", inPool, name, budget)
	}
	if len(inCluster) > o.config.ClusterBudget {
		o.violate(NodeBudget, "%v leave at once, and the cluster allows %d", inCluster, o.config.ClusterBudget)
	}
}

func (o *Observer) checkReason(c *claim, now time.Time) {
	reason := c.Status.Departure.Reason
	if o.reasonHolds(c, now) {
		o.confirmed[reason]++
	} else {
		o.violate(TrueReason, "claim %s goes as %s (rollback: %t), which is not so", c.Metadata.Name, reason, c.Status.Departure.Rollback)
	}
}

func (o *Observer) reasonHolds(c *claim, now time.Time) bool {
	instance, node := o.truth(c.Status.Instance.ID), c.Status.NodeName
	switch d := &c.Status.Departure; d.Reason {
	case "Empty":
		return o.working(node) == nil
	case "Underutilized":
		return o.saves(d)
	case "Drifted":
		return instance.BadImage || o.drifted(c.Spec.NodePool, &instance, now)
	case "Expired":
		age := o.config.Pools[c.Spec.NodePool].ExpireAfter
		return age > 0 && now.Sub(c.Metadata.CreationTimestamp.Time) >= age
	case "DaemonSetPending":
		return o.awaitsDaemon(node)
	case "Interrupted":
		return instance.Reclaimed || !instance.Alive
	case "Unhealthy":
		return !ready(o.nodes[node]) || now.Sub(o.unready[node]) < lag
	case "Orphaned":
		return !instance.Alive || o.nodes[node] == nil
	case "FailedToStart":
		return !c.initialized() && (!instance.Alive || instance.BadImage)
	case "Deleted":
		// The controller takes back claims that it no longer needs, before they have pods. Nobody else deletes any.
		return c.Metadata.DeletionTimestamp != nil && (!c.initialized() || o.working(node) == nil)
	}
	return false
}

// awaitsDaemon reports whether a DaemonSet has made a pod for the node that is not bound.
func (o *Observer) awaitsDaemon(node string) bool {
	for _, pod := range o.pods {
		if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind != "DaemonSet" || pod.Spec.NodeName != "" {
			continue
		}
		term := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
		if term.MatchFields[0].Values[0] == node {
			return true
		}
	}
	return false
}

// working returns a pod that keeps the node alive, or nil.
func (o *Observer) working(node string) *corev1.Pod {
	for _, pod := range o.pods {
		if pod.Spec.NodeName == node && works(pod) {
			return pod
		}
	}
	return nil
}

func (o *Observer) saves(d *departure) bool {
	var saving float64
	for _, c := range o.claims {
		if c.Status.Departure.Action == d.Action {
			saving += o.truth(c.Status.Instance.ID).Price
		} else if slices.Contains(d.Replacements, c.Metadata.Name) {
			saving -= o.truth(c.Status.Instance.ID).Price
		}
	}
	return saving > 0
}

// drifted reports whether the instance breaks the declaration, or one that a controller may still take for it.
func (o *Observer) drifted(pool string, instance *Instance, now time.Time) bool {
	return slices.ContainsFunc(o.declared[pool], func(d declaration) bool {
		return (d.until.IsZero() || now.Sub(d.until) < lag) && !d.admits(instance)
	})
}
