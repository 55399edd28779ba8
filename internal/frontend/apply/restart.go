package apply

import (
	"context"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Restart asks for every node of the pool to be replaced, in waves, and returns the time that
// stands for the request. Like `tenon rollout restart`, it is open to anyone, whoever owns the pool.
func (c *Cluster) Restart(ctx context.Context, pool string) (time.Time, error) {
	stored, err := c.Get(ctx, v1.KindNodePool, pool)
	if err != nil {
		return time.Time{}, err
	}
	now := time.Now().UTC().Truncate(time.Second)
	_, err = c.edit(ctx, v1.KindNodePool, pool, stored.Owner(), func(stored Object) bool {
		stored.annotate(v1.AnnotationRolloutRestart, now.Format(time.RFC3339))
		return true
	})
	return now, err
}
