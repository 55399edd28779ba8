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
	onNew, onOld tally
	// failed counts those of the troubled pods that have had their time.
	failed int
	// sick is how many of its pods were not Ready before any was moved.
	sick int
	// remembered is true if this version was healthy on released nodes, and known if any version was.
	remembered, known bool
	// landed is true if it has been seen to run well on new nodes.
	landed bool
	// ranWell is true if one of the troubled pods did so before it failed.
	ranWell bool
	// noControl is true if none of its pods can be tried on a node of the stable revision.
	noControl bool
	// moving is true while a move of it is being checked or taken back, which will tell more than a comparison.
	moving bool
	// otherEvidence is true if other pods run well on new nodes.
	otherEvidence bool
}

// conclusion is what a comparison shows.
type conclusion int

const (
	// blameless: the pods would be no better on old nodes.
	blameless conclusion = iota
	// undecided holds the rollout.
	undecided
	// failsAlike holds it too: the workload is getting worse on old nodes as well.
	failsAlike
	// needsControl holds it while one pod is tried on a node of the stable revision.
	needsControl
	// someNodes counts the nodes on which the pods fail as unhealthy.
	someNodes
	// newNodes fails the rollout.
	newNodes
)

// oddShare is the inverse of the share of a workload's pods that may turn sick by themselves without it counting as failing.
const oddShare = 10

// excused returns how many pods may fail on new nodes because those that they replace did.
func (c comparison) excused() int { return max(0, c.sick-c.onOld.troubled) }

// mayFailAnywhere reports whether a control could show that new pods fail wherever they start, as they do over a
// missing Secret or a deleted image. Pods that have run for long on old nodes say nothing of that.
func (c comparison) mayFailAnywhere() bool { return !c.ranWell && !c.noControl }

func (c comparison) conclude() conclusion {
	noneWell := c.onNew.ready == 0 && c.onNew.troubled == c.onNew.pods
	switch {
	case c.onNew.troubled <= c.excused():
		return blameless
	case c.moving:
		return undecided
	case c.onOld.pods > 0:
		return c.concludeFromRates(noneWell)
	case !c.known && c.otherEvidence:
		return blameless
	case c.onNew.ready > 0:
		return someNodes
	case c.failed <= c.excused():
		return undecided
	case c.remembered && !c.landed && c.noControl:
		return newNodes
	}
	return needsControl
}

func (c comparison) concludeFromRates(noneWell bool) conclusion {
	rate := health.Rate{Failed: c.onNew.troubled - c.excused(), Of: c.onNew.pods}
	far := rate.FarExceeds(c.onOld.rate())
	worsensOnOld := oddShare*(c.onOld.troubled-c.sick) >= c.onOld.pods
	switch {
	case c.onOld.ready == 0 && c.onOld.troubled == 0:
		return undecided
	case c.onOld.ready == 0 && !c.known:
		return blameless
	case c.onOld.ready == 0, worsensOnOld && !far:
		return failsAlike
	case !rate.Exceeds(c.onOld.rate()):
		return blameless
	case (noneWell || far) && c.failed > c.excused() && c.mayFailAnywhere():
		return needsControl
	case (noneWell || far) && c.failed > c.excused():
		return newNodes
	case noneWell || far:
		return undecided
	}
	return someNodes
}

// troubledPod is a pod that is not well on a new node.
type troubledPod struct {
	*cluster.Pod
	node  *cluster.Node
	state health.Pod
}

// workloadVerdict judges each workload with troubled pods on the nodes. It returns findings for the nodes that are to blame one by one.
func (r *run) workloadVerdict(nodes []*cluster.Node) (verdict, map[*cluster.Node]*finding) {
	troubled := r.troubledPods(nodes)
	// Most steps find nothing wrong, and are spared a walk through every pod of the cluster.
	if len(troubled) == 0 {
		return verdict{}, nil
	}
	onNew, onOld := r.tallyPods(nodes, nil), r.tallyPods(r.referenceNodes(), nil)
	var all verdict
	findings := map[*cluster.Node]*finding{}
	for _, key := range slices.Sorted(maps.Keys(troubled)) {
		pods := troubled[key]
		c := r.compare(key, pods, onNew[key], onOld[key])
		slices.SortStableFunc(pods, func(a, b troubledPod) int { return cmp.Compare(b.state.State, a.state.State) })
		evidence := pods[0].describe()
		switch c.conclude() {
		case undecided:
			all.doubt = cmp.Or(all.doubt, evidence)
			all.broken = append(all.broken, r.trial(pods, c)...)
		case failsAlike:
			all.doubt = cmp.Or(all.doubt, r.failsOnOld(evidence, key))
		case needsControl:
			all.doubt = cmp.Or(all.doubt, fmt.Sprintf("%s, and no pod of %s has started on an old node since; "+
				"repair it, or run `tenon rollout undo %s`", evidence, key, r.Pool.Name))
			all.controls = append(all.controls, r.control(pods, c)...)
		case someNodes:
			r.blameNodes(findings, pods, c)
		case newNodes:
			all.failure = cmp.Or(all.failure, failed(v1.FailureWorkloadsUnhealthy, "%d of %d pods on new nodes failed: %s, while %s was healthy on old nodes",
				c.onNew.troubled, c.onNew.pods, evidence, key).failure)
			all.broken = append(all.broken, r.trial(pods, c)...)
		}
	}
	return all, findings
}

