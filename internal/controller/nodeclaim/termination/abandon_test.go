package termination

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestRetryDelayDoublesUpToAnHour(t *testing.T) {
	failed := abortReason{cause: causeReplacementFailed}
	assert.Equal(t, 10*time.Second, failed.retryDelay(v1.PhaseReplacing, 0))
	assert.Equal(t, 80*time.Second, failed.retryDelay(v1.PhaseReplacing, 3))
	assert.Equal(t, 5*time.Minute, failed.retryDelay(v1.PhaseDraining, 0))
	assert.Equal(t, time.Hour, failed.retryDelay(v1.PhaseDraining, 1000))
	assert.Equal(t, 10*time.Second, abortReason{cause: causeHostsController}.retryDelay(v1.PhaseReplacing, 1000))
}
