package rollout

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// troubledOf returns the tally of pods of which some are troubled, and the rest Ready.
func troubledOf(troubled, pods int) tally {
	return tally{pods: pods, troubled: troubled, ready: pods - troubled}
}

func TestWhatAComparisonShows(t *testing.T) {
	for name, tc := range map[string]struct {
		in   comparison
		want conclusion
	}{
		"no healthy pod on new nodes fails, however few": {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, known: true, ranWell: true}, newNodes},
		"pods that never ran well need a control":        {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, known: true}, needsControl},
		"old pods decide where none can be had":          {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 500), failed: 1, known: true, noControl: true}, newNodes},
		"pods have their time first":                     {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), known: true}, undecided},
		"a move that is being checked goes first":        {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), failed: 1, known: true, moving: true}, undecided},
		"a far higher rate fails":                        {comparison{onNew: troubledOf(10, 20), onOld: troubledOf(0, 100), failed: 10, known: true, ranWell: true}, newNodes},
		"one failure among many blames its node":         {comparison{onNew: troubledOf(1, 20), onOld: troubledOf(0, 20), failed: 1, known: true}, someNodes},
		"the same rate blames nothing":                   {comparison{onNew: troubledOf(1, 20), onOld: troubledOf(5, 100), failed: 1, sick: 5, known: true}, blameless},
		"a sick pod that moved blames nothing":           {comparison{onNew: troubledOf(1, 1), onOld: troubledOf(0, 5), failed: 1, sick: 1, known: true}, blameless},
		"a sick pod that stayed excuses no other":        {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(1, 4), failed: 2, sick: 1, known: true, ranWell: true}, newNodes},
		"a sick pod that moved excuses only one":         {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(0, 4), failed: 2, sick: 1, known: true, ranWell: true}, newNodes},
		"an outage holds":                                {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(4, 4), failed: 2, known: true}, failsAlike},
		"an outage that is spreading holds":              {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(2, 4), failed: 2, known: true}, failsAlike},
		"a workload that was never well shows nothing":   {comparison{onNew: troubledOf(2, 2), onOld: troubledOf(4, 4), failed: 2}, blameless},
		"old pods that are starting show nothing yet":    {comparison{onNew: troubledOf(2, 2), onOld: tally{pods: 2}, failed: 2, known: true}, undecided},
		"remembered health needs a control":              {comparison{onNew: troubledOf(2, 2), failed: 2, known: true, remembered: true}, needsControl},
		"it decides where no control can be had":         {comparison{onNew: troubledOf(2, 2), failed: 2, known: true, remembered: true, noControl: true}, newNodes},
		"a late failure needs a control":                 {comparison{onNew: troubledOf(2, 2), failed: 2, known: true, remembered: true, landed: true}, needsControl},
		"a new release that fails needs a control":       {comparison{onNew: troubledOf(2, 2), failed: 2, known: true}, needsControl},
		"a new workload alone needs a control":           {comparison{onNew: troubledOf(2, 2), failed: 2}, needsControl},
		"a new workload beside well ones shows nothing":  {comparison{onNew: troubledOf(2, 2), failed: 2, otherEvidence: true}, blameless},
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
			known: flip(), landed: flip(), moving: flip(), otherEvidence: flip(), ranWell: flip(), noControl: flip(),
		}
		c.remembered = c.known && flip()
		c.failed = random.IntN(c.onNew.troubled + 1)

		sickBefore := c
		sickBefore.sick = c.onNew.troubled + c.onOld.troubled
		require.Equal(t, blameless, sickBefore.conclude(), "seed %d: all were sick before", seed)

		outage := c
		outage.onOld = troubledOf(onOld+1, onOld+1)
		require.NotContains(t, []conclusion{someNodes, newNodes}, outage.conclude(), "seed %d: all fail on old nodes", seed)

		inTime := c
		inTime.failed = 0
		require.NotEqual(t, newNodes, inTime.conclude(), "seed %d: none has had its time", seed)
	}
}
