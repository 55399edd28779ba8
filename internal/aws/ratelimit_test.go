package aws

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsStayWithinHalfOfEC2sBuckets(t *testing.T) {
	for action, published := range map[string]struct{ burst, refill int }{
		"ec2:DescribeInstances": {100, 20}, "ec2:CreateFleet": {50, 5}, "ec2:CreateTags": {100, 10}, "ec2:TerminateInstances": {100, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, started := newRateLimiter(), time.Now()
			for range (published.burst + 10*published.refill) / 2 {
				require.NoError(t, p.wait(t.Context(), action))
			}
			assert.InDelta(t, 10, time.Since(started).Seconds(), 0.001, action)
			require.NoError(t, p.wait(t.Context(), "ec2:DescribeSubnets"))
			assert.InDelta(t, 10, time.Since(started).Seconds(), 0.001, "each action has its own bucket")
		})
	}
}
