package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// comparison is one version of a workload that has troubled pods on new nodes, beside the rest of it.
type comparison struct {
	onNew, onOld podCounts
	// failed counts those of the troubled pods that have had their time.
	failed int
	// sickBefore is how many of its pods were not Ready before any was moved.
	sickBefore int
	// versionWasHealthy is true if this version was healthy on released nodes, and known if any version was.
	versionWasHealthy, workloadWasHealthy bool
	// provenOnNew is true if it has been seen to run well on new nodes.
	provenOnNew bool
	// ranWell is true if one of the troubled pods did so before it failed.
	ranWell bool
	// noControl is true if none of its pods can be tried on a node of the stable revision.
	noControl bool
	// moveInProgress is true while a move of it is being checked or taken back, which will tell more than a comparison.
	moveInProgress bool
	// otherPodsRun is true if other pods run well on new nodes.
	otherPodsRun bool
}

// conclusion is what a comparison shows.
type conclusion int

const (
	// nodesNotAtFault: the pods would be no better on old nodes.
	nodesNotAtFault conclusion = iota
	// undecided holds the rollout.
	undecided
	// failsEverywhere holds it too: the workload is getting worse on old nodes as well.
	failsEverywhere
	// needsControl holds it while one pod is tried on a node of the stable revision.
	needsControl
	// someNodesAtFault counts the nodes on which the pods fail as unhealthy.
	someNodesAtFault
	// revisionAtFault fails the rollout.
	revisionAtFault
)

// oddShare is the inverse of the share of a workload's pods that may turn sick by themselves without it counting as failing.
const oddShare = 10

// excused returns how many pods may fail on new nodes because those that they replace did.
func (c comparison) excused() int { return max(0, c.sickBefore-c.onOld.troubled) }

// mayFailAnywhere reports whether a control could show that new pods fail wherever they start, as they do over a
// missing Secret or a deleted image. Pods that have run for long on old nodes say nothing of that.
func (c comparison) mayFailAnywhere() bool { return !c.ranWell && !c.noControl }

func (c comparison) conclude() conclusion {
	noneWell := c.onNew.ready == 0 && c.onNew.troubled == c.onNew.pods
	switch {
	case c.onNew.troubled <= c.excused():
		return nodesNotAtFault
	case c.moveInProgress:
		return undecided
	case c.onOld.pods > 0:
		return c.concludeFromRates(noneWell)
	case !c.workloadWasHealthy && c.otherPodsRun:
		return nodesNotAtFault
	case c.onNew.ready > 0:
		return someNodesAtFault
	case c.failed <= c.excused():
		return undecided
	case c.versionWasHealthy && !c.provenOnNew && c.noControl:
		return revisionAtFault
	}
	return needsControl
}

func (c comparison) concludeFromRates(noneWell bool) conclusion {
	rate := health.Rate{Failed: c.onNew.troubled - c.excused(), Of: c.onNew.pods}
	far := rate.FarExceeds(c.onOld.rate())
	worsensOnOld := oddShare*(c.onOld.troubled-c.sickBefore) >= c.onOld.pods
	switch {
	case c.onOld.ready == 0 && c.onOld.troubled == 0:
		return undecided
	case c.onOld.ready == 0 && !c.workloadWasHealthy:
		return nodesNotAtFault
	case c.onOld.ready == 0, worsensOnOld && !far:
		return failsEverywhere
	case !rate.Exceeds(c.onOld.rate()):
		return nodesNotAtFault
	case (noneWell || far) && c.failed > c.excused() && c.mayFailAnywhere():
		return needsControl
	case (noneWell || far) && c.failed > c.excused():
		return revisionAtFault
	case noneWell || far:
		return undecided
	}
	return someNodesAtFault
}

// troubledPod is a pod that is not well on a new node.
type troubledPod struct {
	*cluster.Pod
	node  *cluster.Node
	state health.Pod
}

// workloadGate judges each workload with troubled pods on the nodes. It returns findings for the nodes that are to blame one by one.
func (r *rollout) workloadGate(nodes []*cluster.Node) (verdict, map[*cluster.Node]*finding) {
	troubled := r.troubledPods(nodes)
	// Most steps find nothing wrong, and are spared a walk through every pod of the cluster.
	if len(troubled) == 0 {
		return verdict{}, nil
	}
	onNew, onOld := r.countPods(nodes, nil), r.countPods(r.baselineNodes(), nil)
	var all verdict
	findings := map[*cluster.Node]*finding{}
	for _, key := range slices.Sorted(maps.Keys(troubled)) {
		pods := troubled[key]
		c := r.compare(key, pods, onNew[key], onOld[key])
		slices.SortStableFunc(pods, func(a, b troubledPod) int { return cmp.Compare(b.state.State, a.state.State) })
		evidence := pods[0].describe()
		switch c.conclude() {
		case undecided:
			all.inconclusive = cmp.Or(all.inconclusive, evidence)
			all.takeBacks = append(all.takeBacks, r.takeBack(pods, c)...)
		case failsEverywhere:
			all.inconclusive = cmp.Or(all.inconclusive, r.describeFailureEverywhere(evidence, key))
		case needsControl:
			all.inconclusive = cmp.Or(all.inconclusive, fmt.Sprintf("%s, and no pod of %s has started on an old node since; "+
				"repair it, or run `tenon rollout undo %s`", evidence, key, r.Pool.Name))
			all.controls = append(all.controls, r.controlFor(pods, c)...)
		case someNodesAtFault:
			r.blameNodes(findings, pods, c)
		case revisionAtFault:
			all.failure = cmp.Or(all.failure, failedVerdict(v1.FailureWorkloadsUnhealthy, "%d of %d pods on new nodes failed: %s, while %s was healthy on old nodes",
				c.onNew.troubled, c.onNew.pods, evidence, key).failure)
			all.takeBacks = append(all.takeBacks, r.takeBack(pods, c)...)
		}
	}
	return all, findings
}

