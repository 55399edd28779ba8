package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// troubledPod is a pod on a new node that crashes, or is slow to turn Ready.
type troubledPod struct {
	*cluster.Pod
	node   *cluster.Node
	health health.Pod
}

// workloadGate judges each workload that has troubled pods on the nodes. Where the fault lies with single nodes and not
// with the revision, it returns findings for those nodes.
func (r *rollout) workloadGate(nodes []*cluster.Node) (verdict, map[*cluster.Node]*finding) {
	troubled := r.troubledPods(nodes)
	// Most steps find nothing wrong, and are spared a walk through every pod of the cluster.
	if len(troubled) == 0 {
		return verdict{}, nil
	}
	onNew, onOld := r.countPods(nodes, nil), r.countPods(r.baselineNodes(), nil)
	var all verdict
	findings := map[*cluster.Node]*finding{}
	for _, version := range slices.Sorted(maps.Keys(troubled)) {
		pods := troubled[version]
		r.reassess(pods, timeutil.Earlier(onOld[version].readySince, onNew[version].readySince))
		c := r.compare(version, pods, onNew[version], onOld[version])
		// The worst pod comes first, to serve as the evidence and as the control.
		slices.SortStableFunc(pods, func(a, b troubledPod) int { return cmp.Compare(b.health.State, a.health.State) })
		evidence := pods[0].describe()
		var v verdict
		switch c.conclude() {
		case undecided:
			v.inconclusive = evidence
			v.takeBacks = r.takeBack(pods, c.onNew.troubled-c.excused())
		case failsEverywhere:
			v.inconclusive = r.describeFailureEverywhere(evidence, version)
		case needsControl:
			v.inconclusive = fmt.Sprintf("%s, and no pod of %s has started on an old node since; "+
				"repair it, or run `tenon rollout undo %s`", evidence, version, r.pool.Name)
			v.controls = r.controlFor(pods)
		case someNodesAtFault:
			r.blameNodes(findings, pods, c)
		case revisionAtFault:
			v = failedVerdict(v1.FailureWorkloadsUnhealthy, "%d of %d pods on new nodes failed: %s, while %s was healthy on old nodes",
				c.onNew.troubled, c.onNew.pods, evidence, version)
			v.takeBacks = r.takeBack(pods, c.onNew.troubled-c.excused())
		}
		all = mergeVerdicts(all, v)
	}
	return all, findings
}

func (p troubledPod) describe() string {
	return fmt.Sprintf("pod %s on node %s %s", p.Key(), p.node.Name(), p.health.Trouble)
}

func (p troubledPod) failed() bool { return p.health.State == health.Failed }

// blameNodes gives each pod's node a finding. A node keeps its first, unless a conclusive one can take the place of one that is not.
func (r *rollout) blameNodes(findings map[*cluster.Node]*finding, pods []troubledPod, c comparison) {
	var controls []v1.FailedMove
	if c.mayFailAnywhere() {
		controls = r.controlFor(pods)
	}
	for _, p := range pods {
		known := findings[p.node]
		stronger := known != nil && !known.conclusive && p.failed()
		if known == nil || stronger {
			evidence := fmt.Sprintf("%s, while %s was healthy on old nodes", p.describe(), p.Version())
			findings[p.node] = &finding{reason: v1.FailureWorkloadsUnhealthy, evidence: evidence, conclusive: p.failed(), controls: controls}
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
			state := r.timing.Pod(pod.Pod, r.now)
			r.requeueAt(state.Due)
			if state.Troubled() && pod.Version() != "" {
				troubled[pod.Version()] = append(troubled[pod.Version()], troubledPod{pod, n, state})
			}
		}
	}
	return troubled
}

// reassess judges the pods again, given since when other pods of their version have been Ready.
func (r *rollout) reassess(pods []troubledPod, othersReadySince time.Time) {
	for i := range pods {
		pods[i].health = r.timing.PodSince(pods[i].Pod.Pod, othersReadySince, r.now)
		r.requeueAt(pods[i].health.Due)
	}
}

// compare gathers what is known of one version of a workload, which has these troubled pods on new nodes.
func (r *rollout) compare(version string, pods []troubledPod, onNew, onOld podCounts) comparison {
	s := r.status
	first := pods[0]
	workload := first.Workload()
	c := comparison{
		onNew: onNew, onOld: onOld,
		failed:            len(sliceutil.Filter(pods, troubledPod.failed)),
		sickBefore:        int(s.SickPods[version]),
		versionWasHealthy: r.wasHealthy(version),
		provenOnNew:       s.Workloads[version] == 0 || s.BakeStartedAt != nil,
		ranWell:           slices.ContainsFunc(pods, func(p troubledPod) bool { return health.HasRunWell(p.Pod.Pod) }),
		noControl:         !r.canLaunchStable() || !r.canRestartElsewhere(first),
		moveInProgress:    r.isMoving(workload),
	}
	steadyOnOld := onOld.starting == 0 && onOld.troubled <= c.sickBefore
	if steadyOnOld && slices.ContainsFunc(pods, r.controlFoundNoRoom) {
		c.noControl = true
		c.moveInProgress = false
	}
	if first.Daemon() {
		// A DaemonSet that had no pod before the change was not failing either.
		c.versionWasHealthy = c.versionWasHealthy || r.wasHealthy(daemonSetKey(workload.Namespace, workload.Name))
		// Its pods cannot be tried elsewhere, so only a whole bake proves them.
		c.provenOnNew = s.BakedWaves > 0
	}
	ofWorkload := func(other string) bool { return cluster.IsVersionOf(other, workload) }
	c.workloadWasHealthy = c.versionWasHealthy || slices.ContainsFunc(slices.Collect(maps.Keys(s.Workloads)), ofWorkload)
	c.otherPodsRun = c.workloadWasHealthy || first.Daemon() || r.newNodesHaveRunPods()
	return c
}

// isMoving reports whether a leaving node waits for the workload's successors, or a failed move of it is open.
func (r *rollout) isMoving(w v1.Workload) bool {
	if slices.ContainsFunc(r.poolStatus.FailedMoves, func(m v1.FailedMove) bool { return m.Workload == w && m.Open() }) {
		return true
	}
	return slices.ContainsFunc(r.snapshot.Nodes, func(n *cluster.Node) bool { return move.AwaitsSuccessorsOf(n, w) })
}

// describeFailureEverywhere completes the evidence against a workload that no node is to blame for.
func (r *rollout) describeFailureEverywhere(evidence, workload string) string {
	if r.status.StableBroken {
		return fmt.Sprintf("%s, and %s has run well on no revision of the pool; correct the pool, its class or the workload", evidence, workload)
	}
	return fmt.Sprintf("%s, and %s fails on old nodes too; repair or remove it", evidence, workload)
}

// failedMoveGate judges the moves to new nodes that have failed. Package move starts such pods again on old nodes,
// and how they do there tells whose fault it was.
func (r *rollout) failedMoveGate() (verdict, []finding) {
	var all verdict
	var findings []finding
	for _, m := range r.poolStatus.FailedMoves {
		ofThisRollout := !m.At.Before(r.status.StartedAt) && m.Revision != "" && r.launchesLikeTarget(m.Revision)
		// A workload that fails on another architecture is kept off that, whatever the revision.
		if !ofThisRollout || m.Architecture != "" {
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
			all = mergeVerdicts(all, failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence))
		}
	}
	return all, findings
}
