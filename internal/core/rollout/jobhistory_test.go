package rollout

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// jobHistoryOf counts a history in which N and O are successes on new and old nodes, and n and o failures.
func jobHistoryOf(history string, presumedHealthy bool) *jobHistory {
	r := &jobHistory{presumedHealthy: presumedHealthy}
	for i, letter := range history {
		p := cluster.FinishedPod{Outcome: cluster.Succeeded, At: clustertest.Now().Add(time.Duration(i) * time.Minute)}
		if letter == 'n' || letter == 'o' {
			p.Outcome = cluster.Failed
		}
		if letter == 'n' || letter == 'N' {
			r.countOnNew(p)
		} else {
			r.countElsewhere(p)
		}
	}
	return r
}

func TestWhatTheRunsOfAJobShow(t *testing.T) {
	for name, tc := range map[string]struct {
		history                                string
		presumedHealthy, suspect, failsRollout bool
	}{
		"a few failures may be luck":                         {history: "OOnnn"},
		"many failures need a control":                       {history: "OOnnnnn", suspect: true},
		"a control that succeeds confirms failures":          {history: "OOnnnnnO", failsRollout: true},
		"successes elsewhere in between confirm failures":    {history: "OnnOnnOnO", failsRollout: true},
		"a control that fails clears failures":               {history: "OOnnnnno"},
		"the end of an outage confirms nothing":              {history: "OOOOOOnnnnnonnnnnnnnO"},
		"an outage that began on old nodes confirms nothing": {history: "OOOOOOonnnnnnnnnnnnO"},
		"a Job that has run well on new nodes is not blamed": {history: "OOOONnnnnnnO"},
		"an unknown Job is left alone":                       {history: "nnnnnnnnn"},
		"a Job that is presumed healthy needs a control":     {history: "nnnnnnn", presumedHealthy: true, suspect: true},
		"a Job that fails everywhere gets one control":       {history: "nnnnnnnonnnnnnnnnnnn", presumedHealthy: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := jobHistoryOf(tc.history, tc.presumedHealthy)
			assert.Equal(t, tc.suspect, !r.suspectSince.IsZero(), "needs a control")
			assert.Equal(t, tc.failsRollout, r.failsSignificantly(r.bracketed), "fails the rollout")
		})
	}
}

func TestAJobThatHasRunWellOnNewNodesMustFailThereAfterItsControl(t *testing.T) {
	for history, want := range map[string]struct{ needsControl, failsRollout bool }{
		"ONNnn":          {},
		"ONNnnn":         {needsControl: true},
		"ONNnnnnnnnnO":   {},
		"ONNnnnOnnnn":    {},
		"ONNnnnOnnnnn":   {failsRollout: true},
		"ONNnnnonOnnnnn": {},
		"ONNnnnOnnnnnN":  {},
	} {
		s := jobHistoryOf(history, false).streak
		assert.Equal(t, want.needsControl, s.needsControl(), history)
		assert.Equal(t, want.failsRollout, s.blamesNewNodes(), history)
	}
}

func TestAnOutageThatAnOldNodeHasSeenNeverFailsARollout(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func(letters string) string {
			var b strings.Builder
			for range random.IntN(25) {
				b.WriteByte(letters[random.IntN(len(letters))])
			}
			return b.String()
		}
		history := some("ON") + some("nnno") + "o" + some("nnno") + some("ON")
		for end := range history {
			r := jobHistoryOf(history[:end+1], seed%2 == 0)
			require.False(t, r.failsSignificantly(r.bracketed) || r.streak.blamesNewNodes(), "seed %d: %s", seed, history[:end+1])
		}
	}
}
