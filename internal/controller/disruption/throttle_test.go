package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

func TestHowLongASearchForSavingsRests(t *testing.T) {
	nothing := disruption.Verdict{Reason: v1.ReasonUnderutilized, Blocker: &disruption.Blocker{}}
	saving := disruption.Verdict{Reason: v1.ReasonUnderutilized, Message: "its pods fit on other nodes"}
	for name, tc := range map[string]struct {
		verdict    disruption.Verdict
		took, rest time.Duration
		beforeActs bool
	}{
		"nothing found":            {nothing, 100 * time.Millisecond, 2500 * time.Millisecond, false},
		"only drift found":         {disruption.Verdict{Reason: v1.ReasonDrifted}, 100 * time.Millisecond, 2500 * time.Millisecond, false},
		"nothing in a large fleet": {nothing, time.Second, resyncInterval, false},
		"a saving found":           {saving, 100 * time.Millisecond, 400 * time.Millisecond, true},
	} {
		t.Run(name, func(t *testing.T) {
			var p searchThrottle
			now, verdicts := ct.Now(), map[string]disruption.Verdict{"a": tc.verdict}
			assert.Nil(t, p.cachedVerdicts(now, false), "the first pass searches")
			p.recordSearch(verdicts, tc.took, now)
			assert.Equal(t, verdicts, p.cachedVerdicts(now.Add(tc.rest-1), false))
			assert.Nil(t, p.cachedVerdicts(now.Add(tc.rest), false))
			assert.Equal(t, tc.beforeActs, p.cachedVerdicts(now, true) == nil)
		})
	}
}
