package rollout

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// troubledOf returns the counts of pods of which some are troubled, and the rest Ready.
func troubledOf(troubled, pods int) podCounts {
	return podCounts{pods: pods, troubled: troubled, ready: pods - troubled}
}

func TestWhatAComparisonShows(t *testing.T) {
	for name, tc := range map[string]struct {
		in   comparison
		want conclusion
	}{
		"no healthy pod on new nodes fails, however few": {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, workloadWasHealthy: true, ranWell: true}, revisionAtFault},
		"pods that never ran well need a control":        {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, workloadWasHealthy: true}, needsControl},
		"old pods decide without a control":              {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, workloadWasHealthy: true, noControl: true}, revisionAtFault},
		"pods have their time first":                     {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), workloadWasHealthy: true}, undecided},
		"a move that is being checked goes first":        {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), failed: 1, workloadWasHealthy: true, moveInProgress: true}, undecided},
		"a far higher rate fails":                        {comparison{onNew: troubledOf(10, 20), onOld: troubledOf(0, 100), failed: 10, workloadWasHealthy: true, ranWell: true}, revisionAtFault},
		"one failure among many blames its node":         {comparison{onNew: troubledOf(1, 20), onOld: troubledOf(0, 20), failed: 1, workloadWasHealthy: true}, someNodesAtFault},
		"the same rate blames nothing":                   {comparison{onNew: troubledOf(1, 20), onOld: troubledOf(5, 100), failed: 1, sickBefore: 5, workloadWasHealthy: true}, nodesNotAtFault},
		"a sick pod that moved blames nothing":           {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), failed: 1, sickBefore: 1, workloadWasHealthy: true}, nodesNotAtFault},
		"a sick pod that stayed excuses no other":        {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(1, 4), failed: 2, sickBefore: 1, workloadWasHealthy: true, ranWell: true}, revisionAtFault},
		"a sick pod that moved excuses only one":         {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(0, 4), failed: 2, sickBefore: 1, workloadWasHealthy: true, ranWell: true}, revisionAtFault},
		"an outage holds":                                {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(4, 4), failed: 2, workloadWasHealthy: true}, failsEverywhere},
		"an outage that is spreading holds":              {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(2, 4), failed: 2, workloadWasHealthy: true}, failsEverywhere},
		"a workload that was never well shows nothing":   {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(4, 4), failed: 2}, nodesNotAtFault},
		"old pods that are starting show nothing yet":    {comparison{onNew: troubledOf(2, 2), onOld: podCounts{pods: 2}, failed: 2, workloadWasHealthy: true}, undecided},
		"remembered health needs a control":              {comparison{onNew: troubledOf(2, 2), failed: 2, workloadWasHealthy: true, versionWasHealthy: true}, needsControl},
		"remembered health decides without a control":    {comparison{onNew: troubledOf(2, 2), failed: 2, workloadWasHealthy: true, versionWasHealthy: true, noControl: true}, revisionAtFault},
		"a late failure needs a control":                 {comparison{onNew: troubledOf(2, 2), failed: 2, workloadWasHealthy: true, versionWasHealthy: true, provenOnNew: true}, needsControl},
		"a new release that fails needs a control":       {comparison{onNew: troubledOf(2, 2), failed: 2, workloadWasHealthy: true}, needsControl},
		"a new workload alone needs a control":           {comparison{onNew: troubledOf(2, 2), failed: 2}, needsControl},
		"a new workload beside well ones shows nothing":  {comparison{onNew: troubledOf(2, 2), failed: 2, otherPodsRun: true}, nodesNotAtFault},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, tc.in.conclude()) })
	}
}

func TestAComparisonBlamesNodesOnlyOnEvidence(t *testing.T) {
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		flip := func() bool { return random.IntN(2) == 0 }
		onNew, onOld := 1+random.IntN(20), random.IntN(20)
		c := comparison{
			onNew: troubledOf(1+random.IntN(onNew), onNew), onOld: troubledOf(random.IntN(onOld+1), onOld),
			workloadWasHealthy: flip(), provenOnNew: flip(), moveInProgress: flip(), otherPodsRun: flip(), ranWell: flip(), noControl: flip(),
		}
		c.versionWasHealthy = c.workloadWasHealthy && flip()
		c.failed = random.IntN(c.onNew.troubled + 1)

		sickBefore := c
		sickBefore.sickBefore = c.onNew.troubled + c.onOld.troubled
		require.Equal(t, nodesNotAtFault, sickBefore.conclude(), "seed %d: all were sick before", seed)

		outage := c
		outage.onOld = troubledOf(onOld+1, onOld+1)
		require.NotContains(t, []conclusion{someNodesAtFault, revisionAtFault}, outage.conclude(), "seed %d: all fail on old nodes", seed)

		inTime := c
		inTime.failed = 0
		require.NotEqual(t, revisionAtFault, inTime.conclude(), "seed %d: none has had its time", seed)
	}
}
