package aws

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/time/rate"
)

// rateLimiter holds one token bucket for each EC2 action.
type rateLimiter struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
}

func newRateLimiter() *rateLimiter {
	return &rateLimiter{buckets: map[string]*rate.Limiter{}}
}

func (l *rateLimiter) wait(ctx context.Context, action string) error {
	l.mu.Lock()
	bucket, ok := l.buckets[action]
	if !ok {
		bucket = rate.NewLimiter(rateLimitFor(action))
		l.buckets[action] = bucket
	}
	l.mu.Unlock()
	return bucket.Wait(ctx)
}

// rateLimitFor returns half of EC2's published token bucket for the action, because every other caller in the account
// shares that bucket.
func rateLimitFor(action string) (perSecond rate.Limit, burst int) {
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
