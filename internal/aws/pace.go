package aws

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/time/rate"
)

// pacer holds one token bucket for each EC2 action.
type pacer struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func newPacer() *pacer {
	return &pacer{buckets: map[string]*rate.Limiter{}}
}

func (p *pacer) wait(ctx context.Context, action string) error {
	p.mu.Lock()
	bucket, ok := p.buckets[action]
	if !ok {
		bucket = rate.NewLimiter(allowance(action))
		p.buckets[action] = bucket
	}
	p.mu.Unlock()
	return bucket.Wait(ctx)
}

// allowance is half of EC2's published bucket, which every other caller in the account shares.
func allowance(action string) (perSecond rate.Limit, burst int) {
	switch {
	case strings.HasPrefix(action, "ec2:Describe"):
		return 10, 50
	case action == "ec2:CreateTags", action == "ec2:DeleteTags":
		return 5, 50
	case action == "ec2:TerminateInstances":
		return 2.5, 50
	}
	return 2.5, 25
}