func (p troubledPod) describe() string {
	return fmt.Sprintf("pod %s on node %s %s", p.Key(), p.node.Name(), p.state.Trouble)
}

func (r *rollout) blameNodes(findings map[*cluster.Node]*finding, pods []troubledPod, c comparison) {
	var controls []v1.FailedMove
	if c.mayFailAnywhere() {
		controls = r.controlFor(pods, c)
	}
	for _, p := range pods {
		if known := findings[p.node]; known == nil || !known.conclusive && p.state.State == health.Failed {
			evidence := fmt.Sprintf("%s, while %s was healthy on old nodes", p.describe(), p.Version())
			findings[p.node] = &finding{reason: v1.FailureWorkloadsUnhealthy, evidence: evidence, conclusive: p.state.State == health.Failed, controls: controls}
		}
	}
}

// troubledPods returns, by version, the pods on the nodes that crash or are slow.
func (r *rollout) troubledPods(nodes []*cluster.Node) map[string][]troubledPod {
	troubled := map[string][]troubledPod{}
	for _, n := range nodes {
		for _, pod := range n.Pods {
			if pod.Terminating() {
				continue
			}
			state := r.timing.Pod(pod.Pod, r.Now)
			r.waitUntil(state.Due)
			if state.Troubled() && pod.Version() != "" {
				troubled[pod.Version()] = append(troubled[pod.Version()], troubledPod{pod, n, state})
			}
		}
	}
	return troubled
}

// compare also judges the pods again, by how long the others have been well.
func (r *rollout) compare(key string, pods []troubledPod, onNew, onOld podCounts) comparison {
	s, workload := r.status, pods[0].Workload()
	c := comparison{onNew: onNew, onOld: onOld, sickBefore: int(s.SickPods[key]), moveInProgress: r.isMoving(workload)}
	for i := range pods {
		pods[i].state = r.timing.PodSince(pods[i].Pod.Pod, timeutil.Earlier(onOld.readySince, onNew.readySince), r.Now)
		r.waitUntil(pods[i].state.Due)
		if pods[i].state.State == health.Failed {
			c.failed++
		}
	}
	c.noControl = !r.canLaunchStable() || !r.canRestartElsewhere(pods[0])
	c.ranWell = slices.ContainsFunc(pods, func(p troubledPod) bool { return health.HasRunWell(p.Pod.Pod) })
	if onOld.starting == 0 && onOld.troubled <= c.sickBefore && slices.ContainsFunc(pods, r.controlFoundNoRoom) {
		c.noControl, c.moveInProgress = true, false
	}
	awaited, remembered := s.Workloads[key]
	c.versionWasHealthy, c.provenOnNew = remembered, awaited == 0 || s.BakeStartedAt != nil
	// A DaemonSet cannot be tried elsewhere, so it is taken to have landed only once a wave has baked.
	if pods[0].Daemon() {
		_, hadNoPod := s.Workloads[daemonSetKey(workload.Namespace, workload.Name)]
		c.versionWasHealthy, c.provenOnNew = remembered || hadNoPod, s.BakedWaves > 0
	}
	c.workloadWasHealthy = c.versionWasHealthy || slices.ContainsFunc(slices.Collect(maps.Keys(s.Workloads)), func(version string) bool { return cluster.IsVersionOf(version, workload) })
	c.otherPodsRun = c.workloadWasHealthy || pods[0].Daemon() || slices.ContainsFunc(r.newNodes, r.hasRunPods)
	return c
}

// isMoving reports whether a leaving node awaits pods of the workload, or a failed move of it is open.
func (r *rollout) isMoving(w v1.Workload) bool {
	if slices.ContainsFunc(r.result.Status.FailedMoves, func(m v1.FailedMove) bool { return m.Workload == w && m.Open() }) {
		return true
	}
	return slices.ContainsFunc(r.Snapshot.Nodes, func(n *cluster.Node) bool { return move.Verifies(n, w) })
}

// describeFailureEverywhere completes the evidence against a workload that no node is to blame for.
func (r *rollout) describeFailureEverywhere(evidence, workload string) string {
	if r.status.StableBroken {
		return fmt.Sprintf("%s, and %s has run well on no revision of the pool; correct the pool, its class or the workload", evidence, workload)
	}
	return fmt.Sprintf("%s, and %s fails on old nodes too; repair or remove it", evidence, workload)
}

// failedMoveGate draws on the moves to new nodes that have failed. Starting the pods again elsewhere has then told whose fault it was.
func (r *rollout) failedMoveGate() (verdict, []finding) {
	var all verdict
	var findings []finding
	for _, m := range r.result.Status.FailedMoves {
		// A workload that fails on another architecture is kept off that, whatever the revision.
		if m.At.Before(r.status.StartedAt) || m.Revision == "" || !r.launchesLikeTarget(m.Revision) || m.Architecture != "" {
			continue
		}
		evidence := fmt.Sprintf("%s, while %s was healthy on old nodes", m.Message, m.Version)
		switch {
		case m.State == v1.MoveTakingBack:
			all.inconclusive = cmp.Or(all.inconclusive, m.Message+"; it is being tried on an old node")
		case m.State == v1.MoveUnrecovered:
			all.inconclusive = cmp.Or(all.inconclusive, r.describeFailureEverywhere(m.Message, m.Workload.String()))
		case m.Node != "":
			findings = append(findings, finding{reason: v1.FailureWorkloadsUnhealthy, evidence: evidence, conclusive: true})
		default:
			all.failure = cmp.Or(all.failure, failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence).failure)
		}
	}
	return all, findings
}
