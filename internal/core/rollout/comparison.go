package rollout

import "github.com/tenon-sh/tenon/internal/core/health"

// comparison sets the pods of one version of a workload on new nodes, some of which are troubled, beside its pods on other nodes.
type comparison struct {
	onNew, onOld podCounts
	// failed counts the troubled pods on new nodes that have run out of time to recover.
	failed int
	// sickBefore counts the pods that were not Ready before any was moved.
	sickBefore int
	// versionWasHealthy is true if this version was healthy on released nodes, and workloadWasHealthy if any version was.
	versionWasHealthy, workloadWasHealthy bool
	// provenOnNew is true if the rollout is past waiting for this version to turn Ready on new nodes.
	provenOnNew bool
	// ranWell is true if one of the troubled pods ran well before it failed.
	ranWell bool
	// noControl is true if none of the pods can be tried on a node of the stable revision.
	noControl bool
	// moveInProgress is true while a move of the workload is being verified or taken back, which will tell more than a comparison.
	moveInProgress bool
	// otherPodsRun is true if other pods run well on new nodes.
	otherPodsRun bool
}

// conclusion is what a comparison shows.
type conclusion int

const (
	// nodesNotAtFault passes the gate: the pods would be no better on old nodes.
	nodesNotAtFault conclusion = iota
	// undecided holds the rollout until the pods recover or fail.
	undecided
	// failsEverywhere holds the rollout, because the workload is getting worse on old nodes as well.
	failsEverywhere
	// needsControl holds the rollout while one pod is tried on a node of the stable revision.
	needsControl
	// someNodesAtFault counts the nodes on which the pods fail as unhealthy.
	someNodesAtFault
	// revisionAtFault fails the rollout.
	revisionAtFault
)

// worseningPercent is the share of a workload's pods on old nodes that must have turned sick for it to count as failing
// there too. In a large workload, a few pods turn sick at any time.
const worseningPercent = 10

// excused returns how many pods may fail on new nodes because those that they replace were sick already.
func (c comparison) excused() int { return max(0, c.sickBefore-c.onOld.troubled) }

// mayFailAnywhere reports whether a control could show that new pods fail wherever they start, as they do over a
// missing Secret or a deleted image. Pods that have run for long on old nodes say nothing of that.
func (c comparison) mayFailAnywhere() bool { return !c.ranWell && !c.noControl }

func (c comparison) conclude() conclusion {
	switch {
	case c.onNew.troubled <= c.excused():
		return nodesNotAtFault
	case c.moveInProgress:
		return undecided
	case c.onOld.pods > 0:
		return c.concludeFromRates()
	}
	return c.concludeWithoutOldPods()
}

// concludeWithoutOldPods goes by what was recorded before the pods moved.
func (c comparison) concludeWithoutOldPods() conclusion {
	switch {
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

// concludeFromRates compares the shares of troubled pods on new and on old nodes.
func (c comparison) concludeFromRates() conclusion {
	rate := health.Rate{Failed: c.onNew.troubled - c.excused(), Of: c.onNew.pods}
	farWorse := rate.FarExceeds(c.onOld.rate())
	allTroubled := c.onNew.ready == 0 && c.onNew.troubled == c.onNew.pods
	worsensOnOld := 100*(c.onOld.troubled-c.sickBefore) >= worseningPercent*c.onOld.pods
	switch {
	case c.onOld.ready == 0 && c.onOld.troubled == 0:
		return undecided // The pods on old nodes are still starting.
	case c.onOld.ready == 0 && !c.workloadWasHealthy:
		return nodesNotAtFault
	case c.onOld.ready == 0, worsensOnOld && !farWorse:
		return failsEverywhere
	case !rate.Exceeds(c.onOld.rate()):
		return nodesNotAtFault
	case !allTroubled && !farWorse:
		return someNodesAtFault
	case c.failed <= c.excused():
		return undecided
	case c.mayFailAnywhere():
		return needsControl
	}
	return revisionAtFault
}
