package election

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAHolderIsParsedAsItWasWritten(t *testing.T) {
	for _, holder := range []Holder{NewHolder(true, 1), NewHolder(false, 12)} {
		assert.Equal(t, holder, ParseHolder(holder.String()))
	}
	assert.True(t, ParseHolder("someone-else").Resident, "temporary controllers keep out of an unknown holder's way")
}

func TestTheFenceFailsWithoutARecentRenewal(t *testing.T) {
	var l lock
	assert.ErrorIs(t, l.fence(), ErrNotLeading, "before the Lease is won")
	l.renewedAt.Store(new(time.Now()))
	assert.NoError(t, l.fence())
	l.renewedAt.Store(new(time.Now().Add(-leaseDuration)))
	assert.ErrorIs(t, l.fence(), ErrNotLeading, "after a freeze")
}
