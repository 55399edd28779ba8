package nodeclass

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

type countingProfiles struct {
	Profiles
	err    error
	prunes int
}

func (p *countingProfiles) Prune(context.Context, func(class, profile string) bool) error {
	p.prunes++
	return p.err
}

func TestTheDeletionOfTheLastProfileIsRetried(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	iam := &countingProfiles{err: assert.AnError}
	r := &Reconciler{State: state.New(nil, clock), Clock: clock, Profiles: iam}
	r.profileCollector.needed = sets.New("released")
	collectAfter := func(d time.Duration) error {
		clock.Step(d)
		_, err := r.collectProfiles(t.Context())
		return err
	}
	assert.ErrorIs(t, collectAfter(0), assert.AnError)
	assert.ErrorIs(t, collectAfter(time.Second), loop.ErrSkipped)

	iam.err = nil
	assert.NoError(t, collectAfter(collectRetry))
	assert.Equal(t, 2, iam.prunes)
	assert.NoError(t, collectAfter(collectInterval))
	assert.Equal(t, 2, iam.prunes, "a cluster without managed profiles leaves IAM alone")
}