func (p troubledPod) describe() string {
	return fmt.Sprintf("pod %s on node %s %s", p.Key(), p.node.Name(), p.state.Trouble)
}

func (r *run) blameNodes(findings map[*cluster.Node]*finding, pods []troubledPod, c comparison) {
	var controls []v1.FailedMove
	if c.mayFailAnywhere() {
		controls = r.control(pods, c)
	}
	for _, p := range pods {
		if known := findings[p.node]; known == nil || !known.conclusive && p.state.State == health.Failed {
			evidence := fmt.Sprintf("%s, while %s was healthy on old nodes", p.describe(), p.Version())
			findings[p.node] = &finding{reason: v1.FailureWorkloadsUnhealthy, evidence: evidence, conclusive: p.state.State == health.Failed, controls: controls}
		}
	}
}

// troubledPods returns, by version, the pods on the nodes that crash or are slow.
func (r *run) troubledPods(nodes []*cluster.Node) map[string][]troubledPod {
	troubled := map[string][]troubledPod{}
	for _, n := range nodes {
		for _, pod := range n.Pods {
			if pod.Terminating() {
				continue
			}
			state := r.timing.Pod(pod.Pod, r.Now)
			r.before(state.Due)
			if state.Troubled() && pod.Version() != "" {
				troubled[pod.Version()] = append(troubled[pod.Version()], troubledPod{pod, n, state})
			}
		}
	}
	return troubled
}

// compare also judges the pods again, by how long the others have been well.
func (r *run) compare(key string, pods []troubledPod, onNew, onOld tally) comparison {
	s, workload := r.status, pods[0].Workload()
	c := comparison{onNew: onNew, onOld: onOld, sick: int(s.SickPods[key]), moving: r.isMoving(workload)}
	for i := range pods {
		pods[i].state = r.timing.PodSince(pods[i].Pod.Pod, timeutil.Earlier(onOld.wellSince, onNew.wellSince), r.Now)
		r.before(pods[i].state.Due)
		if pods[i].state.State == health.Failed {
			c.failed++
		}
	}
	c.noControl = !r.canLaunchStable() || !r.mayTry(pods[0])
	c.ranWell = slices.ContainsFunc(pods, func(p troubledPod) bool { return health.HasRunWell(p.Pod.Pod) })
	if onOld.landing == 0 && onOld.troubled <= c.sick && slices.ContainsFunc(pods, r.findsNoRoom) {
		c.noControl, c.moving = true, false
	}
	awaited, remembered := s.Workloads[key]
	c.remembered, c.landed = remembered, awaited == 0 || s.BakeStartedAt != nil
	// A DaemonSet cannot be tried elsewhere, so it is taken to have landed only once a wave has baked.
	if pods[0].Daemon() {
		_, hadNoPod := s.Workloads[daemonSetKey(workload.Namespace, workload.Name)]
		c.remembered, c.landed = remembered || hadNoPod, s.BakedWaves > 0
	}
	c.known = c.remembered || slices.ContainsFunc(slices.Collect(maps.Keys(s.Workloads)), func(version string) bool { return cluster.IsVersionOf(version, workload) })
	c.otherEvidence = c.known || pods[0].Daemon() || slices.ContainsFunc(r.fresh, r.serves)
	return c
}

// isMoving reports whether a leaving node awaits pods of the workload, or a failed move of it is open.
func (r *run) isMoving(w v1.Workload) bool {
	if slices.ContainsFunc(r.step.Status.FailedMoves, func(m v1.FailedMove) bool { return m.Workload == w && m.Open() }) {
		return true
	}
	return slices.ContainsFunc(r.Snapshot.Nodes, func(n *cluster.Node) bool { return move.Verifies(n, w) })
}

// failsOnOld completes the evidence against a workload that no node is to blame for.
func (r *run) failsOnOld(evidence, workload string) string {
	if r.status.StableBroken {
		return fmt.Sprintf("%s, and %s has run well on no revision of the pool; correct the pool, its class or the workload", evidence, workload)
	}
	return fmt.Sprintf("%s, and %s fails on old nodes too; repair or remove it", evidence, workload)
}

// movesVerdict draws on the moves to new nodes that have failed. Starting the pods again elsewhere has then told whose fault it was.
func (r *run) movesVerdict() (verdict, []finding) {
	var all verdict
	var findings []finding
	for _, m := range r.step.Status.FailedMoves {
		// A workload that fails on another architecture is kept off that, whatever the revision.
		if m.At.Before(r.status.StartedAt) || m.Revision == "" || !r.likeTarget(m.Revision) || m.Architecture != "" {
			continue
		}
		evidence := fmt.Sprintf("%s, while %s was healthy on old nodes", m.Message, m.Version)
		switch {
		case m.State == v1.MoveTakingBack:
			all.doubt = cmp.Or(all.doubt, m.Message+"; it is being tried on an old node")
		case m.State == v1.MoveUnrecovered:
			all.doubt = cmp.Or(all.doubt, r.failsOnOld(m.Message, m.Workload.String()))
		case m.Node != "":
			findings = append(findings, finding{reason: v1.FailureWorkloadsUnhealthy, evidence: evidence, conclusive: true})
		default:
			all.failure = cmp.Or(all.failure, failed(v1.FailureWorkloadsUnhealthy, "%s", evidence).failure)
		}
	}
	return all, findings
}
